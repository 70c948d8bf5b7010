"""What the text around a term adds: the long forms of its abbreviations, and its other words."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.mapping.phrases import Phrases
from knowgraft.text.abbreviations import Abbreviations
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import HashTable, mix
from knowgraft.text.tokens import Offsets

_REACH = 2000


def spelt_out(text: str, spans: Sequence[Offsets]) -> list[str]:
    """Return the spans' texts, with each abbreviation that the text defines spelt out."""
    abbreviations = Abbreviations(text)
    return [abbreviations.expand(text[start:end], start) for start, end in spans]


def surroundings(text: str, spans: Sequence[Offsets]) -> list[str]:
    """Return the part of the text that is each span's context. Near spans share one string."""
    blocks = [start // _REACH for start, _ in spans]
    parts = {block: text[max(block - 1, 0) * _REACH : (block + 2) * _REACH] for block in {*blocks}}
    return [
        "" if (start, end) == (0, len(text)) else parts[block]
        for (start, end), block in zip(spans, blocks, strict=True)
    ]


class Contexts:
    """The stems in the text around each term."""

    def __init__(self, texts: Sequence[str], analyzer: Analyzer) -> None:
        numbers: dict[str, int] = {}
        self._numbers = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
        phrases = Phrases.of(numbers, analyzer, flagged=False)
        owners, _ = ragged.spread(np.diff(phrases.offsets))
        self._pairs = HashTable.of(np.unique(mix(owners) + phrases.stem_hashes[phrases.words]))

    def have(self, terms: np.ndarray, stems: np.ndarray) -> np.ndarray:
        """Tell for pairs of a term and a hashed stem whether the term's context has the stem."""
        if not len(self._pairs.keys):
            return np.zeros(len(terms), bool)
        return self._pairs.counts(mix(self._numbers[terms]) + stems) > 0
