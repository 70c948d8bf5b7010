"""WKLM (Xiong et al. 2020): the encoder learns to spot a mention swapped for one of its type."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.features.sampling import sample_same_type
from knowgraft.network.layers.losses import ContrastiveHead, mean_or_zero
from knowgraft.network.layers.residual import zero_linear
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
)
from knowgraft.network.methods.inputs import EncoderShape
from knowgraft.tasks.encoding.rows import Row, RowEncoder

_SWAP_RATE = 0.5
_MASK_RATE = 0.05


class MentionSpan(NamedTuple):
    """A mention's tokens in the changed row."""

    first: int
    end: int
    is_swapped: bool


def swap_mentions(
    row: Row, spans: np.ndarray, names: list[str | None], tokens: RowEncoder
) -> tuple[Row, list[MentionSpan]]:
    """Replace each span of tokens by its name, and return the new row and the mentions in it.

    A span is kept if its name is None or does not fit. It is also kept, as context, if it touches
    the span before it or follows a swapped one.
    """
    ids: list[int] = []
    sources: list[int] = []  # the old token that each new one takes its type and segment from
    mentions: list[MentionSpan] = []
    done = 0
    room = tokens.max_length - len(row.ids)
    for (first, end), name in sorted(zip(spans.tolist(), names, strict=True), key=lambda s: s[0]):
        if mentions and first <= done:
            continue
        pieces = tokens.pieces(f" {name}").ids.tolist() if name else []
        fits = 0 < len(pieces) <= room + end - first
        is_swapped = fits and not (mentions and mentions[-1].is_swapped)
        if not is_swapped:
            pieces = row.ids[first:end].tolist()
        ids += [*row.ids[done:first], *pieces]
        sources += [*range(done, first), *[first] * len(pieces)]
        mentions.append(MentionSpan(len(ids) - len(pieces), len(ids), is_swapped))
        room += end - first - len(pieces)
        done = end
    sources += range(done, len(row.ids))
    changed = np.array([*ids, *row.ids[done:]])
    return Row(changed, row.type_ids[sources], row.segments[sources], row.offsets, ()), mentions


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
        self.guess = ContrastiveHead(encoder.hidden, encoder.embedding)

    @classmethod
    def request(cls, options: PracticeOptions, graph: KnowledgeGraph) -> Request:
        return Request(ONE_ENTITY, lessons_only=True)

    def objective(self, practice: Practice) -> Tensor:
        """Predict from the tokens around a mention whether it was swapped, and masked words too."""
        rows, mentions = zip(*_swapped_rows(practice), strict=True)
        changed = practice.on(rows)
        found = [(row, *mention) for row, in_row in enumerate(mentions) for mention in in_row]
        row, first, end, is_swapped = practice.tensor(np.array(found, int).reshape(-1, 4)).T
        hidden_words = changed.draw_words(_MASK_RATE)
        for number, start, stop, _ in found:
            hidden_words[number, start:stop] = False
        states, _ = changed.read(hidden_words)

        last = changed.batch["attention_mask"].sum(1)[row] - 1
        around = states[row, (first - 1).clamp(min=0)], states[row, end.minimum(last)]
        logits = self.judge(torch.cat(around, 1))[:, 0].float()
        losses = F.binary_cross_entropy_with_logits(logits, is_swapped.float(), reduction="none")
        return mean_or_zero(losses) + changed.word_loss(self.guess, states, hidden_words)


def _swapped_rows(practice: Practice) -> list[tuple[Row, list[MentionSpan]]]:
    """Swap about half of each row's mentions. With several graphs, a batch uses one at random."""
    random, channels = practice.random, practice.material.channels
    number = int(random.choice(list(channels)))
    graph = channels[number].graph
    by_row = [row.links[number].mentions for row in practice.rows]
    entities = np.concatenate([mentions.entities[:, 0] for mentions in by_row])
    peers = sample_same_type(graph, entities, random)
    peers[random.random(len(peers)) > _SWAP_RATE] = -1
    names = iter([graph.entity(peer).label if peer >= 0 else None for peer in peers])
    tokens = practice.material.tokens
    return [
        swap_mentions(row, mentions.tokens, [next(names) for _ in mentions.tokens], tokens)
        for row, mentions in zip(practice.rows, by_row, strict=True)
    ]
