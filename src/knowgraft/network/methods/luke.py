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
from knowgraft.network.layers.entities import WORD_EMBEDDING_RMS, EntityProjection
from knowgraft.network.layers.losses import ContrastiveHead
from knowgraft.network.layers.pooling import span_mask
from knowgraft.network.layers.residual import zero_linear
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
)
from knowgraft.network.methods.base import VECTORS_HELP, ExtraTokens
from knowgraft.network.methods.inputs import EncoderShape, Inputs


@dataclass(frozen=True)
class LukeOptions(PracticeOptions):
    vectors: str = option("text", VECTORS_HELP)
    spacing: int = option(6, "Keep at most one mention for this many tokens. 0 keeps all.", low=0)


def entity_aware_scores(changes: Tensor, is_entity: Tensor, query: Tensor, key: Tensor) -> Tensor:
    """Return the (B, heads, L, L) scores (q_i D) . k_j that LUKE adds to a layer's q_i . k_j.

    There is one D for a word that attends to an entity, one for an entity to a word, and one for an
    entity to an entity. Between words nothing is added. `changes` holds the three, as
    (3, heads, d, d). `is_entity` is (L,), and `query` and `key` are (B, heads, L, d).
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
        self.guesses = nn.ModuleList(ContrastiveHead(encoder.hidden, c.width) for c in channels)

    @classmethod
    def request(cls, options: LukeOptions, graph: KnowledgeGraph) -> Request:
        return Request(ONE_ENTITY, options.vectors, spacing=options.spacing, as_tokens="entities")

    def text(self, inputs: Inputs) -> list[ExtraTokens]:
        """Return a token for each mention, and a masked entity for each marked span."""
        tables = [p(g.vectors) for p, g in zip(self.projections, inputs.graphs, strict=True)]
        vectors = [F.embedding(g.entities, t) for g, t in zip(inputs.graphs, tables, strict=True)]
        if inputs.spans is not None:
            vectors.append(tables[0][0].expand(*inputs.spans.shape[:2], -1))
        covers = _covers(inputs)
        positions = torch.arange(covers.shape[2], device=covers.device)
        middles = (covers * positions).sum(2) // covers.sum(2).clamp(min=1)
        real = covers.any(2)
        sees = real[..., None] & inputs.mask[:, None]
        embedded = WORD_EMBEDDING_RMS * (torch.cat(vectors, 1) + self.entity_type)
        return [ExtraTokens(torch.zeros_like(middles), middles, real.long(), sees, embedded)]

    def attention(self, layer: int, inputs: Inputs) -> AttentionEdit:
        is_entity = inputs.notes["own_tokens"]
        return AttentionEdit(scores=(partial(entity_aware_scores, self.changes[layer], is_entity),))

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        """Add each entity token's state to its words, where a head can read it."""
        entities = self.to_words(inputs.notes["extra_states"][0])
        return states + _covers(inputs).mT.to(entities.dtype) @ entities

    def objective(self, practice: Practice) -> Tensor:
        """Mask some entity tokens, and predict their entities."""
        masks = [practice.draw(graph.real) for graph in practice.graphs]
        masked = [graph.masked(mask) for graph, mask in zip(practice.graphs, masks, strict=True)]
        states = practice.read(graphs=masked).inputs.notes["extra_states"][0]
        losses = []
        for guess, graph, mask in zip(self.guesses, practice.graphs, masks, strict=True):
            tokens, states = states.tensor_split([mask.shape[1]], dim=1)
            losses.append(guess(tokens[mask], graph.vectors, graph.entities[mask]))
        return torch.stack(losses).sum()


def _covers(inputs: Inputs) -> Tensor:
    """Return a (B, F, L) mask of the words that each entity token stands for."""
    parts = [graph.covers for graph in inputs.graphs]
    if inputs.spans is not None:
        parts.append(span_mask(inputs.spans, inputs.mask.shape[1]))
    return torch.cat(parts, 1)
