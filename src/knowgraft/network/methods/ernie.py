"""ERNIE (Zhang et al. 2019): in the upper layers, entities attend to each other and join words."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.contrastive import Guess
from knowgraft.network.layers.entities import EntityProjection, add_and_norm
from knowgraft.network.layers.transformer import SelfAttention
from knowgraft.network.methods.auxiliary import ONE_ENTITY, EntityOptions, Practice, PractisingGraft
from knowgraft.network.methods.base import zero_linear
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge

_SWAPPED = 0.05


class Aggregator(nn.Module):
    """e = Attention(e); h = GELU(Wt w + We e); w' = LN(w + W1 h); e' = LN(e + W2 h)."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.attend, self.norm = SelfAttention(width), nn.LayerNorm(width)
        self.of_word, self.of_entity = nn.Linear(hidden, width), nn.Linear(width, width, bias=False)
        self.to_word, self.to_entity = zero_linear(width, hidden), nn.Linear(width, width)

    def forward(self, words: Tensor, entities: Tensor, graph: Knowledge) -> tuple[Tensor, Tensor]:
        """(B, L, hidden) and (B, 1 + M, width). A word in no mention stays as it is."""
        entities = self.attend(entities, graph.slots)
        fused = F.gelu(self.of_word(words) + graph.per_token(self.of_entity(entities)))
        fused = fused * graph.linked[..., None]
        return (
            add_and_norm(words, self.to_word(fused)),
            self.norm(entities + self.to_entity(graph.per_mention(fused))),
        )


class FixedEntities(nn.Module):
    """An entity starts as its vector."""

    def __init__(self, options: EntityOptions, hidden: int, channel: ChannelSpec) -> None:
        super().__init__()
        self.project = EntityProjection(channel.width, options.width)

    def forward(self, graph: Knowledge, words: Tensor, mask: Tensor) -> Tensor:
        return F.embedding(graph.entities, self.project(graph.vectors))


class Ernie(PractisingGraft):
    Options = EntityOptions
    Start: type[nn.Module] = FixedEntities
    practises = "entity denoising"

    def __init__(
        self, options: EntityOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.first_layer, hidden = encoder.layers // 2, encoder.hidden
        self.starts = nn.ModuleList(self.Start(options, hidden, channel) for channel in channels)
        self.guesses = nn.ModuleList(Guess(hidden, channel.width) for channel in channels)
        self.aggregators = nn.ModuleList(
            nn.ModuleList(Aggregator(hidden, options.width) for _ in channels)
            for _ in range(self.first_layer, encoder.layers)
        )

    @classmethod
    def request(cls, options: EntityOptions, graph: KnowledgeGraph) -> Request:
        return Request(ONE_ENTITY, options.vectors)

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> Tensor | None:
        if layer < self.first_layer:
            return None
        words, streams = states, inputs.notes.setdefault("entities", {})
        for index, graph in enumerate(inputs.graphs):
            if layer == self.first_layer:
                streams[index, layer] = self.starts[index](graph, states, inputs.mask)
            aggregate = self.aggregators[layer - self.first_layer][index]  # type: ignore[index]
            words, streams[index, layer + 1] = aggregate(words, streams[index, layer], graph)
        return words - states

    def objective(self, practice: Practice) -> Tensor:
        """Some links are masked and some swapped. The words must give every true entity."""
        states, _ = practice.read(graphs=[_noisy(graph, practice) for graph in practice.graphs])
        losses = [
            guess(graph.per_mention(states)[graph.real], graph.vectors, graph.entities[graph.real])
            for guess, graph in zip(self.guesses, practice.graphs, strict=True)
        ]
        return torch.stack(losses).sum()


def _noisy(graph: Knowledge, practice: Practice) -> Knowledge:
    others = torch.randint_like(graph.candidates, len(graph.vectors))
    is_swapped = practice.draw(graph.real, _SWAPPED)[..., None]
    swapped = graph.replaced(candidates=torch.where(is_swapped, others, graph.candidates))
    return swapped.masked(practice.draw(graph.real))
