"""K-BERT (Liu et al. 2020): facts become tokens that only their mention can see."""

from dataclasses import dataclass

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import Request
from knowgraft.network.methods.base import ExtraTokens, Graft
from knowgraft.network.methods.inputs import Inputs


@dataclass(frozen=True)
class KBertOptions:
    facts: int = option(2, "The most facts for each mention.", low=1)


class KBert(Graft):
    Options = KBertOptions

    @classmethod
    def request(cls, options: KBertOptions, graph: KnowledgeGraph) -> Request:
        return Request(facts=options.facts)

    def text(self, inputs: Inputs) -> list[ExtraTokens]:
        extra = []
        for graph in inputs.graphs:
            ids, mentions, facts, positions = graph.facts.unbind()
            owners = (mentions[:, :, None] == graph.mention[:, None]) & (facts > 0)[:, :, None]
            extra.append(ExtraTokens(ids, positions, facts, owners))
        return extra
