"""Linking many texts at once: what callers may hand in, and what is kept between calls."""

import gc
import pickle
import weakref

import pandas as pd
import pytest

import knowgraft
from knowgraft.linking.approximate import ApproximateLinker
from knowgraft.linking.registry import LINKERS
from knowgraft.text import lemmas

TEXTS = ["a dog", "a heart attack (HA), HA", "no heart"]


@pytest.fixture(scope="module")
def graph():
    names = ["heart attack", "heart", "dog"]
    return knowgraft.open_graph([{"id": name, "name": name} for name in names])


@pytest.mark.parametrize("kind", [knowgraft.Linker, ApproximateLinker])
@pytest.mark.parametrize("rows", [slice(None, None, -1), slice(1, None)])
def test_a_sorted_or_filtered_column_is_read_by_position(graph, kind, rows):
    linker = kind(graph)
    expected = linker.link_many(TEXTS[rows]).by_text()
    assert max(map(len, expected)) >= 3
    assert linker.link_many(pd.Series(TEXTS)[rows]).by_text() == expected


class FirstByCall(knowgraft.Linker):
    def __call__(self, text, marked=()):
        return super().__call__(text, marked)[:1]


class FirstByBatch(knowgraft.Linker):
    def link_many(self, texts, marked=()):
        return knowgraft.Linked.of([self(text)[:1] for text in texts])


@pytest.mark.parametrize("kind", [FirstByCall, FirstByBatch])
def test_batches_keep_to_a_subclass_s_own_linking(graph, kind):
    def spans(linked):
        return [[t[m.start : m.end] for m in own] for t, own in zip(TEXTS, linked.by_text())]  # noqa: B905

    assert spans(kind(graph).link_many(TEXTS)) == [["dog"], ["heart attack"], ["heart"]]
    assert spans(kind(graph).link_nested(TEXTS)) == [["dog"], ["heart", "heart attack"], ["heart"]]


def test_a_subclass_that_filters_mentions_goes_with_max_candidates(graph, monkeypatch):
    monkeypatch.setitem(LINKERS._parts, "first", FirstByCall)
    mentions = knowgraft.link("a dog's heart", graph, linker="first", max_candidates=1)
    assert [mention["id"] for mention in mentions] == ["dog"]


def test_a_subclass_is_pickled_whole(graph):
    linker = FirstByCall(graph)
    linker.setting = 3
    copy = pickle.loads(pickle.dumps(linker))
    assert (type(copy), copy.setting, len(copy("a dog's heart"))) == (FirstByCall, 3, 1)


def test_a_language_with_no_dictionary_is_sought_once(monkeypatch):
    assert lemmas.lemmatized("first", "zz") is None
    monkeypatch.setattr(lemmas, "cached_bytes", lambda *_: pytest.fail("sought again"))
    assert lemmas.lemmatized("second", "zz") is None


@pytest.mark.parametrize(
    ("kind", "lender"),
    [
        (knowgraft.Linker, lambda linker: linker._matcher._scanners),
        (ApproximateLinker, lambda linker: linker.finder._memories),
    ],
)
def test_dropped_words_are_freed_with_no_collection(graph, kind, lender):
    linker = kind(graph)
    linker.link_many(TEXTS)
    memory = lender(linker)._idle.pop()
    own = [part for part in vars(memory).values() if hasattr(part, "size")]
    parts = [*map(weakref.ref, [memory, *own])]
    gc.disable()
    try:
        del memory, own
        assert len(parts) > 1
        assert [part() for part in parts] == [None] * len(parts)
    finally:
        gc.enable()
