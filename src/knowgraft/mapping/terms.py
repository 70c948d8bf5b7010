"""Terms made ready to compare with names: cut into words, their slips mended, as vectors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowgraft._support import ragged
from knowgraft.mapping.name_index import Lexicon, Phrasing
from knowgraft.mapping.phrases import Phrases
from knowgraft.mapping.word_embeddings import WordTable
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import text_hashes

_ACRONYM = re.compile(r"\b([A-Z]{2,6})s?\b")
_INITIAL = re.compile(r"(?<![^\W_])[^\W_]")


@dataclass
class Terms:
    phrasing: Phrasing
    vectors: np.ndarray
    joined: np.ndarray
    """The hashes of the stems run together, before any mending."""
    letters: np.ndarray
    """Where a term holds an acronym, the hash of the initials that it stands for. Elsewhere 0."""
    is_mended: np.ndarray
    """For each word of the vocabulary."""
    commonplace: float

    @classmethod
    def of(
        cls, texts: Sequence[str], table: WordTable, lexicons: Sequence[Lexicon], analyzer: Analyzer
    ) -> "Terms":
        given = Phrases.of(texts, analyzer)
        uses = np.sum([lexicon.by_stem.counts(given.stem_hashes) for lexicon in lexicons], axis=0)
        suspects = np.flatnonzero(uses == 0)
        suspects = suspects[~table.are_whole([given.vocabulary[word] for word in suspects])]
        words = [given.vocabulary[word] for word in suspects]
        meant: dict[int, str] = {}
        for known in reversed(lexicons):  # the graph's own spelling has the last word
            meant |= known.corrections(words, analyzer)
        mended = given.corrected({suspects[place]: word for place, word in meant.items()}, analyzer)
        is_mended = np.zeros(len(given.vocabulary), bool)
        is_mended[suspects[list(meant)]] = True
        phrasing = Phrasing.of(texts, mended, table, lexicons[0])
        joined = text_hashes(given.joined(0, len(given)))
        letters = text_hashes([_letters(text) for text in texts])
        return cls(phrasing, phrasing.vectors[:], joined, letters, is_mended, table.commonplace)

    def __len__(self) -> int:
        return len(self.vectors)

    def mended(self) -> np.ndarray:
        """For each term, the share of its words that are mended."""
        lengths = np.diff(self.phrasing.offsets)
        owners, _ = ragged.spread(lengths)
        return np.bincount(owners, self.is_mended[self.phrasing.words], len(self)) / lengths.clip(1)


def _letters(text: str) -> str:
    """ "ES cell" gives "esc"."""
    spaced, acronyms = _ACRONYM.subn(lambda found: " ".join(found[1]), text)
    return "".join(_INITIAL.findall(spaced)).lower() if acronyms == 1 else ""
