"""What the methods with objectives take from a graph, against the graph's own list of facts."""

import random

import numpy as np
import pytest

import knowgraft
from knowgraft.network.features.neighbours import neighbour_tables
from knowgraft.network.features.sampling import edges_between, sample_facts, sample_same_type

import toy

DRAW = random.Random(0)
NODES = [f"n{number}" for number in range(30)]
FACTS = {(DRAW.choice(NODES), DRAW.choice(["near", "is_a"]), DRAW.choice(NODES)) for _ in range(70)}
BOTH_WAYS = {fact for fact in FACTS | {(t, f"~{r}", h) for h, r, t in FACTS} if fact[0] != fact[2]}


@pytest.fixture(scope="module")
def random_graph(tmp_path_factory):
    return knowgraft.build_graph(sorted(FACTS), tmp_path_factory.mktemp("web") / "graph")


def test_tables_list_real_edges_with_a_parent_first_whatever_the_batch(random_graph):
    ids, types = random_graph.column("id"), random_graph.both_ways()

    def listed(seeds):
        nodes, tables = neighbour_tables(random_graph, np.array(seeds), 2, types, 3)
        rows = zip(nodes, tables["neighbours"][1:], tables["relations"][1:], strict=True)
        return {
            ids[node]: [(types[k], ids[nodes[n - 1]]) for n, k in zip(*row, strict=True) if n]
            for node, *row in rows
        }

    together = listed(range(len(random_graph)))
    for seed, id in enumerate(ids):
        alone, real = listed([seed]), {(r, t) for h, r, t in BOTH_WAYS if h == id}
        assert real.issuperset(alone[id])
        assert len(alone[id]) >= min(3, len(real) - 1)  # a loop may take a place
        assert any(r == "is_a" for r, _ in real) == any(r == "is_a" for r, _ in alone[id][:1])
        assert all(alone[near] == together[near] for near in [id, *(t for _, t in alone[id])])


def test_draws_are_facts_and_in_time_reach_them_all(random_graph):
    ids, types = random_graph.column("id"), random_graph.both_ways()
    numbers = np.random.default_rng(0)
    draws = np.concatenate(
        [
            sample_facts(random_graph, np.arange(len(random_graph)), types, numbers)
            for _ in range(200)
        ]
    )
    assert {(ids[h], types[r], ids[t]) for h, r, t in draws} == BOTH_WAYS


def test_stated_pairs_are_the_edges_among_some_entities(random_graph):
    ids, types = random_graph.column("id"), random_graph.both_ways()
    entities = np.arange(3, 20)[::-1]
    found = {
        (ids[entities[i]], types[r], ids[entities[j]])
        for i, r, j in edges_between(random_graph, entities, types)
    }
    among = {ids[entity] for entity in entities}
    assert found == {fact for fact in BOTH_WAYS if among.issuperset(fact[::2])} != set()


def test_a_peer_is_another_entity_of_the_same_type(graph):
    names = np.array([graph.index(name) for name in toy.SEEN])
    peers = graph.column("id", sample_same_type(graph, names, np.random.default_rng(0)))
    for name, peer in zip(toy.SEEN, peers, strict=True):
        assert peer != name and toy.KIND_OF[peer] == toy.KIND_OF[name]
    assert len(set(peers)) > 50
    assert sample_same_type(graph, np.array([graph.index("bird")]), np.random.default_rng(0)) == [
        -1
    ]


def test_a_spaced_row_keeps_its_marked_mention_and_then_the_longest(graph, encoder):
    options = {
        "graphs": graph,
        "method": "luke",
        "data": toy.task_rows("typing", 8),
        "task": "typing",
    }
    _, processor = knowgraft.wrap(encoder, **options)
    text = f"bird , tool , {toy.SEEN[0]} , {toy.SEEN[1]} , bird"
    (row,) = processor.rows(knowgraft.Example(0, (text,), marked=((7, 11),)))
    kept = [text[start:end] for _, start, end in row.links[0].mentions.places]
    assert kept == ["tool", *toy.SEEN[:2]]
