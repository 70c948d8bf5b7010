import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.graph.hierarchy import ancestors

from helpers import facts

ZOO = [
    ("A:cat", "is_a", "A:mammal"),
    ("A:mammal", "is_a", "A:animal"),
    ("A:robin", "is_a", "A:animal"),
    ("A:cat", "eats", "A:robin"),
    ("A:robin", "eats", "P:berry"),
]
NAMES = st.sampled_from(["a", "b", "007", "NA", "é", "東 京"])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(NAMES, st.sampled_from(["r1", "r2"]), NAMES), min_size=1), st.randoms())
def test_a_graph_holds_its_triples_whatever_their_order(triples, random):
    graph = knowgraft.open_graph(triples, format="triples")  # tails such as 007 may be weights
    shuffled = knowgraft.open_graph(random.sample(triples, len(triples)), format="triples")
    assert facts(graph) == set(triples)
    assert shuffled.about.fingerprint == graph.about.fingerprint


def test_arrays_are_mapped_and_a_pickle_holds_only_the_path():
    graph = knowgraft.open_graph(ZOO)
    assert isinstance(graph.arrays.neighbours.base, np.memmap)
    assert len(pickle.dumps(graph)) < 1000
    assert facts(pickle.loads(pickle.dumps(graph))) == set(ZOO)


def test_a_hub_gives_the_same_few_neighbours_of_each_type():
    graph = knowgraft.open_graph([("hub", r, f"n{i:02}") for r in "rs" for i in range(20)])
    _, types, neighbours = graph.edges(np.array([graph.index("hub")]), cap=4)
    assert types.tolist() == [0] * 4 + [1] * 4
    assert graph.column("id", neighbours) == ["n00", "n05", "n10", "n15"] * 2


def test_inverse_edges_are_added_only_where_there_is_no_mirror():
    graph = knowgraft.open_graph([("a", "up", "b"), ("b", "down", "a"), ("a", "likes", "c")])
    assert graph.both_ways() == ["down", "likes", "up", "~likes"]
    assert graph.both_ways(["up"]) == ["up", "~up"]


def test_ancestors_end_even_in_a_cycle():
    graph = knowgraft.open_graph([("a", "is_a", "b"), ("c", "hyponym", "b"), ("c", "is_a", "a")])
    _, above, distance = ancestors(graph, np.array([0]), depth=9)
    assert (graph.column("id", above), distance.tolist()) == (["b", "c"], [1, 2])


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"relations": ["eats"]}, ZOO[3:]),
        ({"skip_relations": ["eats"]}, ZOO[:3]),
        ({"vocabularies": ["a"]}, ZOO[:4]),
        ({"types": ["A:mammal"]}, ZOO[:1]),
    ],
)
def test_filters(options, kept):
    assert facts(knowgraft.open_graph(ZOO, **options)) == set(kept)


@pytest.mark.parametrize("option", ["relations", "vocabularies", "types"])
def test_a_filter_that_matches_nothing_is_refused(option):
    with pytest.raises(KnowgraftError, match="unknown"):
        knowgraft.open_graph(ZOO, **{option: ["zzz"]})


def test_extra_aliases_and_terms_never_to_link(write):
    options = {
        "aliases": write("aliases.csv", "id,alias\ncat,moggy|puss\n"),
        "never_link": write("never.txt", "Pet\n"),
    }
    graph = knowgraft.open_graph([("cat", "is_a", "pet")], **options)
    assert [m["text"] for m in knowgraft.link("A moggy, a pet, two pets and a cat", graph)] == [
        "moggy",
        "cat",
    ]
    with pytest.raises(KnowgraftError, match="line 2: no entity has the id or label 'cat'"):
        knowgraft.open_graph([("dog", "is_a", "pet")], **options)


def test_a_source_is_built_once_and_again_when_it_changes(write):
    first = knowgraft.open_graph(write("a.tsv", "a\tr\tb\n"))
    assert knowgraft.open_graph(write("a.tsv", "a\tr\tb\n")).path == first.path
    assert facts(knowgraft.open_graph(write("a.tsv", "a\tr\tc\n"))) == {("a", "r", "c")}


def test_changed_link_rules_reach_another_process(graph):
    changed = graph.with_link_rules({"respellings": False})
    assert not pickle.loads(pickle.dumps(changed)).about.link_rules.respellings
