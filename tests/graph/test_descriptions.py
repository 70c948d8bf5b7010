"""The wordings that stored vectors and models were made with."""

import pytest

import knowgraft
from knowgraft.graph.descriptions import BRIEF, GLOSS, INLINE, description, phrases

FACTS = [
    ("kettle", "IsA", "pot"),
    ("kettle", "used_for", "tea"),
    ("kettle", "near", "tea"),
    ("lid", "part_of", "kettle"),
    ("kettle", "alias", "boiler"),
    ("pot", "definition", "a {round} vessel"),
]


@pytest.mark.parametrize(
    ("id", "wording", "expected"),
    [
        ("kettle", BRIEF, "kettle: is a pot, near tea, used for tea"),
        ("pot", BRIEF, "pot: a {round} vessel"),
        ("tea", BRIEF, "tea"),
        ("kettle", GLOSS, "kettle, boiler: ; pot, tea, lid"),
        ("pot", GLOSS, "pot: a {round} vessel; kettle"),
    ],
)
def test_a_node(id, wording, expected):
    graph = knowgraft.open_graph(FACTS)
    assert description(graph, graph.index(id), wording) == expected


def test_facts_inline_leave_out_the_node_at_either_end():
    graph = knowgraft.open_graph(FACTS)
    found = phrases(graph, graph.index("kettle"), INLINE._replace(facts=9))
    assert found == [" is a pot", " near tea", " used for tea", " lid part of"]
