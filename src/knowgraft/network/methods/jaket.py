"""JAKET (Yu et al. 2022): the lower layers encode the graph, and the upper layers receive it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import LOWER_LAYERS, ChannelSpec, Request
from knowgraft.network.layers.entities import EntityProjection
from knowgraft.network.layers.losses import ContrastiveHead, class_loss
from knowgraft.network.layers.pooling import masked_softmax
from knowgraft.network.layers.residual import add_and_norm, zero_linear
from knowgraft.network.layers.transformer import head_count
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
    require_facts,
)
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge


@dataclass(frozen=True)
class JaketOptions(PracticeOptions):
    width: int = option(128, "The width of an entity's state.", low=1)
    hops: int = option(1, "The depth of the sub-graph. Each hop adds one graph layer.", low=1)
    neighbours: int = option(3, "The most neighbours for each entity.", low=1)


class RelationAwareAttention(nn.Module):
    """Update each entity e from its neighbours n and their relations r, with several heads.

    m = W (n + r)
    alpha = softmax LeakyReLU(a . [W e; m])
    e' = LN(e + the concatenation over heads of ELU(sum alpha m))
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        heads = head_count(width)
        self.linear, self.norm = nn.Linear(width, width, bias=False), nn.LayerNorm(width)
        self.attend = nn.Parameter(torch.randn(2, heads, width // heads) * width**-0.5)

    def forward(self, nodes: Tensor, neighbours: Tensor, relations: Tensor) -> Tensor:
        """Update (N, width) nodes, given (N, n) neighbours and their (N, n, width) relations."""
        heads = self.attend.shape[1:]
        real = (neighbours > 0)[:, None]
        centres = self.linear(nodes).unflatten(1, heads)[:, None]
        messages = self.linear(F.embedding(neighbours, nodes) + relations).unflatten(2, heads)
        scores = (centres * self.attend[0] + messages * self.attend[1]).sum(3)
        weights = masked_softmax(F.leaky_relu(scores, 0.2).mT, real) * real
        gathered = (weights.mT[..., None] * messages).sum(1)
        return self.norm(nodes + F.elu(gathered).flatten(1))


class KnowledgeModule(nn.Module):
    """JAKET's graph network for one graph, with the heads of its objectives."""

    def __init__(self, options: JaketOptions, hidden: int, channel: ChannelSpec) -> None:
        super().__init__()
        width, kinds = options.width, len(channel.edge_types)
        self.project, self.to_words = EntityProjection(hidden, width), zero_linear(width, hidden)
        self.relations = nn.Parameter(torch.randn(kinds, width) / 2)
        self.layers = nn.ModuleList(RelationAwareAttention(width) for _ in range(options.hops))
        self.guess_category = ContrastiveHead(width, width)
        self.guess_entity = ContrastiveHead(hidden, width)
        self.guess_relation = zero_linear(2 * width, kinds)

    def memory(self, graph: Knowledge) -> Tensor:
        """Project the nodes' text vectors to (N, width).

        The second half of a text vector describes the node's ancestors. It is left out, so that
        only the edges tell of them.
        """
        return self.project(graph.vectors[:, : self.project.linear.in_features])

    def forward(self, graph: Knowledge) -> Tensor:
        """Return the (N, width) states of the nodes, after message passing."""
        nodes, relations = self.memory(graph), F.embedding(graph.relations, self.relations)
        for layer in self.layers:
            nodes = layer(nodes, graph.neighbours, relations)
        return nodes

    def loss(self, graph: Knowledge, is_upward: Tensor) -> Tensor:
        """Hide one edge of each entity, and predict its relation and any parent that it led to.

        `is_upward` is (edge types,), and flags the types that lead to a parent.
        """
        memory = self.memory(graph)
        counts = (graph.neighbours > 0).sum(1, keepdim=True)
        slots = (torch.rand(counts.shape, device=counts.device) * counts).long()
        others = graph.neighbours.gather(1, slots)[:, 0]
        kinds = graph.relations.gather(1, slots)[:, 0]
        nodes = self(graph.replaced(neighbours=graph.neighbours.scatter(1, slots, 0)))
        real = others > 0
        upward = real & is_upward[kinds]
        logits = self.guess_relation(torch.cat([nodes, memory[others]], 1))
        category_loss = self.guess_category(nodes[upward], memory, others[upward])
        return category_loss + class_loss(logits[real], kinds[real])


class Jaket(PractisingGraft):
    Options = JaketOptions
    practises = "categories, relations, masked words and entities"

    def __init__(
        self, options: JaketOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.layer = encoder.layers // 2
        parts = nn.ModuleList(KnowledgeModule(options, encoder.hidden, c) for c in channels)
        self.parts = cast(Sequence[KnowledgeModule], parts)
        self.guess = ContrastiveHead(encoder.hidden, encoder.embedding)

    @classmethod
    def request(cls, options: JaketOptions, graph: KnowledgeGraph) -> Request:
        require_facts("jaket", graph)
        return Request(ONE_ENTITY, LOWER_LAYERS, options.hops, neighbours=options.neighbours)

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> Tensor | None:
        if layer != self.layer:
            return None
        words = states
        for part, graph in zip(self.parts, inputs.graphs, strict=True):
            entities = part.to_words(F.embedding(graph.entities, part(graph)))
            words = add_and_norm(words, graph.per_token(entities) * graph.linked[..., None])
        return words - states

    def objective(self, practice: Practice) -> Tensor:
        hidden_words = practice.draw_words()
        masks = [practice.draw(graph.real) for graph in practice.graphs]
        masked = [graph.masked(mask) for graph, mask in zip(practice.graphs, masks, strict=True)]
        states, _ = practice.read(hidden_words, masked)
        loss = practice.word_loss(self.guess, states, hidden_words)
        channels = practice.material.channels.values()
        for part, graph, mask, channel in zip(
            self.parts, practice.graphs, masks, channels, strict=True
        ):
            is_upward = [name in channel.graph.parent_types for name in channel.spec.edge_types]
            loss = loss + part.loss(graph, practice.tensor(is_upward))
            mentions = graph.per_mention(states)[mask]
            loss = loss + part.guess_entity(mentions, part(graph), graph.entities[mask])
        return loss
