"""MatchFinder: runs each source of matches over a batch of texts, and gathers their features."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking import coordination
from knowgraft.linking.approximate import (
    features,
    keep_or_drop,
    modifiers,
    namesakes,
    people,
    rewordings,
)
from knowgraft.linking.approximate.abbreviations import AbbreviationResolver, in_longer_names
from knowgraft.linking.approximate.document import MatchedDocument, Penalty, strongest
from knowgraft.linking.approximate.hierarchy import Hierarchy
from knowgraft.linking.approximate.index import WordIndex
from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.approximate.related_words import RelatedWords
from knowgraft.linking.approximate.search import Search
from knowgraft.linking.approximate.vetoes import Vetoes
from knowgraft.linking.approximate.vocabulary import Vocabulary, WordToken
from knowgraft.linking.confidence import ConfidenceModels, FeatureExtractor
from knowgraft.linking.matcher import Matcher
from knowgraft.linking.memo import Pool
from knowgraft.linking.mentions import LinkOptions, Mention, ranked
from knowgraft.scoring.linear import Features
from knowgraft.text import names
from knowgraft.text.tokens import is_shouted

if TYPE_CHECKING:
    from knowgraft.linking.approximate.meaning import Meanings, Pair
    from knowgraft.mapping.index import TermIndex

ENCODER_VARIABLE = "KNOWGRAFT_LINK_ENCODER"
"""Names the encoder, or "none", wherever linking is not given one."""
_LETTERS = re.compile(r"\b[^\W\d_]+\b")
_LARGEST_RANKED = 500_000
"""Look-up's index of a graph with more entities takes too long to build for the few matches."""


class _Memory:
    """What one call at a time remembers of the words and phrases that it has met."""

    def __init__(self, index: WordIndex, max_candidates: int | None) -> None:
        self.search = Search(Vocabulary(index), max_candidates)
        self.related_words = RelatedWords(self.search)
        self.meanings: dict[Pair, Features] = {}

    @property
    def size(self) -> int:
        return self.search.size + 5 * len(self.meanings)


