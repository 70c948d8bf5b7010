"""K-Adapter (Wang et al. 2021): beside the encoder, small transformers learn each graph's facts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.features.sampling import edges_between, sample_facts
from knowgraft.network.layers.losses import class_loss
from knowgraft.network.layers.residual import zero_linear
from knowgraft.network.layers.transformer import TransformerLayer
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
    require_facts,
)
from knowgraft.network.methods.inputs import EncoderShape, Inputs
from knowgraft.tasks.encoding.rows import Row

_MAX_FACTS = 48
_UNRELATED_RATE = 0.25


@dataclass(frozen=True)
class KAdapterOptions(PracticeOptions):
    width: int = option(128, "The width of the adapters' transformers.", low=1)
    frozen_encoder: bool = option(False, "Keep the encoder frozen for the task too.")


class AdapterLayer(nn.Module):
    """x + Up(Transformer(Down(x)))."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(hidden, width), zero_linear(width, hidden)
        self.transformer = TransformerLayer(width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Map (B, L, hidden) to the same shape, under a (B, L) mask."""
        return states + self.up(self.transformer(self.down(states), mask))


class Adapter(nn.Module):
    """a_k = AdapterLayer(h_k + a_(k-1)), over some of the encoder's states h."""

    def __init__(self, hidden: int, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(AdapterLayer(hidden, width) for _ in range(layers))

    def forward(self, states: list[Tensor], mask: Tensor) -> Tensor:
        """Map the (B, L, hidden) states of several encoder layers to one tensor of that shape."""
        adapted = torch.zeros_like(states[0])
        for layer, state in zip(self.layers, states, strict=True):
            adapted = layer(state + adapted, mask)
        return adapted / len(states)  # to bring the sum back to the scale of one state


class RelationExample(NamedTuple):
    """A row with two entities in it, labelled with their relation."""

    row: Row
    head: int
    """The first token of the head entity."""
    tail: int
    """The first token of the tail entity."""
    kind: int
    """An edge type, or the number of edge types if the two are unrelated."""


class KAdapter(PractisingGraft):
    Options = KAdapterOptions
    practises = "relations"
    practice_trains = ("grafts",)

    def __init__(
        self,
        options: KAdapterOptions,
        encoder: EncoderShape,
        channels: list[ChannelSpec],
        width: int,
    ) -> None:
        super().__init__(options, encoder, channels, width)
        hidden = encoder.hidden
        self.taps = sorted({0, encoder.layers // 2, encoder.layers - 1})
        self.adapters = nn.ModuleList(
            Adapter(hidden, options.width, len(self.taps)) for _ in channels
        )
        self.judges = nn.ModuleList(
            nn.Sequential(
                nn.Linear(2 * hidden, hidden), nn.GELU(), nn.Linear(hidden, len(c.edge_types) + 1)
            )
            for c in channels
        )
        self.width = width + len(channels) * hidden
        self.keeps_encoder = options.frozen_encoder

    @classmethod
    def request(cls, options: KAdapterOptions, graph: KnowledgeGraph) -> Request:
        require_facts("kadapter", graph)
        return Request(ONE_ENTITY, lessons_only=True)

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> None:
        """Record a layer's input for the adapters, and leave it unchanged."""
        inputs.notes[f"states {layer}"] = states

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        return torch.cat([states, *(self._adapt(one, inputs) for one in self.adapters)], -1)

    def objective(self, practice: Practice) -> Tensor:
        """Train each graph's adapter to classify the relation between two entities in a row."""
        # The loss needs a gradient even in a batch where nothing is linked.
        loss = 0 * next(self.parameters()).sum()
        each = zip(practice.material.channels, self.adapters, self.judges, strict=True)
        for number, adapter, judge in each:
            from_texts = _examples_from_texts(practice, number)
            from_facts = _examples_from_facts(practice, number)
            for examples in filter(None, [from_texts, from_facts]):
                rows, heads, tails, kinds = zip(*examples, strict=True)
                states = self._adapt(adapter, practice.on(rows).read().inputs)
                ends = [states[range(len(rows)), list(tokens)] for tokens in (heads, tails)]
                loss = loss + class_loss(judge(torch.cat(ends, 1)), practice.tensor(kinds))
        return loss

    def _adapt(self, adapter: nn.Module, inputs: Inputs) -> Tensor:
        return adapter([inputs.notes[f"states {layer}"] for layer in self.taps], inputs.mask)


def _examples_from_texts(practice: Practice, number: int) -> list[RelationExample]:
    """Pick two mentions that the graph relates from each row that has such a pair."""
    channel, examples = practice.material.channels[number], []
    for row in practice.rows:
        mentions = row.links[number].mentions
        edges = edges_between(channel.graph, mentions.entities[:, 0], channel.spec.edge_types)
        if len(edges):
            head, kind, tail = practice.random.choice(edges).tolist()
            firsts = mentions.tokens[:, 0].tolist()
            examples.append(RelationExample(row, firsts[head], firsts[tail], kind))
    return examples


def _examples_from_facts(practice: Practice, number: int) -> list[RelationExample]:
    """Write facts of the mentioned entities as "head, tail". Some get an unrelated tail."""
    channel, random = practice.material.channels[number], practice.random
    graph, types = channel.graph, channel.spec.edge_types
    facts = sample_facts(graph, practice.entities(number), types, random)[:_MAX_FACTS]
    shuffled_tails = random.permutation(facts[:, 2])
    examples = []
    for (head, kind, tail), other in zip(facts.tolist(), shuffled_tails, strict=True):
        is_corrupted = random.random() < _UNRELATED_RATE
        if is_corrupted and not len(edges_between(graph, np.array([head, other]), types)):
            kind, tail = len(types), other
        head_name, tail_name = graph.column("label", [head, tail])
        row = channel.tokens.row(f"{head_name}, {tail_name}")
        words = row.words(1)
        tail_words = words[row.offsets[words, 0] > len(head_name)]
        if len(tail_words):
            examples.append(RelationExample(row, int(words[0]), int(tail_words[0]), kind))
    return examples
