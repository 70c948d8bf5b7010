"""LUKE (Yamada et al. 2020): entities are tokens, and each kind of pair has its own query."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.attention import AttentionEdit
from knowgraft.network.layers.contrastive import Guess
from knowgraft.network.layers.entities import WORD_SIZE, EntityProjection
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
)
from knowgraft.network.methods.base import ExtraTokens, zero_linear
from knowgraft.network.methods.inputs import EncoderShape, Inputs


@dataclass(frozen=True)
class LukeOptions(PracticeOptions):
    vectors: str = option("text", "The set of entity vectors.")
    spacing: int = option(6, "Take one mention for this many tokens; 0 for all.", low=0)


def entity_aware_scores(changes: Tensor, is_entity: Tensor, query: Tensor, key: Tensor) -> Tensor:
    """(q_i D) . k_j, where q + q D is the query of a word to an entity, of an entity to a word,
    or of an entity to an entity. Between words the query is the encoder's own.

    `changes` holds the three D, each (heads, d, d). `is_entity` is (L,), and q is (B, heads, L, d).
    """
    word_to_entity, entity_to_word, entity_to_entity = (query @ d for d in changes.unbind())
    entity = is_entity[:, None]
    to_entities = torch.where(entity, entity_to_entity, word_to_entity) @ (key * entity).mT
    return to_entities + (entity_to_word * entity) @ (key * ~entity).mT


class Luke(PractisingGraft):
    Options = LukeOptions
    practises = "masked entities"

    def __init__(
        self, options: LukeOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        size, depth = encoder.embedding, encoder.head_size
        self.projections = nn.ModuleList(EntityProjection(c.width, size) for c in channels)
        self.entity_type = nn.Parameter(torch.zeros(size))
        self.changes = nn.Parameter(torch.zeros(encoder.layers, 3, encoder.heads, depth, depth))
        self.to_words = zero_linear(encoder.hidden, width)
        self.guesses = nn.ModuleList(Guess(encoder.hidden, c.width) for c in channels)

    @classmethod
    def request(cls, options: LukeOptions, graph: KnowledgeGraph) -> Request:
        return Request(ONE_ENTITY, options.vectors, spacing=options.spacing, as_tokens="entities")

    def text(self, inputs: Inputs) -> list[ExtraTokens]:
        """A token for each mention, and a masked entity for each span that the task marks."""
        tables = [p(g.vectors) for p, g in zip(self.projections, inputs.graphs, strict=True)]
        vectors = [F.embedding(g.entities, t) for g, t in zip(inputs.graphs, tables, strict=True)]
        if inputs.spans is not None:
            vectors.append(tables[0][0].expand(*inputs.spans.shape[:2], -1))
        covers = _covers(inputs)
        places = torch.arange(covers.shape[2], device=covers.device)
        middles = (covers * places).sum(2) // covers.sum(2).clamp(min=1)
        real = covers.any(2)
        sees = real[..., None] & inputs.mask[:, None]
        embedded = WORD_SIZE * (torch.cat(vectors, 1) + self.entity_type)
        return [ExtraTokens(torch.zeros_like(middles), middles, real.long(), sees, embedded)]

    def attention(self, layer: int, inputs: Inputs) -> AttentionEdit:
        is_entity = inputs.notes["own_tokens"]
        return AttentionEdit(scores=(partial(entity_aware_scores, self.changes[layer], is_entity),))

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        """A head reads an entity token through the words that it stands for."""
        entities = self.to_words(inputs.notes["extra_states"][0])
        return states + _covers(inputs).mT.to(entities.dtype) @ entities

    def objective(self, practice: Practice) -> Tensor:
        hidden = [practice.draw(graph.real) for graph in practice.graphs]
        masked = [graph.masked(own) for graph, own in zip(practice.graphs, hidden, strict=True)]
        states, losses = practice.read(graphs=masked).inputs.notes["extra_states"][0], []
        for guess, graph, own in zip(self.guesses, practice.graphs, hidden, strict=True):
            tokens, states = states.tensor_split([own.shape[1]], dim=1)
            losses.append(guess(tokens[own], graph.vectors, graph.entities[own]))
        return torch.stack(losses).sum()


def _covers(inputs: Inputs) -> Tensor:
    """(B, F, L) the words of each entity token."""
    parts = [graph.covers for graph in inputs.graphs]
    if inputs.spans is not None:
        places = torch.arange(inputs.mask.shape[1], device=inputs.mask.device)
        parts.append((inputs.spans[..., :1] <= places) & (places < inputs.spans[..., 1:]))
    return torch.cat(parts, 1)
