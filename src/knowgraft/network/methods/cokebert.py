"""CokeBERT (Su et al. 2021): the text picks an entity's facts, and ERNIE's layers fuse them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.relations import INVERSE
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.entities import EntityProjection
from knowgraft.network.layers.pooling import masked_mean, masked_softmax
from knowgraft.network.methods.auxiliary import ONE_ENTITY, EntityOptions, require_facts
from knowgraft.network.methods.ernie import Ernie
from knowgraft.network.methods.inputs import Knowledge


@dataclass(frozen=True)
class CokeBertOptions(EntityOptions):
    hops: int = option(2, "How many hops of an entity's facts to use.", low=1, high=3)
    neighbours: int = option(3, "The most neighbours for each entity.", low=1)
    spacing: int = option(4, "Keep at most one mention for this many tokens. 0 keeps all.", low=0)


class Hop(nn.Module):
    """Gather an entity's neighbours n, whose relations r the text weighs.

    alpha_n = softmax_n (Wk r . tanh(Wq text))
    e' = sum_n alpha_n W [n + r; n's state after the hop before]
    """

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(hidden, width)
        self.key = nn.Linear(width, width, bias=False)
        self.message = nn.Linear(2 * width, width, bias=False)

    def forward(
        self, text: Tensor, others: Tensor, relations: Tensor, states: Tensor, real: Tensor
    ) -> Tensor:
        """Return the (B, K, width) states of K entities with n neighbours each.

        `text` is (B, hidden). `others`, `relations` and `states` are (B, K, n, width). `real` is
        (B, K, n), and False at padding.
        """
        query = self.query(text).tanh()[:, None, None]
        scores = (self.key(relations) * query).sum(-1) * query.shape[-1] ** -0.5
        weights = masked_softmax(scores, real) * real
        messages = self.message(torch.cat([others + relations, states], -1))
        return (weights[..., None] * messages).sum(2)


class ContextualEntities(nn.Module):
    """Embed an entity as its vector joined with its neighbourhood, as weighed by the text."""

    def __init__(self, options: CokeBertOptions, hidden: int, channel: ChannelSpec) -> None:
        super().__init__()
        width = options.width
        names = [name.removeprefix(INVERSE) for name in channel.edge_types]
        self.project = EntityProjection(channel.width, width)
        self.join = EntityProjection(2 * width, width)
        self.hops = nn.ModuleList(Hop(hidden, width) for _ in range(options.hops))
        self.relations = nn.Parameter(torch.randn(len(names), width) / 2)
        # As in TransE, e + r = n: so a neighbour estimates e as n - r, or n + r on an inverse edge.
        self.rows = [names.index(name) for name in names]
        self.signs = [1.0 if name.startswith(INVERSE) else -1.0 for name in channel.edge_types]

    def forward(self, graph: Knowledge, words: Tensor, mask: Tensor) -> Tensor:
        """Return (B, 1 + M, width) entity states, given (B, L, hidden) words and a (B, L) mask."""
        nodes, text = self.project(graph.vectors), masked_mean(words, mask)
        signed = self.relations[self.rows] * self.relations.new_tensor(self.signs)[:, None]

        def state(entities: Tensor, hops: int) -> Tensor:
            if not hops:
                return F.embedding(entities, nodes)
            others = graph.neighbours[entities]
            earlier = state(others.flatten(1), hops - 1).view(*others.shape, -1)
            relations = F.embedding(graph.relations[entities], signed)
            hop = self.hops[hops - 1]
            return hop(text, F.embedding(others, nodes), relations, earlier, others > 0)

        both = state(graph.entities, 0), state(graph.entities, len(self.hops))
        return self.join(torch.cat(both, -1))


class CokeBert(Ernie):
    Options = CokeBertOptions
    Embedder = ContextualEntities

    @classmethod
    def request(cls, options: CokeBertOptions, graph: KnowledgeGraph) -> Request:  # type: ignore[override]
        require_facts("cokebert", graph)
        return Request(
            ONE_ENTITY,
            options.vectors,
            options.hops,
            neighbours=options.neighbours,
            spacing=options.spacing,
        )
