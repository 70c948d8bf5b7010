"""The layouts of `typing` and `relation`."""

import json
import re

import datasets
import pytest

import knowgraft
from knowgraft import Example, KnowgraftError
from knowgraft.data import target_spans
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data

from helpers import jsonl

TEXT = "Ada Byron was born in London ."
WORDS = TEXT.split()
TAGGED = "<e1>Ada Byron</e1> was born in <e2>London</e2> ."


def read(data, task="relation", **options):
    return read_data(data, DataOptions(task=task, **options))


def shown(data):
    return [(target_spans.tagged(example), example.label) for example in data.examples]


def to_predict(data, task="relation"):
    return [
        *map(target_spans.tagged, open_data(data, DataOptions(task=task), labelled=False).examples)
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"text": TAGGED},
        {"sentence": "[E1]Ada Byron[/E1] was born in [E2]London[/E2] ."},
        {"text": "<E1>Ada Byron </E1>was born in<e2> London</e2> ."},
        {"text": TEXT, "head": "Ada Byron", "tail": "London"},
        {"Text": TEXT, "Subject": "ada  byron", "Object": "LONDON"},
        {"text": TEXT, "e1_start": 0, "e1_end": 9, "e2_start": "22", "e2_end": 28.0},
        {"text": TEXT, "head": [0, 9], "tail": "[22, 28]"},
        {"text": TEXT, "h": {"name": "Lovelace", "pos": [0, 9]}, "t": {"pos": [22, 28]}},
        {"token": WORDS, "h": {"pos": [0, 2]}, "t": {"pos": [5, 6]}},
        {"tokens": WORDS, "head": {"start": 0, "end": 2}, "tail": {"start": 5, "end": 6}},
        {"tokens": WORDS, "head": ["Ada", "Byron"], "tail": [5, 6]},
        {"token": WORDS, "h": {"name": "Lovelace", "pos": [0, 2]}, "t": {"pos": [5, 6]}},
    ],
)
def test_every_way_to_give_a_pair_reads_the_same(row):
    assert shown(read([row | {"relation": "born_in"}])) == [(TAGGED, "born_in")]
    assert to_predict([row]) == [TAGGED]


@pytest.mark.parametrize(
    "row",
    [
        {"text": "Ada Byron was born in <e>London</e> .", "labels": ["place", "city"]},
        {"text": TEXT, "start": 22, "end": 28, "types": ["place", "city"]},
        {"sent": TEXT, "start": 22, "end": 28, "labels": ["place", "city"], "ents": []},
        {"text": TEXT, "mention": "London", "label": "place|city"},
    ],
)
def test_every_way_to_give_a_mention_reads_the_same(row):
    wanted = "Ada Byron was born in <e1>London</e1> .", ("place", "city")
    assert shown(read([row], "typing")) == [wanted]


def test_one_input_is_a_tagged_text_or_a_text_with_its_spans_words(write):
    assert to_predict([TAGGED]) == to_predict([(TEXT, "Ada Byron", "London")]) == [TAGGED]
    assert to_predict(write("inputs.txt", TAGGED + "\n")) == [TAGGED]
    write("texts/a/1.txt", TAGGED)
    assert to_predict(write("texts/b/2.txt", TAGGED).parents[1]) == [TAGGED] * 2
    assert to_predict([Example(0, (TAGGED,))]) == [TAGGED]


def test_columns_can_be_named_and_are_remembered_with_their_ids(write):
    rows = f"note;who;who_id;where;kind\n{TEXT};Ada Byron;Q7259;London;born_in\n"
    found = read(write("notes.csv", rows), span_columns=("who", "where"))
    assert shown(found) == [(TAGGED, "born_in")]
    assert found.examples[0].marked_ids == (("Q7259",), ())
    again = read_data(write("more.csv", rows), DataOptions(task="relation"), found.columns)
    assert shown(again) == shown(found)


def test_offsets_with_their_words_outlast_a_space_after_the_separator(write):
    path = write("a.csv", f"label, text, mention, start, end\nplace, {TEXT}, London, 22, 28\n")
    assert shown(read(path, "typing"))[0][0].strip() == "Ada Byron was born in <e1>London</e1> ."


