"""K-Adapter (Wang et al. 2021): beside the encoder, small transformers learn each graph's facts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.features.sampling import draw_facts, stated_pairs
from knowgraft.network.layers.contrastive import class_loss
from knowgraft.network.layers.transformer import TransformerLayer
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
    require_facts,
)
from knowgraft.network.methods.base import zero_linear
from knowgraft.network.methods.inputs import EncoderShape, Inputs
from knowgraft.tasks.encoding.rows import Row

_WORDED_FACTS, _UNRELATED = 48, 0.25


@dataclass(frozen=True)
class KAdapterOptions(PracticeOptions):
    width: int = option(128, "Of the adapters' transformers.", low=1)
    frozen_encoder: bool = option(False, "Keep the encoder frozen for the task too.")


class AdapterLayer(nn.Module):
    """x + Up(Transformer(Down(x)))."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(hidden, width), zero_linear(width, hidden)
        self.transformer = TransformerLayer(width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states + self.up(self.transformer(self.down(states), mask))


class Adapter(nn.Module):
    """a_k = AdapterLayer(h_k + a_(k-1)), over some of the encoder's states h."""

    def __init__(self, hidden: int, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(AdapterLayer(hidden, width) for _ in range(layers))

    def forward(self, states: list[Tensor], mask: Tensor) -> Tensor:
        adapted = torch.zeros_like(states[0])
        for layer, own in zip(self.layers, states, strict=True):
            adapted = layer(own + adapted, mask)
        return adapted / len(states)  # which has the size of one state


class StatedPair(NamedTuple):
    row: Row
    head: int
    tail: int
    """The first token of each."""
    kind: int
    """An edge type, or the number after the last for none."""


class KAdapter(PractisingGraft):
    Options = KAdapterOptions
    practises, practice_trains = "relations", ("grafts",)

    def __init__(
        self,
        options: KAdapterOptions,
        encoder: EncoderShape,
        channels: list[ChannelSpec],
        width: int,
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.taps, hidden = sorted({0, encoder.layers // 2, encoder.layers - 1}), encoder.hidden
        self.adapters = nn.ModuleList(
            Adapter(hidden, options.width, len(self.taps)) for _ in channels
        )
        self.judges = nn.ModuleList(
            nn.Sequential(
                nn.Linear(2 * hidden, hidden), nn.GELU(), nn.Linear(hidden, len(c.edge_types) + 1)
            )
            for c in channels
        )
        self.width, self.keeps_encoder = width + len(channels) * hidden, options.frozen_encoder

    @classmethod
    def request(cls, options: KAdapterOptions, graph: KnowledgeGraph) -> Request:
        require_facts("kadapter", graph)
        return Request(ONE_ENTITY, lessons_only=True)

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> None:
        """The adapters only listen."""
        inputs.notes[f"states {layer}"] = states

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        return torch.cat([states, *(self._adapt(one, inputs) for one in self.adapters)], -1)

    def objective(self, practice: Practice) -> Tensor:
        # With nothing linked there is nothing to learn, and yet a gradient is due.
        loss = 0 * next(self.parameters()).sum()
        each = zip(practice.material.channels, self.adapters, self.judges, strict=True)
        for number, adapter, judge in each:
            for pairs in filter(None, [_in_texts(practice, number), _in_words(practice, number)]):
                rows, heads, tails, kinds = zip(*pairs, strict=True)
                states = self._adapt(adapter, practice.on(rows).read().inputs)
                ends = [states[range(len(rows)), list(tokens)] for tokens in (heads, tails)]
                loss = loss + class_loss(judge(torch.cat(ends, 1)), practice.tensor(kinds))
        return loss

    def _adapt(self, adapter: nn.Module, inputs: Inputs) -> Tensor:
        return adapter([inputs.notes[f"states {layer}"] for layer in self.taps], inputs.mask)


def _in_texts(practice: Practice, number: int) -> list[StatedPair]:
    """From each row that has one, a pair of mentions that the graph relates."""
    channel, pairs = practice.material.channels[number], []
    for row in practice.rows:
        placed = row.links[number].mentions
        stated = stated_pairs(channel.graph, placed.entities[:, 0], channel.spec.edge_types)
        if len(stated):
            head, kind, tail = practice.random.choice(stated).tolist()
            firsts = placed.tokens[:, 0].tolist()
            pairs.append(StatedPair(row, firsts[head], firsts[tail], kind))
    return pairs


def _in_words(practice: Practice, number: int) -> list[StatedPair]:
    """Facts of the mentioned entities, as "head, tail". Some get a tail that is unrelated."""
    channel, random = practice.material.channels[number], practice.random
    graph, types, pairs = channel.graph, channel.spec.edge_types, []
    facts = draw_facts(graph, practice.entities(number), types, random)[:_WORDED_FACTS]
    for (head, kind, tail), other in zip(
        facts.tolist(), random.permutation(facts[:, 2]), strict=True
    ):
        if random.random() < _UNRELATED and not len(
            stated_pairs(graph, np.array([head, other]), types)
        ):
            kind, tail = len(types), other
        first, second = graph.column("label", [head, tail])
        row = channel.tokens.row(f"{first}, {second}")
        words = row.words(1)
        later = words[row.offsets[words, 0] > len(first)]
        if len(later):
            pairs.append(StatedPair(row, int(words[0]), int(later[0]), kind))
    return pairs
