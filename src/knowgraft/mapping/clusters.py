"""Approximate nearest neighbours, by reading only the clusters nearest to each query."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from knowgraft._support import ragged
from knowgraft._support.batching import slices
from knowgraft._support.numeric import unit
from knowgraft.mapping.word_embeddings import QuantizedVectors

_PROBES = 8
_MAX_UNCLUSTERED = 2048
_ROUNDS = 6
_SAMPLE_PER_CLUSTER = 40
_ROWS_PER_BATCH = 8192

Nearest = tuple[np.ndarray, np.ndarray]


@dataclass
class Clusters:
    """An inverted file. It puts n vectors in about √n clusters, so a search costs about √n."""

    centres: np.ndarray
    offsets: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, vectors: QuantizedVectors, rows: np.ndarray) -> "Clusters":
        if len(rows) <= _MAX_UNCLUSTERED:
            return cls(vectors[rows[:1]], np.array([0, len(rows)]), rows.astype(np.int32))
        count = int(1.5 * len(rows) ** 0.5)
        nearest = _assigned(vectors, rows, _centres(vectors, rows, count))
        groups = np.split(rows[np.argsort(nearest, kind="stable")], ragged.offsets(nearest, count))
        limit = int(1.3 * len(rows) / count)
        parts = [part for group in groups if len(group) for part in _halved(vectors, group, limit)]
        centres = unit(np.stack([vectors[part].sum(0) for part in parts]))
        offsets = np.cumsum([0, *map(len, parts)])
        return cls(centres, offsets, np.concatenate(parts).astype(np.int32))

    def nearest(self, vectors: QuantizedVectors, queries: np.ndarray, limit: int) -> Nearest:
        """Return each query's nearest rows, in no order and padded with -1, and their cosines."""
        probed = largest(queries @ self.centres.T, max(_PROBES, limit // 4))
        probes = probed.shape[1]
        rows = np.full((probed.size, limit), -1, np.int32)
        cosines = np.full((probed.size, limit), -np.inf, np.float32)
        # Cluster by cluster, so that each is unpacked once for all the queries that visit it.
        visits = np.argsort(probed.ravel(), kind="stable")
        bounds = ragged.offsets(probed.ravel(), len(self.centres))
        for cluster in np.flatnonzero(np.diff(bounds)).tolist():
            visitors = visits[bounds[cluster] : bounds[cluster + 1]]
            members = self.members[self.offsets[cluster] : self.offsets[cluster + 1]]
            scores = queries[visitors // probes] @ vectors[members].T
            best = largest(scores, limit)
            rows[visitors, : best.shape[1]] = members[best]
            cosines[visitors, : best.shape[1]] = np.take_along_axis(scores, best, 1)
        rows, cosines = rows.reshape(len(queries), -1), cosines.reshape(len(queries), -1)
        best = largest(cosines, limit)
        return np.take_along_axis(rows, best, 1), np.take_along_axis(cosines, best, 1)


def largest(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's largest scores, in no order."""
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]


def _centres(vectors: QuantizedVectors, rows: np.ndarray, count: int) -> np.ndarray:
    """Run spherical k-means on a sample."""
    sample = vectors[np.random.default_rng(0).permutation(rows)[: _SAMPLE_PER_CLUSTER * count]]
    centres, ones = sample[:count], np.ones(len(sample), np.float32)
    for _ in range(_ROUNDS):
        parts = np.array_split(sample, len(sample) // _ROWS_PER_BATCH + 1)
        nearest = np.concatenate([(part @ centres.T).argmax(1) for part in parts])
        members = csr_array((ones, (nearest, np.arange(len(sample)))), (count, len(sample)))
        centres = unit(members @ sample)
    return centres


def _assigned(vectors: QuantizedVectors, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    batches = slices(len(rows), _ROWS_PER_BATCH)
    return np.concatenate([(vectors[rows[batch]] @ centres.T).argmax(1) for batch in batches])


def _halved(vectors: QuantizedVectors, rows: np.ndarray, limit: int) -> list[np.ndarray]:
    """Cut a large cluster across its longest axis, until no part has more than `limit` rows."""
    if len(rows) <= limit:
        return [rows]
    centred = vectors[rows]
    centred -= centred.mean(0)
    axis = centred[0]
    for _ in range(4):
        axis = unit(centred.T @ (centred @ axis))
    halves = np.array_split(rows[np.argsort(centred @ axis, kind="stable")], 2)
    return [part for half in halves for part in _halved(vectors, half, limit)]
