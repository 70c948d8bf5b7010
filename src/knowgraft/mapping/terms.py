"""Terms that are ready to be compared with names: split into words, corrected and embedded."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowgraft.mapping.name_index import EmbeddedPhrases, NameIndex, Vocabulary
from knowgraft.mapping.phrases import Phrases
from knowgraft.mapping.word_embeddings import WordEmbeddings
from knowgraft.text import frozen_stemmers, opposites
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.compounds import split_compounds
from knowgraft.text.hashing import mix, text_hashes

_ACRONYM = re.compile(r"\b([A-Z]{2,6})s?\b")
_INITIAL = re.compile(r"(?<![^\W_])[^\W_]")


@dataclass
class Terms:
    phrases: EmbeddedPhrases
    vectors: np.ndarray
    joined: np.ndarray
    """As `phrases.joined`, but before any word was corrected."""
    initials: np.ndarray
    """For a term with an acronym, the hash of the initials that it stands for. Otherwise 0."""
    corrected: np.ndarray
    """The share of each term's words that were corrected."""
    may_be_meant: np.ndarray
    """Whether a corrected word of the term may be a real word."""
    common_idf: float

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        embeddings: WordEmbeddings,
        indexes: Sequence[NameIndex],
        analyzer: Analyzer,
    ) -> "Terms":
        given = Phrases.of(texts, analyzer)
        uses = np.sum([index.by_stem.counts(given.stem_hashes) for index in indexes], axis=0)
        unknown = np.flatnonzero(uses == 0).tolist()
        unknown = [row for row in unknown if not embeddings.is_one_piece(given.vocabulary[row])]
        corrections: dict[int, str] = {}
        for index in reversed(indexes):  # the graph's spelling wins over that of learnt names
            found = index.corrections([given.vocabulary[row] for row in unknown], analyzer)
            corrections |= {unknown[position]: word for position, word in found.items()}
        is_corrected, may_be_meant = np.zeros((2, len(given.vocabulary)), np.float32)
        for row, word in corrections.items():
            is_corrected[row] = 1
            may_be_meant[row] = _may_be_meant(given.vocabulary[row], word, analyzer)
        phrases, counts = given.corrected(corrections, analyzer), given.counts()

        def embedded(phrases: Phrases) -> EmbeddedPhrases:
            vocabulary = Vocabulary.of(phrases, embeddings, analyzer, indexes[0])
            return EmbeddedPhrases.of(texts, phrases, vocabulary)

        # Names keep their compounds whole, so a term's vector is that of its whole words too.
        whole = embedded(phrases)
        unknown = [row for row in unknown if row not in corrections]
        compounds = _compounds(given, unknown, indexes[0], analyzer)
        return cls(
            embedded(phrases.split(compounds, analyzer)) if compounds else whole,
            whole.vectors[:],
            given.joined(slice(0, len(given))),
            text_hashes([_initials(text) for text in texts]),
            counts @ is_corrected / whole.lengths.clip(1),
            counts @ may_be_meant > 0,
            embeddings.common_idf,
        )


def _compounds(
    phrases: Phrases, rows: list[int], index: NameIndex, analyzer: Analyzer
) -> dict[int, tuple[str, str]]:
    """Split some words of the phrases' vocabulary into words of the names."""
    if analyzer.stemmer in frozen_stemmers.NAMES:  # a stored model keeps its answers
        return {}

    def known_among(words: list[str]) -> set[str]:
        stems = mix(text_hashes([analyzer.stem(word) for word in words]))
        return set(itertools.compress(words, index.by_stem.counts(stems)))

    def is_opposite(stem: str) -> bool:
        """Such a word must stay whole to be told from its opposite."""
        positive = opposites.without_negating_prefix(stem)
        return bool(opposites.rival_of(stem, analyzer) or (positive and known_among([positive])))

    words = [phrases.vocabulary[row] for row in rows]
    found = split_compounds(words, analyzer.language, known_among)
    split = {rows[position]: parts for position, parts in found.items()}
    return {row: parts for row, parts in split.items() if not is_opposite(phrases.stems[row])}


def _may_be_meant(word: str, correction: str, analyzer: Analyzer) -> bool:
    """Tell whether a word may be real.

    No dictionary has every technical word. Those that look alike, such as "nitrite" and "nitrate",
    mostly differ by replaced letters, and seldom by letters that are swapped or left out.
    """
    has_other_letters = len(word) == len(correction) and sorted(word) != sorted(correction)
    return has_other_letters or analyzer.is_dictionary_word(word)


def _initials(text: str) -> str:
    """Return "esc" for "ES cell", and an empty string unless the text has just one acronym."""
    spaced, acronyms = _ACRONYM.subn(lambda found: " ".join(found[1]), text)
    return "".join(_INITIAL.findall(spaced)).lower() if acronyms == 1 else ""
