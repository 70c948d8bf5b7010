"""CandidateFinder: asks the linker and the index about texts, and draws up their shortlists."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from knowgraft.data.examples import Example
from knowgraft.linking.approximate import ApproximateLinker, Proposal
from knowgraft.linking.confidence import ConfidenceModels, fitted_judges
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions, Mention
from knowgraft.linking.protocol import LinkerProtocol
from knowgraft.linking.registry import LINKERS
from knowgraft.mapping.index import TermIndex
from knowgraft.tagging.lexicon.span_features import Likeness, Shortlist, shortlist
from knowgraft.tagging.lexicon.tokens import Prose
from knowgraft.text.tokens import Offsets

_TEXTS_REMEMBERED, _TERMS_REMEMBERED = 1024, 300_000


class CandidateFinder:
    """It remembers recent texts and terms, as training and explaining ask about them again."""

    def __init__(
        self, index: TermIndex, linker: str, judges: ConfidenceModels | None = None
    ) -> None:
        """`judges` are the approximate linker's weights, which a model keeps as it learnt them."""
        self.judges = judges or fitted_judges()
        self.index, self.graph, self.linker = index, index.graph, linker
        self.prose = lru_cache(_TEXTS_REMEMBERED)(self._prose)
        self._proposed: dict[str, list[Proposal]] = {}
        self._nearest: dict[str, Likeness] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CandidateFinder, (self.index, self.linker, self.judges)

    def proposals(self, example: Example) -> list[Proposal]:
        """Mentions that the data gives stand in for the linker's."""
        if example.mentions is None:
            return self._proposals(example.texts[:1])[example.texts[0]]
        given = Linker(self.graph).adopt(example.texts[0], example.mentions)
        return [_chosen(mention, mention.priors[0]) for mention in given]

    def shortlists(
        self, examples: Sequence[Example], more: Sequence[Iterable[Offsets]], wide: bool
    ) -> list[Shortlist]:
        """Of the linker's spans and `more` and, if `wide`, of every phrase that could be a name."""
        self._proposals([example.texts[0] for example in examples if example.mentions is None])
        drafts = []
        for example, extra in zip(examples, more, strict=True):
            prose, proposals = self.prose(example.texts[0]), self.proposals(example)
            usual = {(p.start, p.end) for p in proposals if wide or p.chosen}
            if wide:
                anchors = {edge for span in usual for edge in span}
                usual.update(prose.phrases(anchors), prose.long_forms, prose.long_forms.values())
            terms = {span: prose.term(span) for span in usual.union(extra)}
            drafts.append((prose, terms, usual, proposals))
        known = self._look_up({term for _, terms, _, _ in drafts for term in terms.values()})
        return [
            shortlist(prose, {span: known[term] for span, term in terms.items()}, usual, proposals)
            for prose, terms, usual, proposals in drafts
        ]

    @cached_property
    def _linker(self) -> LinkerProtocol:
        if LINKERS[self.linker] is ApproximateLinker:
            return ApproximateLinker(self.graph, judges=self.judges)
        return LINKERS[self.linker](self.graph, LinkOptions())

    def _prose(self, text: str) -> Prose:
        return Prose(text, self.graph.about.language)

    def _proposals(self, texts: Sequence[str]) -> dict[str, list[Proposal]]:
        """For these texts, which are linked in one call, and for other recent ones."""
        known = self._proposed
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            if len(known) > _TEXTS_REMEMBERED:
                known = {text: known[text] for text in texts if text in known}
            known |= zip(new, self._propose(new), strict=True)
            self._proposed = known
        return known

    def _propose(self, texts: list[str]) -> list[list[Proposal]]:
        if isinstance(self._linker, ApproximateLinker):
            return self._linker.propose_many(texts)
        linked = self._linker.link_many(texts)
        confidence = iter(linked.confidence.tolist())
        return [[_chosen(mention, next(confidence)) for mention in own] for own in linked.by_text()]

    def _look_up(self, terms: set[str]) -> dict[str, Likeness]:
        known = self._nearest if len(self._nearest) < _TERMS_REMEMBERED else {}
        new = sorted(terms.difference(known))
        found = self.index.search(new, 1)
        columns = found.nodes[:, 0], found.scores[:, 0], found.similarity, found.broader[:, 0]
        known |= zip(new, map(Likeness, *(column.tolist() for column in columns)), strict=True)
        self._nearest = known
        return known


def _chosen(mention: Mention, confidence: float) -> Proposal:
    return Proposal(*mention, "exact", confidence, chosen=True, nested=False, outermost=confidence)
