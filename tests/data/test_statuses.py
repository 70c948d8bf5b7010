"""The statuses of labelled spans, as files give them."""

import pickle

import pytest

from knowgraft import KnowgraftError
from knowgraft.data import Span
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data


def statuses(data):
    return [
        span.statuses
        for example in read_data(data, DataOptions()).examples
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


def test_a_status_that_is_neither_yes_nor_no_is_refused():
    with pytest.raises(KnowgraftError, match="yes or no for negated, but found 'maybe'"):
        statuses([record(negated="maybe")])
