"""The word rules that stored taggers and format-1 look-up indexes were built with.

Those folders hold only hashes of stems, which cannot be converted to other rules. A change to
anything here would silently spoil their answers. `Analyzer` offers these rules by name.
"""

import re
import unicodedata
from functools import lru_cache

from knowgraft.text import names
from knowgraft.text.language import base_language, dictionary_code
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.normalising import fold, normal, unaccented

NAMES = ("suffix", "dictionary")
_FILLERS = frozenset(["of", "the", "in", "an", "to"])
_NUMERALS = {
    numeral: str(value)
    for value, numeral in enumerate("i ii iii iv v vi vii viii ix".split(), start=1)
}
_ENGLISH_ENDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=..)ies$", "y"),
        (r"(?<=..)(?:ses|sis)$", "s"),
        (r"(?<=...)(?<!s)(?<!u)(?<!i)s$", ""),
        (r"(?<=....)(?:ed|ing)$|(?<=...)e$", ""),
        (r"(?<=...)um$", "a"),
        (r"(?<=...)i$", "us"),
        (r"(?<=..)our", "or"),
        (r"[ao]e(?=..)", "e"),
        (r"(?<=...)is(?=ation|$)", "iz"),
    ]
]


def language_of(tag: str) -> str:
    """Return the language that these stemmers take a tag for.

    They treat two kinds of tag as undetermined: one with an underscore, such as "pt_BR", and one
    whose dictionary has another code, such as "hr".
    """
    language = base_language(tag)
    is_known = not tag.startswith("_", len(language)) and dictionary_code(language) == language
    return language if is_known else "und"


def suffix_words(text: str, language: str) -> list[str]:
    """Split a name into the words that `suffix_stem` takes."""
    words = names.key_words(text)
    if language == "en":
        words = [word for word in words if word not in _FILLERS]
    words = words or names.key(text).split()
    return words if text.isascii() else [_plain(word, language) for word in words]


@lru_cache(1 << 16)
def suffix_stem(word: str, language: str) -> str:
    """Stem an English word by its ending, and any other by the dictionary."""
    if word in _NUMERALS:
        return _NUMERALS[word]
    if len(word) < 4 or not word.isalpha():
        return word
    if language != "en":
        word = lemmatized(word.capitalize(), language) or word
        return unaccented(lemmatized(word, language) or word)
    for ending, replacement in _ENGLISH_ENDINGS:
        word = ending.sub(replacement, word)
    return word


@lru_cache(100_000)
def dictionary_stem(word: str, language: str) -> str:
    """Return the dictionary's lemma of a token. Codes and single capitals keep their case."""
    if word.isspace():
        return "¶"
    if names.looks_like_code(word) or (len(word) == 1 and word.isupper()):
        return normal(word)
    folded = fold(word)
    return lemmatized(folded, language) or folded


def _plain(word: str, language: str) -> str:
    if len(word) == 1 and "α" <= word <= "ω":
        return unicodedata.name(word).split()[-1].lower()
    return unaccented(word) if language == "en" else word
