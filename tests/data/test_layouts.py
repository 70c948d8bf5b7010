"""Each layout of data set, on small files written for these tests."""

import json

import datasets
import pandas as pd
import pytest

import knowgraft
from knowgraft import KnowgraftError, Span
from knowgraft._support.options import build
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data

from helpers import jsonl, public_data


@pytest.fixture
def read(write):
    def read(name, content=None, **options):
        source = name if content is None else write(name, content)
        return read_data(source, build(DataOptions, options))

    return read


def pairs(data):
    return [(*example.texts, example.label) for example in data.examples]


@pytest.mark.parametrize(
    ("content", "task", "expected"),
    [
        (
            "Text,Label\nhi there,NA\nbye now,007\n",
            "classification",
            [("hi there", "NA"), ("bye now", "007")],
        ),
        (
            "hi there,a\nbye now,b\nso long,a\n",
            "classification",
            [("hi there", "a"), ("bye now", "b"), ("so long", "a")],
        ),
        (
            "Anliegen;Team\nguten Tag;a\nbis bald;b\n",
            "classification",
            [("guten Tag", "a"), ("bis bald", "b")],
        ),
        ("premise\thypothesis\tlabel\nA b\tC d\tyes\n", "classification", [("A b", "C d", "yes")]),
        (
            "text;score\nhi there;2,5\nbye now;-1\n",
            "regression",
            [("hi there", 2.5), ("bye now", -1)],
        ),
        (
            "text,tags\nx y,a|b\ny z,a\nz x,b\nno tag,\n",
            "multilabel",
            [("x y", ("a", "b")), ("y z", ("a",)), ("z x", ("b",)), ("no tag", ())],
        ),
        ("text,score\nx y,１.５\ny z,2\nTotal,3.5\n", "regression", [("x y", 1.5), ("y z", 2)]),
        (
            "text,label\nx y,caf\u00e9\ny z,cafe\u0301\n",
            "classification",
            [("x y", "café"), ("y z", "café")],
        ),
        ("question,a,b,c,answer\nWhich?,x,,z,C\n", "choice", [("Which?", 1)]),
        (
            "question,a,b,c,answer\n1+1?,2,3,4,2\n1+2?,2,4,3,3\n",
            "choice",
            [("1+1?", 0), ("1+2?", 2)],
        ),
        (
            "question,context,answer\nHow many?,In 2015 just 5,5\n",
            "qa",
            [("How many?", "In 2015 just 5", (Span(13, 14),))],
        ),
        ('text,spans\n" has flu","[[5,8,""D""]]"\n', "tagging", [(" has flu", (Span(5, 8, "D"),))]),
        ('text,mentions,label\nhi bob,"[""bob""]",a\n', "classification", [("hi bob", "a")]),
        (
            "text,label,answer\ngood one,P,accept\nbad one,P,reject\n",
            "classification",
            [("good one", "P"), ("bad one", "not P")],
        ),
        (
            "# of items is wrong\ta\nit broke\tb\nit fell\ta\n",
            "classification",
            [("# of items is wrong", "a"), ("it broke", "b"), ("it fell", "a")],
        ),
        (
            "word\ttag\nhas\tO\nthe\tO\nbad\tO\nold\tO\nflu\tB-D\n",
            "tagging",
            [("has the bad old flu", (Span(16, 19, "D"),))],
        ),
        (
            "text,rude,urgent\nx y,1,0\ny z,1,1\n",
            "multilabel",
            [("x y", ("rude",)), ("y z", ("rude", "urgent"))],
        ),
        (
            'text,label\nx y,"Home, garden"\ny z,Toys\n',
            "classification",
            [("x y", "Home, garden"), ("y z", "Toys")],
        ),
        ("question,context,answer\nWho?,Ann ran,Ann\n", "qa", [("Who?", "Ann ran", (Span(0, 3),))]),
        ("question,option_a,option_b,answer\nWhich?,x,y,B\n", "choice", [("Which?", 1)]),
        (
            "question,answer,passage,label\nWho?,Ann,Ann ran,true\n",
            "multiresponse",
            [("Who? Ann", "Ann ran", "1")],
        ),
        (
            "NUM:dist How far is it ?\nLOC:city Where , then ?\n",
            "classification",
            [("How far is it ?", "NUM:dist"), ("Where , then ?", "LOC:city")],
        ),
        (
            "ab01\t0\t*\tHim ran.\nab01\t1\t\tHe ran.\n",
            "classification",
            [("Him ran.", "0"), ("He ran.", "1")],
        ),
    ],
)
def test_the_task_and_the_columns_are_detected(read, content, task, expected):
    data = read("data.csv", content)
    assert (data.task, pairs(data)) == (task, expected)


