"""WKLM (Xiong et al. 2020): the encoder learns to spot a mention swapped for one of its type."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.features.sampling import draw_peers
from knowgraft.network.layers.contrastive import Guess, mean_or_zero
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
)
from knowgraft.network.methods.base import zero_linear
from knowgraft.network.methods.inputs import EncoderShape
from knowgraft.tasks.encoding.rows import Row, RowEncoder

_SWAPPED, _MASKED = 0.5, 0.05


class Suspect(NamedTuple):
    """A mention's tokens in the changed row."""

    first: int
    end: int
    is_swapped: bool


def swap(
    row: Row, spans: np.ndarray, names: list[str | None], tokens: RowEncoder
) -> tuple[Row, list[Suspect]]:
    """Put the names in place of the spans of tokens. None leaves a span as it is.

    A span that touches the last one, or follows a swapped one, stays too: it is its context.
    """
    sources, ids, suspects, done = [], [], list[Suspect](), 0
    room = tokens.max_length - len(row.ids)
    for (first, end), name in sorted(zip(spans.tolist(), names, strict=True), key=lambda s: s[0]):
        if suspects and first <= done:
            continue
        pieces = tokens.pieces(f" {name}").ids.tolist() if name else []
        is_swapped = 0 < len(pieces) <= room + end - first
        is_swapped &= not (suspects and suspects[-1].is_swapped)
        pieces = pieces if is_swapped else row.ids[first:end].tolist()
        ids += [*row.ids[done:first], *pieces]
        sources += [*range(done, first), *[first] * len(pieces)]
        suspects.append(Suspect(len(ids) - len(pieces), len(ids), is_swapped))
        done, room = end, room + end - first - len(pieces)
    sources += range(done, len(row.ids))
    changed = np.array([*ids, *row.ids[done:]])
    return Row(changed, row.type_ids[sources], row.segments[sources], row.offsets, ()), suspects


class Wklm(PractisingGraft):
    Options = PracticeOptions
    practises = "swapped mentions and masked words"

    def __init__(
        self,
        options: PracticeOptions,
        encoder: EncoderShape,
        channels: list[ChannelSpec],
        width: int,
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.judge = zero_linear(2 * encoder.hidden, 1)
        self.guess = Guess(encoder.hidden, encoder.embedding)

    @classmethod
    def request(cls, options: PracticeOptions, graph: KnowledgeGraph) -> Request:
        return Request(ONE_ENTITY, lessons_only=True)

    def objective(self, practice: Practice) -> Tensor:
        rows, suspects = zip(*_swapped_rows(practice), strict=True)
        changed = practice.on(rows)
        found = [(row, *one) for row, own in enumerate(suspects) for one in own]
        row, first, end, is_swapped = practice.tensor(np.array(found, int).reshape(-1, 4)).T
        hidden_words = changed.draw_words(_MASKED)
        for number, start, stop, _ in found:
            hidden_words[number, start:stop] = False
        states, _ = changed.read(hidden_words)

        last = changed.batch["attention_mask"].sum(1)[row] - 1
        around = states[row, (first - 1).clamp(min=0)], states[row, end.minimum(last)]
        logits = self.judge(torch.cat(around, 1))[:, 0].float()
        losses = F.binary_cross_entropy_with_logits(logits, is_swapped.float(), reduction="none")
        return mean_or_zero(losses) + changed.word_loss(self.guess, states, hidden_words)


def _swapped_rows(practice: Practice) -> list[tuple[Row, list[Suspect]]]:
    """With several graphs, each update takes one."""
    random, channels = practice.random, practice.material.channels
    number = int(random.choice(list(channels)))
    graph, placed = channels[number].graph, [row.links[number].mentions for row in practice.rows]
    peers = draw_peers(graph, np.concatenate([own.entities[:, 0] for own in placed]), random)
    peers[random.random(len(peers)) > _SWAPPED] = -1
    names = iter([graph.entity(peer).label if peer >= 0 else None for peer in peers])
    return [
        swap(row, own.tokens, [next(names) for _ in own.tokens], practice.material.tokens)
        for row, own in zip(practice.rows, placed, strict=True)
    ]
