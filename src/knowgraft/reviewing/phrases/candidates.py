"""The phrases of a text that could be decided: those that are linked, and those that recur."""

import re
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
_MAX_OCCURRENCES, _LEAST_KEPT = 1_500_000, 8
"""Past the first, only some of a frequent phrase's occurrences are kept, and then no rare one's."""
_INNER_SIGNS = ".&"
"""These may be in a phrase if they touch the words on both sides, as in "U.S" and "R&D"."""


class Candidates:
    """The occurrences of the phrases, ordered by phrase. `firsts` and `lasts` are tokens."""

    def __init__(self, words: Words, links: Links, analyzer: Analyzer) -> None:
        self.words, self.links = words, links
        self.is_word = words.each(lambda word: word[0].isalnum())
        self.is_stop_word = words.each(lambda word: _is_stop_word(word, analyzer))
        self.is_content = self.is_word & ~self.is_stop_word
        self._link_firsts = np.searchsorted(words.ends, links.starts, "right")
        self._link_lasts = np.searchsorted(words.starts, links.ends, "left") - 1
        # A decision on "Inc." is one on "Inc".
        is_full_stop = words.each(".".__eq__)
        self._link_lasts -= is_full_stop[self._link_lasts] & (self._link_lasts > self._link_firsts)
        self._before_full_stop = np.roll(is_full_stop, -1) & words.touches_next
        goes_on = np.roll(words.each(lambda word: word.islower() or word == ","), -2)
        self._before_inner_full_stop = self._before_full_stop & goes_on & words.each(str.istitle)
        self.link_at = np.full(len(words), -1)
        """For each token, the link that covers it, or -1."""
        owners, places = ragged.spread(self._link_lasts - self._link_firsts + 1)
        self.link_at[self._link_firsts[owners] + places] = owners

        levels, room = [], _MAX_OCCURRENCES
        for firsts, lasts, phrases in self._phrases_by_length():
            rows, kept, counts = _thin_out(phrases, room // 2)
            levels.append((firsts[rows], lasts[rows], kept, counts))
            room -= len(rows)
        self.firsts, self.lasts, kept, self.counts = map(np.concatenate, zip(*levels, strict=True))
        self._offsets, self._scale = ragged.starts(kept), self.counts / kept
        self.phrases = np.arange(len(kept)).repeat(kept)
        """The phrase of each occurrence."""

    def __len__(self) -> int:
        return len(self.counts)

    def rows(self, phrase: int) -> slice:
        return slice(self._offsets[phrase], self._offsets[phrase + 1])

    def total(self, values: np.ndarray) -> np.ndarray:
        """Add up a value of each occurrence, by phrase."""
        return np.bincount(self.phrases, values, len(self)) * self._scale

    def most_alike(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Count how often each phrase has its commonest value, among some of the occurrences."""
        radix, most = int(values.max(initial=0)) + 1, np.zeros(len(self))
        pairs, counts = np.unique((self.phrases * radix + values)[among], return_counts=True)
        np.maximum.at(most, pairs // radix, counts)
        return most * self._scale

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
        return common + "." * self._is_abbreviated(phrase, common)

    def _is_abbreviated(self, phrase: int, spelling: str) -> bool:
        """Tell whether a full stop belongs to a phrase, as it does to "U.S." and "Calif."."""
        lasts = self.lasts[self.rows(phrase)]
        if not (spelling[-1].isalpha() and self._before_full_stop[lasts].mean() > 0.8):
            return False
        return "." in spelling or bool(self._before_inner_full_stop[lasts].any())

    def _starts_line(self) -> np.ndarray:
        """Tell which tokens start a line with a capital, as they do after a heading."""
        words = self.words
        breaks = [found.start() for found in re.finditer("\n", words.text)]
        is_first = np.zeros(len(words) + 1, bool)
        is_first[np.searchsorted(words.starts, breaks)] = True
        return is_first[:-1] & words.each(str.istitle)

    def _phrases_by_length(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the first and last tokens of all occurrences of one length, and their phrases.

        A phrase can recur only if its beginning does, so each length extends the one before.
        """
        words, size = self.words, len(self.words)
        link_end = np.full(size, -1)
        link_end[self._link_firsts] = self._link_lasts
        is_glued = words.touches_next & np.roll(words.touches_next, 1) & np.roll(self.is_word, -1)
        is_inner_sign = words.each(_INNER_SIGNS.__contains__) & is_glued
        continues = (self.is_word | is_inner_sign) & ~self._starts_line()
        letters = np.append(0, words.each(lambda word: word[0].isalpha()).cumsum())

        firsts = np.flatnonzero(
            np.isin(words.stems, words.stems[self.is_content | (link_end >= 0)])
        )
        groups, is_unbroken = words.stems[firsts].astype(np.int64), self.is_content[firsts]
        lasts, phrases = firsts, words.keys[firsts]
        for _ in range(_MAX_TOKENS):
            is_linked = link_end[firsts] == lasts
            is_whole = is_linked | words.is_whole(firsts, lasts)
            is_phrase = is_unbroken & is_whole & self.is_content[lasts]
            is_phrase &= letters[lasts + 1] > letters[firsts]
            is_phrase &= words.ends[lasts] - words.starts[firsts] > 1
            recurs = _in_group(phrases, is_phrase) > np.maximum(1, _in_group(phrases, is_whole) / 2)
            is_kept = is_whole & (recurs | (_in_group(phrases, is_linked) > 0))
            yield firsts[is_kept], lasts[is_kept], phrases[is_kept]

            begins_link = _in_group(groups, link_end[firsts] > lasts) > 0
            goes_on = (begins_link | (_in_group(groups, is_unbroken) > 1)) & (lasts < size - 1)
            firsts, lasts = firsts[goes_on], lasts[goes_on] + 1
            is_unbroken = is_unbroken[goes_on] & continues[lasts]
            pairs = groups[goes_on] * size + words.stems[lasts]
            phrases = groups = np.unique(pairs, return_inverse=True)[1]


def _is_stop_word(word: str, analyzer: Analyzer) -> bool:
    return fold(word) in analyzer.stop_words and not word.isupper()


def _in_group(groups: np.ndarray, holds: np.ndarray) -> np.ndarray:
    """Count, for each item, the items of its group for which something holds."""
    return np.bincount(groups, holds)[groups]


def _thin_out(phrases: np.ndarray, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Choose at most `room` occurrences, evenly spaced for each phrase.

    Return their positions, how many of each phrase are chosen, and how many there are.
    """
    counts = np.unique(phrases, return_counts=True)[1]
    kept = counts
    while kept.sum() > room and kept.max() > _LEAST_KEPT:
        kept = kept.clip(max=kept.max() // 2)
    by_count = np.argsort(-counts, kind="stable")
    chosen = np.sort(by_count[kept[by_count].cumsum() <= room])
    starts, kept, counts = ragged.starts(counts)[chosen], kept[chosen], counts[chosen]
    owners, places = ragged.spread(kept)
    rows = starts[owners] + places * counts[owners] // kept[owners]
    return np.argsort(phrases, kind="stable")[rows], kept, counts
