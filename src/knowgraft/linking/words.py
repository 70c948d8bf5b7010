"""The words that linking has met, each with the forms that it may have in a graph's keys."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.bloom import UNKNOWN, BloomFilter, checksums
from knowgraft.linking.memo import GrowingTable, Numbering
from knowgraft.linking.word_forms import NUMERAL_FORMS, Form, forms, respellings, without_clitics
from knowgraft.text import frozen_stemmers
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.normalising import GREEK_LETTERS, fold

Word = tuple[str, bool, bool]
"""A word as it is written; whether a hyphen ties it to the next; and whether it makes a code with
what follows, as the stop words in "HER2" and "3M" do."""
_HAS_OTHER_NOTATION = frozenset([*GREEK_LETTERS, *NUMERAL_FORMS])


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
        if not graph.about.link_rules.shared_dictionaries:
            self._languages = tuple(map(frozen_stemmers.language_of, graph.languages))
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
        about, languages = itertools.repeat(self._graph.about), itertools.repeat(self._languages)
        if self._respells and self._languages != ("en",):
            firsts, counts = np.zeros((2, len(new)), np.int64)
        else:
            firsts, counts = self._add_forms(map(forms, texts, about, languages, is_stop_word))
        numerals, clitics = np.zeros((2, len(new)), np.int64)
        if self._respells:  # the words that may have further forms get new rows
            special = self._to_respell(folded, counts)
            respelled = []
            for word in special:
                found, clitics[word] = self._all_forms(texts[word], is_stop_word[word])
                in_other_notation = NUMERAL_FORMS.get(folded[word], [])
                respelled.append(found + in_other_notation)
                numerals[word] = len(in_other_notation)
            firsts[special], counts[special] = self._add_forms(respelled)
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

    def _add_forms(self, by_word: Iterable[list[Form]]) -> tuple[np.ndarray, np.ndarray]:
        """Add rows for the forms of some words. Return each word's first row, and its count."""
        fields, sizes = list[Any](), []
        for found in by_word:  # flattened at once, which spares the garbage collector much work
            sizes.append(len(found))
            for form in found:
                fields += form
        columns = [fields[field :: len(Form._fields)] for field in range(len(Form._fields))]
        counts = np.array(sizes, np.int64)
        firsts = len(self.forms) + ragged.starts(counts)[:-1]
        self.forms.extend([*columns, _as_last_words(columns[0])])
        return firsts, counts

    def _all_forms(self, text: str, is_stop_word: bool) -> tuple[list[Form], int]:
        """Return a word's forms and respellings, and how many of the last ones lack a clitic."""
        found = forms(text, self._graph.about, self._languages, is_stop_word)
        if is_stop_word:
            return found, 0
        bare = without_clitics(fold(text), self._graph)
        return found + respellings(text, found, self._graph, self._languages) + bare, len(bare)

    def _to_respell(self, folded: list[str], counts: np.ndarray) -> list[int]:
        """Return those of the last words that may have further spellings. Few English ones do."""
        if self._languages != ("en",):
            return list(range(len(folded)))
        rows = slice(len(self.forms) - counts.sum(), len(self.forms))
        is_special = ~np.fromiter(map(str.isascii, self.forms.texts[rows]), bool)
        if self._spellings:
            is_special |= self._spellings.sift(checksums([""]), self.forms.checksums[rows])[1]
        owners = np.arange(len(folded)).repeat(counts)
        has_others = map(_HAS_OTHER_NOTATION.__contains__, folded)
        return sorted({*owners[is_special].tolist(), *_true_positions(has_others)})


def _as_last_words(texts: Sequence[str]) -> np.ndarray:
    """Return checksums for the Bloom filter, which cannot judge a form such as "tnf alpha"."""
    found = checksums(texts)
    found[_true_positions(map(str.__contains__, texts, itertools.repeat(" ")))] = UNKNOWN
    return found


def _true_positions(flags: Iterable[bool]) -> list[int]:
    return list(itertools.compress(itertools.count(), flags))