def test_fields_that_differ_only_in_punctuation_stay_apart(read):
    rows = [{"text": "x y", "C": 1, "C++": 0}, {"text": "y z", "C": 0, "C++": 1}]
    assert pairs(read(rows)) == [("x y", ("C",)), ("y z", ("C++",))]


def test_a_column_of_text_that_goes_unread_is_named(read, notes):
    read("data.csv", "reply,body,label\nWe are sorry,It fell down,a\nThank you,Just a note,b\n")
    assert "only body is read, and not reply" in notes.text


def test_a_title_is_read_with_its_text_and_may_be_absent_later(read):
    data = read("data.csv", "body,Subject,label\nIt fell down,It broke,a\nJust a note,Hi there,b\n")
    assert pairs(data) == [("It broke\nIt fell down", "a"), ("Hi there\nJust a note", "b")]
    later = read_data([{"body": "It fell down", "label": "a"}], DataOptions(), data.columns)
    assert pairs(later) == [("It fell down", "a")]


@pytest.mark.parametrize(
    "more", [{"text": "It broke\nIt fell"}, {"text": "It fell", "mentions": []}]
)
def test_a_title_is_not_added_twice_nor_before_offsets(read, more):
    assert pairs(read([{"title": "It broke", "label": "a"} | more])) == [(more["text"], "a")]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("Garden garden garden GARDEN shed", "garden garden garden garden shed"),
        ("shed shed. shed", "shed shed shed"),
        ("Yes yes Yes No", "Yes Yes Yes No"),
        ("Mg mg Shh SHH type1a type1A", "Mg mg Shh SHH type1a type1A"),
    ],
)
def test_labels_in_two_cases_are_one_class_unless_they_are_symbols(read, labels, expected):
    data = read([{"text": f"text {n}", "label": one} for n, one in enumerate(labels.split())])
    assert [label for _, label in pairs(data)] == expected.split()


def test_named_columns_are_joined(read):
    content = "nr,subject,body,queue,mood\n7,Broken,It fell,repairs,sad\n"
    options = {"text_columns": ["Subject", "body"], "label_columns": "queue", "id_column": "nr"}
    (example,) = read("data.csv", content, group_column="mood", **options).examples
    assert (example.id, example.texts, example.label, example.group) == (
        "7",
        ("Broken\nIt fell",),
        "repairs",
        "sad",
    )


def test_tables_in_memory_keep_their_class_names(read):
    features = datasets.Features(
        {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["no", "yes"])}
    )
    dataset = datasets.Dataset.from_dict(
        {"text": ["a b", "c d"], "label": [1, 0]}, features=features
    )
    expected = [("a b", "yes"), ("c d", "no")]
    for table in (dataset, expected, pd.DataFrame(expected, columns=["text", "label"])):
        assert pairs(read(table)) == expected


def test_a_dataset_of_tokens_and_numbered_tags(read):
    tags = datasets.List(datasets.ClassLabel(names=["O", "B-PER", "I-PER"]))
    features = datasets.Features(
        {"tokens": datasets.List(datasets.Value("string")), "ner_tags": tags}
    )
    dataset = datasets.Dataset.from_dict(
        {"tokens": [["Ann", "Lee", "ran"]], "ner_tags": [[1, 2, 0]]}, features=features
    )
    assert pairs(read(dataset)) == [("Ann Lee ran", (Span(0, 7, "PER"),))]


def test_squad(read):
    qas = [{"id": "q", "question": "Who?", "answers": [{"text": "Ann", "answer_start": 9}]}]
    content = json.dumps(
        {"data": [{"title": "T", "paragraphs": [{"context": "Ann met  Ann", "qas": qas}]}]}
    )
    assert pairs(read("squad.json", content)) == [("Who?", "Ann met  Ann", (Span(9, 12),))]
    with pytest.raises(KnowgraftError, match="question q: the answer 'Ann' is not in its passage"):
        read("squad.json", content.replace("Ann met  Ann", "Bob ran"))


