"""Analyzer: the rules by which every job decides that two words are the same."""

from enum import Enum
from typing import Literal

from knowgraft.text import english, frozen_stemmers, names, numerals, stop_words
from knowgraft.text.language import base_language
from knowgraft.text.lemmas import is_dictionary_word, lemmatized
from knowgraft.text.normalising import fold, unaccented
from knowgraft.text.tokens import inside_word

Stemmer = Literal["derivational", "suffix", "dictionary"]


class Role(Enum):
    """What a token does in a name."""

    CONTENT = "a word that a match must account for"
    PARTICLE = "a stop word with a meaning, such as 'without', which a match must account for"
    FILLER = "a word that can be added or left out, such as 'the'"
    CONJUNCTION = "'and' or 'or'"
    SIGN = "punctuation, or a character of a script that puts no spaces between words"


class Analyzer:
    def __init__(self, language: str = "en", stemmer: Stemmer = "suffix") -> None:
        self.language, self.stemmer = base_language(language), stemmer
        self.stop_words = stop_words.stop_words(language)
        self._roles = (
            dict.fromkeys(stop_words.particles(language), Role.PARTICLE)
            | dict.fromkeys(stop_words.fillers(language), Role.FILLER)
            | dict.fromkeys(stop_words.conjunctions(language), Role.CONJUNCTION)
        )

    def is_stop_word(self, word: str) -> bool:
        """Tell whether a token is a stop word. Single ASCII characters count as stop words."""
        return fold(word) in self.stop_words or (len(word) == 1 and word.isascii())

    def is_dictionary_word(self, word: str) -> bool:
        return is_dictionary_word(word, self.language)

    def role(self, word: str) -> Role:
        """Return what a token does in a name. Its case counts: "AS" is not "as"."""
        if not inside_word(word + word, len(word)):  # two of these would not run together
            return Role.SIGN
        if word.isupper():
            return Role.PARTICLE if len(word) == 1 else Role.CONTENT
        return self._roles.get(fold(word), Role.CONTENT)

    def words(self, text: str) -> list[str]:
        return frozen_stemmers.suffix_words(text, self.language)

    def lemma(self, word: str) -> str:
        """Return a word without case, accents, inflection or British spelling."""
        folded = fold(word)
        if folded in numerals.TO_ARABIC and "x" not in folded[:1]:
            return numerals.TO_ARABIC[folded]
        if len(word) > 1 and self.role(word) is not Role.CONTENT:
            return f"({folded})"  # "all" is not "ALL"
        if len(word) <= 3 or not folded.isalpha() or names.is_acronym(word):
            return folded
        lemma = lemmatized(folded, self.language) or folded
        lemma = lemma if lemma.isascii() else unaccented(lemma)
        if self.language != "en":
            return lemma
        if folded.endswith(("ed", "ing")):  # a participle is no form of the noun: "affected"
            lemma = folded
        elif english.looks_plural(lemma):
            lemma = lemma[:-3] + "y" if lemma.endswith("ies") else lemma[:-1]
        return english.american(lemma) if len(lemma) > 5 else lemma

    def stem(self, word: str) -> str:
        if self.stemmer == "suffix":
            return frozen_stemmers.suffix_stem(word, self.language)
        if self.stemmer == "dictionary":
            return frozen_stemmers.dictionary_stem(word, self.language)
        lemma = self.lemma(word)
        return english.root(lemma) if self.language == "en" and lemma.isalpha() else lemma
