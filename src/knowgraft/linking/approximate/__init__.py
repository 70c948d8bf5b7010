"""Finding names that a text does not spell as the graph does."""

from knowgraft.linking.approximate.linker import ApproximateLinker, FrozenLinker
from knowgraft.linking.approximate.proposals import KINDS, Proposal

__all__ = ["KINDS", "ApproximateLinker", "FrozenLinker", "Proposal"]
