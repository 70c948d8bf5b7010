"""Examples keep all that their file says: concept ids and relations."""

import copy
import json
import pickle
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft import Relation, Span
from knowgraft.data import spans
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data, read_texts
from knowgraft.data.terms import read_terms

from helpers import jsonl

TEXT = "aspirin eases flu"
DRUG, FLU = Span(0, 7, "Drug"), Span(14, 17, "Disease")


def only_example(path):
    (example,) = read_data(path, DataOptions()).examples
    return example


def ids(example):
    return [span.ids for span in example.label]


def test_a_span_is_three_values_and_has_its_ids_as_an_attribute():
    span = Span(1, 4, "D", ids=["a", "b"])
    start, end, label = span
    assert span == (start, end, label) == (1, 4, "D") == Span(1, 4, "D")
    assert hash(span) == hash((1, 4, "D"))
    assert (json.dumps(span), span._fields) == ('[1, 4, "D"]', ("start", "end", "label"))
    copies = [pickle.loads(pickle.dumps(span)), copy.copy(span), copy.deepcopy(span)]
    for other in (*copies, Span(**span._asdict()), span._replace(end=4)):
        assert (other, other.ids) == (span, ("a", "b"))
    assert span._replace(ids="MESH:1").ids == ("MESH:1",)
    assert Span(1, 4)._asdict() == {"start": 1, "end": 4, "label": ""}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("\tD1|D2", ("D1", "D2")), ("\t D1+OMIM:2", ("D1", "OMIM:2")), ("\t-1", ()), ("", ())],
)
def test_pubtator(write, cell, expected):
    path = write("a.txt", f"1|t|{TEXT}\n1\t14\t17\tflu\tDisease{cell}\n1\tCID\tC1\tD1\tNovel\n")
    example = only_example(path)
    assert (ids(example), example.relations) == ([expected], (Relation("CID", "C1", "D1"),))
    info = knowgraft.data_info(path)
    assert (info["spans"], info["spans_with_ids"], info["relations"]) == (1, bool(expected), 1)


def test_brat(write, notes):
    write("brat/a.txt", TEXT)
    lines = [
        "N1\tReference T2 MESH:D1\tInfluenza",
        "R1\tTreats Arg1:T1 Arg2:T2",
        "R2\tCauses Arg1:E1 Arg2:T2",
        "T1\tDrug 0 7\taspirin",
        "T2\tDisease 14 17\tflu",
        "T3\tDisease 14 17\tflu",
        "N2\tReference T3 OMIM:2\tInfluenza",
    ]
    example = only_example(write("brat/a.ann", "\n".join(lines)).parent)
    assert ids(example) == [(), ("MESH:D1", "OMIM:2")]
    assert example.relations == (Relation("Treats", DRUG, FLU),)
    assert "1 relations that do not join two spans" in notes.text


@pytest.mark.parametrize(
    ("value", "meta"),
    [
        ({"text": "flu", "taxonomy": [["Diseases", "D1"]]}, {}),
        ({"text": ["D1"]}, {}),
        ({"text": "flu", "choices": ["D1"]}, {}),
        ({"choices": []}, {"text": ["D1"]}),
        ({"choices": []}, {"id": "D1"}),
    ],
)
def test_label_studio(write, value, meta):
    flu = {"start": 14, "end": 17}
    results = [
        {"id": "b", "value": flu | value},
        {"id": "a", "value": {"start": 0, "end": 7, "text": "aspirin", "labels": ["Drug"]}},
        {"id": "b", "value": flu | {"text": "flu", "labels": ["Disease"]}, "meta": meta},
        {"type": "relation", "from_id": "b", "to_id": "a", "direction": "left", "labels": ["T"]},
    ]
    task = {"data": {"text": TEXT}, "annotations": [{"result": results}]}
    example = only_example(write("a.json", json.dumps([task])))
    assert (ids(example), example.relations) == ([(), ("D1",)], (Relation("T", DRUG, FLU),))


def test_prodigy_relates_spans_and_words(write):
    flu = FLU._asdict()
    record = {
        "text": TEXT,
        "spans": [DRUG._asdict() | {"kb_id": "C1", "id": None}, flu | {"ids": ["D1", "D2"]}],
        "relations": [{"label": "of", "head_span": {"start": 8, "end": 13}, "child_span": flu}],
    }
    example = only_example(write("a.jsonl", jsonl([record])))
    assert ids(example) == [("C1",), ("D1", "D2")]
    assert example.relations == (Relation("of", Span(8, 13), FLU),)
    assert example.relations[0].tail.ids == ("D1", "D2")


def test_doccanos_row_numbers_are_no_concepts(write):
    entities = [
        {"id": number, "start_offset": start, "end_offset": end, "label": label}
        for number, (start, end, label) in enumerate([DRUG, FLU])
    ]
    relations = [{"id": 0, "from_id": 0, "to_id": 1, "type": "treats"}]
    record = {"text": TEXT, "entities": entities, "relations": relations}
    example = only_example(write("a.jsonl", jsonl([record])))
    assert (ids(example), example.relations) == ([(), ()], (Relation("treats", DRUG, FLU),))


SPANS = st.builds(
    lambda start, length, label: Span(start, start + length, label),
    *(st.integers(0, 12), st.integers(1, 4), st.sampled_from("ab")),
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(SPANS, max_size=7))
def test_all_spans_are_kept_and_flatten_to_the_longer_or_else_the_files_first(listed):
    expected = []
    for span in sorted(listed, key=lambda span: span.start - span.end):
        if not any(set(range(*span[:2])) & set(range(*kept[:2])) for kept in expected):
            expected.append(span)
    label = spans.deduplicate(listed, Counter())
    assert sorted(label) == sorted(set(listed))
    assert spans.flatten(label) == tuple(sorted(expected))


