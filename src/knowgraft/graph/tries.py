"""Tries whose keys' numbers are known before they are built.

Asking a trie for each key's number takes longer than building it, and building it takes more memory
than anything else in a graph. But the numbers follow from the sorted keys, so all that depends on
them can be written, and freed, first.

This relies on how marisa numbers its keys, which it does not promise. So pyproject.toml bounds its
version, and each trie is checked against a sample of the expected numbers.
"""

from collections import deque
from collections.abc import Iterator

import marisa_trie
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Prefix
from rapidfuzz.process import cpdist

from knowgraft._support.text_columns import CHUNK, chunks, release_memory

_CHECKED_KEYS = 100


class TriePlan:
    """The sorted keys of a trie. It holds a repeated key once, and favours it in its cache."""

    def __init__(self, keys: pa.Array) -> None:
        self._order, self._sorted = _sorted(keys.cast(pa.large_binary()))
        self._expected: dict[bytes, int] = {}

    def numbers(self) -> np.ndarray:
        """Return the number that the trie will give each key."""
        keys = pa.chunked_array(self._sorted, pa.large_binary())
        lengths = pc.binary_length(keys).to_numpy().astype(np.int32)
        in_order = _breadth_first(lengths, _shared_lengths(keys))
        spaced = range(0, len(keys), len(keys) // _CHECKED_KEYS + 1)
        self._expected = {keys[place].as_py(): in_order[place] for place in spaced}
        numbers = np.empty_like(in_order)
        numbers[self._order] = in_order
        return numbers

    def build(self) -> marisa_trie.Trie:
        """Build the trie. This empties the plan, so that its memory is free for the trie."""
        del self._order
        trie = marisa_trie.BinaryTrie(self._drained(), order=marisa_trie.LABEL_ORDER)
        if any(trie[key] != number for key, number in self._expected.items()):
            raise RuntimeError("This release of marisa-trie numbers its keys in another way.")
        return marisa_trie.Trie().frombytes(trie.tobytes())

    def _drained(self) -> Iterator[bytes]:
        while self._sorted:
            yield from self._sorted.popleft().to_pylist()
        release_memory()


def _sorted(keys: pa.Array) -> tuple[np.ndarray, deque[pa.Array]]:
    """Return the order of the keys, and the keys in that order, in chunks.

    They are first put into buckets by two bytes, so that each sort fits in the CPU's cache.
    """
    starts = pc.binary_slice(keys, 0, 2).dictionary_encode()
    ranks = pc.rank(starts.dictionary).to_numpy().astype(np.uint16)[starts.indices.to_numpy()]
    order = np.argsort(ranks, kind="stable").astype(np.int32)
    ranks = ranks[order]
    parts: deque[pa.Array] = deque()
    for places in np.split(order, np.unique(np.searchsorted(ranks, ranks[CHUNK::CHUNK]))):
        bucket = keys.take(places)
        within = pc.sort_indices(bucket).to_numpy()
        places[:] = places[within]
        parts.extend(chunks(bucket.take(within)))
    return order, parts


def _shared_lengths(column: pa.ChunkedArray) -> np.ndarray:
    """Return how many of its first bytes each key shares with the one before."""
    found, keys = [np.empty(0, np.int32)], [b""]
    for chunk in column.chunks:
        keys = [keys[-1], *chunk.to_pylist()]
        found.append(cpdist(keys[:-1], keys[1:], scorer=Prefix.similarity, dtype=np.int32))
    return np.concatenate(found)


def _breadth_first(lengths: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Number sorted keys as marisa does: level by level, and then from left to right.

    A node is a run of keys. Its prefix is all that they share, and it branches where they differ.
    """
    numbers, counted = np.empty(len(lengths), np.int32), 0
    keys = np.arange(len(lengths), dtype=np.int32)
    opens_node = keys == 0
    while len(keys):
        nodes = np.flatnonzero(opens_node)
        prefixes = np.minimum.reduceat(np.where(opens_node, lengths, shared), nodes)
        prefix = np.repeat(prefixes, np.diff(nodes, append=len(keys)))
        ends_here = lengths == prefix
        is_new = opens_node[ends_here]
        numbers[keys[ends_here]] = counted + np.cumsum(is_new) - 1
        counted += int(is_new.sum())
        opens_node |= shared == prefix
        below = ~ends_here
        keys, lengths, shared, opens_node = (c[below] for c in (keys, lengths, shared, opens_node))
    return numbers
