"""From a word to its lemma, and from the lemma to a stem. `Analyzer` chooses the stemmer.

Both stemmers start from `lemma`, so that they agree on letters, numerals, plurals and spelling.
Stored indexes hold hashes of "inflectional" stems: other rules need a stemmer with a new name.
"""

import re
from functools import lru_cache

from knowgraft.text import english
from knowgraft.text.lemmas import lemmatized, listed_lemma
from knowgraft.text.names import is_acronym
from knowgraft.text.normalising import fold, plain_letters, spell_out_greek
from knowgraft.text.numerals import TO_ARABIC
from knowgraft.text.stop_words import stop_words

_SHORTEST_INFLECTED = 4
_UMLAUT_AS_E = re.compile("(?<=[aou])e")


@lru_cache(1 << 16)
def lemma(word: str, language: str) -> str:
    """Return a word without case, accents, inflection or British spelling, and numbers in digits.

    In English only the plural is removed, as "left" and "wound" are seldom verbs in a name.
    """
    folded = "".join(spell_out_greek(fold(word), language))
    if folded in TO_ARABIC and folded != "x":  # "trisomy X" is not "trisomy 10"
        return TO_ARABIC[folded]
    if len(folded) < _SHORTEST_INFLECTED or not folded.isalpha() or is_acronym(word):
        return _plain(folded, language)
    if folded in stop_words(language):
        return _plain(folded, language)
    if language == "en":
        return english.standard_spelling(english.singular(plain_letters(folded)))
    # The word's case is unknown, and counts: in German, "Häuser" gives "Haus", but "haus" gives the
    # verb "hausen". Asking in both cases brings all forms of a word to the same answer.
    as_noun = lemmatized(folded.capitalize(), language) or folded
    return _plain(lemmatized(as_noun, language) or as_noun, language)


@lru_cache(1 << 16)
def inflectional_stem(word: str, language: str) -> str:
    """Return what a word shares with its inflections, even where no dictionary lists them."""
    found = lemma(word, language)
    return english.without_inflection(found) if language == "en" and found.isalpha() else found


def derivational_stem(word: str, language: str) -> str:
    """Return what an English word shares with those derived from it. Elsewhere, it is the lemma."""
    found = lemma(word, language)
    if language != "en" or len(found) < _SHORTEST_INFLECTED or not found.isalpha():
        return found
    if not (found.endswith(("ed", "ing")) or is_acronym(word)):
        found = lemma(listed_lemma(found, language) or found, language)  # shorter, short
    return english.root(found)


def _plain(word: str, language: str) -> str:
    """Write a word in plain letters. In German, "ü", "ue" and "u" all become "u"."""
    word = plain_letters(word)
    return _UMLAUT_AS_E.sub("", word) if language == "de" else word
