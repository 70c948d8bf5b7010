"""KEPLER (Wang et al. 2021): the encoder learns to embed a graph by reading its descriptions."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.descriptions import description
from knowgraft.graph.relations import INVERSE
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.features.sampling import sample_facts
from knowgraft.network.layers.losses import ContrastiveHead, mean_or_zero
from knowgraft.network.layers.pooling import masked_mean
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
    require_facts,
)
from knowgraft.network.methods.inputs import EncoderShape

MARGIN = 4.0
_MAX_DESCRIPTION = 100  # characters


@dataclass(frozen=True)
class KeplerOptions(PracticeOptions):
    facts: int = option(8, "The number of facts of each graph in an update.", low=2)


def transe_loss(heads: Tensor, relations: Tensor, tails: Tensor, is_false: Tensor) -> Tensor:
    """Add the mean -log sigmoid(score) of facts and the mean -log sigmoid(-score) of negatives.

    The score is 4 - |h + r - t|, and `heads`, `relations` and `tails` are (K, d). `is_false` is
    (K, K). Where it is true, fact i with the tail or the head of fact j is a negative sample.
    """
    other_tails = MARGIN - ((heads + relations)[:, None] - tails).norm(dim=2)
    other_heads = MARGIN - (heads + (relations - tails)[:, None]).norm(dim=2)
    negatives = torch.cat([other_tails[is_false], other_heads[is_false]])
    return mean_or_zero(F.softplus(-other_tails.diagonal())) + mean_or_zero(F.softplus(negatives))


class Kepler(PractisingGraft):
    Options = KeplerOptions
    practises = "knowledge embedding and masked words"

    def __init__(
        self, options: KeplerOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        sizes = [(len(channel.edge_types), encoder.hidden) for channel in channels]
        self.relations = nn.ParameterList(torch.zeros(size) for size in sizes)
        self.guess = ContrastiveHead(encoder.hidden, encoder.embedding)

    @classmethod
    def request(cls, options: KeplerOptions, graph: KnowledgeGraph) -> Request:
        require_facts("kepler", graph)
        return Request(ONE_ENTITY, lessons_only=True)

    def objective(self, practice: Practice) -> Tensor:
        """Add the masked-word loss on half the rows, and TransE's on their entities' facts."""
        texts = practice.on(practice.rows[::2])
        hidden_words = texts.draw_words()
        loss = texts.word_loss(self.guess, texts.read(hidden_words).states, hidden_words)
        each = zip(practice.material.channels.items(), self.relations, strict=True)
        for (number, channel), relations in each:
            graph, types = channel.graph, channel.spec.edge_types
            entities = practice.entities(number)
            facts = sample_facts(graph, entities, types, practice.random)[: self.options.facts]
            if not len(facts):
                continue
            heads, kinds, tails = _without_inverses(facts, types).T
            vectors = _embed(practice, graph, np.concatenate([heads, tails]))
            is_false = practice.tensor((heads[:, None] != heads) & (tails[:, None] != tails))
            head_vectors, tail_vectors = vectors.chunk(2)
            loss = loss + transe_loss(head_vectors, relations[kinds], tail_vectors, is_false)
        return loss


def _without_inverses(facts: np.ndarray, types: tuple[str, ...]) -> np.ndarray:
    """Rewrite the (K, 3) facts that have an inverse edge type, by swapping head and tail."""
    forward = np.array([types.index(name.removeprefix(INVERSE)) for name in types])[facts[:, 1]]
    turned = np.where((forward != facts[:, 1])[:, None], facts[:, ::-1], facts)
    turned[:, 1] = forward
    return turned


def _embed(practice: Practice, graph: KnowledgeGraph, entities: np.ndarray) -> Tensor:
    """Encode K entities' descriptions as (K, hidden) vectors, whose norm is the margin.

    Without that norm, the quickest way to meet the margin would be to shrink every state.
    """
    texts = [description(graph, entity)[:_MAX_DESCRIPTION] for entity in entities]
    states, inputs = practice.on([*map(practice.material.tokens.row, texts)]).read()
    return MARGIN * F.normalize(masked_mean(states, inputs.mask).float())
