"""The nodes that are nearest to a phrase, and a parent for a phrase that names none of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate import ApproximateLinker
from knowgraft.linking.link import LinkJob
from knowgraft.linking.mentions import MentionRecord
from knowgraft.mapping.answers import TermAnswer
from knowgraft.mapping.lookup import look_up_terms
from knowgraft.text.opposites import without_denial

_NEAR_A_NAME = 0.3
"""Below this confidence, the graph is taken to lack the phrase."""


class Nearest(NamedTuple):
    nodes: list[int]
    scores: list[float]
    confidence: float = 0.0
    """The probability that the first node is right."""
    fits: bool = False
    """Whether the first node is good enough to propose."""
    is_broader: bool = False
    """Whether the phrase says all that the first node's name says, and more."""
    is_negated: bool = False
    """Whether the phrase denies what it names, as "no seizures" does."""

    @classmethod
    def of(cls, answer: TermAnswer, graph: KnowledgeGraph) -> "Nearest":
        candidates, fits = answer["candidates"], answer["answer"] is not None
        is_broader = bool(candidates) and candidates[0]["broader"]
        nodes, scores = _scored(candidates, graph)
        return cls(nodes, scores, answer["confidence"], fits, is_broader, answer["negated"])

    def parent(self, graph: KnowledgeGraph) -> int | None:
        """Suggest where the phrase would go in the graph, unless it is near a name.

        That is under the node whose name it narrows, or else beside the nearest nodes.
        """
        if not self.nodes or (self.confidence >= _NEAR_A_NAME and not self.is_broader):
            return None
        if self.is_broader:
            return self.nodes[0]
        votes: dict[int, float] = defaultdict(float)
        children, _, parents = graph.edges(np.array(self.nodes), graph.parent_types)
        for child, parent in zip(children.tolist(), parents.tolist(), strict=True):
            votes[parent] += self.scores[child] + 1e-4 / (1 + child)
        for node, score in zip(self.nodes, self.scores, strict=True):
            if node in votes:
                votes[node] += score
        return max(votes, key=votes.__getitem__, default=self.nodes[0])


class NodeFinder:
    """Asks look-up, or the linker itself where that has no encoder and so no index."""

    def __init__(self, job: LinkJob, lookup_options: Mapping[str, Any]) -> None:
        self._job, self._options, self.graph = job, lookup_options, job.graphs[0]
        linker = job.annotators[0].linker
        finder = linker.finder if isinstance(linker, ApproximateLinker) else None
        self.meanings = finder.meanings if finder else None
        self._index = finder.term_index if finder else None

    def __call__(self, phrases: Sequence[str], quick: bool = True) -> list[Nearest]:
        """Find each phrase's nodes. `quick` ranks them as linking does, and not as `lookup`."""
        if not (phrases and self._index and self.meanings):
            return [*map(self._of_mentions, phrases, self._job.mentions(phrases))]
        index = self._index if quick else self._index.with_encoder(self.meanings.encoder)
        found = look_up_terms(list(phrases), lambda _: index, self._options, keep=False)
        return [Nearest.of(answer, self.graph) for _, answer in found.pairs]

    def _of_mentions(self, phrase: str, mentions: list[MentionRecord]) -> Nearest:
        denied = without_denial(phrase, self.graph.languages[0])
        is_negated = denied is not None and all(one["text"] in denied for one in mentions)
        if not mentions:
            return Nearest([], [], is_negated=is_negated)
        longest = max(reversed(mentions), key=lambda mention: len(mention["text"]))
        share = len(longest["text"]) / len(phrase.strip(" ."))
        confidence = longest["confidence"] * min(share, 1)
        nodes, scores = _scored(longest["candidates"], self.graph)
        return Nearest(nodes, scores, confidence, True, share < 1, is_negated)


def _scored(candidates: Sequence[Any], graph: KnowledgeGraph) -> tuple[list[int], list[float]]:
    nodes = graph.indices(one["id"] for one in candidates).tolist()
    return nodes, [one["score"] for one in candidates]
