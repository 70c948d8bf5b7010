"""The method `facts`: the most relevant facts are added to an input as text. It has no weights."""

from types import MappingProxyType

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.requests import AddedFactOptions, Request
from knowgraft.network.methods.base import Graft


class Facts(Graft):
    Options = AddedFactOptions
    # The best signal is which choices have a strong relation. Giving facts to all would hide it.
    among_choices = MappingProxyType({"count": 2, "min_score": 0.4})

    @classmethod
    def request(cls, options: AddedFactOptions, graph: KnowledgeGraph) -> Request:
        return Request(LinkOptions(categories=False), nested=True, words=options)

    @classmethod
    def hooks(cls, options: AddedFactOptions) -> set[str]:
        """Return "words", which works on every encoder, since the facts are already in the row."""
        return {"words"}