GOLD = [
    {"start": 0, "end": 17, "labels": ["X:1"]},
    {"start": 14, "end": 17, "text": "flu", "labels": ["X:2", "X:3"], "id": "m1"},
]
LINKED = {"start": 0, "end": 7, "id": "C1"}


def test_mentions_with_labels_are_gold_and_never_input(write):
    path = write("a.jsonl", jsonl([{"text": TEXT, "mentions": own} for own in ([], GOLD)]))
    data = read_data(path, DataOptions())
    empty, example = data.examples
    assert (data.task, empty.label) == ("tagging", ())
    assert example.label == ((0, 17, "entity"), (14, 17, "entity"))
    assert ids(example) == [("X:1",), ("X:2", "X:3")]
    for task in ("tagging", "classification"):
        unlabelled = open_data(path, DataOptions(task=task), labelled=False).examples
        assert [e.mentions for e in (*data.examples, *unlabelled)] == [None] * 4
    assert knowgraft.data_info(path)["nested_spans"] == 1


def test_mentions_with_an_id_stay_input_beside_gold_ones():
    rows = [{"text": TEXT, "mentions": own} for own in ([LINKED, *GOLD], [LINKED], [])]
    examples = read_data(rows, DataOptions()).examples
    assert [example.mentions for example in examples] == [[LINKED], [LINKED], []]
    assert [len(example.label) for example in examples] == [2, 0, 0]


def test_a_span_with_an_id_needs_no_type():
    rows = [{"text": TEXT, "spans": [LINKED, {"start": 14, "end": 17, "id": None}]}]
    example = only_example(rows)
    assert (example.label, ids(example)) == (((0, 7, "entity"), (14, 17, "entity")), [("C1",), ()])


def terms(data):
    return [(e.texts[0][slice(*e.marked[0])], e.label and e.label[0].ids) for e in read_terms(data)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "flu\ncold\n", [("flu", None), ("cold", None)]),
        ("a.csv", "Term\nflu, avian\n", [("flu, avian", None)]),
        ("a.csv", "start,end,text\n40,43,flu\n", [("flu", None)]),
        ("a.csv", "id,term\n1,flu\n2,\n", [("flu", None), ("", None)]),
        ("a.csv", "term,ids\nflu,D1|D2\nfly,\n", [("flu", ("D1", "D2")), ("fly", ())]),
        ("a.csv", f"text,start,end\n{TEXT},14,17\ncold,,\n", [("flu", None), ("cold", None)]),
        ("a.jsonl", jsonl([{"text": "flu", "labels": ["D1"], "left": "a b "}]), [("flu", ("D1",))]),
        ("a.jsonl", jsonl([{"text": TEXT, "mentions": GOLD[1:]}]), [("flu", ("X:2", "X:3"))]),
        ("a.txt", f"1|t|{TEXT}\n1\t14\t17\tflu\tDisease\tD1\n", [("flu", ("D1",))]),
    ],
)
def test_terms(write, name, content, expected):
    assert terms(write(name, content)) == expected


@pytest.mark.parametrize(
    "row", [{"end": 99}, {"end": float("inf")}, {"end": None}, {"end": 17, "term": "cold"}]
)
def test_a_term_outside_its_text_is_refused(row):
    with pytest.raises(knowgraft.KnowgraftError, match=r"row 1: .*span"):
        terms([{"text": TEXT, "start": 14} | row])


def test_a_term_that_cuts_a_word_is_reported(notes):
    assert terms([{"text": TEXT, "start": "1.0", "end": "7e0"}]) == [("spirin", None)]
    assert "1 terms that start or end inside a word" in notes.text


def test_offsets_counted_before_accents_were_decomposed_are_repaired():
    span = {"start": 5, "end": 9, "text": "caf\xe9", "labels": ["X:1"]}
    example = only_example([{"text": "ne\u0301e, cafe\u0301 spot", "mentions": [span]}])
    assert example.label == ((6, 11, "entity"),)


def test_unlabelled_texts_come_from_any_data_whatever_its_labels(write, notes):
    assert read_texts(write("a.txt", f"1|t|{TEXT}\n1\t90\t99\tflu\tDisease\n")) == [TEXT]
    assert read_texts(write("a.csv", f"text,label\n{TEXT},\n{TEXT},b\n ,c\n")) == [TEXT]
    write("raw/a.txt", "two\nlines")
    write("raw/b.txt", f"1|t|{TEXT}\n")
    folder = write("raw/notes.md", "about").parent
    assert read_texts(folder) == ["two\nlines", TEXT]
    assert "1 files that are not texts or documents" in notes.text
    write("raw/a.ann", "T1\tbroken")
    assert read_texts(folder) == ["two\nlines", TEXT]
    with pytest.raises(knowgraft.KnowgraftError, match="no texts"):
        read_texts(write("blank.txt", "\n"))


def test_flat_tags_keep_the_longer_span_and_say_so(notes):
    examples = read_data([{"text": TEXT, "mentions": GOLD}], DataOptions()).examples
    task = knowgraft.TASKS["tagging"].fit(examples)
    task.warn_of_lost_spans(examples)
    assert "1 nested or overlapping spans left out" in notes.text
    assert list(task.classes(examples[0])) == ["entity"]
