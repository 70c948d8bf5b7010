"""Word embeddings that are sums over word pieces and character n-grams, as in fastText."""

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
_PAIRS_PER_BATCH = 256  # this many pairs of vectors stay in the processor's cache
_WORDS_PER_BATCH = 8192


@dataclass
class QuantizedVectors:
    """Vectors that are stored as a byte for each value and a scale for each row."""

    values: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> "QuantizedVectors":
        scales = (np.abs(vectors).max(1, initial=1e-12) / 127).astype(np.float32)
        return cls(np.rint(vectors / scales[:, None]).astype(np.int8), scales)

    @classmethod
    def empty(cls, count: int, width: int) -> "QuantizedVectors":
        return cls(np.zeros((count, width), np.int8), np.zeros(count, np.float32))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        vectors = self.values[rows].astype(np.float32)
        vectors *= self.scales[rows, None]
        return vectors

    def __setitem__(self, rows: np.ndarray | slice, other: "QuantizedVectors") -> None:
        self.values[rows], self.scales[rows] = other.values, other.scales

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def take(self, rows: np.ndarray) -> "QuantizedVectors":
        return QuantizedVectors(self.values[rows], self.scales[rows])

    def dots(self, rows: np.ndarray, others: np.ndarray, other_rows: np.ndarray) -> np.ndarray:
        """Return the dot product of each of some rows with one row of `others`."""
        return paired_dots(self.values, rows, others, other_rows) * self.scales[rows]

    def weighted_sums(self, weights: csr_array) -> "QuantizedVectors":
        """Return the rows of `weights @ vectors`, at unit length."""
        sums = QuantizedVectors.empty(weights.shape[0], self.width)
        for batch in slices(len(sums), _WORDS_PER_BATCH):
            used, narrow = used_columns(weights[batch])
            sums[batch] = QuantizedVectors.of(unit(narrow @ self[used]))
        return sums


def paired_dots(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """Return the dot products of some pairs of rows."""
    products = np.empty(len(left_rows), np.float32)
    for batch in slices(len(products), _PAIRS_PER_BATCH):
        vectors = left[left_rows[batch]].astype(np.float32, copy=False)
        products[batch] = np.einsum("ij,ij->i", vectors, right[right_rows[batch]])
    return products


def used_columns(matrix: csr_array) -> tuple[np.ndarray, csr_array]:
    """Return the columns that are not empty, and the matrix without the others."""
    used, columns = np.unique(matrix.indices, return_inverse=True)
    return used, csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used)))


@dataclass
class StemCounts:
    stems: np.ndarray
    """Sorted hashes."""
    nodes: np.ndarray
    """How many nodes have each stem in a name."""
    total: np.ndarray


@dataclass
class WordEmbeddings:
    tokenizer: Tokenizer
    rows: QuantizedVectors
    """The tokenizer's pieces, followed by the buckets that n-grams are hashed to."""
    counts: StemCounts

    def idf(self, stems: np.ndarray) -> np.ndarray:
        """Return the inverse document frequency of some hashed stems, among the graph's nodes."""
        places = np.searchsorted(self.counts.stems, stems).clip(max=len(self.counts.stems) - 1)
        return self._idf(np.where(self.counts.stems[places] == stems, self.counts.nodes[places], 0))

    @property
    def common_idf(self) -> float:
        """The IDF up to which a word adds nothing, such as "cell" in an ontology of cells."""
        return self._idf(np.maximum(self.counts.total / 20, 5)).item()

    def _idf(self, nodes: np.ndarray) -> np.ndarray:
        return 1 + np.log((self.counts.total + 1) / (nodes + 1), dtype=np.float32)

    def vectors(
        self, words: Sequence[str], stems: Sequence[str]
    ) -> tuple[QuantizedVectors, np.ndarray]:
        """Return the words' vectors at unit length, and the lengths that they had."""
        directions = QuantizedVectors.empty(len(words), self.rows.width)
        norms = np.empty(len(words), np.float32)
        for batch in slices(len(words), _WORDS_PER_BATCH):
            weights = word_parts(self.tokenizer, len(self.rows), words[batch], stems[batch])
            used, narrow = used_columns(weights)
            vectors = narrow @ self.rows[used]
            directions[batch] = QuantizedVectors.of(unit(vectors))
            norms[batch] = np.linalg.norm(vectors, axis=1)
        return directions, norms

    def is_readable(self, text: str) -> bool:
        """Tell whether the tokenizer knows most of a text. Other texts all encode alike."""
        valid = text.encode(errors="replace").decode()
        pieces = self.tokenizer.encode(valid, add_special_tokens=False).ids
        unknown = _unknown_piece(self.tokenizer)
        return 2 * sum(piece == unknown for piece in pieces) < len(pieces)

    def is_one_piece(self, word: str) -> bool:
        """Tell whether the tokenizer has a word whole. Such a word is common, not misspelt."""
        return any(self.tokenizer.token_to_id(mark + word) is not None for mark in _WORD_MARKS)


def word_parts(
    tokenizer: Tokenizer, rows: int, words: Sequence[str], stems: Sequence[str]
) -> csr_array:
    """Return the weight of each embedding row in each word. Pieces and n-grams weigh the same."""
    piece_owners, piece_rows = _pieces(tokenizer, words)
    marked = Characters.of([f"<{stem}>" for stem in stems])
    gram_owners, grams = marked.grams(_GRAM)
    gram_owners = np.concatenate([gram_owners, np.arange(len(stems))])
    grams = np.concatenate([grams, marked.hashes()])
    first = tokenizer.get_vocab_size()
    gram_rows = first + (grams % np.uint64(rows - first)).astype(np.int64)

    owners = piece_owners, gram_owners
    weights = np.concatenate([np.bincount(some)[some] ** -0.5 for some in owners])
    places = np.concatenate(owners), np.concatenate([piece_rows, gram_rows])
    return csr_array((weights.astype(np.float32), places), shape=(len(words), rows))


def _pieces(tokenizer: Tokenizer, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the word and the embedding row of each word piece."""
    # Byte-level tokenizers know a whole word by the space before it.
    spaced = [f" {word}" for word in words]
    found = tokenizer.encode(spaced, is_pretokenized=True, add_special_tokens=False)
    owners, rows = np.array([found.word_ids, found.ids], np.int64)
    # Words in a script that the tokenizer lacks would all look alike.
    is_known = rows != _unknown_piece(tokenizer)
    return owners[is_known], rows[is_known]


def _unknown_piece(tokenizer: Tokenizer) -> int | None:
    unknown = getattr(tokenizer.model, "unk_token", None)
    return tokenizer.token_to_id(unknown) if unknown else None
