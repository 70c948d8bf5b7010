"""The words that linking has met, each with the forms that it may have in a graph's keys."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.bloom import UNKNOWN, BloomFilter, checksums
from knowgraft.linking.memo import GrowingTable, Numbering
from knowgraft.linking.word_forms import NUMERAL_FORMS, Form, forms, respellings, without_clitics
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.normalising import GREEK_LETTERS, fold

Word = tuple[str, bool, bool]
"""A word as it is written; whether a hyphen ties it to the next; and whether it makes a code with
what follows, as the stop words in "HER2" and "3M" do."""


class FormTable(GrowingTable):
    """The fields of `Form`, and a checksum for the Bloom filter."""

    DTYPES = object, float, object, bool, np.int64
    texts: np.ndarray
    weights: np.ndarray
    parts_of_speech: np.ndarray
    loose: np.ndarray
    checksums: np.ndarray


class WordTable(GrowingTable):
    DTYPES = object, bool, bool, bool, np.int64, np.int64, np.int64, np.int64
    texts: np.ndarray
    is_stop_word: np.ndarray
    hyphenated: np.ndarray
    begins_code: np.ndarray
    first_forms: np.ndarray
    form_counts: np.ndarray
    numeral_counts: np.ndarray
    """How many further forms it has, which count only after another word."""
    clitic_counts: np.ndarray
    """How many of its last forms lack a clitic, and count only at the start of a name."""


class WordReader:
    """Looking a word up in `numbers` numbers it. `read` then fills in the new words' rows."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self.numbers = Numbering[Word]()
        self.words, self.forms = WordTable(), FormTable()
        self._graph, self._respells = graph, graph.about.link_rules.respellings
        self._languages = graph.languages
        self._analyzer = Analyzer(graph.about.language)
        self._spellings = BloomFilter(graph.spellings, "") if graph.spellings else None

    def read(self) -> np.ndarray:
        """Fill in the rows of the new words, and return their numbers."""
        new = np.arange(len(self.words), len(self.numbers))
        if not len(new):
            return new
        texts, hyphenated, begins_code = zip(*self.numbers.since(len(self.words)), strict=True)
        folded = list(map(fold, texts))
        is_stop_word = list(map(self._is_stop_word, texts))
        about, languages = self._graph.about, self._languages
        spelled = [
            forms(text, about, languages, stop)
            for text, stop in zip(texts, is_stop_word, strict=True)
        ]
        numerals, clitics = np.zeros((2, len(new)), np.int64)
        if self._respells:
            for word in self._to_respell(texts, folded, spelled):
                if not is_stop_word[word]:
                    spelled[word] += respellings(texts[word], spelled[word], self._graph, languages)
                    bare = without_clitics(folded[word], self._graph)
                    spelled[word] += bare
                    clitics[word] = len(bare)
            for word in _true_positions(map(NUMERAL_FORMS.__contains__, folded)):
                spelled[word] += NUMERAL_FORMS[folded[word]]
                numerals[word] = len(NUMERAL_FORMS[folded[word]])

        counts = np.fromiter(map(len, spelled), np.int64)
        firsts = len(self.forms) + ragged.starts(counts)[:-1]
        written, *rest = zip(*itertools.chain(*spelled), strict=True)
        self.forms.extend([written, *rest, _as_last_words(written)])
        codes = begins_code if self._respells else False
        self.words.extend(
            [texts, is_stop_word, hyphenated, codes, firsts, counts - numerals, numerals, clitics]
        )
        return new

    def _is_stop_word(self, text: str) -> bool:
        """Tell whether a token is a stop word or a sign."""
        if self._analyzer.is_stop_word(text):
            return True
        return not (text.isalnum() or any(map(str.isalnum, text)))

    def _to_respell(
        self, texts: tuple[str, ...], folded: list[str], spelled: list[list[Form]]
    ) -> set[int]:
        """Return the words that may have further spellings, which most English ones do not."""
        if self._languages != ("en",):
            return set(range(len(texts)))
        owners = np.arange(len(texts)).repeat(list(map(len, spelled)))
        written = [form[0] for of_word in spelled for form in of_word]
        is_special = ~np.fromiter(map(str.isascii, written), bool)
        if self._spellings:
            is_special |= self._spellings.sift(checksums([""]), _as_last_words(written))[1]
        return {
            *owners[is_special].tolist(),
            *_true_positions(map(GREEK_LETTERS.__contains__, folded)),
        }


def _as_last_words(texts: Sequence[str]) -> np.ndarray:
    """Return checksums for the Bloom filter, which cannot judge a form such as "tnf alpha"."""
    found = checksums(texts)
    found[_true_positions(map(str.__contains__, texts, itertools.repeat(" ")))] = UNKNOWN
    return found


def _true_positions(flags: Iterable[bool]) -> list[int]:
    return list(itertools.compress(itertools.count(), flags))