def test_a_whole_word_in_the_same_case_settles_which_mention_is_meant():
    text = "A cat, a Cat and a catalogue"
    rows = [{"text": text, "mention": "cat"}, {"text": text, "mention": "Cat"}]
    assert to_predict(rows, "typing") == [
        "A <e1>cat</e1>, a Cat and a catalogue",
        "A cat, a <e1>Cat</e1> and a catalogue",
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "<e1>Ada was in <e2>London</e2>"}, "<e1> is never closed. Put </e1> after"),
        ({"text": "Ada</e1> was in <e2>London</e2>"}, "</e1> closes nothing. Put <e1> before"),
        ({"text": "<e1>Ada</e1> was in London"}, "the text has no <e2>. Write"),
        ({"text": "<e1>Ada</e1> <e1>was</e1> <e2>in</e2>"}, "<e1> occurs twice. Mark each"),
        ({"text": "<e1> </e1> was in <e2>London</e2>"}, "<e1> encloses nothing"),
        (
            {"text": "Ada met Ada in London", "head": "Ada", "tail": "London"},
            "the head 'Ada' occurs 2 times in the text. Say which with head_start and head_end",
        ),
        ({"text": TEXT, "head": "Ada", "tail": "Paris"}, "the tail 'Paris' is not in the text"),
        ({"text": TEXT, "head": "Ada", "tail": ""}, "the tail is empty. Give its words"),
        (
            {"text": TEXT, "head": "Ada", "tail": {"start": 22, "end": 99}},
            "the span from 22 to 99 is empty or outside the text. Count the text's 30 characters",
        ),
        (
            {"text": TEXT, "head": "Ada", "tail": {"start": 22, "end": 27, "text": "London"}},
            "the span from 22 to 27 holds 'Londo', not 'London'. Count",
        ),
    ],
)
def test_a_bad_span_gets_the_file_the_line_and_the_fix(row, message, write):
    good = {"text": TEXT, "head": "Ada", "tail": "London", "label": "a"}
    path = write("pairs.jsonl", jsonl([good, row | {"label": "b"}]))
    with pytest.raises(KnowgraftError, match=re.escape(f"{path}, line 2: {message}")):
        read(path)


def test_spans_that_are_missing_or_outside_their_tokens_are_refused():
    with pytest.raises(KnowgraftError, match="row 1: nothing says which words the head and"):
        read([{"text": TEXT, "label": "a"}])
    row = {"tokens": WORDS, "head": [0, 2], "tail": [5, 9], "label": "a"}
    with pytest.raises(KnowgraftError, match=r"token 5 to 9 is empty or outside.*text's 7 tokens"):
        read([row])
    with pytest.raises(KnowgraftError, match="example 4: expected `marked` to hold 2"):
        read([Example(4, (TEXT,), "a", marked=((0, 3), (22, 99)))])


@pytest.mark.parametrize(
    ("row", "task", "likely"),
    [
        ({"text": TAGGED, "label": "a"}, "relation", "relation"),
        ({"text": TEXT, "start": 0, "end": 3, "labels": ["a"]}, "typing", "typing"),
        ({"text": TEXT, "head": "Ada", "tail": "London", "label": "a"}, "classification", None),
        ({"text": TEXT, "start": 0.5, "end": 3.25, "label": "a"}, "classification", None),
        ({"text": TEXT, "start": 0, "end": 3, "label": "a"}, "tagging", None),
        ({"tokens": ["Ada"], "tags": ["B-X"], "head": [0, 1], "tail": [0, 1]}, "tagging", None),
    ],
)
def test_tags_and_offsets_tell_the_task_but_words_alone_do_not(row, task, likely, notes):
    assert read([row], None).task == task
    assert re.findall(r"the task is (\w+)", notes.text) == ([likely] if likely else [])


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_semevals_own_file(line_end, write):
    second = '2\t"A "<e1>fire</e1>" makes <e2>smoke</e2>."'
    content = f'1\t"{TAGGED}"\nOther\nComment:\n\n{second}\nCause-Effect(e1,e2)\nComment: plain\n'
    found = read(write("TRAIN_FILE.TXT", content.replace("\n", line_end)), None)
    assert (found.task, found.metric) == ("relation", "macro_f1")
    assert shown(found) == [(TAGGED, "Other"), (second[3:-1], "Cause-Effect(e1,e2)")]
    assert [example.id for example in found.examples] == [1, 2]
    assert to_predict(write("TEST_FILE.txt", f'8001\t"{TAGGED}"\n')) == [TAGGED]
    with pytest.raises(KnowgraftError, match="line 5: <e2> is never closed"):
        read(write("broken.txt", content.replace("smoke</e2>", "smoke")))
    assert read([{"text": TAGGED, "labels": ["Cause-Effect(e2,e1)"]}]).metric == "macro_f1"


def test_fewrels_own_file_and_its_rows(write):
    own = {"tokens": WORDS, "h": ["ada", "Q7259", [[0, 1], [6]]], "t": ["london", "Q84", [[5]]]}
    head, tail = {"id": "Q7259", "start": 0, "end": 2}, {"id": "Q84", "start": 5, "end": 6}
    row = {"tokens": WORDS, "head": head, "tail": tail, "labels": ["P19"]}
    for path in (write("val.json", json.dumps({"P19": [own]})), write("val.jsonl", jsonl([row]))):
        found = read(path, None)
        assert (found.layout, shown(found)) == ("fewrel", [(TAGGED, "P19")])
        assert found.examples[0].marked_ids == (("Q7259",), ("Q84",))


