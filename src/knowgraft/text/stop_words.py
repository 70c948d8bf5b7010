"""Function words, which are not linked by themselves. stop_words.ini lists them by language.

For several languages, as in "de,fr", each function gives the words of all of them.
"""

from configparser import ConfigParser
from functools import cache
from importlib.resources import files

from knowgraft.text.language import base_languages

_LISTS = ConfigParser()
_LISTS.read_string(files(__package__).joinpath("stop_words.ini").read_text("utf-8"))


@cache
def stop_words(language: str) -> frozenset[str]:
    """Return a language's stop words, in lower case. A language with no list has none."""
    return _listed("stop words", language)


@cache
def particles(language: str) -> frozenset[str]:
    """Return the stop words that change what a name means, such as "without"."""
    found = _listed("particles", language)
    for base in base_languages(language):
        if fillers := _listed("fillers", base):
            found |= stop_words(base) - fillers - conjunctions(base)
    return found


@cache
def conjunctions(language: str) -> frozenset[str]:
    """Return a language's words for "and" and "or"."""
    return _listed("conjunctions", language)


@cache
def fillers(language: str) -> frozenset[str]:
    """Return the stop words that can be added to a name or left out of it, such as "the"."""
    return stop_words(language) - particles(language) - conjunctions(language)


def _listed(section: str, language: str) -> frozenset[str]:
    lists = [_LISTS[section].get(base, "") for base in base_languages(language)]
    return frozenset(" ".join(lists).split())
