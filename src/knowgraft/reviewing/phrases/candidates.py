"""The phrases of a text that could be decided: those that are linked, and those that recur."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from knowgraft._support import ragged
from knowgraft.reviewing.phrases.links import Links
from knowgraft.reviewing.phrases.words import Words
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.normalising import fold

_MAX_TOKENS = 40
_MAX_OCCURRENCES = 1_500_000
"""Past this, phrases of the same length must recur more often to be kept."""
_INNER_SIGNS = ".&"
"""These may be in a phrase if they touch the words on both sides, as in "U.S" and "R&D"."""


class Candidates:
    """Every occurrence of each phrase, ordered by phrase. `firsts` and `lasts` are tokens."""

    def __init__(self, words: Words, links: Links, analyzer: Analyzer) -> None:
        self.words, self.links = words, links
        self.is_word = words.each(lambda word: word[0].isalnum())
        self.is_stop_word = words.each(lambda word: _is_stop_word(word, analyzer))
        self._link_firsts = np.searchsorted(words.ends, links.starts, "right")
        self._link_lasts = np.searchsorted(words.starts, links.ends, "left") - 1
        # A decision on "Inc." is one on "Inc".
        is_full_stop = words.each(".".__eq__)[self._link_lasts]
        self._link_lasts -= is_full_stop & (self._link_lasts > self._link_firsts)
        self.link_at = np.full(len(words), -1)
        """For each token, the link that covers it, or -1."""
        owners, places = ragged.spread(self._link_lasts - self._link_firsts + 1)
        self.link_at[self._link_firsts[owners] + places] = owners

        empty = np.zeros(0, np.int64)
        levels = [(empty, empty, empty), *self._phrases_by_length()]
        self.firsts, self.lasts, self.counts = map(np.concatenate, zip(*levels, strict=True))
        self.offsets = ragged.starts(self.counts)
        self.phrases = np.arange(len(self.counts)).repeat(self.counts)
        """The phrase of each occurrence."""

    def __len__(self) -> int:
        return len(self.counts)

    def rows(self, phrase: int) -> slice:
        return slice(self.offsets[phrase], self.offsets[phrase + 1])

    def total(self, values: np.ndarray) -> np.ndarray:
        """Add up a value of each occurrence, by phrase."""
        return np.bincount(self.phrases, values, len(self))

    @cached_property
    def link(self) -> np.ndarray:
        """For each occurrence, the link that has the same span, or -1."""
        link = self.link_at[self.firsts]
        firsts, lasts = (np.append(ends, -1) for ends in (self._link_firsts, self._link_lasts))
        return np.where((firsts[link] == self.firsts) & (lasts[link] == self.lasts), link, -1)

    @cached_property
    def is_inside(self) -> np.ndarray:
        """Whether an occurrence begins or ends in the middle of a link."""
        goes_on = (self.link_at >= 0) & (self.link_at == np.roll(self.link_at, -1))
        return goes_on[self.firsts - 1] | goes_on[self.lasts]

    def spans(self, phrase: int) -> np.ndarray:
        """Return the start and the end of each occurrence of a phrase, in characters."""
        rows, words = self.rows(phrase), self.words
        return np.stack([words.starts[self.firsts[rows]], words.ends[self.lasts[rows]]], 1)

    def spelling(self, phrase: int) -> str:
        """Return a phrase as it is most often spelt."""
        text = self.words.text
        written = Counter(text[start:end] for start, end in self.spans(phrase).tolist())
        common = " ".join(written.most_common(1)[0][0].split())
        is_dotted = "." in common[-3:] and any(map(str.isalpha, common[-1:]))
        ends = self.words.ends[self.lasts[self.rows(phrase)]].tolist() if is_dotted else []
        has_last_dot = 2 * sum(text.startswith(".", end) for end in ends) > len(ends)
        return common + "." * has_last_dot

    def _phrases_by_length(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the first and last tokens of the phrases of one length, and each one's count.

        A phrase can recur only if its beginning does, so each length extends the one before.
        """
        words, size = self.words, len(self.words)
        link_end = np.full(size, -1)
        link_end[self._link_firsts] = self._link_lasts
        is_glued = words.touches_next & np.roll(words.touches_next, 1) & np.roll(self.is_word, -1)
        may_hold = self.is_word | (words.each(_INNER_SIGNS.__contains__) & is_glued)
        may_edge = self.is_word & ~self.is_stop_word
        letters = np.append(0, words.each(lambda word: word[0].isalpha()).cumsum())

        firsts = np.flatnonzero(np.isin(words.stems, words.stems[may_edge | (link_end >= 0)]))
        groups, room = np.zeros(len(firsts), np.int64), _MAX_OCCURRENCES
        is_plain = may_edge[firsts]
        for length in range(1, _MAX_TOKENS + 1):
            lasts = firsts + length - 1
            groups = np.unique(groups * size + words.stems[lasts], return_inverse=True)[1]
            is_plain &= may_hold[lasts]
            phrases = groups if length > 1 else words.keys[firsts]
            is_linked = link_end[firsts] == lasts
            is_whole = is_linked | words.is_whole(firsts, lasts)
            is_phrase = is_plain & is_whole & may_edge[lasts]
            is_phrase &= (letters[lasts + 1] > letters[firsts]) & (
                words.ends[lasts] > words.starts[firsts] + 1
            )
            counts = np.bincount(phrases, is_phrase)[phrases]
            is_kept = counts >= _least_count(counts, room // 2)
            is_kept &= 2 * counts > np.bincount(phrases, is_whole)[phrases]
            is_kept = is_whole & (is_kept | _any_in_group(phrases, is_linked))
            room -= int(is_kept.sum())
            order = np.flatnonzero(is_kept)[np.argsort(phrases[is_kept], kind="stable")]
            yield firsts[order], lasts[order], np.unique(phrases[order], return_counts=True)[1]

            recurs = np.bincount(groups, is_plain)[groups] > 1
            goes_on = recurs | _any_in_group(groups, link_end[firsts] > lasts)
            goes_on &= lasts < size - 1
            firsts, groups, is_plain = firsts[goes_on], groups[goes_on], is_plain[goes_on]


def _is_stop_word(word: str, analyzer: Analyzer) -> bool:
    return fold(word) in analyzer.stop_words and not word.isupper()


def _any_in_group(groups: np.ndarray, holds: np.ndarray) -> np.ndarray:
    return np.bincount(groups, holds)[groups] > 0


def _least_count(counts: np.ndarray, room: int) -> int:
    """Return how often a phrase must occur, so that at most `room` occurrences are kept."""
    room = max(room, 0)
    return max(2, int(np.sort(counts)[-room - 1]) + 1 if len(counts) > room else 0)
