"""Lemmas, from simplemma. Its dictionaries are slow to unpack, so the cache keeps them as tries."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import marisa_trie

from knowgraft._support.files.cache import cached_bytes
from knowgraft._support.unicode import normalized
from knowgraft.text.language import dictionary_code
from knowgraft.text.normalising import fold

if TYPE_CHECKING:
    from simplemma import Lemmatizer
    from simplemma.strategies import DictionaryLookupStrategy

_MOST_REMEMBERED = 50_000
_SEPARATOR = "\t"


@lru_cache(_MOST_REMEMBERED)
def lemmatized(word: str, language: str) -> str | None:
    """Return a word's lemma without case, or None in a language that simplemma does not know."""
    try:
        lemma = _listed(word, language) or _tools()[0].lemmatize(word, dictionary_code(language))
        return fold(lemma)
    except ValueError:
        return None


@lru_cache(_MOST_REMEMBERED)
def is_dictionary_word(word: str, language: str) -> bool:
    """Tell whether simplemma's dictionary lists a word, in any inflection."""
    try:
        if word.isascii() and word.isalpha():
            return _listed(word, language) is not None
        return _tools()[1].get_lemma(normalized("NFC", word), dictionary_code(language)) is not None
    except ValueError:
        return False


def is_proper_noun(word: str, language: str) -> bool:
    """Tell whether the dictionary lists an ASCII word with a capital, as it does "Paris"."""
    return (_listed(word, language) or "")[:1].isupper()


def listed_lemma(word: str, language: str) -> str | None:
    """Return the lemma that the dictionary lists for an ASCII word, with no guess at others."""
    lemma = _listed(word, language)
    return lemma and fold(lemma)


def dictionary_share(words: Sequence[str], language: str) -> float:
    """Return the share of the words that simplemma's detector recognises in a language."""
    from simplemma import LanguageDetector, RelaxedMostCommonTokenSampler
    from simplemma.strategies import DefaultStrategy

    strategy = DefaultStrategy(dictionary_factory=_Dictionaries())
    code = dictionary_code(language)
    detector = LanguageDetector(code, RelaxedMostCommonTokenSampler(), strategy)
    return detector.proportion_in_target_languages(" ".join(words))


def _listed(word: str, language: str) -> str | None:
    """Look a plain word up as simplemma first does. Most words then need no import of it."""
    if not (word.isascii() and word.isalpha()):
        return None
    lemmas = _Dictionaries.get_dictionary(dictionary_code(language))
    return lemmas.get(word) or lemmas.get(word.lower() if word[0].isupper() else word.capitalize())


@cache
def _tools() -> tuple["Lemmatizer", "DictionaryLookupStrategy"]:
    from simplemma import Lemmatizer
    from simplemma.strategies import DefaultStrategy, DictionaryLookupStrategy

    strategy = DefaultStrategy(dictionary_factory=_Dictionaries())
    return Lemmatizer(lemmatization_strategy=strategy), DictionaryLookupStrategy(_Dictionaries())


class _Dictionaries:
    """A dictionary factory for simplemma that reads the cached tries."""

    @staticmethod
    def get_dictionary(lang: str) -> Mapping[str, str]:
        if (lemmas := _lemmas(lang)) is None:
            raise ValueError(f"Unsupported language: {lang}")
        return lemmas


@cache
def _lemmas(language: str) -> "_Lemmas | None":
    def entries() -> bytes:
        from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

        pairs = DEFAULT_DICTIONARY_FACTORY.get_dictionary(language).items()
        return marisa_trie.Trie(map(_SEPARATOR.join, pairs), num_tries=1).tobytes()

    if not language.isalpha():
        return None
    try:
        return _Lemmas(cached_bytes("tables", f"lemmas-{version('simplemma')}-{language}", entries))
    except ValueError:
        return None


class _Lemmas(Mapping[str, str]):
    """A trie of entries, each of which is a word, a separator and the word's lemma."""

    def __init__(self, content: Any) -> None:
        self._content = content  # the trie only borrows it
        self._trie = marisa_trie.Trie().map(content)

    def get(self, word: str, default: Any = None) -> Any:
        found = self._trie.keys(word + _SEPARATOR)
        return found[0][len(word) + 1 :] if found else default

    def __getitem__(self, word: str) -> str:
        if (lemma := self.get(word)) is None:
            raise KeyError(word)
        return lemma

    def __iter__(self) -> Iterator[str]:
        return (entry.partition(_SEPARATOR)[0] for entry in self._trie.iterkeys())

    def __len__(self) -> int:
        return len(self._trie)
