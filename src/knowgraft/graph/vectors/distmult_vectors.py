"""DistMult vectors that extend to entities they were not trained on."""

from pathlib import Path
from typing import Any

import numpy as np

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.sets import StoredVectors

PENALTY = 0.02
"""The weight of the squared length of a vector, for each fact that it is in."""
_FACTS_PER_TYPE = 32
_RIVALS = 512
_PULL_TO_PEERS = 1.0
_REMEMBERED = 100_000


class DistMultVectors(StoredVectors):
    """An entity with no row is fitted to its facts when first asked for, all else frozen."""

    kind = "distmult"

    def __init__(
        self, graph: KnowledgeGraph, entities: np.ndarray, values: np.ndarray, relations: np.ndarray
    ) -> None:
        """`relations` has a row for each of the graph's, of zeros where it was never trained."""
        super().__init__(entities, values)
        self.graph, self.relations = graph, relations
        self._fitted: dict[tuple[int, bool], np.ndarray] = {}

    def raw(self, entities: np.ndarray) -> np.ndarray:
        found = super().raw(entities)
        for position in np.flatnonzero(self.rows(entities) < 0):
            found[position] = self._vector(int(entities[position]), through_new=True)
        return found

    def write(self, folder: Path, **about: Any) -> None:
        np.save(folder / "relations.npy", self.relations)
        super().write(folder, **about)

    def _vector(self, entity: int, through_new: bool) -> np.ndarray:
        if (vector := self._fitted.get((entity, through_new))) is None:
            if len(self._fitted) > _REMEMBERED:
                self._fitted.clear()
            vector = self._fitted[entity, through_new] = self._fit(entity, through_new)
        return vector

    def _fit(self, entity: int, through_new: bool) -> np.ndarray:
        _, types, neighbours = self.graph.edges(np.array([entity]), cap=_FACTS_PER_TYPE)
        others = super().raw(neighbours)
        if through_new and not others.any():  # a new product in a new category of a known range
            for position, neighbour in enumerate(neighbours.tolist()):
                others[position] = self._vector(neighbour, through_new=False)
        known = others.any(1)
        if not known.any():
            return np.zeros(self.width, np.float32)
        relations = self.relations[types[known] % len(self.relations)]
        rivals = self.values[:: max(1, len(self.values) // _RIVALS)]
        offset = np.log(len(self.values) / len(rivals))  # each rival stands for many entities
        peers = self._peers(types, neighbours)
        return _minimise_loss(others[known], relations, rivals, offset, peers)

    def _peers(self, types: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """The mean vector of the trained entities that share a fact, each fact counting alike."""
        origins, kinds, peers = self.graph.edges(neighbours, cap=_FACTS_PER_TYPE)
        backwards = (types + len(self.relations)) % (2 * len(self.relations))
        sharing = (kinds == backwards[origins]) & (self.rows(peers) >= 0)
        shares = 1 / np.bincount(origins[sharing])[origins[sharing]]
        return shares @ super().raw(peers[sharing]) / max(shares.sum(), 1)


def _minimise_loss(
    others: np.ndarray, relations: np.ndarray, rivals: np.ndarray, offset: float, peers: np.ndarray
) -> np.ndarray:
    """The loss of training, in one entity's vector. `offset` raises the rivals' scores.

    Many vectors fit a few facts. A model knows the kind that training gave to like entities,
    so the fit is drawn towards those `peers`, if there are any.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, logsumexp

    rivals = rivals.astype(np.float64)
    queries = others.astype(np.float64) * relations
    pull = len(queries) * (_PULL_TO_PEERS if peers.any() else PENALTY)
    sampled_mass = logsumexp(queries @ rivals.T, axis=1) + offset
    rival_mass = np.logaddexp(sampled_mass, (queries * others).sum(1))

    def loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        right = queries @ vector
        # As the anchor, it must pick its neighbour from the rivals; as the answer, be picked.
        scores = (relations * vector) @ rivals.T + offset
        own = relations @ vector**2
        total = logsumexp(np.column_stack([scores, own, right]), axis=1)
        value = (total - right + np.logaddexp(0, rival_mass - right)).sum()
        miss = 1 - np.exp(right - total) + expit(rival_mass - right)
        expected = (np.exp(scores - total[:, None]) @ rivals * relations).sum(0)
        expected += 2 * np.exp(own - total) @ relations * vector
        decay = pull * (vector - peers)
        return value + decay @ (vector - peers) / 2, expected - miss @ queries + decay

    result = minimize(loss, peers, jac=True, method="L-BFGS-B", options={"maxiter": 40})
    return result.x.astype(np.float32)
