"""Sample a graph for the auxiliary objectives: facts, entities of one type, and related pairs."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.hierarchy import children
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.neighbours import top_edges

_MAX_EDGES_SAMPLED = 16
_MAX_SEARCHED = 256


def sample_facts(
    graph: KnowledgeGraph, entities: np.ndarray, types: Sequence[str], random: np.random.Generator
) -> np.ndarray:
    """Sample one (entity, edge type, neighbour) of each entity with an edge, in random order."""
    (origins, kinds, neighbours), _ = top_edges(graph, entities, types, _MAX_EDGES_SAMPLED)
    drawn = random.permutation(_one_of_each(origins, random))
    return np.stack([entities[origins], kinds, neighbours], axis=1)[drawn]


def sample_same_type(
    graph: KnowledgeGraph, entities: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Sample another entity of the same type for each entity, or -1 where there is none.

    A sibling in the hierarchy is preferred. Otherwise it is one of `entities` with the same `type`
    field, which may be empty.
    """
    peers = np.full(len(entities), -1)

    def choose(owners: np.ndarray, others: np.ndarray) -> None:
        differs = others != entities[owners]
        drawn = _one_of_each(owners[differs], random)
        peers[owners[differs][drawn]] = others[differs][drawn]

    _, types = np.unique(graph.column("type", entities), return_inverse=True)
    few = random.permutation(len(entities))[:_MAX_SEARCHED]
    owners, alike = ragged.join(types, types[few])
    choose(owners, entities[few[alike]])
    # A sibling overwrites the first choice.
    owners, _, parents = graph.edges(entities, graph.parent_types, 1)
    indices, siblings = children(graph, parents, _MAX_SEARCHED)
    choose(owners[indices], siblings)
    return peers


def edges_between(graph: KnowledgeGraph, entities: np.ndarray, types: Sequence[str]) -> np.ndarray:
    """Return the edges between these entities, as rows of (index, edge type, index)."""
    origins, kinds, neighbours = graph.edges(entities, types, _MAX_SEARCHED)
    edges, others = ragged.join(neighbours, entities)
    pairs = np.stack([origins[edges], kinds[edges], others], axis=1)
    return pairs[entities[pairs[:, 0]] != entities[others]]


def _one_of_each(owners: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the index of a random item of each owner."""
    order = random.permutation(len(owners))
    return order[np.unique(owners[order], return_index=True)[1]]