class MatchFinder:
    def __init__(
        self,
        graph: KnowledgeGraph,
        options: LinkOptions,
        encoder: Any,
        models: ConfidenceModels,
        term_index: "TermIndex | None" = None,
    ) -> None:
        self.models, self._given_index = models, term_index
        if models.candidate:  # all namesakes compete, however few are shown
            options = replace(options, max_candidates=None)
        self.graph, self._encoder, self._max_candidates = graph, encoder, options.max_candidates
        self._cleans_text = graph.about.link_rules.cleans_text
        """Vetoes, shared endings of compounds and shortened catalogue names go with this rule."""
        self._matcher, self._extractor = Matcher(graph, options), FeatureExtractor(graph)
        self._hierarchy, self._vetoes = Hierarchy(graph), Vetoes(graph)
        index = WordIndex(graph, shortened=self._cleans_text)
        self._memories = Pool(lambda: _Memory(index, options.max_candidates))

    @cached_property
    def meanings(self) -> "Meanings | None":
        """The encoder's comparisons, or None without one. A lexicon, all of whose words are names,
        needs none."""
        encoder = self._encoder
        if encoder == "auto":
            encoder = os.environ.get(ENCODER_VARIABLE) or encoder
        if encoder in (None, "none") or not self.models.candidate or self._extractor.is_lexicon:
            return None
        # These are slow to import.
        from knowgraft.linking.approximate.meaning import Meanings
        from knowgraft.scoring.encoder import SentenceEncoder
        from knowgraft.scoring.encoder_config import default_encoder

        if not isinstance(encoder, SentenceEncoder):
            source = default_encoder(self.graph.languages) if encoder == "auto" else str(encoder)
            encoder = SentenceEncoder(source, precision="int8")
        meanings = Meanings(self._hierarchy, encoder)
        return meanings if meanings.is_informative else None

    @cached_property
    def term_index(self) -> "TermIndex | None":
        if not self.meanings or len(self.graph) > _LARGEST_RANKED:
            return None
        from knowgraft.mapping.index import TermIndex  # slow to import

        index = self._given_index or TermIndex.open(self.graph, self.meanings.encoder.source)
        return index.quick()

    def find(
        self, texts: list[str], penalty: Penalty | None = None
    ) -> Iterator[tuple[list[Match], list[Features]]]:
        """Yield each text's matches in order, and the features of what surrounds each."""
        texts = [_LETTERS.sub(self._lower_case, t) if is_shouted(t) else t for t in texts]
        with self._memories.borrowed() as memory:
            tokens = memory.search.vocabulary.tokens(texts)
            found = self._matches(texts, tokens, memory)
            documents = [
                MatchedDocument(text, words, self._extractor, self.models, penalty)
                for text, words in zip(texts, tokens, strict=True)
            ]
            longer = in_longer_names(documents, memory.search)
            if self.models.candidate:
                self._add_meanings(texts, found, memory.meanings)
            for document, matches, expanded in zip(documents, found, longer, strict=True):
                # Each step builds on the matches of those before it.
                document.add(match for match in matches if match.kind != "coordinated")
                if self.models.candidate:
                    namesakes.resolve(
                        document, self._hierarchy, self.meanings, self.models.candidate
                    )
                items = (match for match in matches if match.kind == "coordinated")
                document.add([self._with_others(item, document) for item in items])
                AbbreviationResolver(document, expanded, self.graph).resolve()
                document.add(list(modifiers.narrower(document)))
                if self.meanings and not self._extractor.proper_scale:
                    people.mark(document, self.meanings)
        return map(_with_surroundings, documents)

    def _matches(
        self, texts: list[str], tokens: Sequence[list[WordToken]], memory: _Memory
    ) -> list[list[Match]]:
        """List each text's matches before any is scored, the exact ones first."""
        exact = self._matcher.find(texts, overlapping=True)
        lists = coordination.lists(texts, exact, self._matcher)
        inexact = memory.search.matches(texts, tokens)
        found = []
        for number, (text, mentions) in enumerate(zip(texts, exact.by_text(), strict=True)):
            matches = [Match(*mention, "exact", {}) for mention in mentions]
            if self.models.candidate:
                namesakes.add_inflected(matches, inexact[number])
            matches += [*inexact[number], *_as_items(lists.get(number, {}))]
            if self.meanings:
                matches += memory.related_words.matches(text, tokens[number])
            if self._cleans_text:
                matches += _as_compounds(text, mentions, self._matcher)
            found.append(matches)
        if self.term_index:
            rewordings.add(self.term_index, texts, tokens, found)
        if not self._cleans_text:
            return found
        return [
            [match for match in matches if self._vetoes.allows(text, match)]
            for text, matches in zip(texts, found, strict=True)
        ]

    def _add_meanings(
        self, texts: list[str], found: list[list[Match]], known: dict["Pair", Features]
    ) -> None:
        """Add the features that say whether each match's phrase is meant as its entity."""
        written = [
            (match, text[match.start : match.end])
            for text, matches in zip(texts, found, strict=True)
            for match in matches
        ]
        pairs = [_pairs_to_compare(*pair) if self.meanings else [] for pair in written]
        if self.meanings:
            known |= self.meanings.similarities(set().union(*pairs).difference(known))
        scale = self._extractor.chance_scale
        for (match, words), compared in zip(written, pairs, strict=True):
            rows = [known[pair] for pair in compared]
            match.similarities = rows if len(rows) == len(match.entities) else ()
            match.features |= features.of_meaning(match, words, rows, scale)
            if scale and self._hierarchy.is_in_side_branch(match.entities[0]):
                match.features["side_branch"] = scale

    def _lower_case(self, word: re.Match[str]) -> str:
        lower = word[0].lower()
        is_word = self._extractor.analyzer.is_dictionary_word(lower)
        is_acronym = names.is_acronym(word[0]) and not is_word
        return word[0] if is_acronym or len(lower) != len(word[0]) else lower

    def _with_others(self, item: Match, document: MatchedDocument) -> Match:
        """Let a list's other names support an item, and add their entities as candidates."""
        other = strongest([match for span in item.others for match in document.at(span)])
        if other and other.log_odds > -1:
            item.features["both_named"] = 1
            weights = dict(zip(other.entities, other.priors, strict=True))
            # The item's entity stays first, as the other has a mention of its own.
            weights |= {item.entities[0]: 1.01}
            item.entities, item.priors = ranked(weights, self._max_candidates)
        return item


def _pairs_to_compare(match: Match, words: str) -> list["Pair"]:
    if len(match.entities) == 1 and not features.is_readable(match, words):
        return []
    phrase = " ".join(words.lower().split())
    return [(phrase, entity) for entity in match.entities[: namesakes.MAX_COMPARED]]


def _as_compounds(text: str, exact: list[Mention], matcher: Matcher) -> Iterator[Match]:
    for item, last in coordination.shortened_compounds(text, exact, matcher):
        yield Match(*item, "coordinated", {"shared_ending": 1}, others=[last])


def _as_items(lists: coordination.Lists) -> Iterator[Match]:
    """Turn the lists that the exact linker reads, such as "breast/ovarian cancer", into matches."""
    for last, joined in lists.items():
        others = [entity for entity in joined.entities if entity not in last.entities]
        first = others[0] if others else joined.entities[0]
        item = Match(*joined[:2], (first,), (1.0,), "coordinated", {"shared_ending": 1})
        yield replace(item, others=[last[:2]])


def _with_surroundings(document: MatchedDocument) -> tuple[list[Match], list[Features]]:
    matches = sorted(document.matches(), key=lambda m: (m.start, -m.end, -m.strength))
    rows = keep_or_drop.overlap_features(matches)
    for match, row, echo in zip(matches, rows, keep_or_drop.repeat_support(matches), strict=True):
        row |= document.context_features(match)
        row["echo_of_part" if match.kind == "partial" else "echo"] = echo
    return matches, rows
