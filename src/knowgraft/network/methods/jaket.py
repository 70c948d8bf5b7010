"""JAKET (Yu et al. 2022): the lower layers read the graph, and the upper layers are told of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import LOWER_LAYERS, ChannelSpec, Request
from knowgraft.network.layers.contrastive import Guess, class_loss
from knowgraft.network.layers.entities import EntityProjection, add_and_norm
from knowgraft.network.layers.masking import masked_softmax
from knowgraft.network.layers.transformer import head_count
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
    require_facts,
)
from knowgraft.network.methods.base import zero_linear
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge


@dataclass(frozen=True)
class JaketOptions(PracticeOptions):
    width: int = option(128, "Of an entity's state.", low=1)
    hops: int = option(1, "Hops of the sub-graph, which is also the number of layers.", low=1)
    neighbours: int = option(3, "Of each entity.", low=1)


class RelationAwareAttention(nn.Module):
    """In each head, m = W (n + r), weighed by softmax(LeakyReLU(a . [W e; m])).

    e' = LN(e + the heads' ELU(sum of weighed m), side by side).
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        heads = head_count(width)
        self.linear, self.norm = nn.Linear(width, width, bias=False), nn.LayerNorm(width)
        self.attend = nn.Parameter(torch.randn(2, heads, width // heads) * width**-0.5)

    def forward(self, nodes: Tensor, neighbours: Tensor, relations: Tensor) -> Tensor:
        """Map (N, width) to the same, given (N, n) nodes and their (N, n, width) relations."""
        heads, real = self.attend.shape[1:], (neighbours > 0)[:, None]
        own = self.linear(nodes).unflatten(1, heads)[:, None]
        messages = self.linear(F.embedding(neighbours, nodes) + relations).unflatten(2, heads)
        scores = (own * self.attend[0] + messages * self.attend[1]).sum(3)
        weights = masked_softmax(F.leaky_relu(scores, 0.2).mT, real) * real
        gathered = (weights.mT[..., None] * messages).sum(1)
        return self.norm(nodes + F.elu(gathered).flatten(1))


class KnowledgeModule(nn.Module):
    def __init__(self, options: JaketOptions, hidden: int, channel: ChannelSpec) -> None:
        super().__init__()
        width, kinds = options.width, len(channel.edge_types)
        self.project, self.to_words = EntityProjection(hidden, width), zero_linear(width, hidden)
        self.relations = nn.Parameter(torch.randn(kinds, width) / 2)
        self.layers = nn.ModuleList(RelationAwareAttention(width) for _ in range(options.hops))
        self.guess_category, self.guess_entity = Guess(width, width), Guess(hidden, width)
        self.guess_relation = zero_linear(2 * width, kinds)

    def memory(self, graph: Knowledge) -> Tensor:
        """A text vector's second half is its ancestors'. Here only the edges tell of those."""
        return self.project(graph.vectors[:, : self.project.linear.in_features])

    def forward(self, graph: Knowledge) -> Tensor:
        """(N, width)"""
        nodes, relations = self.memory(graph), F.embedding(graph.relations, self.relations)
        for layer in self.layers:
            nodes = layer(nodes, graph.neighbours, relations)
        return nodes

    def loss(self, graph: Knowledge, is_upward: Tensor) -> Tensor:
        """Hide one edge of each entity. Give its relation and, if it led up, the category."""
        counts, memory = (graph.neighbours > 0).sum(1, keepdim=True), self.memory(graph)
        slots = (torch.rand(counts.shape, device=counts.device) * counts).long()
        others, kinds = (t.gather(1, slots)[:, 0] for t in (graph.neighbours, graph.relations))
        nodes = self(graph.replaced(neighbours=graph.neighbours.scatter(1, slots, 0)))
        real, upward = others > 0, (others > 0) & is_upward[kinds]
        logits = self.guess_relation(torch.cat([nodes, memory[others]], 1))
        by_category = self.guess_category(nodes[upward], memory, others[upward])
        return by_category + class_loss(logits[real], kinds[real])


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
        self.guess = Guess(encoder.hidden, encoder.embedding)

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
        hidden = [practice.draw(graph.real) for graph in practice.graphs]
        masked = [graph.masked(own) for graph, own in zip(practice.graphs, hidden, strict=True)]
        states, _ = practice.read(hidden_words, masked)
        loss = practice.word_loss(self.guess, states, hidden_words)
        channels = practice.material.channels.values()
        for part, graph, own, channel in zip(
            self.parts, practice.graphs, hidden, channels, strict=True
        ):
            is_upward = [name in channel.graph.parent_types for name in channel.spec.edge_types]
            loss = loss + part.loss(graph, practice.tensor(is_upward))
            mentions = graph.per_mention(states)[own]
            loss = loss + part.guess_entity(mentions, part(graph), graph.entities[own])
        return loss
