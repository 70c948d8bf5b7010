"""Correcting misspelt words, by Garbe's symmetric deletion, and finding similarly spelt names.

An edit is one wrong, missing or extra letter, or two letters that have changed places.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import Characters, HashTable, mix, text_hashes

_SHORTEST, _LONGEST = 4, 40
_TWO_EDITS_FROM = 9
_START, _END = 4, 6
"""How many of a long word's first letters, and of its last, also serve to find it."""
_MOST_PER_HASH = 16
# Prefixes that are an edit or two apart, and turn a word into its opposite.
_OPPOSITES = "hyper hypo, micro macro, inter intra, endo ecto exo, ab ad, in ex, sub sup".split(",")
_OPPOSITE_PREFIXES = [
    pair for group in _OPPOSITES for pair in itertools.permutations(group.split(), 2)
]
_CONSONANTS = frozenset("bcdfghjklmnpqrstvwxz")
_NEGATIONS = ("a", "an", "un", "in", "im", "ir", "de")

Hashes = tuple[np.ndarray, np.ndarray]
"""Hashes, and the number of the word that each comes from."""


class Correction(NamedTuple):
    word: str
    row: int
    """The word's position in the vocabulary."""
    edits: int


class SpellingCorrector(NamedTuple):
    """Finds the words of a vocabulary that unknown words are misspellings of."""

    table: HashTable
    """What `spelling_table` makes of the vocabulary."""
    words_at: Callable[[list[int]], list[str]]
    """Gives the vocabulary's words at some positions."""
    analyzer: Analyzer
    spares_coinages: bool = False
    """Whether to leave words such as "aphagia" alone. Models of release 0.1 correct them."""

    def corrections(self, words: Sequence[str]) -> dict[int, list[Correction]]:
        """Return the nearest known words, by the position in `words` of each word that has any.

        A word may have one edit from four letters on, and two from nine. A word of the dictionary
        is likelier to be meant as it stands, so it may have only one, from five letters on.
        """
        correctable = {at: word for at, word in enumerate(words) if is_correctable(word)}
        found = self._within(1, words, _deletion_hashes(correctable))
        for at in list(found):
            if len(words[at]) == _SHORTEST and self.analyzer.is_dictionary_word(words[at]):
                del found[at]
        coined = self._coinages(words, found) if self.spares_coinages else set()
        long = {
            at: word
            for at, word in correctable.items()
            if len(word) >= _TWO_EDITS_FROM
            and at not in found
            and not self.analyzer.is_dictionary_word(word)
        }
        if long:
            hashes = _joined(_double_deletion_hashes(long), _edge_hashes(long, spread=2))
            found |= self._within(2, words, hashes)
        return {at: near for at, near in found.items() if at not in coined}

    def _coinages(self, words: Sequence[str], found: dict[int, list[Correction]]) -> set[int]:
        """Find the words whose one other consonant gives an ending that several known words have.

        Beside "dysphagia" and "polyphagia", "aphagia" is a word, and no slip for "aphasia".
        """
        doubtful = [
            at
            for at, near in found.items()
            if all(_ends_with_another_consonant(words[at], one.word) for one in near)
        ]
        if not doubtful:
            return set()
        hashes = _end_hashes([words[at] for at in doubtful])[:, None] + mix(np.arange(_LONGEST + 1))
        counts = self.table.counts(hashes.ravel()).reshape(hashes.shape).sum(1)
        return set(itertools.compress(doubtful, counts > 1))

    def _within(
        self, max_edits: int, words: Sequence[str], hashes: Hashes
    ) -> dict[int, list[Correction]]:
        """Compare each word with the known words that share one of its hashes."""
        keys, owners = hashes
        matched, rows = self.table.find(keys, _MOST_PER_HASH)
        if not len(rows):
            return {}
        from rapidfuzz import distance, process  # slow to import

        pairs = np.sort(owners[matched] << 32 | rows)
        owners, rows = np.divmod(pairs[ragged.run_starts(pairs)], 1 << 32)
        distinct, inverse = np.unique(rows, return_inverse=True)
        known = np.array(self.words_at(distinct.tolist()), object)[inverse]
        given = np.array(words, object)[owners]
        edits = process.cpdist(given, known, scorer=distance.OSA.distance, score_cutoff=max_edits)
        near = edits <= max_edits
        columns = (column[near].tolist() for column in (owners, known, rows, edits))
        found: dict[int, list[Correction]] = {}
        for at, word, row, count in zip(*columns, strict=True):
            if not are_opposites(words[at], word):
                found.setdefault(at, []).append(Correction(word, row, count))
        return found


