"""The K-hop neighbourhood of a batch's entities, laid out for one R-GCN layer per hop."""

from collections.abc import Sequence

import numpy as np

from knowgraft.graph.store import KnowledgeGraph


def subgraph(
    graph: KnowledgeGraph, seeds: np.ndarray, hops: int, types: Sequence[str], cap: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the entities in the order of their distance from the seeds, and each layer's arrays.

    Node i + 1 is entity i of the result, and node 0 is padding. Layer k updates only the first
    len(targets_k) nodes, which are those that later layers read. Because there are as many hops as
    layers, an entity's output does not depend on what else is in the batch.
    """
    nodes, frontier = seeds, seeds
    edges, weights = [np.zeros((3, 1), np.int64)], [np.zeros(1, np.float32)]
    arrays = {}
    for layer in reversed(range(hops)):
        origins, kinds, neighbours = graph.edges(frontier, types, cap)
        targets = 1 + len(nodes) - len(frontier) + origins
        arrays[f"targets_{layer}"] = np.arange(1 + len(nodes))
        frontier = np.setdiff1d(neighbours, nodes)
        nodes = np.concatenate([nodes, frontier])
        sources = node_numbers(nodes, neighbours)
        group = origins * len(types) + kinds
        edges.append(np.stack([sources, kinds, targets]))
        weights.append((1 / np.bincount(group)[group]).astype(np.float32))
        arrays[f"edges_{layer}"] = np.concatenate(edges, axis=1)
        arrays[f"weights_{layer}"] = np.concatenate(weights)
    return nodes, arrays


def node_numbers(nodes: np.ndarray, entities: np.ndarray) -> np.ndarray:
    """Return each entity's node number, which is its index in `nodes` plus 1."""
    order = np.argsort(nodes)
    return 1 + order[np.searchsorted(nodes, entities, sorter=order)]
