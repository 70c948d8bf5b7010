"""DistMult vectors that extend to entities they were not trained on."""

from pathlib import Path
from typing import Any

import numpy as np

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.sets import StoredVectors

PENALTY = 0.02
"""The L2 penalty on a vector, for each triple that it occurs in."""
_FACTS_PER_TYPE = 32
_NEGATIVES = 512
_PEER_PENALTY = 1.0
_CACHE_SIZE = 100_000


class DistMultVectors(StoredVectors):
    """Trained vectors. An entity with no row is fitted on demand, with all others frozen."""

    kind = "distmult"

    def __init__(
        self, graph: KnowledgeGraph, entities: np.ndarray, values: np.ndarray, relations: np.ndarray
    ) -> None:
        """Take one row of `relations` for each relation of the graph, of zeros if untrained."""
        super().__init__(entities, values)
        self.graph, self.relations = graph, relations
        self._fitted: dict[tuple[int, bool], np.ndarray] = {}

    def raw(self, entities: np.ndarray) -> np.ndarray:
        found = super().raw(entities)
        for position in np.flatnonzero(self.rows(entities) < 0):
            found[position] = self._vector(int(entities[position]), fit_neighbours=True)
        return found

    def write(self, folder: Path, **about: Any) -> None:
        np.save(folder / "relations.npy", self.relations)
        super().write(folder, **about)

    def _vector(self, entity: int, fit_neighbours: bool) -> np.ndarray:
        if (vector := self._fitted.get((entity, fit_neighbours))) is None:
            if len(self._fitted) > _CACHE_SIZE:
                self._fitted.clear()
            vector = self._fitted[entity, fit_neighbours] = self._fit(entity, fit_neighbours)
        return vector

    def _fit(self, entity: int, fit_neighbours: bool) -> np.ndarray:
        """Fit one entity's vector to its edges.

        With `fit_neighbours`, an entity that has no trained neighbour has its neighbours fitted
        first: a new product in a new category of a known range, for example.
        """
        _, types, neighbours = self.graph.edges(np.array([entity]), cap=_FACTS_PER_TYPE)
        others = super().raw(neighbours)
        if fit_neighbours and not others.any():
            for position, neighbour in enumerate(neighbours.tolist()):
                others[position] = self._vector(neighbour, fit_neighbours=False)
        known = others.any(1)
        if not known.any():
            return np.zeros(self.width, np.float32)
        relations = self.relations[types[known] % len(self.relations)]
        negatives = self.values[:: max(1, len(self.values) // _NEGATIVES)]
        offset = np.log(len(self.values) / len(negatives))  # a negative stands for many entities
        peers = self._peer_mean(types, neighbours)
        return _minimise_loss(others[known], relations, negatives, offset, peers)

    def _peer_mean(self, types: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """Average the trained entities that share a fact with this one, fact by fact."""
        origins, kinds, peers = self.graph.edges(neighbours, cap=_FACTS_PER_TYPE)
        backwards = (types + len(self.relations)) % (2 * len(self.relations))
        sharing = (kinds == backwards[origins]) & (self.rows(peers) >= 0)
        shares = 1 / np.bincount(origins[sharing])[origins[sharing]]
        return shares @ super().raw(peers[sharing]) / max(shares.sum(), 1)


def _minimise_loss(
    others: np.ndarray,
    relations: np.ndarray,
    negatives: np.ndarray,
    offset: float,
    peers: np.ndarray,
) -> np.ndarray:
    """Minimise the training loss over one entity's vector. `offset` raises the negatives' scores.

    Many vectors fit a few facts, but a model only knows vectors like those of similar trained
    entities. So the fit is pulled towards their mean, `peers`, if there are any.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, logsumexp

    negatives = negatives.astype(np.float64)
    queries = others.astype(np.float64) * relations
    penalty = len(queries) * (_PEER_PENALTY if peers.any() else PENALTY)
    sampled_mass = logsumexp(queries @ negatives.T, axis=1) + offset
    negative_mass = np.logaddexp(sampled_mass, (queries * others).sum(1))

    def loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        positive = queries @ vector
        # The loss has two terms: one with the entity as the anchor, and one with it as the answer.
        scores = (relations * vector) @ negatives.T + offset
        self_scores = relations @ vector**2
        total = logsumexp(np.column_stack([scores, self_scores, positive]), axis=1)
        value = (total - positive + np.logaddexp(0, negative_mass - positive)).sum()
        error = 1 - np.exp(positive - total) + expit(negative_mass - positive)
        expected = (np.exp(scores - total[:, None]) @ negatives * relations).sum(0)
        expected += 2 * np.exp(self_scores - total) @ relations * vector
        decay = penalty * (vector - peers)
        return value + decay @ (vector - peers) / 2, expected - error @ queries + decay

    result = minimize(loss, peers, jac=True, method="L-BFGS-B", options={"maxiter": 40})
    return result.x.astype(np.float32)
