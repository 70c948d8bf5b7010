"""Finding the candidate spans of texts, with the linker and the look-up index."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate import ApproximateLinker, FrozenLinker, Proposal
from knowgraft.linking.confidence import ConfidenceModels
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions, Mention
from knowgraft.linking.protocol import LinkerProtocol
from knowgraft.linking.registry import LINKERS
from knowgraft.linking.rules import clean_text, with_current_text_rules
from knowgraft.mapping.index import TermIndex
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tagging.lexicon.span_features import (
    Candidates,
    FoundSpans,
    add_second_opinion,
    make_candidates,
)
from knowgraft.tagging.lexicon.tokens import TokenizedText
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.tokens import Offsets

_CACHED_TEXTS = 1024
_BLANK_LINE = re.compile(r"\n\s*\n")


class CandidateFinder:
    """Finds candidate spans. It caches recent texts, which training and explaining reuse.

    `models` are the approximate linker's weights. A model keeps those that it was trained with.
    `encoder` checks what that linker's phrases mean.
    """

    def __init__(
        self,
        index: TermIndex,
        linker: str,
        models: ConfidenceModels,
        encoder: SentenceEncoder | None = None,
    ) -> None:
        self.models, self.encoder = models, encoder
        self.index, self.graph, self.linker = index, index.graph, linker
        self._analyzer = Analyzer(self.graph.about.language, stemmer="dictionary")
        self.doc = lru_cache(_CACHED_TEXTS)(self._tokenize)
        self._proposed: dict[str, list[Proposal]] = {}
        self._original = self
        """The finder whose linkers and index this one uses. Only their decisions differ."""

    def __reduce__(self) -> tuple[Any, ...]:
        return CandidateFinder, (self.index, self.linker, self.models, self.encoder)

    def proposals(self, example: Example) -> list[Proposal]:
        """Return the linker's proposals, or the example's mentions if the data gives them."""
        if example.mentions is None:
            return self._proposals(example.texts[:1])[example.texts[0]]
        given = Linker(self.graph).adopt(example.texts[0], example.mentions)
        return [_as_proposal(mention, mention.priors[0]) for mention in given]

    def find(
        self, examples: Sequence[Example], more: Sequence[Iterable[Offsets]], wide: bool
    ) -> list[Candidates]:
        """Return the linker's spans and `more` and, if `wide`, every possible name."""
        if not examples:
            return []
        self._proposals([example.texts[0] for example in examples if example.mentions is None])
        pending = []
        for example, extra in zip(examples, more, strict=True):
            doc, proposals = self.doc(example.texts[0]), self.proposals(example)
            by_default = {(p.start, p.end) for p in proposals if wide or p.chosen}
            if wide:
                edges = {edge for span in by_default for edge in span}
                by_default.update(doc.phrases(edges), doc.long_forms, doc.long_forms.values())
            spans = sorted(by_default.union(extra), key=lambda span: (span[0], -span[1]))
            pending.append(
                FoundSpans(doc, {at: doc.term(at) for at in spans}, by_default, proposals)
            )
        terms = (term for text in pending for term in text.terms.values())
        found = make_candidates(pending, self._original.index.best_matches(terms))
        if wide and self.models.candidate and isinstance(self._original._linker, ApproximateLinker):
            texts = [e.texts[0] if e.mentions is None else "" for e in examples]
            opinions = self._original._frozen.propose_many(texts, decisions=self.graph.decisions)
            add_second_opinion(found, opinions)
        return list(found.by_text())

    def for_index(self, index: TermIndex) -> "CandidateFinder":
        finder = CandidateFinder(index, self.linker, self.models, self.encoder)
        if index.graph.shares_nodes_with(self.graph):
            finder._original = self._original
        return finder

    @cached_property
    def _linker(self) -> LinkerProtocol:
        if LINKERS[self.linker] is ApproximateLinker:
            return ApproximateLinker(
                self.graph.without_decisions(),
                encoder=self.encoder,
                models=self.models,
                index=self.index,
            )
        return LINKERS[self.linker](self._current_graph, LinkOptions())

    @cached_property
    def _frozen(self) -> FrozenLinker:
        """This judges by spelling alone and errs in other places, so the labels can weigh both."""
        return FrozenLinker(self._current_graph)

    @cached_property
    def _current_graph(self) -> KnowledgeGraph:
        return with_current_text_rules(self.graph.without_decisions())

    def _tokenize(self, text: str) -> TokenizedText:
        cleaned = clean_text(text, self._current_graph)
        blanks = _BLANK_LINE.finditer(cleaned.text) if cleaned.maps else ()
        borders = [cleaned.original_span(*blank.span())[0] for blank in blanks]
        return TokenizedText(text, self._analyzer, borders)

    def _proposals(self, texts: Sequence[str]) -> dict[str, list[Proposal]]:
        """Link the new texts in one call, and return the cache, which then holds all of `texts`."""
        cache = self._proposed
        if new := [text for text in dict.fromkeys(texts) if text not in cache]:
            if len(cache) > _CACHED_TEXTS:
                cache = {text: cache[text] for text in texts if text in cache}
            cache |= zip(new, self._propose(new), strict=True)
            self._proposed = cache
        return cache

    def _propose(self, texts: list[str]) -> list[list[Proposal]]:
        if isinstance(linker := self._original._linker, ApproximateLinker):
            return linker.propose_many(texts, decisions=self.graph.decisions)
        linked = linker.link_many(texts)
        confidence = iter(linked.confidence.tolist())
        return [
            [_as_proposal(mention, next(confidence)) for mention in mentions]
            for mentions in linked.by_text()
        ]


def _as_proposal(mention: Mention, confidence: float) -> Proposal:
    return Proposal(*mention, "exact", confidence, chosen=True, nested=False, outermost=confidence)
