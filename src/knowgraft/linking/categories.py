"""Linking named entities to their categories, as KELM does with NELL."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import regex

from knowgraft.graph.formats.nell import CATEGORY_RELATION
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.matcher import Matcher
from knowgraft.linking.mentions import LinkOptions, Mention, ranked, without_overlaps
from knowgraft.linking.protocol import Linked
from knowgraft.text import names
from knowgraft.text.tokens import Offsets

_CAPITALISED = r"\p{Lu}[\w'’&.-]*(?<![.'’-])"
_CAPITALISED_SPAN = regex.compile(rf"\b{_CAPITALISED}(?:(?: (?:of|the|de|and))* {_CAPITALISED})*")


class CategoryLinker:
    def __init__(self, graph: KnowledgeGraph, options: LinkOptions) -> None:
        self._graph, self._max_candidates = graph, options.max_candidates
        self._matcher = Matcher(graph, replace(options, max_candidates=None))

    def link_many(self, texts: Sequence[str], marked: Sequence[Sequence[Offsets]]) -> Linked:
        spans = [given or _capitalised(text) for text, given in zip(texts, marked, strict=True)]
        pairs = zip(texts, spans, strict=True)
        pieces = [text[start:end] for text, in_text in pairs for start, end in in_text]
        in_pieces = iter(self._matcher.find(pieces).by_text())
        found = [[(span, next(in_pieces)) for span in in_text] for in_text in spans]
        return Linked.of([*map(self._categories, texts, found, map(bool, marked))])

    def _categories(
        self, text: str, found: list[tuple[Offsets, list[Mention]]], is_marked: bool
    ) -> list[Mention]:
        """Link one text. `found` has each named entity's span, with the matches inside it."""
        spans, mentions = [span for span, _ in found], []
        for (start, _), matches in found:
            for match in matches:
                is_name = is_marked or text[start + match.start].isupper()
                if is_name and (weights := self.weights(match)):
                    candidates = ranked(weights, self._max_candidates)
                    mentions.append(Mention(start + match.start, start + match.end, *candidates))

        # "Ford" after "Gerald Ford" is that Ford.
        by_ending: dict[str, Mention] = {}
        for mention in sorted(mentions, reverse=True):
            words = names.key(text[mention.start : mention.end]).split()
            by_ending |= {" ".join(words[skip:]): mention for skip in range(1, len(words))}
        by_span = {(mention.start, mention.end): mention for mention in mentions}
        for start, end in [*spans, *by_span] if by_ending else ():
            if longer := by_ending.get(names.key(text[start:end])):
                by_span[start, end] = longer._replace(start=start, end=end)
        return without_overlaps(list(by_span.values()))

    def weights(self, mention: Mention) -> dict[int, float]:
        relation = [CATEGORY_RELATION] if self._graph.about.kind == "nell" else None
        edges = self._graph.edges(np.array(mention.entities), relation or self._graph.parent_types)
        weights: dict[int, float] = {}
        for origin, category in zip(edges.origins.tolist(), edges.neighbours.tolist(), strict=True):
            weights[category] = weights.get(category, 0) + mention.priors[origin]
        return weights


def _capitalised(text: str) -> list[Offsets]:
    return [match.span() for match in _CAPITALISED_SPAN.finditer(text)]
