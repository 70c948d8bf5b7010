"""Turn a linker's mentions into the records that `link` returns, each with a confidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain

from knowgraft._support.errors import KnowgraftError
from knowgraft.graph.decisions import Decisions
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate import ApproximateLinker
from knowgraft.linking.confidence import FeatureExtractor
from knowgraft.linking.decided import DecidedPhrases, ScoredMention, decided_phrases
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions, Mention, MentionRecord, describe
from knowgraft.linking.registry import LINKERS
from knowgraft.text.assertions import Detector

_CACHED_ENTITIES = 50_000


class Annotator:
    """One graph's linker, with the steps after it: confidence, senses, filtering and statuses."""

    def __init__(
        self,
        graph: KnowledgeGraph,
        options: LinkOptions,
        *,
        disambiguate: bool = False,
        min_confidence: float | None = None,
        inner: bool = False,
        encoder: str | None = None,
        detector: Detector | None = None,
    ) -> None:
        """With `inner`, the exact linker also gives the names that lie inside its mentions."""
        self.graph = graph
        self._max_candidates = options.max_candidates
        self._min_confidence = min_confidence or 0
        self._inner = inner
        self._detector = detector
        # Confidence depends on all the candidates, however few are shown.
        make, options = LINKERS[options.linker], replace(options, max_candidates=None)
        if make is ApproximateLinker and encoder is not None:
            make = partial(ApproximateLinker, encoder=encoder)
        self.linker = make(graph.without_decisions(), options)
        if isinstance(self.linker, ApproximateLinker):
            if min_confidence is not None:
                self.linker.min_confidence = min(min_confidence, self.linker.min_confidence)
            _load_encoder(self.linker)
        self._sense_scorer = None
        if disambiguate:
            from knowgraft.linking.senses.scorer import SenseScorer

            self._sense_scorer = SenseScorer.open(graph)
        self._extractor = FeatureExtractor(graph)
        self._entity = lru_cache(_CACHED_ENTITIES)(graph.entity)

    def __call__(
        self, texts: Sequence[str], decisions: Decisions | None = None
    ) -> list[list[MentionRecord]]:
        """Return the mentions in each text, under these decisions or else the graph's own."""
        decisions = self.graph.decisions if decisions is None else decisions
        if isinstance(self.linker, ApproximateLinker):
            found = self.linker.chosen(texts, decisions)
        else:
            found = self._link(texts)
            if decisions:
                decided = decided_phrases(decisions)
                found = [self._overruled(*pair, decided) for pair in zip(texts, found, strict=True)]
        return list(map(self._records, texts, found))

    def _overruled(
        self, text: str, found: list[ScoredMention], decided: DecidedPhrases
    ) -> list[ScoredMention]:
        if self._inner:
            return decided.overrule(text, found)
        if isinstance(linker := self.linker, Linker):
            outer = [one.mention for one in found]
            rejected = [m for m in outer if decided.is_rejected(text[m.start : m.end])]
            inside = linker.nested(text, rejected)
            found += map(ScoredMention, inside, self._extractor.confidences(text, inside))
        return [one for one in decided.overrule(text, found) if not one.nested]

    def _link(self, texts: Sequence[str]) -> list[list[ScoredMention]]:
        linker = self.linker
        linked = linker.link_many(texts)
        by_text = linked.by_text()
        if isinstance(linker, Linker) and not linker.links_categories:
            confidences = chain.from_iterable(map(self._extractor.confidences, texts, by_text))
        else:
            confidences = chain(linked.confidence.tolist())
        scored = [[ScoredMention(m, next(confidences)) for m in mentions] for mentions in by_text]
        if self._inner and isinstance(linker, Linker):
            nested = linker.nested_in_many(texts, linked).by_text()
            for text, outer, names, mentions in zip(texts, by_text, nested, scored, strict=True):
                mentions += self._wholly_inside(text, outer, names)
        return scored

    def _wholly_inside(
        self, text: str, outer: list[Mention], names: list[Mention]
    ) -> list[ScoredMention]:
        """Return the names that lie wholly inside one of the `outer` mentions."""
        ends = {offset: m.end for m in outer for offset in range(m.start, m.end)}
        inside = [name for name in names if name.end <= ends[name.start]]
        scored = zip(inside, self._extractor.confidences(text, inside), strict=True)
        return [ScoredMention(m, confidence, "exact", nested=True) for m, confidence in scored]

    def _records(self, text: str, scored: list[ScoredMention]) -> list[MentionRecord]:
        mentions = [one.mention for one in scored]
        if self._sense_scorer:
            mentions = self._sense_scorer.rank_text(text, mentions)
            scored = list(map(_rescore, scored, mentions))
        if self._max_candidates:
            mentions = [_top_candidates(mention, self._max_candidates) for mention in mentions]
        records = []
        for mention, (_, confidence, match, nested) in zip(mentions, scored, strict=True):
            if confidence >= self._min_confidence:
                record = describe(mention, text, self.graph, confidence, self._entity)
                if match:
                    record |= {"match": match, "nested": nested}
                records.append(record)
        if self._detector:
            assertions = self._detector(text, [(one["start"], one["end"]) for one in records])
            for record, assertion in zip(records, assertions, strict=True):
                record.update(assertion)
        return records


def choose_linker(
    graph: KnowledgeGraph, options: LinkOptions, approximate: bool | None
) -> LinkOptions:
    """Return the options, with the approximate linker if that is asked for or is the default.

    It is the default unless the options or the graph ask for what only exact linking does. In a
    lexicon every word is a name, so near matches would only add wrong candidates.
    """
    if approximate is None:
        is_nell = graph.about.kind == "nell"
        categories = is_nell if options.categories is None else options.categories
        needs_exact = categories or options.own_synsets or graph.about.is_lexicon
        approximate = options.phrases and not needs_exact
    return replace(options, linker="approximate") if approximate else options


def _load_encoder(linker: ApproximateLinker) -> None:
    """Load the encoder now, so that a failure comes before any output and says what to do."""
    try:
        linker("x")
    except KnowgraftError as error:
        raise KnowgraftError(
            f"{error} Approximate linking needs that encoder. --no-approximate (in Python, "
            "approximate=False) links exact names, and needs no download."
        ) from error


def _rescore(scored: ScoredMention, reranked: Mention) -> ScoredMention:
    """Update a confidence after reranking. Context says which candidate is meant, not if any is."""
    any_is_right = min(1.0, scored.confidence / scored.mention.priors[0])
    return scored._replace(confidence=any_is_right * reranked.priors[0])


def _top_candidates(mention: Mention, count: int) -> Mention:
    """Keep the first `count` candidates, and scale their priors to sum to 1."""
    priors = mention.priors[:count]
    shares = tuple(prior / sum(priors) for prior in priors)
    return mention._replace(entities=mention.entities[:count], priors=shares)
