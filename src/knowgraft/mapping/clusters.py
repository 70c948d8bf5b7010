"""The nearest of many vectors, found by reading only the few clusters nearest to the query."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from knowgraft._support import ragged
from knowgraft._support.numeric import unit
from knowgraft.mapping.phrases import Advance, unwatched
from knowgraft.mapping.word_embeddings import Packed

_PROBES = 8
_FEW = 2048
"""So few vectors are all read."""
_ROUNDS = 6
_SAMPLE_EACH = 40
_AT_ONCE = 8192

Nearest = tuple[np.ndarray, np.ndarray]


@dataclass
class Clusters:
    """Of n vectors there are about √n clusters of about √n, so a search costs about √n."""

    centres: np.ndarray
    offsets: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, vectors: Packed, rows: np.ndarray, advance: Advance = unwatched) -> "Clusters":
        if len(rows) <= _FEW:
            return cls(vectors[rows[:1]], np.array([0, len(rows)]), rows.astype(np.int32))
        count = int(1.5 * len(rows) ** 0.5)
        nearest = _assigned(vectors, rows, _centres(vectors, rows, count), advance)
        groups = np.split(rows[np.argsort(nearest, kind="stable")], ragged.offsets(nearest, count))
        most = int(1.3 * len(rows) / count)
        parts = [part for group in groups if len(group) for part in _halved(vectors, group, most)]
        centres = unit(np.stack([vectors[part].sum(0) for part in parts]))
        offsets = np.cumsum([0, *map(len, parts)])
        return cls(centres, offsets, np.concatenate(parts).astype(np.int32))

    def nearest(self, vectors: Packed, queries: np.ndarray, most: int) -> Nearest:
        """Rows of `vectors` for each query, in no order and -1 if too few, and their cosines."""
        probed = _largest(queries @ self.centres.T, max(_PROBES, most // 4))
        probes = probed.shape[1]
        rows = np.full((probed.size, most), -1, np.int32)
        cosines = np.full((probed.size, most), -np.inf, np.float32)
        # Cluster by cluster, so that each is unpacked once for all the queries that visit it.
        visits = np.argsort(probed.ravel(), kind="stable")
        bounds = ragged.offsets(probed.ravel(), len(self.centres))
        for cluster in np.flatnonzero(np.diff(bounds)).tolist():
            own = visits[bounds[cluster] : bounds[cluster + 1]]
            members = self.members[self.offsets[cluster] : self.offsets[cluster + 1]]
            scores = queries[own // probes] @ vectors[members].T
            best = _largest(scores, most)
            rows[own, : best.shape[1]] = members[best]
            cosines[own, : best.shape[1]] = np.take_along_axis(scores, best, 1)
        rows, cosines = rows.reshape(len(queries), -1), cosines.reshape(len(queries), -1)
        best = _largest(cosines, most)
        return np.take_along_axis(rows, best, 1), np.take_along_axis(cosines, best, 1)


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]


def _centres(vectors: Packed, rows: np.ndarray, count: int) -> np.ndarray:
    """Spherical k-means on a sample."""
    sample = vectors[np.random.default_rng(0).permutation(rows)[: _SAMPLE_EACH * count]]
    centres, ones = sample[:count], np.ones(len(sample), np.float32)
    for _ in range(_ROUNDS):
        parts = np.array_split(sample, len(sample) // _AT_ONCE + 1)
        nearest = np.concatenate([(part @ centres.T).argmax(1) for part in parts])
        members = csr_array((ones, (nearest, np.arange(len(sample)))), (count, len(sample)))
        centres = unit(members @ sample)
    return centres


def _assigned(
    vectors: Packed, rows: np.ndarray, centres: np.ndarray, advance: Advance
) -> np.ndarray:
    nearest = []
    for part in np.array_split(rows, len(rows) // _AT_ONCE + 1):
        nearest.append((vectors[part] @ centres.T).argmax(1))
        advance(len(part))
    return np.concatenate(nearest)


def _halved(vectors: Packed, rows: np.ndarray, most: int) -> list[np.ndarray]:
    """Cut a large cluster across its longest axis, until no part has more than `most` rows."""
    if len(rows) <= most:
        return [rows]
    centred = vectors[rows]
    centred -= centred.mean(0)
    axis = centred[0]
    for _ in range(4):
        axis = unit(centred.T @ (centred @ axis))
    halves = np.array_split(rows[np.argsort(centred @ axis, kind="stable")], 2)
    return [part for half in halves for part in _halved(vectors, half, most)]
