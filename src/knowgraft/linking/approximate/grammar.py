"""What a word does in a name, and the stem that it shares with its derived forms."""

import re
from enum import Enum

from knowgraft.linking.chunks import is_inside_word
from knowgraft.linking.morphology import american
from knowgraft.text import names
from knowgraft.text.lemmas import is_dictionary_word, lemmatized
from knowgraft.text.normalising import fold, unaccented
from knowgraft.text.stop_words import stop_words


class Role(Enum):
    CONTENT = "a word that a match must account for"
    PARTICLE = "a stop word with a meaning, such as 'without', which a match must account for"
    GLUE = "a word that names and texts add and leave out at will, such as 'the'"
    CONJUNCTION = "'and' or 'or'"
    SIGN = "punctuation, or a character of a script whose words have no edges to reorder by"


_ENGLISH_GLUE = """
    a an the of in on at to his her its their is are was were be been being both also very
"""
_CONJUNCTIONS = {
    "en": "and or",
    "de": "und oder",
    "es": "y o",
    "fr": "et ou",
    "it": "e o",
    "nl": "en of",
    "pt": "e ou",
}
_PARTICLES = {
    "de": "nicht ohne aber mit vor nach",
    "es": "no sin pero con",
    "fr": "n ne pas sans mais avec",
    "it": "non senza ma con",
    "nl": "niet zonder maar met",
    "pt": "não sem mas com",
}
_NUMERALS = {
    numeral: str(number)
    for number, numeral in enumerate("i ii iii iv v vi vii viii ix".split(), start=1)
}

# English makes nouns and adjectives from one stem, often with Greek and Latin endings.
_ENDINGS = re.compile(
    r"(?:ically|ality|ility|ation|ative|atous|ency|ence|ancy|ance|ness|ment|ical|eous|ious|ity"
    r"|ies|ism|ion|ive|ing|ous|ial|eal|ary|ate|ated|ent|ant|ium|al|ar|ic|ia|ed|us|um|is|ae|es|ly"
    r"|a|e|i|y|s)$"
)
_ALTERNATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=..)(?:(?<=pla)stic|(?<=[oy])tic)$", "sis"),  # dysplastic, stenotic
        (r"(?<=..)itic$", "itis"),
        (r"(?<=..)omat(?:a|ous)$", "oma"),
        (r"(?<=..)([bcg])ular$", r"\1le"),  # mandibular, clavicular
        (r"(?<=..)([bcg])ul(?:e|es|a|um|us)$", r"\1le"),
        (r"(?<=..)(?:enc[ey]|encies|ences)$", "ent"),
        (r"(?<=..)(?:anc[ey]|ancies|ances)$", "ant"),
    ]
]
_ALTERNATING = tuple("tic omata omatous ular ule ules ula ulum ulus nce ncy ncies nces".split())
"""A word with none of these endings needs no look at the patterns."""
_SHORTEST_STEM, _LONGEST_ENDING = 4, 6


class Grammar:
    def __init__(self, language: str) -> None:
        self.language = language.partition("-")[0].lower()
        self._conjunctions = frozenset(_CONJUNCTIONS.get(self.language, "").split())
        particles = frozenset(_PARTICLES.get(self.language, "").split())
        self._stop_words = stop_words(language) | particles
        is_english = self.language == "en"
        self._glue = set(_ENGLISH_GLUE.split()) if is_english else self._stop_words - particles

    def role(self, word: str) -> Role:
        folded = fold(word)
        if not is_inside_word(word + word, len(word)):  # two of these would not run together
            return Role.SIGN
        if word.isupper():  # "vitamin A", "AS"
            return Role.PARTICLE if len(word) == 1 else Role.CONTENT
        if folded in self._conjunctions:
            return Role.CONJUNCTION
        if folded in self._glue:
            return Role.GLUE
        return Role.PARTICLE if folded in self._stop_words else Role.CONTENT

    def lemma(self, word: str) -> str:
        """The word without case, accents, inflection or British spelling."""
        folded = fold(word)
        if folded in _NUMERALS:
            return _NUMERALS[folded]
        if len(word) > 1 and self.role(word) is not Role.CONTENT:
            return f"({folded})"  # "all" is not "ALL"
        if len(word) <= 3 or not folded.isalpha() or is_acronym(word):
            return folded
        lemma = lemmatized(folded, self.language) or folded
        lemma = lemma if lemma.isascii() else unaccented(lemma)
        if self.language != "en":
            return lemma
        if folded.endswith(("ed", "ing")):  # a participle is no form of the noun: "affected"
            lemma = folded
        elif lemma.endswith("s") and not lemma.endswith(("ss", "us", "is")):
            lemma = lemma[:-3] + "y" if lemma.endswith("ies") else lemma[:-1]
        return american(lemma) if len(lemma) > 5 else lemma

    def stem(self, lemma: str) -> str:
        """What "patella" and "patellar" share. Outside English it is the lemma."""
        if self.language != "en" or not lemma.isalpha():
            return lemma
        for pattern, replacement in _ALTERNATIONS if lemma.endswith(_ALTERNATING) else ():
            lemma = pattern.sub(replacement, lemma)
        for _ in range(2):  # abnormality, abnormal, abnorm
            if ending := _ENDINGS.search(lemma, max(_SHORTEST_STEM, len(lemma) - _LONGEST_ENDING)):
                lemma = lemma[: ending.start()]
        return lemma

    def is_dictionary_word(self, word: str) -> bool:
        return is_dictionary_word(word, self.language)


def is_acronym(word: str) -> bool:
    return not word.islower() and names.is_acronym(word)
