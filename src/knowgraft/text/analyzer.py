"""Analyzer: the rules by which every job decides that two words are the same."""

import re
from collections.abc import Callable
from enum import Enum

from knowgraft.text import frozen_stemmers, names, stemmers, stop_words
from knowgraft.text.language import base_language
from knowgraft.text.lemmas import is_dictionary_word
from knowgraft.text.normalising import fold, plain_letters, spell_out_greek
from knowgraft.text.numerals import is_numeral_after
from knowgraft.text.tokens import inside_word, is_shouted

STEMMERS: dict[str, Callable[[str, str], str]] = {
    "inflectional": stemmers.inflectional_stem,
    "derivational": stemmers.derivational_stem,
    "suffix": frozen_stemmers.suffix_stem,
    "dictionary": frozen_stemmers.dictionary_stem,
}
_NAME_PARTS = frozenset(["very", "be", "his", "for"])
"""Fillers that tell names apart, as single letters do: "very long chain", "Be cell", "His tag".

"For" is among them because the indexes in stored models keep it.
"""
_BEFORE_DIGIT = re.compile(r"(?<![^\W\d_])[^\W\d_]+(?=-?\d)")
_IN_CAPITALS = re.compile(r"\b[A-Z]{2,}\b")


class Role(Enum):
    """What a token does in a name."""

    CONTENT = "a word that a match must account for"
    PARTICLE = "a stop word with a meaning, such as 'without', which a match must account for"
    FILLER = "a word that can be added or left out, such as 'the'"
    CONJUNCTION = "'and' or 'or'"
    SIGN = "punctuation, or a character of a script that puts no spaces between words"


class Analyzer:
    """Splits the text of one language into words, and reduces them to lemmas and stems.

    `language` is a tag such as "en" or "pt-BR". `stemmer` says which words share a stem:

    - "inflectional": the inflections and spellings of a word. Look-up uses it.
    - "derivational": also the words derived from it, such as "patella" and "patellar".
      Approximate linking uses it.
    - "suffix" and "dictionary": the fixed rules of format-1 look-up indexes, and of taggers.

    Whatever stores hashes of stems must also store the stemmer's name.
    """

    def __init__(self, language: str = "en", stemmer: str = "inflectional") -> None:
        self.language, self.stemmer = base_language(language), stemmer
        self.stop_words = stop_words.stop_words(language)
        self._stem = STEMMERS[stemmer]
        self._stemmer_language = self.language
        if stemmer in frozen_stemmers.NAMES:
            self._stemmer_language = frozen_stemmers.language_of(language)
        fillers = stop_words.fillers(language)
        self._roles = (
            dict.fromkeys(stop_words.particles(language), Role.PARTICLE)
            | dict.fromkeys(fillers, Role.FILLER)
            | dict.fromkeys(stop_words.conjunctions(language), Role.CONJUNCTION)
        )
        self._left_out = frozenset(word for word in fillers - _NAME_PARTS if len(word) > 1)

    def is_stop_word(self, word: str) -> bool:
        """Tell whether a token is a stop word. Single ASCII characters count as stop words."""
        return fold(word) in self.stop_words or (len(word) == 1 and word.isascii())

    def is_dictionary_word(self, word: str) -> bool:
        """Tell whether the language's dictionary lists a word, in any inflection."""
        return is_dictionary_word(word, self.language)

    def role(self, word: str) -> Role:
        """Return what a token does in a name. Its case counts: "AS" is not "as"."""
        if not inside_word(word + word, len(word)):  # two of these would not run together
            return Role.SIGN
        if word.isupper():
            return Role.PARTICLE if len(word) == 1 else Role.CONTENT
        return self._roles.get(fold(word), Role.CONTENT)

    def words(self, name: str) -> list[str]:
        """Split a name or a term into lower-case words, with its Greek letters spelt out.

        Signs and fillers are left out, unless the name has nothing else.
        """
        if self.stemmer == "suffix":
            return frozen_stemmers.suffix_words(name, self._stemmer_language)
        words = names.key_words(name)
        if not name.isascii():
            words = [part for word in words for part in spell_out_greek(word, self.language)]
            if self.language == "en":  # other languages need the accents to find the lemma
                words = [plain_letters(word) for word in words]
        if "x" in words:
            words = _with_x_as_ten(words)
        if not self._left_out.isdisjoint(words):
            codes = _codes(name)
            words = [word for word in words if word not in self._left_out or word in codes]
        return words or names.key(name).split()

    def lemma(self, word: str) -> str:
        """Return a word without case, accents, plural or British spelling. "XII" gives "12"."""
        return stemmers.lemma(word, self.language)

    def stem(self, word: str) -> str:
        """Return what a word shares with the words that the stemmer takes for the same."""
        return self._stem(word, self._stemmer_language)


def _with_x_as_ten(words: list[str]) -> list[str]:
    """Read "factor X" as "factor 10", and leave "fragile X" alone."""
    pairs = zip(["", *words], words, strict=False)
    return ["10" if word == "x" and is_numeral_after(last, word) else word for last, word in pairs]


def _codes(name: str) -> list[str]:
    """List the words that are written as codes, and so are no fillers: "AT", or "her" in "her2"."""
    in_capitals = [] if is_shouted(name) else _IN_CAPITALS.findall(name)
    return [word.lower() for word in in_capitals + _BEFORE_DIGIT.findall(name)]
