"""What objectives draw from a graph: facts, entities of one type, pairs that it relates."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.hierarchy import children
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.neighbours import nearest_edges

_DRAWN_FROM = 16
_SEARCHED = 256


def draw_facts(
    graph: KnowledgeGraph, entities: np.ndarray, types: Sequence[str], random: np.random.Generator
) -> np.ndarray:
    """Rows of (entity, edge type, neighbour), in random order: one for each entity with any."""
    (origins, kinds, neighbours), _ = nearest_edges(graph, entities, types, _DRAWN_FROM)
    drawn = random.permutation(_one_of_each(origins, random))
    return np.stack([entities[origins], kinds, neighbours], axis=1)[drawn]


def draw_peers(
    graph: KnowledgeGraph, entities: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """For each entity another of its type, or -1.

    That is a child of one of its parents. Failing that, it is one of `entities` that has the
    same `type` field, which may be empty.
    """
    peers = np.full(len(entities), -1)

    def choose(owners: np.ndarray, others: np.ndarray) -> None:
        differs = others != entities[owners]
        drawn = _one_of_each(owners[differs], random)
        peers[owners[differs][drawn]] = others[differs][drawn]

    _, types = np.unique(graph.column("type", entities), return_inverse=True)
    few = random.permutation(len(entities))[:_SEARCHED]
    owners, alike = ragged.join(types, types[few])
    choose(owners, entities[few[alike]])
    owners, _, parents = graph.edges(entities, graph.parent_types, 1)
    places, siblings = children(graph, parents, _SEARCHED)
    choose(owners[places], siblings)
    return peers


def stated_pairs(graph: KnowledgeGraph, entities: np.ndarray, types: Sequence[str]) -> np.ndarray:
    """Rows of (place, edge type, place), for the edges between these entities."""
    origins, kinds, neighbours = graph.edges(entities, types, _SEARCHED)
    edges, others = ragged.join(neighbours, entities)
    pairs = np.stack([origins[edges], kinds[edges], others], axis=1)
    return pairs[entities[pairs[:, 0]] != entities[others]]


def _one_of_each(owners: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The place of a random item of each owner."""
    order = random.permutation(len(owners))
    return order[np.unique(owners[order], return_index=True)[1]]
