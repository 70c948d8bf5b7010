"""`facts`: the few facts that bear on an input, added to it in plain words. It has no weights."""

from types import MappingProxyType

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.requests import AddedFactOptions, Request
from knowgraft.network.methods.base import Graft


class Facts(Graft):
    Options = AddedFactOptions
    # That a choice has a strong tie tells most. Were every choice given facts, that would be lost.
    among_choices = MappingProxyType({"count": 2, "min_score": 0.4})

    @classmethod
    def request(cls, options: AddedFactOptions, graph: KnowledgeGraph) -> Request:
        return Request(LinkOptions(categories=False), nested=True, words=options)

    @classmethod
    def hooks(cls, options: AddedFactOptions) -> set[str]:
        """The row comes with its words, so this one is open on every encoder."""
        return {"words"}