def test_record_in_both_layouts_has_inclusive_ends(read):
    passage = {"text": "Ann met Bob", "entities": [{"start": 0, "end": 2}, {"start": 8, "end": 10}]}
    answers = [{"start": 8, "end": 10, "text": "Bob"}]
    record = {"passage": passage, "qas": [{"query": "@placeholder", "answers": answers, "idx": 4}]}
    for name, content in [
        ("a.jsonl", jsonl([record])),
        ("a.json", json.dumps({"version": "1", "data": [record]})),
    ]:
        (example,) = read(name, content).examples
        assert (example.id, example.marked, example.label) == (4, ((0, 3), (8, 11)), (Span(8, 11),))


def test_multirc(read):
    answers = [{"text": "Ann", "idx": 5, "label": 1}, {"text": "Bob", "idx": 6, "label": 0}]
    record = {
        "idx": 0,
        "passage": {
            "text": "Ann ran",
            "questions": [{"question": "Who?", "idx": 2, "answers": answers}],
        },
    }
    data = read("a.jsonl", jsonl([record]))
    assert pairs(data) == [("Who? Ann", "Ann ran", "1"), ("Who? Bob", "Ann ran", "0")]
    assert [(e.id, e.question) for e in data.examples] == [("0-2-5", "0-2"), ("0-2-6", "0-2")]


def test_copa_is_the_same_as_jsonl_and_as_xml(read):
    record = {
        "premise": "It fell.",
        "choice1": "A.",
        "choice2": "B.",
        "question": "cause",
        "label": 1,
    }
    xml = '<copa-corpus><item id="1" asks-for="cause" most-plausible-alternative="2"><p>It fell.</p><a1>A.</a1><a2>B.</a2></item></copa-corpus>'
    for data in (read("a.jsonl", jsonl([record])), read("a.xml", xml)):
        assert pairs(data) == [("It fell. What was the cause of this?", 1)]
        assert data.examples[0].choices == ("A.", "B.")


def test_commonsenseqa(read):
    choices = [{"label": "A", "text": "x"}, {"label": "B", "text": "y"}]
    (example,) = read(
        "a.jsonl",
        jsonl([{"answerKey": "B", "id": "k", "question": {"stem": "Q?", "choices": choices}}]),
    ).examples
    assert (example.id, example.texts, example.choices, example.label) == (
        "k",
        ("Q?",),
        ("x", "y"),
        1,
    )


def test_wic_marks_its_word(read):
    record = {"word": "run", "sentence1": "a run", "sentence2": "runs far", "label": False}
    record |= {"start1": 2, "end1": 5, "start2": 0, "end2": 4}
    assert pairs(read("a.jsonl", jsonl([record]))) == [('a "run"', '"runs" far', "false")]


def test_conll_with_extra_columns_and_other_tag_schemes(read):
    content = "-DOCSTART- -X- O\n\nAnn NNP I-PER\nLee NNP I-PER\nBob NNP B-PER\n# SYM O\n\nOslo NNP S-LOC\nis VB O\n"
    expected = [
        ("Ann Lee Bob #", (Span(0, 7, "PER"), Span(8, 11, "PER"))),
        ("Oslo is", (Span(0, 4, "LOC"),)),
    ]
    assert pairs(read("a.txt", content)) == expected


def test_pubtator_counts_a_duplicate_once_and_keeps_both_types(read, notes):
    mention = "1\t9\t12\tflu\t{}\tD1\n"
    content = "1|t|A title.\n1|a|flu here\n" + "".join(
        map(mention.format, ["Disease", "Disease", "Other"])
    )
    assert pairs(read("a.txt", content + "1\tCID\tD1\tD2\n")) == [
        ("A title. flu here", (Span(9, 12, "Disease"), Span(9, 12, "Other")))
    ]
    assert "1 repeated spans" in notes.text


@pytest.mark.parametrize("start", [9, 10])
def test_pubtator_offsets_hold_with_or_without_a_space_after_the_title(read, start):
    (example,) = read(
        "a.txt", f"1|t|A title. \n1|a|flu here\n1\t{start}\t{start + 3}\tflu\tD \n"
    ).examples
    assert example.label == (Span(start, start + 3, "D"),)


