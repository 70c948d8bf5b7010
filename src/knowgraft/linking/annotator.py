"""Annotator: one graph's mentions as `link` shows them, each with an id and a confidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate import ApproximateLinker
from knowgraft.linking.confidence import FeatureExtractor
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions, Mention, MentionRecord, describe
from knowgraft.linking.registry import LINKERS

_MOST_REMEMBERED = 50_000


class _Judged(NamedTuple):
    mention: Mention
    confidence: float
    match: str = ""
    nested: bool = False


class Annotator:
    def __init__(
        self,
        graph: KnowledgeGraph,
        options: LinkOptions,
        *,
        disambiguate: bool = False,
        min_confidence: float | None = None,
        inner: bool = False,
    ) -> None:
        """With `inner`, the exact linker too gives the names that lie inside its mentions."""
        self._inner = inner
        self.graph, self._options, self._least = graph, options, min_confidence or 0
        # Confidence weighs all the candidates, however few are shown.
        self._linker = LINKERS[options.linker](graph, replace(options, max_candidates=None))
        self._capped: Linker | None = None
        if (
            isinstance(self._linker, Linker)
            and options.max_candidates
            and not (disambiguate or inner)
        ):
            self._capped = Linker(graph, options)
        if isinstance(self._linker, ApproximateLinker) and min_confidence is not None:
            self._linker.min_confidence = min(min_confidence, self._linker.min_confidence)
        self._senses = None
        if disambiguate:
            from knowgraft.linking.senses.scorer import SenseScorer

            self._senses = SenseScorer.open(graph)
        self._examiner = FeatureExtractor(graph)
        self._entity = lru_cache(_MOST_REMEMBERED)(graph.entity)

    def __call__(self, texts: Sequence[str]) -> list[list[MentionRecord]]:
        judged = self._judged(texts)
        if self._capped:
            shown = self._capped.link_many(texts).by_text()
            return [*map(self._describe, texts, judged, shown)]
        return [*map(self._describe, texts, judged)]

    def _judged(self, texts: Sequence[str]) -> list[list[_Judged]]:
        linker = self._linker
        if isinstance(linker, ApproximateLinker):
            chosen = ([p for p in own if p.chosen] for own in linker.propose_many(texts))
            return [
                [_Judged(p.mention, p.confidence, p.kind, p.nested) for p in ps] for ps in chosen
            ]
        linked = linker.link_many(texts)
        found, stated = linked.by_text(), iter(linked.confidence.tolist())
        if isinstance(linker, Linker) and not linker.links_categories:
            judged = map(self._examiner.confidences, texts, found)
            stated = (confidence for own in judged for confidence in own)
        outermost = [[_Judged(mention, next(stated)) for mention in own] for own in found]
        if self._inner and isinstance(linker, Linker):
            for text, own, judged_own in zip(texts, found, outermost, strict=True):
                judged_own += self._inside(text, own, linker)
        return outermost

    def _inside(self, text: str, outer: list[Mention], linker: Linker) -> list[_Judged]:
        ends = {at: mention.end for mention in outer for at in range(*mention[:2])}
        inside = [name for name in linker.nested(text, outer) if name.end <= ends[name.start]]
        judged = zip(inside, self._examiner.confidences(text, inside), strict=True)
        return [_Judged(mention, confidence, "exact", True) for mention, confidence in judged]

    def _describe(
        self, text: str, judged: list[_Judged], capped: list[Mention] | None = None
    ) -> list[MentionRecord]:
        mentions, most = [one.mention for one in judged], self._options.max_candidates
        if self._senses:
            reranked = self._senses.rank_text(text, mentions, None)
            judged = [*map(_with_sense, judged, reranked)]
            mentions = reranked
        if capped is not None:
            mentions = capped
        elif most:
            mentions = [_with_fewer(mention, most) for mention in mentions]
        described = []
        for mention, (_, confidence, match, nested) in zip(mentions, judged, strict=True):
            if confidence >= self._least:
                described.append(describe(mention, text, self.graph, confidence, self._entity))
                if match:
                    described[-1] |= {"match": match, "nested": nested}
        return described


def _with_sense(judged: _Judged, reranked: Mention) -> _Judged:
    """The context settles which candidate is meant, and not whether any is."""
    any_is_right = min(1.0, judged.confidence / judged.mention.priors[0])
    return judged._replace(confidence=any_is_right * reranked.priors[0])


def _with_fewer(mention: Mention, most: int) -> Mention:
    priors = mention.priors[:most]
    shares = tuple(prior / sum(priors) for prior in priors)
    return mention._replace(entities=mention.entities[:most], priors=shares)
