"""The statuses of labelled spans, as files give them."""

import csv
import json
import pickle

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.data import Span
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data
from knowgraft.text.assertions import STATUSES

TERMS = [{"id": "S:1", "name": "fever"}, {"id": "S:2", "name": "cough"}]
TEXTS = ["She has a cough.", "No fever."]
AFFIRMED = dict.fromkeys(STATUSES, False)
NEGATED = AFFIRMED | {"negated": True}


def statuses(data, **options):
    return [
        span.statuses
        for example in read_data(data, DataOptions(**options)).examples
        for span in example.label
    ]


def record(**fields):
    return {"text": "no fever", "mentions": [{"start": 3, "end": 8, "labels": ["F"], **fields}]}


def test_a_span_with_statuses_is_still_a_triple():
    span = Span(3, 8, "sign", "F", {"negated": True})
    assert span == (3, 8, "sign") == (*span,)
    for copy in (span._replace(start=2), pickle.loads(pickle.dumps(span))):
        assert (copy.ids, copy.statuses) == (("F",), {"negated": True})
    assert Span(3, 8).statuses == {}


def test_a_status_that_any_record_gives_is_false_where_it_is_left_out():
    assert statuses([record(), record(negated=True)]) == [{"negated": False}, {"negated": True}]
    assert statuses([record(), record(negated=None)]) == [{}, {}]
    assert statuses([record(negated=None), record(negated=True)]) == [{}, {"negated": True}]


def test_a_status_that_is_neither_yes_nor_no_is_refused():
    with pytest.raises(KnowgraftError, match="yes or no for negated, but found 'maybe'"):
        statuses([record(negated="maybe")])


@pytest.mark.parametrize(
    ("name", "to"),
    [
        ("out.csv", "mentions"),
        ("out.xlsx", "mentions"),
        ("out.parquet", "mentions"),
        ("out.json", "label-studio"),
        ("out", "brat"),
        ("out.txt", "pubtator"),
    ],
)
def test_statuses_read_back_from_every_format(tmp_path, name, to):
    knowgraft.link_to(tmp_path / name, TEXTS, TERMS, to=to, keep=True)
    assert statuses(tmp_path / name, use_predictions=True) == [AFFIRMED, NEGATED]
    knowgraft.link_to(tmp_path / name, TEXTS, TERMS, to=to, keep=True, force=True, assertions=False)
    assert statuses(tmp_path / name, use_predictions=True) == [{}, {}]


@pytest.mark.parametrize(
    ("yes", "no"), [("yes", "no"), ("TRUE", "FALSE"), ("1", "0"), (" X", ""), ("WAHR", "FALSCH")]
)
def test_a_reviewer_may_write_yes_and_no_in_any_usual_way(tmp_path, yes, no):
    path = tmp_path / "sheet.csv"
    knowgraft.link_to(path, TEXTS, TERMS, to="mentions", keep=True)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert rows[1]["cues"] == "No"
    rows[0]["negated"], rows[1]["negated"] = yes, no
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    assert statuses(path) == [NEGATED, AFFIRMED]


def test_a_table_of_spans_has_statuses(write):
    path = write("spans.csv", "text,start,end,label,Is negated\nno rash,3,7,S,x\na rash,2,6,S,\n")
    assert statuses(path) == [{"negated": True}, {"negated": False}]


def test_brat_attributes_of_other_corpora_are_statuses(write):
    write("corpus/a.txt", "a rash")
    write("corpus/a.ann", "T1\tS 2 6\trash\nA1\tHistorical T1 Remote\n")
    write("corpus/b.txt", "no rash")
    path = write("corpus/b.ann", "A1\tNegation T1\nT1\tS 3 7\trash\nA2\tSpeculation T1 no\n")
    assert statuses(path.parent) == [
        {"negated": False, "uncertain": False},
        {"negated": True, "uncertain": False},
    ]


@pytest.mark.parametrize(("control", "choice"), [("negated", "Yes"), ("flags", "Negated")])
def test_choices_of_another_label_studio_project_are_statuses_and_not_ids(write, control, choice):
    region = {"id": "r", "value": {"start": 3, "end": 7, "labels": ["S"]}}
    ticked = {"id": "r", "from_name": control, "value": {"choices": [choice]}}
    task = {"data": {"text": "no rash"}, "annotations": [{"result": [region, ticked]}]}
    (example,) = read_data(write("tasks.json", json.dumps([task])), DataOptions()).examples
    assert (example.label[0].ids, example.label[0].statuses) == ((), {"negated": True})
