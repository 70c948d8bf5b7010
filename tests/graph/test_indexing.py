"""The array operations that index a graph, beside the plain ways to do the same."""

import marisa_trie
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft._support import text_columns
from knowgraft.graph import indexing, tries
from knowgraft.text import names

from helpers import entity, facts

QUICK = settings(max_examples=60, deadline=None, derandomize=True)
PIECES = ["ice", "Cream", "a", "B", "AB", "40", " ", " ", " ", "-", ", ", "'s", " (x)", "é", "\n"]
NAMES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@pytest.fixture(scope="module", autouse=True)
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_columns, "CHUNK", 4)
        patch.setattr(tries, "CHUNK", 4)
        yield


@QUICK
@given(st.lists(st.text("ab é糖\0", max_size=6), max_size=60))
@example([])
@example(["", "a", "a", "aa", "aaa", "ab"])
def test_a_plan_foretells_the_trie_and_its_numbers(keys):
    plan = tries.TriePlan(pa.array(keys, pa.large_string()))
    expected = marisa_trie.Trie(keys, order=marisa_trie.LABEL_ORDER)
    assert plan.numbers().tolist() == [expected[key] for key in keys]
    assert plan.build().tobytes() == expected.tobytes()


def test_a_trie_that_is_numbered_otherwise_is_refused(monkeypatch):
    monkeypatch.setattr(marisa_trie, "LABEL_ORDER", marisa_trie.WEIGHT_ORDER)
    plan = tries.TriePlan(pa.array(["a", "b", "b"], pa.large_string()))
    assert plan.numbers().tolist() == [0, 1, 1]
    with pytest.raises(RuntimeError, match="numbers its keys"):
        plan.build()


@QUICK
@given(st.lists(NAMES, max_size=12))
@example(["ice Cream", "ice ice", "ice a", "ice 4040", "Cream\n", "a"])
def test_a_column_of_names_has_the_keys_of_each(texts):
    texts = [*texts, *["in small letters"] * 3]  # or capitals might not mark acronyms
    rows = np.arange(len(texts))
    postings = indexing.Postings(rows, np.ones(len(rows)), np.zeros(len(rows), np.uint8))
    keys, found = indexing.keyed(pa.chunked_array([texts], pa.large_string()), postings)
    expected = [
        (row, key, place > 0)
        for row, text in enumerate(texts)
        for place, key in enumerate(names.name_keys(text))
    ]
    made = zip(found.entities.tolist(), keys.to_pylist(), (found.flags > 0).tolist(), strict=True)
    assert sorted(made) == sorted(expected)


def test_a_keys_entities_come_once_each_and_heaviest_first():
    texts = pa.chunked_array([["net", "Net", "NET 2", "net"]])
    weights, flags = np.float32([0.5, 0.5, 1, 2]), np.uint8([0, 1, 0, 0])
    postings = indexing.Postings(np.int32([3, 3, 4, 7]), weights, flags)
    keys, postings = indexing.keyed(texts, postings)
    plan = tries.TriePlan(keys)
    arrays = indexing.index_postings(plan.numbers(), postings)
    assert dict(plan.build().items()) == {"net": 0, "net 2": 1}
    assert [own.tolist() for own in arrays] == [[0, 2, 3], [7, 3, 4], [2, 0.5, 1], [0, 1, 0]]


@pytest.mark.parametrize("size", [5, 2**31 - 1])
def test_rows_sort_whether_or_not_they_fit_one_number(size):
    rows = size - 1 - np.random.default_rng(0).integers(5, size=(200, 3), dtype=np.int32)
    found = indexing.sorted_rows(list(rows.T), [size] * 3)
    assert np.array_equal(np.stack(found, axis=1), np.unique(rows, axis=0))


def test_a_long_table_gives_what_its_rows_say(write, tmp_path):
    terms = [
        f"T{n},term {n},also {n}|N/A|also {n},T{n // 2},{'x' * (n == 2400)}" for n in range(2500)
    ]
    edges = [f"T{n},{'alias' if n == 2000 else 'near'},T{n + 1}" for n in range(2300)]
    files = [
        write("terms.csv", "\n".join(["id,name,synonyms,parent,obsolete", *terms])),
        write("edges.csv", "\n".join(["head,relation,tail", *edges])),
    ]
    graph = knowgraft.build_graph(files, tmp_path / "graph")
    assert entity(graph, "T2000").aliases == ["T2001", "also 2000"]
    assert graph.find("Also 2499") == [graph.index("T2499")]
    assert graph.index("T2400") is None
    assert len(facts(graph)) == 2499 + 2299
    assert graph.about.left_out["placeholders such as N/A among synonyms"] == 2499


def test_a_text_column_reads_as_the_list_that_filled_it():
    texts = [f"name {number}" for number in range(text_columns.CHUNK + 3)]
    column = text_columns.TextColumn("shop")
    for text in texts:
        column.append(text)
    assert (len(column), list(column)) == (len(texts), texts)
