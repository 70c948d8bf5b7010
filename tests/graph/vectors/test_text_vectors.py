import pickle

import numpy as np
import pytest

from knowgraft.graph.vectors import row_cache, storage, text
from knowgraft.graph.vectors.text import TextVectors
from knowgraft.scoring.encoder import SentenceEncoder

import toy


def test_rows_are_computed_once_and_stay_right_when_the_cache_is_full(monkeypatch):
    monkeypatch.setattr(row_cache, "MAX_BYTES", 8 * 2 * 4)
    rows, draw, made = row_cache.RowCache(30, 2), np.random.default_rng(0), []

    def make(entities):
        made.extend(entities)
        return np.float32(entities[:, None] * [1, -1])

    rows(np.array([3, 3, 5]), make)
    rows(np.array([5, 7, 3]), make)
    assert made == [3, 5, 7]
    for size in draw.integers(0, 20, 50):
        asked = draw.integers(0, 30, size)
        assert rows(asked, make).tolist() == make(asked).tolist()
        assert len(rows.entities()) <= 8


@pytest.fixture
def saved(graph, encoder, tmp_path):
    """Return a function that saves and reopens the text vectors, after computing two of them."""

    def save(prepare=lambda vectors: None):
        vectors = TextVectors(graph, SentenceEncoder(str(encoder)))
        vectors.raw(np.array([4, 9]))
        prepare(vectors)
        vectors.write(tmp_path)
        table = np.load(tmp_path / "entities.npy").tolist()
        return table, storage.open_set(tmp_path, graph), vectors

    return save


def test_a_small_graph_is_saved_whole_and_then_needs_no_embedding(saved, graph, monkeypatch):
    table, opened, original = saved()
    assert table == list(range(len(graph)))
    monkeypatch.delattr(text, "cached_vectors")
    asked = np.array([9, 0, 9, len(graph) - 1])
    for vectors in (opened, pickle.loads(pickle.dumps(opened))):
        np.testing.assert_array_equal(vectors(asked), original(asked))


def test_a_large_graph_table_does_not_show_which_entities_were_met(saved, monkeypatch):
    monkeypatch.setattr(text, "_MAX_MISSING_TO_COMPLETE", 0)
    table, opened, original = saved()
    assert table == []
    np.testing.assert_allclose(opened(np.arange(12)), original(np.arange(12)), atol=1e-5)


def test_tabulating_fills_the_table_with_the_entities_that_have_most_edges(
    saved, graph, encoder, monkeypatch
):
    monkeypatch.setattr(text, "_MAX_MISSING_TO_COMPLETE", 0)
    width = 2 * SentenceEncoder(str(encoder)).width
    monkeypatch.setattr(row_cache, "MAX_BYTES", 4 * width * len(toy.KINDS))
    table, _, _ = saved(TextVectors.tabulate)
    assert table == sorted(graph.indices(toy.KINDS))