def test_tacreds_ends_are_inclusive_unless_a_whole_file_says_otherwise(write):
    row = {"id": "e7", "relation": "per:city_of_birth", "token": [*WORDS[:-1], "-LRB-"]}
    row |= {"subj_start": 0, "subj_end": 1, "obj_start": 5, "obj_end": 5, "subj_type": "PERSON"}
    wanted = TAGGED[:-1] + "(", "per:city_of_birth"
    found = read(write("train.json", json.dumps([row])), None)
    assert (found.layout, shown(found), found.examples[0].id) == ("tacred", [wanted], "e7")
    assert shown(read([row | {"subj_end": 2, "obj_end": 6}] * 30, None))[0] == wanted


def test_fewrels_names_may_differ_from_the_text_and_hugging_faces_rows_have_indices():
    words, wanted = "Ada met Bob and Ada left".split(), "Ada met <e2>Bob</e2> and <e1>Ada</e1> left"
    own = ["lovelace", "Q1", [[4], [0]]], ["bob", "Q2", [[2]]]
    hubs = [dict(zip(("text", "type", "indices"), end, strict=True)) for end in own]
    for head, tail in (own, hubs):
        found = read([{"relation": "P1", "tokens": words, "head": head, "tail": tail}], None)
        assert shown(found) == [(wanted, "P1")]
        assert found.examples[0].marked_ids == (("Q1",), ("Q2",))


def test_token_offsets_are_checked_against_their_words(notes):
    row = {"tokens": WORDS, "head": "adabyron", "head_start": 0, "head_end": 2}
    row |= {"tail": "London", "tail_start": 5, "tail_end": 6}
    assert to_predict([row]) == [TAGGED] and "repaired" not in notes.text
    assert to_predict([row | {"head_end": 1, "tail_end": 5}]) == [TAGGED]
    assert "2 spans repaired (the end was the span's last token)" in notes.text
    with pytest.raises(KnowgraftError, match="row 1: the span from token 4 to 5 holds 'in', not"):
        to_predict([row | {"tail_start": 4, "tail_end": 5}])
    row = {"token": ["a", "-LRB-", "b", "c"], "subj": "a -LRB-", "subj_start": 0, "subj_end": 2}
    assert to_predict([row | {"obj_start": 3, "obj_end": 3}]) == ["<e1>a (</e1> b <e2>c</e2>"]


def test_tacreds_ends_are_read_as_in_training_whatever_the_size_of_a_later_file(notes):
    row = {"token": WORDS, "relation": "a", "subj_start": 0, "obj_start": 5}
    last, after = row | {"subj_end": 1, "obj_end": 5}, row | {"subj_end": 2, "obj_end": 6}
    options, stored = DataOptions(task="relation"), json.dumps(read([after] * 30).columns)
    assert shown(read_data([after], options, json.loads(stored))) == [(TAGGED, "a")]
    later = read_data([last | {"obj_end": 6}] * 30, options, read([last]).columns)
    assert shown(later)[0][0] == "<e1>Ada Byron</e1> was born in <e2>London .</e2>"
    assert "read as inclusive, as in the training data" in notes.text


def test_a_spans_columns_share_one_name():
    words = {"text": TEXT, "head": "Ada Byron", "tail": "London"}
    offsets = {"text": TEXT, "head_start": 0, "head_end": 9, "tail_start": 22, "tail_end": 28}
    others = {"source": "pubmed", "source_id": 12, "target_start": 0, "target_end": 3, "label": "a"}
    for row in (words, offsets):
        found = read([row | others])
        assert shown(found) == [(TAGGED, "a")] and found.examples[0].marked_ids == ()


@pytest.mark.parametrize("id", ["mention_id", "entity_id", "concept_id", "kb_id", "cui"])
def test_a_lone_span_has_its_id_under_any_usual_name(id):
    for span in ({"mention": "London"}, {"start": 22, "end": 28}):
        (example,) = read([{"text": TEXT, id: "Q84", "label": "a"} | span], "typing").examples
        assert (example.marked, example.marked_ids) == (((22, 28),), (("Q84",),))


def test_what_only_looks_like_a_tag_stays_in_the_text():
    text = "Estradiol [E2] raises prolactin."
    wanted = "<e1>Estradiol</e1> [E2] raises <e2>prolactin</e2>."
    row = {"text": text, "head_start": 0, "head_end": 9, "tail_start": 22, "tail_end": 31}
    for given in (row, row | {"text": wanted}, wanted, (text, "Estradiol", "prolactin")):
        assert to_predict([given]) == [wanted]


