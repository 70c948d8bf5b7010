"""A word's vector is a sum of rows: one for each of its word pieces and its runs of letters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from tokenizers import Tokenizer

from knowgraft._support.batching import slices
from knowgraft._support.numeric import unit
from knowgraft.text.hashing import Characters

_GRAM = 4
_WORD_MARKS = ("", "Ġ", "▁")  # how tokenizers mark a piece that begins a word
_IN_CACHE = 256  # so many pairs of vectors stay in the processor's cache
_WORDS_AT_ONCE = 8192


@dataclass
class Packed:
    """Vectors in a quarter of the room: a byte for each value, and a scale for each row."""

    values: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Packed":
        scales = (np.abs(vectors).max(1, initial=1e-12) / 127).astype(np.float32)
        return cls(np.rint(vectors / scales[:, None]).astype(np.int8), scales)

    @classmethod
    def joined(cls, parts: Sequence["Packed"]) -> "Packed":
        return cls(*map(np.concatenate, zip(*((p.values, p.scales) for p in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        vectors = self.values[rows].astype(np.float32)
        vectors *= self.scales[rows, None]
        return vectors

    def __setitem__(self, rows: np.ndarray, other: "Packed") -> None:
        self.values[rows], self.scales[rows] = other.values, other.scales

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def take(self, rows: np.ndarray) -> "Packed":
        return Packed(self.values[rows], self.scales[rows])

    def dots(self, rows: np.ndarray, others: np.ndarray, their_rows: np.ndarray) -> np.ndarray:
        """The dot product of each of some rows with one row of `others`."""
        products = np.empty(len(rows), np.float32)
        for part in slices(len(rows), _IN_CACHE):
            own = self.values[rows[part]].astype(np.float32)
            products[part] = np.einsum("ij,ij->i", own, others[their_rows[part]])
        return products * self.scales[rows]

    def sums(self, weights: csr_array) -> np.ndarray:
        """`weights @ vectors`, unpacking only the rows that it uses."""
        used, narrow = used_columns(weights)
        return narrow @ self[used]


def used_columns(matrix: csr_array) -> tuple[np.ndarray, csr_array]:
    """The columns that hold something, and the matrix without the others."""
    used, columns = np.unique(matrix.indices, return_inverse=True)
    return used, csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used)))


@dataclass
class StemCounts:
    stems: np.ndarray
    """Hashes, sorted."""
    nodes: np.ndarray
    """How many nodes have the stem in a name."""
    total: np.ndarray


@dataclass
class WordTable:
    tokenizer: Tokenizer
    rows: Packed
    """The tokenizer's pieces, then the buckets that runs of letters are hashed to."""
    counts: StemCounts

    def rarity(self, stems: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.counts.stems, stems).clip(max=len(self.counts.stems) - 1)
        nodes = np.where(self.counts.stems[places] == stems, self.counts.nodes[places], 0)
        return self._rarity(nodes)

    @property
    def commonplace(self) -> float:
        """The rarity up to which a word adds nothing, as "cell" in an ontology of cells."""
        return self._rarity(np.maximum(self.counts.total / 20, 5)).item()

    def _rarity(self, nodes: np.ndarray) -> np.ndarray:
        return 1 + np.log((self.counts.total + 1) / (nodes + 1), dtype=np.float32)

    def vectors(self, words: Sequence[str], stems: Sequence[str]) -> tuple[Packed, np.ndarray]:
        """The words' directions and their lengths."""
        parts, sizes = [], []
        for part in slices(max(len(words), 1), _WORDS_AT_ONCE):
            weights = word_parts(self.tokenizer, len(self.rows), words[part], stems[part])
            vectors = self.rows.sums(weights)
            parts.append(Packed.of(unit(vectors)))
            sizes.append(np.linalg.norm(vectors, axis=1))
        return Packed.joined(parts), np.concatenate(sizes)

    def are_whole(self, words: Sequence[str]) -> np.ndarray:
        """Whether each word is one piece, and so a common word rather than a slip."""
        row = self.tokenizer.token_to_id
        return np.array(
            [any(row(mark + w) is not None for mark in _WORD_MARKS) for w in words], bool
        )


def word_parts(
    tokenizer: Tokenizer, rows: int, words: Sequence[str], stems: Sequence[str]
) -> csr_array:
    """The weight of each of the table's rows in each word. Pieces and runs weigh the same."""
    piece_owners, piece_rows = _pieces(tokenizer, words)
    marked = Characters.of([f"<{stem}>" for stem in stems])
    gram_owners, grams = marked.grams(_GRAM)
    gram_owners = np.concatenate([gram_owners, np.arange(len(stems))])
    grams = np.concatenate([grams, marked.hashes()])
    first = tokenizer.get_vocab_size()
    gram_rows = first + (grams % np.uint64(rows - first)).astype(np.int64)

    owners = piece_owners, gram_owners
    weights = np.concatenate([np.bincount(own)[own] ** -0.5 for own in owners])
    places = np.concatenate(owners), np.concatenate([piece_rows, gram_rows])
    return csr_array((weights.astype(np.float32), places), shape=(len(words), rows))


def _pieces(tokenizer: Tokenizer, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's word, and its row."""
    # Byte-level tokenizers know a whole word by the space before it.
    spaced = [f" {word}" for word in words]
    found = tokenizer.encode(spaced, is_pretokenized=True, add_special_tokens=False)
    owners, rows = np.array([found.word_ids, found.ids], np.int64)
    # Words in a script that the tokenizer lacks would all look alike.
    unknown = getattr(tokenizer.model, "unk_token", None)
    is_known = rows != (tokenizer.token_to_id(unknown) if unknown else -1)
    return owners[is_known], rows[is_known]
