"""Names and terms as bags of words. Whatever is known of a word is worked out once."""

import contextlib
import itertools
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from knowgraft.mapping.hashing import Characters, mix, running_sums, text_hashes
from knowgraft.text import names
from knowgraft.text.normalising import fold, unaccented

_STEP = 4096
_KEPT_SIGNS = frozenset("+#")  # C++ and C# are not C
_ASCII_WORD = re.compile(r"[a-z]+|\d+(?:[.,]\d+)*|[+#]")
_FILLERS = frozenset(["of", "the", "in", "an", "to"])
_ROMAN = {
    numeral: str(value)
    for value, numeral in enumerate("i ii iii iv v vi vii viii ix".split(), start=1)
}
_ENGLISH_ENDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=..)ies$", "y"),
        (r"(?<=..)(?:ses|sis)$", "s"),  # stenoses, stenosis; viruses
        (r"(?<=...)(?<!s)(?<!u)(?<!i)s$", ""),
        (r"(?<=....)(?:ed|ing)$|(?<=...)e$", ""),  # bridged, bridging, bridge; vertebrae
        (r"(?<=...)um$", "a"),  # septum, septa
        (r"(?<=...)i$", "us"),  # nevi, nevus
        (r"(?<=..)our", "or"),
        (r"[ao]e(?=..)", "e"),
        (r"(?<=...)is(?=ation|$)", "iz"),
    ]
]


Advance = Callable[[int], None]
"""Told how many more names are done, for a progress bar."""


def unwatched(_: int) -> None:
    pass


@lru_cache(1 << 16)
def stem(word: str, language: str) -> str:
    """What a word shares with its plural and its other spellings."""
    if word in _ROMAN:
        return _ROMAN[word]
    if len(word) < 4 or not word.isalpha():
        return word
    if language != "en":
        return _lemma(word, language)
    for ending, replacement in _ENGLISH_ENDINGS:
        word = ending.sub(replacement, word)
    return word


def _lemma(word: str, language: str) -> str:
    import simplemma

    with contextlib.suppress(ValueError):  # a language that simplemma does not know
        # Twice, as case is lost: German's "häuser" is "Haus", but "haus" is the verb "hausen".
        word = fold(simplemma.lemmatize(word.capitalize(), lang=language))
        word = fold(simplemma.lemmatize(word, lang=language))
    return unaccented(word)


def _plain(word: str, language: str) -> str:
    """A lone Greek letter is spelt out. Only English loses its accents: lemmas depend on them."""
    if len(word) == 1 and "α" <= word <= "ω":
        return unicodedata.name(word).split()[-1].lower()
    return unaccented(word) if language == "en" and not word.isascii() else word


def has_words(text: str) -> bool:
    return text[:1].isalnum() or bool(names.key(text))


def _words(text: str, language: str) -> list[str]:
    """Without signs and fillers, unless the text has nothing else."""
    if text.isascii() and "'" not in text:  # most texts, at a fraction of the cost
        words = _ASCII_WORD.findall(text.lower())
    else:
        words = [w for w in names.key(text).split() if w[0].isalnum() or w in _KEPT_SIGNS]
    if language == "en":
        words = [word for word in words if word not in _FILLERS]
    return words or names.key(text).split()


@dataclass
class Phrases:
    vocabulary: list[str]
    stems: list[str]
    """One for each word of the vocabulary."""
    offsets: np.ndarray
    """Where each phrase begins among `words`, and the last one ends."""
    words: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[str], language: str, advance: Advance = unwatched) -> "Phrases":
        numbers: dict[str, int] = {}
        offsets, words = array("q", [0]), array("i")
        for text in texts:
            words.extend([numbers.setdefault(w, len(numbers)) for w in _words(text, language)])
            offsets.append(len(words))
            if len(offsets) % _STEP == 0:
                advance(_STEP)
        vocabulary = [_plain(word, language) for word in numbers]
        stems = [stem(word, language) for word in vocabulary]
        return cls(vocabulary, stems, np.array(offsets, np.int64), np.array(words, np.int32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def stem_hashes(self) -> np.ndarray:
        # Mixed again, or "ab cd" and "ad cb" would sum to the same bag.
        return mix(text_hashes(self.stems))

    def bags(self) -> np.ndarray:
        """Hashes that are equal where the stems are, in any order."""
        return np.diff(running_sums(self.stem_hashes[self.words])[self.offsets])

    def initials(self) -> np.ndarray:
        """The hashes of the phrases' first letters, as strings."""
        letters = np.array([ord(word[0]) for word in self.vocabulary], np.int64)
        return Characters(letters[self.words], np.diff(self.offsets)).hashes()

    def joined(self, start: int, end: int) -> list[str]:
        """Some phrases' stems run together. Numbers stay apart, as "1 2" is not "12"."""
        offsets = self.offsets[start : end + 1]
        stems = [self._joinable[word] for word in self.words[offsets[0] : offsets[-1]].tolist()]
        return ["".join(stems[i:j]) for i, j in itertools.pairwise((offsets - offsets[0]).tolist())]

    @cached_property
    def _joinable(self) -> list[str]:
        return [stem if stem.isalpha() else f" {stem}" for stem in self.stems]

    def counts(self) -> csr_array:
        """A row for each phrase, and a column for each word."""
        ones = np.ones(len(self.words), np.float32)
        shape = len(self), len(self.vocabulary)
        return csr_array((ones, self.words, self.offsets), shape, copy=True)

    def corrected(self, corrections: Mapping[int, str], language: str) -> "Phrases":
        vocabulary, stems = list(self.vocabulary), list(self.stems)
        for number, word in corrections.items():
            vocabulary[number], stems[number] = word, stem(word, language)
        return replace(self, vocabulary=vocabulary, stems=stems)
