"""Exact linking that also finds a name with a misspelt word. It needs no encoder."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import marisa_trie
import numpy as np

from knowgraft._support.files.cache import cached_bytes
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import Mention, ranked, without_overlaps
from knowgraft.linking.protocol import Linked
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.cleaning import CleanText
from knowgraft.text.hashing import HashTable
from knowgraft.text.lemmas import is_dictionary_word
from knowgraft.text.names import is_acronym
from knowgraft.text.normalising import fold
from knowgraft.text.spelling import SpellingCorrector, is_correctable, spelling_table
from knowgraft.text.tokens import Offsets

_WORD = re.compile(r"[^\W\d_]{4,}")
_MAX_CORRECTIONS = 4
_MAX_CACHED_WORDS = 200_000
_CACHE_VERSION = 1

Misspelling = tuple[int, int, list[str]]
"""A word's start and end, and the words of the graph that it may stand for."""


def is_lexical(graph: KnowledgeGraph) -> bool:
    """Tell whether a graph lists a whole language, in which most words are near to another."""
    about = graph.about
    return about.kind != "general" or any("ConceptNet" in licence for licence in about.licences)


class SpellingLinker(Linker):
    """Links exactly, and then again with the words that no name has corrected."""

    def _link(self, texts: list[str], marked: Sequence[Sequence[Offsets]]) -> Linked:
        exact = super()._link(texts, marked)
        corrections = self._corrections({word for text in texts for word in _WORD.findall(text)})
        if not corrections:
            return exact
        spans = np.split(exact.offsets, exact.first_mentions[1:-1])
        variants = [
            (number, variant)
            for number, text in enumerate(texts)
            for variant in _variants(text, _misspellings(text, spans[number], corrections))
        ]
        if not variants:
            return exact
        mended = self._link_variants(texts, variants)
        is_revised = np.array([*map(bool, mended)])[exact.owners]
        pairs = zip(exact.where(is_revised).by_text(), mended, strict=True)
        revised = [without_overlaps([*found, *more]) for found, more in pairs]
        return exact.replacing(is_revised, Linked.of(revised))

    def _link_variants(
        self, texts: list[str], variants: list[tuple[int, CleanText]]
    ) -> list[list[Mention]]:
        """Link the corrected copies of the texts, and return the mentions that each text gains."""
        corrected = [variant.text for _, variant in variants]
        relinked = super()._link(corrected, ())
        edits = [variant.edited_spans for _, variant in variants]
        relinked = relinked.where(relinked.overlaps(corrected, edits))
        mended: list[list[Mention]] = [[] for _ in texts]
        for (number, variant), mentions in zip(variants, relinked.by_text(), strict=True):
            mended[number] += self._mended(texts[number], variant, mentions)
        return [*map(self._merged, mended)]

    def _mended(self, text: str, variant: CleanText, mentions: list[Mention]) -> Iterator[Mention]:
        """Yield the mentions that hold a plausible correction, with offsets into `text`."""
        for mention in mentions:
            start, end = variant.original_span(mention.start, mention.end)
            written, corrected = text[start:end], variant.text[mention.start : mention.end]
            changed = set(_WORD.findall(written)).difference(_WORD.findall(corrected))
            if changed and not any(self._is_meant(word, written) for word in changed):
                yield Mention(start, end, mention.entities, mention.priors)

    def _is_meant(self, word: str, phrase: str) -> bool:
        """Tell whether a word is meant as it is spelt.

        A word of the dictionary is, unless it is part of what looks like a name: "Alden 40".
        """
        in_name = phrase != word and (phrase.istitle() or any(map(str.isdigit, phrase)))
        languages = self.graph.languages
        return not in_name and any(is_dictionary_word(word.lower(), one) for one in languages)

    def _merged(self, mentions: list[Mention]) -> list[Mention]:
        """Join the candidates that different corrections give to the same span."""
        weights: defaultdict[Offsets, Counter[int]] = defaultdict(Counter)
        for start, end, entities, priors in mentions:
            weights[start, end].update(dict(zip(entities, priors, strict=True)))
        most = self.options.max_candidates
        return [Mention(*span, *ranked(dict(found), most)) for span, found in weights.items()]

    def _corrections(self, words: set[str]) -> dict[str, list[str]]:
        """Return the graph's nearest words, for each of these words that it lacks."""
        if len(self._known) > _MAX_CACHED_WORDS:
            self._known = {}
        known = self._known
        new = [word for word in words if word not in known]
        unknown = [w for w in new if fold(w) not in self._vocabulary and not is_acronym(w)]
        found = self._corrector.corrections([*map(fold, unknown)]) if unknown else {}
        nearest = {unknown[at]: sorted(c.word for c in near) for at, near in found.items()}
        known |= {word: nearest.get(word, []) for word in new}
        return {word: known[word] for word in words if known[word]}

    @cached_property
    def _known(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _vocabulary(self) -> marisa_trie.Trie:
        def build() -> bytes:
            words = (word for key in self.graph.keys.iterkeys() for word in key.split())
            return marisa_trie.Trie(filter(is_correctable, set(words))).tobytes()

        return marisa_trie.Trie().frombytes(
            bytes(cached_bytes("tables", self._key("words"), build))
        )

    @cached_property
    def _corrector(self) -> SpellingCorrector:
        def words_at(rows: Sequence[int]) -> list[str]:
            return list(map(self._vocabulary.restore_key, rows))

        def build() -> bytes:
            table = spelling_table(words_at(range(len(self._vocabulary))))
            return np.stack([table.keys, table.rows.astype(np.uint64)]).tobytes()

        content = cached_bytes("tables", self._key("spellings"), build) if self._vocabulary else b""
        table = HashTable(*np.frombuffer(content, np.uint64).reshape(2, -1))
        return SpellingCorrector(table, words_at, Analyzer(self.graph.about.language))

    def _key(self, name: str) -> str:
        return f"{name}-{_CACHE_VERSION}-{self.graph.about.fingerprint}"


def _misspellings(
    text: str, exact: np.ndarray, corrections: dict[str, list[str]]
) -> list[Misspelling]:
    """Return the words that have corrections, apart from those in the (M, 2) `exact` spans."""
    edges = [0, *exact.ravel().tolist(), len(text)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    words = itertools.chain.from_iterable(_WORD.finditer(text, *gap) for gap in gaps)
    return [(*word.span(), corrections[word[0]]) for word in words if word[0] in corrections]


def _variants(text: str, misspellings: Sequence[Misspelling]) -> Iterator[CleanText]:
    """Yield the text with each word's first correction, then with its second, and so on."""
    for rank in range(_MAX_CORRECTIONS):
        edits = [(start, end, near[rank]) for start, end, near in misspellings if rank < len(near)]
        if edits:
            yield CleanText(text).edited(edits)
