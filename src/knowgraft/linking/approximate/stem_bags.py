"""Names as bags of stems. A bag's code is the sum of its stems' codes, so order plays no part."""

import zlib
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import marisa_trie
import numpy as np

from knowgraft._support import ragged
from knowgraft._support.report import progress
from knowgraft._support.text_columns import strings
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.text import names
from knowgraft.text.analyzer import Analyzer, Role
from knowgraft.text.name_forms import plain_forms
from knowgraft.text.normalising import fold
from knowgraft.text.tokens import tokenize

MAX_WORDS = 10
"""A longer name is found only as it is spelled."""

LABEL, INVERTED, HAS_FILLER, ACRONYM = 1, 2, 4, 8
"""Flags of a name: it is the entity's label; has a comma; has a word like "of"; is an acronym."""
_LONGEST_ACRONYM = 6
_LONGEST_CODE = 8
_AND = {"de": "und", "es": "y", "fr": "et", "it": "e", "nl": "en", "pt": "e"}


class _Bag(NamedTuple):
    words: list[str]
    flags: int


@dataclass
class Bags:
    """Name i has the words from `starts[i]` to `starts[i + 1]`."""

    vocabulary: marisa_trie.Trie
    """The stems. A stem's number is its number in this trie."""
    spellings: list[str]
    """The words themselves, without case."""
    entities: np.ndarray
    flags: np.ndarray
    starts: np.ndarray
    stems: np.ndarray
    lemmas: np.ndarray
    """Checksums, which tell an inflected word from a derived one."""

    @cached_property
    def stem_codes(self) -> np.ndarray:
        """Random, and small enough for a name's sum to fit in 63 bits."""
        return np.random.default_rng(0).integers(1 << 59, size=len(self.vocabulary))

    @cached_property
    def is_word(self) -> np.ndarray:
        """For each stem, whether it is a word, and not a number, a letter or a stop word."""
        spelled = map(self.vocabulary.restore_key, range(len(self.vocabulary)))
        return np.array([len(stem) > 2 and stem.isalpha() for stem in spelled], bool)

    @cached_property
    def owners(self) -> np.ndarray:
        """The name of each word."""
        return ragged.spread(np.diff(self.starts))[0]

    @cached_property
    def codes(self) -> np.ndarray:
        codes = np.zeros(len(self.entities), np.int64)
        np.add.at(codes, self.owners, self.stem_codes[self.stems])
        return codes

    @cached_property
    def remainders(self) -> np.ndarray:
        """For each word, the code of its name without it."""
        return self.codes[self.owners] - self.stem_codes[self.stems]


def checksum(lemma: str) -> int:
    return zlib.crc32(lemma.encode())


def lemma_and_stem(word: str, analyzer: Analyzer) -> tuple[str, str]:
    """Analyse a word of a name or a text. A stop word is put in brackets: "all" is not "ALL"."""
    if len(word) > 1 and analyzer.role(word) is not Role.CONTENT:
        return f"({fold(word)})", f"({fold(word)})"
    return analyzer.lemma(word), analyzer.stem(word)


def read_bags(graph: KnowledgeGraph, analyzer: Analyzer, shortened: bool) -> Bags:
    never_link = frozenset(graph.about.never_link)
    role = cache(analyzer.role)
    numbers: dict[str, int] = {}
    entities, flags, starts, words = array("i"), array("B"), array("q", [0]), array("i")
    for entity, name, is_label in _as_written(graph, analyzer) if shortened else _names(graph):
        if (never_link and names.key(name) in never_link) or not (bag := _bag(name, role)):
            continue
        entities.append(entity)
        flags.append(bag.flags | LABEL * is_label)
        words.extend([numbers.setdefault(word, len(numbers)) for word in bag.words])
        starts.append(len(words))

    analysed = [lemma_and_stem(word, analyzer) for word in numbers]
    lemmas, stems = [lemma for lemma, _ in analysed], [stem for _, stem in analysed]
    vocabulary = marisa_trie.Trie(stems)
    each = np.array(words, np.int32)
    return Bags(
        vocabulary,
        sorted({fold(word) for word in numbers}),
        np.array(entities, np.int32),
        np.array(flags, np.uint8),
        np.array(starts, np.int64),
        np.array([vocabulary[stem] for stem in stems], np.int32)[each],
        np.array([checksum(lemma) for lemma in lemmas], np.uint32)[each],
    )


def _bag(name: str, role: Callable[[str], Role]) -> _Bag | None:
    """Return the bag of a name, or None if the name can be found only as it is spelled."""
    if name.isupper() and len(name) > _LONGEST_ACRONYM:
        name = name.lower()
    is_code = " " not in name and len(name) <= _LONGEST_CODE and any(map(str.isupper, name[1:]))
    kept, flags = [], ACRONYM * is_code
    for word in filter(None, (match[1] for match in tokenize(name))):
        if role(word) is Role.FILLER:
            flags |= HAS_FILLER
        elif role(word) is not Role.SIGN:
            kept.append(word)
        elif word == ",":
            flags |= INVERTED
        elif word not in '.:;()[]"':  # "C++" is not "C"
            return None
    is_bare = flags & HAS_FILLER and len(kept) == 1  # "The Who" is not "who"
    has_content = any(role(word) is Role.CONTENT for word in kept)
    return _Bag(kept, flags) if has_content and len(kept) <= MAX_WORDS and not is_bare else None


def _as_written(graph: KnowledgeGraph, analyzer: Analyzer) -> Iterator[tuple[int, str, bool]]:
    """Yield the names as a text would write them: "Carcinoma" for "Carcinoma, NOS"."""
    conjunction = f" {_AND.get(analyzer.language, 'and')} "
    for entity, name, is_label in _names(graph):
        for form in plain_forms(name.replace(" & ", conjunction)):
            yield entity, form, is_label


def _names(graph: KnowledgeGraph) -> Iterator[tuple[int, str, bool]]:
    """Yield every name of the entities that text can link to, and whether it is the label."""
    is_linkable = np.zeros(len(graph), bool)
    is_linkable[graph.arrays.posting_entities] = True
    rows = zip(strings(graph.table["label"]), strings(graph.table["aliases"]), strict=True)
    with progress(f"Indexing the words of {graph.name}", len(graph)) as advance:
        for entity, (label, aliases) in enumerate(rows):
            if is_linkable[entity]:
                yield entity, label, True
                yield from ((entity, alias, False) for alias in aliases)
            advance(1)
