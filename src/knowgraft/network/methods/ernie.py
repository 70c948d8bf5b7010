"""ERNIE (Zhang et al. 2019): in the upper layers, entities attend to each other and join words."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.entities import EntityProjection
from knowgraft.network.layers.losses import ContrastiveHead
from knowgraft.network.layers.residual import add_and_norm, zero_linear
from knowgraft.network.layers.transformer import SelfAttention
from knowgraft.network.methods.auxiliary import ONE_ENTITY, EntityOptions, Practice, PractisingGraft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge

_SWAP_RATE = 0.05


class Aggregator(nn.Module):
    """Fuse each word w with the entity e of its mention.

    e = SelfAttention(e)
    h = GELU(Wt w + We e)
    w' = LN(w + W1 h)
    e' = LN(e + W2 h)
    """

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.attend, self.norm = SelfAttention(width), nn.LayerNorm(width)
        self.of_word, self.of_entity = nn.Linear(hidden, width), nn.Linear(width, width, bias=False)
        self.to_word, self.to_entity = zero_linear(width, hidden), nn.Linear(width, width)

    def forward(self, words: Tensor, entities: Tensor, graph: Knowledge) -> tuple[Tensor, Tensor]:
        """Update (B, L, hidden) words and (B, 1 + M, width) entities. Unlinked words are kept."""
        entities = self.attend(entities, graph.slots)
        fused = F.gelu(self.of_word(words) + graph.per_token(self.of_entity(entities)))
        fused = fused * graph.linked[..., None]
        return (
            add_and_norm(words, self.to_word(fused)),
            self.norm(entities + self.to_entity(graph.per_mention(fused))),
        )


class FixedEntities(nn.Module):
    """Embed an entity as a projection of its vector, whatever the text."""

    def __init__(self, options: EntityOptions, hidden: int, channel: ChannelSpec) -> None:
        super().__init__()
        self.project = EntityProjection(channel.width, options.width)

    def forward(self, graph: Knowledge, words: Tensor, mask: Tensor) -> Tensor:
        """Return (B, 1 + M, width) entity states."""
        return F.embedding(graph.entities, self.project(graph.vectors))


class Ernie(PractisingGraft):
    Options = EntityOptions
    Embedder: type[nn.Module] = FixedEntities
    practises = "entity denoising"

    def __init__(
        self, options: EntityOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.first_layer, hidden = encoder.layers // 2, encoder.hidden
        self.starts = nn.ModuleList(self.Embedder(options, hidden, channel) for channel in channels)
        self.guesses = nn.ModuleList(ContrastiveHead(hidden, channel.width) for channel in channels)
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
        """Mask some links and swap others, and predict each mention's entity from its words."""
        corrupted = [_corrupt_links(graph, practice) for graph in practice.graphs]
        states, _ = practice.read(graphs=corrupted)
        losses = [
            guess(graph.per_mention(states)[graph.real], graph.vectors, graph.entities[graph.real])
            for guess, graph in zip(self.guesses, practice.graphs, strict=True)
        ]
        return torch.stack(losses).sum()


def _corrupt_links(graph: Knowledge, practice: Practice) -> Knowledge:
    others = torch.randint_like(graph.candidates, len(graph.vectors))
    is_swapped = practice.draw(graph.real, _SWAP_RATE)[..., None]
    swapped = graph.replaced(candidates=torch.where(is_swapped, others, graph.candidates))
    return swapped.masked(practice.draw(graph.real))