def spelling_table(vocabulary: Sequence[str]) -> HashTable:
    """Index a vocabulary for `SpellingCorrector`."""
    words = {row: word for row, word in enumerate(vocabulary) if is_correctable(word)}
    long = {row: word for row, word in words.items() if len(word) >= _TWO_EDITS_FROM - 2}
    return HashTable.of(*_joined(_deletion_hashes(words), _edge_hashes(long, spread=0)))


def is_correctable(word: str) -> bool:
    """Tell whether a word can be corrected, or be the correction of another."""
    return _SHORTEST <= len(word) <= _LONGEST and word.isalpha()


def are_opposites(word: str, other: str) -> bool:
    """Tell whether two similar words have opposite prefixes, as "hypo-" and "hyper-" are."""
    if word[:5] == other[:5]:  # most pairs, and no prefix is longer
        return False
    shorter, longer = sorted([word, other], key=len)
    if longer.endswith(shorter) and longer.removesuffix(shorter) in _NEGATIONS:
        return True
    return any(word.startswith(one) and other.startswith(two) for one, two in _OPPOSITE_PREFIXES)


def _ends_with_another_consonant(word: str, known: str) -> bool:
    """Vowels are left aside, as people confuse endings such as "-ant" and "-ent"."""
    if len(word) != len(known) or len(word) <= _END or word[:-_END] != known[:-_END]:
        return False
    changed = [one + other for one, other in zip(word, known, strict=True) if one != other]
    return len(changed) == 1 and _CONSONANTS.issuperset(changed[0])


def similar_names(name: str, names: Sequence[str], limit: int) -> list[int]:
    """Return the positions of the names that are spelt most like one, the nearest first.

    It reads every name, and so needs no index. That suits a few queries.
    """
    from rapidfuzz import fuzz, process  # slow to import

    found = process.extract(name, names, scorer=fuzz.ratio, limit=limit)
    return [position for _, _, position in found]


def _deletion_hashes(words: dict[int, str]) -> Hashes:
    """Hash each word whole, and without each letter. Words that are one edit apart share a hash."""
    return _with_deletions(list(words.values()), np.fromiter(words, np.int64))


def _double_deletion_hashes(words: dict[int, str]) -> Hashes:
    """Hash each word without any one or two letters."""
    shorter = [word[:cut] + word[cut + 1 :] for word in words.values() for cut in range(len(word))]
    owners = np.fromiter(words, np.int64).repeat([len(word) for word in words.values()])
    return _with_deletions(shorter, owners)


def _with_deletions(words: list[str], owners: np.ndarray) -> Hashes:
    characters = Characters.of(words)
    return _joined(
        (characters.hashes(), owners), (characters.deletions(), owners[characters.owners])
    )


def _edge_hashes(words: dict[int, str], spread: int) -> Hashes:
    """Hash each word's start, and its end, with each length within `spread` of its length.

    To stay small, the table holds only single deletions, which miss two wrong or missing letters.
    Two edits usually leave the word's start or its end whole.
    """
    starts = text_hashes([f"<{word[:_START]}" for word in words.values()])
    ends = _end_hashes(words.values())
    lengths = np.fromiter(map(len, words.values()), np.int64)
    near = mix(lengths[:, None] + np.arange(-spread, spread + 1))
    hashes = np.hstack([starts[:, None] + near, ends[:, None] + near])
    return hashes.ravel(), np.fromiter(words, np.int64).repeat(hashes.shape[1])


def _end_hashes(words: Iterable[str]) -> np.ndarray:
    return text_hashes([f"{word[-_END:]}>" for word in words])


def _joined(first: Hashes, second: Hashes) -> Hashes:
    return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])
