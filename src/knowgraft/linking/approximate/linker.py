"""ApproximateLinker: the mentions of one graph in a text, however the text words them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from knowgraft._support.batching import batched_by_weight
from knowgraft._support.errors import KnowgraftError
from knowgraft.graph.decisions import Decisions
from knowgraft.graph.opening import open_graph
from knowgraft.linking.approximate import keep_or_drop
from knowgraft.linking.approximate.document import Penalty
from knowgraft.linking.approximate.matching import MatchFinder
from knowgraft.linking.approximate.proposals import Match, Proposal
from knowgraft.linking.confidence import ConfidenceModels, default_models, frozen_models
from knowgraft.linking.decided import ScoredMention, decided_phrases
from knowgraft.linking.mentions import LinkOptions, Mention, TextMentions, ranked
from knowgraft.linking.protocol import Linked
from knowgraft.linking.rules import clean_text, with_current_text_rules
from knowgraft.scoring.linear import Features
from knowgraft.text.cleaning import CleanText
from knowgraft.text.tokens import Offsets

if TYPE_CHECKING:
    from knowgraft.mapping.index import TermIndex

CHARACTERS_PER_BATCH, TEXTS_PER_BATCH = 200_000, 1024
"""Smaller batches are slower. Larger ones take more memory, and are no faster."""
_LONGEST_PASSAGE = 200_000
"""A longer text is linked in parts, so that memory does not grow with its length."""
LIKELY = 0.35
"""From this confidence on, keeping a mention gains more in recall than it costs in precision."""


class ApproximateLinker:
    """Finds names that are misspelt, reordered, reworded, coordinated or nested, and exact ones.

    Mentions come in the text's order, the longer first, and one may lie inside another. A match
    is kept from `min_confidence` on, or from half of it if it has all of a name's words. For that,
    the chances of all its candidates are added up.

    `encoder` is the sentence encoder that checks what a phrase means: a folder, a name on the hub,
    or "auto" for the default of the graph's languages. With None, nothing is downloaded, spelling
    is still mended, and fewer chance matches are dropped.

    `index` is the graph's look-up index, which finds reworded names. By default, it is opened or
    built on first use.
    """

    def __init__(
        self,
        graph: Any,
        options: LinkOptions | None = None,
        *,
        min_confidence: float = LIKELY,
        encoder: Any = "auto",
        models: ConfidenceModels | None = None,
        index: "TermIndex | None" = None,
    ) -> None:
        self.graph, self.options = open_graph(graph), options or LinkOptions()
        if self.options.categories or self.options.own_synsets or not self.options.phrases:
            raise KnowgraftError(
                "Approximate linking cannot be used with --categories, --own-synsets or "
                "--no-phrases. Leave out that option, or link exactly with --no-approximate."
            )
        self.min_confidence, self.encoder, self.index = min_confidence, encoder, index
        self.finder = self._make_finder(models)

    def _make_finder(self, models: ConfidenceModels | None) -> MatchFinder:
        graph = with_current_text_rules(self.graph)
        return MatchFinder(
            graph, self.options, self.encoder, models or default_models(), self.index
        )

    @property
    def models(self) -> ConfidenceModels:
        return self.finder.models

    @models.setter
    def models(self, models: ConfidenceModels) -> None:
        self.finder.models = models

    def __reduce__(self) -> tuple[Any, ...]:
        names = "min_confidence", "encoder", "models", "index"
        settings = {name: getattr(self, name) for name in names}
        return partial(type(self), **settings), (self.graph, self.options)

    def __call__(self, text: str) -> list[Mention]:
        (chosen,) = self.chosen([text], self.graph.decisions)
        return TextMentions.of((one.mention for one in chosen), self.graph, text)

    def link_many(self, texts: Sequence[str], marked: Sequence[Sequence[Offsets]] = ()) -> Linked:
        chosen = self.chosen(texts, self.graph.decisions)
        confidence = [one.confidence for one in itertools.chain(*chosen)]
        return Linked.of([[one.mention for one in found] for found in chosen], confidence)

    def chosen(self, texts: Sequence[str], decisions: Decisions) -> list[list[ScoredMention]]:
        """List the mentions that are kept in each text, under some decisions."""
        found = [
            [ScoredMention(p.mention, p.confidence, p.kind, p.nested) for p in proposals]
            for proposals in self.propose_many(texts, True, decisions)
        ]
        if not decisions:
            return found
        decided = decided_phrases(decisions)
        return [decided.overrule(*pair, near=True) for pair in zip(texts, found, strict=True)]

    def proposals(self, text: str) -> list[Proposal]:
        """List every match that was considered, weak and losing ones too, in the text's order."""
        return self.propose_many([text])[0]

    def propose_many(
        self, texts: Sequence[str], only_chosen: bool = False, decisions: Decisions | None = None
    ) -> list[list[Proposal]]:
        """List the proposals of each text. This is faster than a call for each.

        The phrases that `decisions` reject, by default the graph's, are not proposed.
        """
        decisions = self.graph.decisions if decisions is None else decisions
        penalty = decided_phrases(decisions).penalty if decisions else None
        found: list[list[Proposal]] = [[] for _ in texts]
        for number, locate, matches, features in self._passages(texts, penalty):
            proposals = keep_or_drop.choose(matches, features, self.models, self.min_confidence)
            found[number] += [
                self._finished(proposal, locate)
                for proposal in proposals
                if proposal.chosen or not only_chosen
            ]
        return found

    def evidence(self, texts: Sequence[str]) -> list[list[tuple[Match, Features]]]:
        """List each text's matches, with the features of their surroundings, to fit weights on."""
        found: list[list[tuple[Match, Features]]] = [[] for _ in texts]
        for number, locate, matches, features in self._passages(texts):
            for match in matches:
                match.start, match.end = locate(match.start, match.end)
            found[number] += zip(matches, features, strict=True)
        return found

    def _passages(
        self, texts: Sequence[str], penalty: Penalty | None = None
    ) -> Iterator[tuple[int, Callable[[int, int], Offsets], list[Match], list[Features]]]:
        """Yield each passage's text number, a map to that text's offsets, matches and features."""
        passages = (
            (number, *passage)
            for number, text in enumerate(texts)
            for passage in split_passages(text)
        )
        for batch in batched_by_weight(
            passages, lambda p: len(p[2]), CHARACTERS_PER_BATCH, TEXTS_PER_BATCH
        ):
            cleaned = [clean_text(passage, self.finder.graph) for _, _, passage in batch]
            found = self.finder.find([passage.text for passage in cleaned], penalty)
            for (number, origin, _), passage, evidence in zip(batch, cleaned, found, strict=True):
                yield number, partial(_original_span, passage, origin), *evidence

    def _finished(self, proposal: Proposal, locate: Callable[[int, int], Offsets]) -> Proposal:
        entities, priors, most = proposal.entities, proposal.priors, self.options.max_candidates
        if most and len(entities) > most:
            entities, priors = ranked(dict(zip(entities, priors, strict=True)), most)
        start, end = locate(proposal.start, proposal.end)
        return proposal._replace(start=start, end=end, entities=entities, priors=priors)


class FrozenLinker(ApproximateLinker):
    """The approximate linker of trained networks. It needs no encoder.

    Its weights never change, and its rules are those that the graph was built with, as a network
    must go on getting the mentions that it was trained on.
    """

    def _make_finder(self, models: ConfidenceModels | None) -> MatchFinder:
        return MatchFinder(self.graph, self.options, None, frozen_models())


def _original_span(passage: CleanText, origin: int, start: int, end: int) -> Offsets:
    start, end = passage.original_span(start, end)
    return origin + start, origin + end


def split_passages(text: str) -> Iterable[tuple[int, str]]:
    """Cut a long text at the clearest break near each limit. Yield offsets and passages."""
    start = 0
    while len(text) - start > _LONGEST_PASSAGE:
        limit = start + _LONGEST_PASSAGE
        earliest = limit - _LONGEST_PASSAGE // 2
        breaks = (text.rfind(mark, earliest, limit) for mark in ("\n\n", ". ", "。", "\n", " "))
        end = next((place + 1 for place in breaks if place >= 0), limit)
        yield start, text[start:end]
        start = end
    yield start, text[start:]