def test_semevals_labels_are_known_behind_a_data_sets_numbers():
    rows = datasets.Dataset.from_dict({"sentence": [TAGGED] * 2, "relation": [0, 1]})
    kind = datasets.ClassLabel(names=["Other", "Cause-Effect(e2,e1)"])
    found = read(rows.cast_column("relation", kind))
    assert (found.metric, shown(found)[1][1]) == ("macro_f1", "Cause-Effect(e2,e1)")


def test_open_entitys_own_file_has_the_general_types_unless_all_are_asked_for(write):
    row = {"annot_id": "a:1", "left_context_token": WORDS[:5], "mention_span": "London"}
    row |= {"right_context_token": ["."], "y_str": ["location", "capital"], "y": [3, 412]}
    path, text = write("dev.json", jsonl([row, row])), "Ada Byron was born in <e1>London</e1> ."
    found = read(path, None)
    assert (found.task, found.examples[0].id) == ("typing", "a:1")
    assert shown(found)[0] == (text, ("location",))
    assert shown(read(path, None, label_columns=("y_str",)))[0] == (text, ("location", "capital"))


DOCUMENT = "Dr. Lee gave Aspirin for pain. It can cause ulcers."
SPANS = [(13, 20, "Drug"), (25, 29, "Sign"), (44, 50, "Sign")]
PAIRS = [
    ("Dr. Lee gave <e1>Aspirin</e1> for <e2>pain</e2>.", "treats"),
    ("Dr. Lee gave <e2>Aspirin</e2> for <e1>pain</e1>.", "no_relation"),
]


def annotated(layout, write, direction="right"):
    each = [
        (n, start, end, DOCUMENT[start:end], kind) for n, (start, end, kind) in enumerate(SPANS)
    ]
    if layout == "brat":
        write("brat/a.txt", DOCUMENT)
        lines = [f"T{n}\t{kind} {start} {end}\t{text}" for n, start, end, text, kind in each]
        lines += ["R1\ttreats Arg1:T0 Arg2:T1", "R2\tcauses Arg1:T0 Arg2:T2"]
        return write("brat/a.ann", "\n".join(lines)).parent
    if layout == "pubtator":
        lines = [f"a\t{start}\t{end}\t{text}\t{kind}\tD{n}" for n, start, end, text, kind in each]
        lines = [f"a|t|{DOCUMENT}", "a|a|", *lines, "a\ttreats\tD0\tD1", "a\tcauses\tD0\tD2"]
        return write("a.txt", "\n".join(lines))
    results = [
        {"id": f"s{n}", "value": {"start": start, "end": end, "text": text, "labels": [kind]}}
        for n, start, end, text, kind in each
    ]
    edge = {"type": "relation", "from_id": "s0", "direction": direction}
    results += [edge | {"to_id": "s1", "labels": ["treats"]}]
    results += [edge | {"to_id": "s2", "labels": ["causes"]}]
    task = {"id": "a", "data": {"text": DOCUMENT}, "annotations": [{"result": results}]}
    return write("export.json", json.dumps([task]))


@pytest.mark.parametrize("layout", ["brat", "pubtator", "label studio"])
def test_annotated_documents_give_pairs_with_the_unrelated_as_negatives(layout, write, notes):
    path = annotated(layout, write)
    assert read(path, None).task == "tagging"
    found = read(path)
    assert shown(found) == PAIRS
    assert [example.id for example in found.examples] == ["a:13-20:25-29", "a:25-29:13-20"]
    assert len({example.group for example in found.examples}) == 1
    assert "1 relations left out" in notes.text and "--pair-sentences" in notes.text
    assert to_predict(path) == [text for text, _ in PAIRS]

    wider = read(path, pair_sentences=2)
    assert len(wider.examples) == 6
    assert ("Dr. Lee gave <e1>Aspirin</e1> for pain. It can cause <e2>ulcers</e2>.", "causes") in (
        shown(wider)
    )
    assert shown(read_data(path, DataOptions(task="relation"), wider.columns)) == shown(wider)
    assert shown(read(path, "typing"))[2] == ("It can cause <e1>ulcers</e1>.", ("Sign",))


def test_a_relation_drawn_both_ways_holds_both_ways(write):
    found = read(annotated("label studio", write, "bi"))
    assert [example.label for example in found.examples] == ["treats", "treats"]


def test_a_sentence_with_too_many_mentions_to_pair_is_refused():
    spans = [{"start": 2 * n, "end": 2 * n + 1, "label": "x"} for n in range(400)]
    with pytest.raises(knowgraft.LimitError, match="row 1: more than 300 mentions to pair"):
        read([{"text": "a " * 400, "spans": spans}])