def test_brat_loads_whole_spans_and_counts_the_rest(read, write, notes):
    write("brat/Doc.txt", "left lung and\r\nright lung")
    lines = [
        "T1\tOrgan 0 4;21 25\tleft lung",
        "T2\tOrgan 15 25\tright lung",
        "T3\tSide 15 20\tright",
        "R1\tOf Arg1:T3 Arg2:T2",
    ]
    (example,) = read(write("brat/Doc.ann", "\n".join(lines)).parent).examples
    assert (example.id, example.label) == ("Doc", (Span(15, 20, "Side"), Span(15, 25, "Organ")))
    assert "1 split spans" in notes.text


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [("😀 has flu", 7, 6), ("a\r\nb\r\nflu", 4, 6), ("a\r\nflu", 3, 3)],
)
def test_label_studios_offsets_are_repaired_by_their_quote(read, notes, text, start, expected):
    value = {"start": start, "end": start + 3, "text": "flu", "labels": ["Disease"]}
    task = {"id": 1, "data": {"text": text}, "annotations": [{"result": [{"value": value}]}]}
    assert pairs(read("a.json", json.dumps([task]))) == [
        (text, (Span(expected, expected + 3, "Disease"),))
    ]
    assert ("1 spans repaired" in notes.text) == (start != expected)


@pytest.mark.parametrize(
    "record",
    [
        {"text": "has flu", "spans": [{"start": 4, "end": 7, "label": "D"}], "answer": "accept"},
        {"id": 1, "text": "has flu", "label": [[4, 7, "D"]]},
        {"text": "has flu", "entities": [{"start_offset": 4, "end_offset": 7, "label": "D"}]},
    ],
)
def test_prodigy_and_doccano(read, record):
    rejected = [record | {"answer": "reject"}] if "answer" in record else []
    assert pairs(read("a.jsonl", jsonl([record, *rejected]))) == [("has flu", (Span(4, 7, "D"),))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nhi there,a\nbye now,\n", "line 3: the label is missing"),
        (
            "text,team,mood\nx y,a,p\ny z,a,p\n",
            "cannot tell which of text, team, mood is the label",
        ),
        ('text,score\nx y,"1,250"\ny z,"3,500"\n', "--decimal-comma"),
        ("question,choice1,choice2,choice3,label\nQ?,a,b,c,1\n", "count from 0 or from 1"),
        (
            '{"text": "has flu", "spans": [{"start": 0, "end": 3, "text": "flu", "label": "D"}]}',
            "holds 'has', not 'flu'",
        ),
        ('{"text": "flu", "label": [[0, 9, "D"]]}', "outside the text"),
        ('{"paragraphs": [{"qas": []}], "title": "T"}', "the field 'context' is missing"),
        ("text,label\n", "there are no examples"),
        ("id,label\n1,a\n2,b\n", "no column of text"),
        ("text,score\nx y,0.5\ny z,n/a\nz x,1.5\n", "line 3: expected a number"),
    ],
)
def test_bad_data_is_named(read, content, message):
    with pytest.raises(KnowgraftError, match=message):
        read("data.csv", content)


@pytest.mark.parametrize(
    ("name", "task", "examples", "metric"),
    [
        ("squad/dev-v1.1.json.gz", "qa", 10_570, "f1"),
        ("record/val_sample.jsonl", "qa", 211, "f1"),
        ("multirc/val.jsonl", "multiresponse", 4_848, "em_f1a"),
        ("copa/copa-test.xml", "choice", 500, "accuracy"),
        ("commonsenseqa/dev_rand_split.jsonl", "choice", 1_221, "accuracy"),
        ("glue/CoLA/dev.tsv", "classification", 1_043, "mcc"),
        ("glue/MNLI/dev_matched.tsv.gz", "classification", 9_815, "accuracy"),
        ("glue/MRPC/train.tsv", "classification", 3_668, "accuracy_f1"),
        ("glue/QNLI/dev.tsv.gz", "classification", 5_463, "accuracy"),
        ("glue/QQP/dev_subset.tsv", "classification", 7_600, "accuracy_f1"),
        ("glue/RTE/train.tsv", "classification", 2_490, "accuracy"),
        ("glue/SST-2/dev.tsv", "classification", 872, "accuracy"),
        ("glue/STS-B/train.tsv", "regression", 5_749, "pearson_spearman"),
        ("glue/WNLI/dev.tsv", "classification", 71, "accuracy"),
        ("wic/val.jsonl", "classification", 638, "accuracy"),
        ("sick/SICK_trial.txt", "classification", 500, "accuracy"),
        ("trec/train.txt", "classification", 5_452, "accuracy"),
        ("ncbi_disease/NCBItrainset_corpus.txt.gz", "tagging", 593, "f1"),
        ("ncbi_disease/conll_test.tsv", "tagging", 940, "f1"),
    ],
)
def test_official_files_are_read_whole(name, task, examples, metric):
    info = knowgraft.data_info(public_data(f"tasks/{name}"))
    assert (info["task"], info["examples"], info["metric"]) == (task, examples, metric)
