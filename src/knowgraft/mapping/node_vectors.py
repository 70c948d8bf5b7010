"""From the vectors of a node's texts to the node's. Look-up and zero-shot classifiers share it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from knowgraft._support.numeric import unit
from knowgraft.mapping.name_index import ones, with_children


class Whitening(NamedTuple):
    """Centres vectors, and plays down the directions in which the texts of one node differ."""

    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fit(
        cls, vectors: np.ndarray, owners: np.ndarray, centre: np.ndarray, min_texts: int = 1
    ) -> "Whitening":
        """Fit on texts, given each one's node. If fewer than `min_texts` vary, only centre."""
        members = membership(owners)
        residuals = vectors - (members @ vectors / members.sum(1)[:, None])[owners]
        if (count := np.count_nonzero(residuals.any(1))) < min_texts:
            return cls(centre, np.eye(len(centre), dtype=np.float32))
        variances, directions = np.linalg.eigh(residuals.T @ residuals / count)
        matrix = directions / np.sqrt(variances.clip(0) + variances.mean() / 2)
        return cls(centre, matrix.astype(np.float32))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self.centre) @ self.matrix)


class NodeVectors(NamedTuple):
    """Unit vectors, with a row for each node."""

    means: np.ndarray
    """The mean of the node's texts."""
    branches: np.ndarray
    """The mean of the node and its children."""
    parents: np.ndarray
    """The mean of the node's parents. For a root, the node itself."""

    @classmethod
    def of(cls, sums: np.ndarray, parents: csr_array, parents_weight: float = 0) -> "NodeVectors":
        """Combine each node's sum of text vectors over the edges from nodes to their parents.

        `parents_weight` is how much the parents count in a branch, where each child counts 1.
        """
        means = unit(sums)
        above = unit(parents @ means)
        branches = unit(with_children(parents) @ means + parents_weight * above)
        return cls(means, branches, np.where(parents.sum(1)[:, None] > 0, above, means))


def membership(owners: np.ndarray) -> csr_array:
    """Return the (nodes, texts) matrix that sums each node's texts. Every node must have one."""
    return ones(owners, np.arange(len(owners)), owners.max() + 1, len(owners))
