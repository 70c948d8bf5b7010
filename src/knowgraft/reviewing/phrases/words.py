"""A text's tokens as arrays, with the stems by which decisions match them."""

from array import array
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import count

import numpy as np

from knowgraft.graph.phrase_keys import PhraseKeys
from knowgraft.text.tokens import inside_word, tokenize


class Words:
    """Each array has an item for each token. A paragraph break is a token, and one comes last."""

    def __init__(self, text: str, keys: PhraseKeys) -> None:
        self.text, self._keys = text, keys
        numbers: dict[str, int] = defaultdict(count().__next__)
        starts, forms = array("i"), array("i")
        for token in tokenize(f"{text}\n\n"):
            if word := token[1]:
                starts.append(token.start())
                forms.append(numbers[word])
        self.spellings = list(numbers)
        """The distinct tokens."""
        self.forms = np.array(forms)
        """Positions in `spellings`."""
        self.starts = np.array(starts)
        self.ends = self.starts + self.each(len, np.int32)
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self.stems = self.each(lambda word: self._numbers[keys.stem(word)], np.int32)
        """The same number for a word's inflections and cases."""
        self.keys = self.each(lambda word: self._numbers[self._key(word)], np.int32)
        """As `stems`, for a word that stands alone: "US" and "us" then differ."""

    def __len__(self) -> int:
        return len(self.forms)

    def _key(self, word: str) -> str:
        return self._keys.stem(word) if word == word.lower() else self._keys.key(word)

    def each(self, describe: Callable[[str], object], kind: type = bool) -> np.ndarray:
        """Apply a function to each token, but call it only once for each spelling."""
        return np.array([*map(describe, self.spellings)], kind)[self.forms]

    @cached_property
    def touches_next(self) -> np.ndarray:
        """Whether the next token follows with nothing in between."""
        return np.append(self.ends[:-1] == self.starts[1:], False)

    @cached_property
    def runs_on(self) -> np.ndarray:
        """Whether the next token is part of the same word, as in "M0"."""
        joins = self.each(lambda word: inside_word(word + word, len(word)))
        return joins & np.roll(joins, -1) & self.touches_next

    def is_whole(self, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        """Tell whether each run of tokens begins and ends at the border of a word."""
        return ~self.runs_on[firsts - 1] & ~self.runs_on[lasts]

    def find(self, phrase: str) -> np.ndarray:
        """Return the start and the end of each place where a phrase stands, in any inflection."""
        stems = self._keys.stems(phrase)
        first, *rest = (self._numbers.get(stem, -1) for stem in stems)
        if rest:
            places = np.flatnonzero(self.stems[: len(self) - len(rest)] == first)
        else:
            places = np.flatnonzero(self.keys == self._numbers.get(self._keys.key(phrase), -1))
        for distance, stem in enumerate(rest, 1):
            places = places[self.stems[places + distance] == stem]
        places = places[self.is_whole(places, places + len(rest))]
        return np.stack([self.starts[places], self.ends[places + len(rest)]], 1)
