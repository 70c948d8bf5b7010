"""CoLAKE (Sun et al. 2020): words, entities and relations are the nodes of one input graph."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.entities import WORD_EMBEDDING_RMS, EntityProjection
from knowgraft.network.layers.losses import ContrastiveHead, class_loss
from knowgraft.network.layers.residual import limit_norm, zero_linear
from knowgraft.network.methods.auxiliary import (
    ONE_ENTITY,
    Practice,
    PracticeOptions,
    PractisingGraft,
    require_facts,
)
from knowgraft.network.methods.base import VECTORS_HELP, ExtraTokens
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge


@dataclass(frozen=True)
class ColakeOptions(PracticeOptions):
    vectors: str = option("text", VECTORS_HELP)
    neighbours: int = option(2, "The most facts for each mention.", low=1)
    spacing: int = option(16, "Keep at most one mention for this many tokens. 0 keeps all.", low=0)


class NodeEmbeddings(nn.Module):
    """Embeds one graph's nodes. A mention's words are the anchor to which each fact is attached:

    anchor (position p) -- relation (p + 1) -- neighbour (p + 2)
    """

    def __init__(self, encoder: EncoderShape, channel: ChannelSpec) -> None:
        super().__init__()
        size, self.masked_relation = encoder.embedding, len(channel.edge_types)
        self.project, self.anchor = EntityProjection(channel.width, size), zero_linear(size, size)
        self.relations = nn.Parameter(torch.randn(self.masked_relation + 1, size))
        self.entity_type, self.relation_type = (nn.Parameter(torch.zeros(size)) for _ in range(2))
        self.guess_entity = ContrastiveHead(encoder.hidden, channel.width)
        self.guess_relation = zero_linear(encoder.hidden, self.masked_relation)

    def entities(self, graph: Knowledge) -> Tensor:
        """Return the (N, embedding) embeddings of the batch's entities."""
        return self.project(graph.vectors) + self.entity_type

    def anchors(self, graph: Knowledge) -> Tensor:
        """Return (B, L, embedding) to add to the words of each mention."""
        anchors = self.anchor(F.embedding(graph.entities, self.entities(graph)))
        return graph.per_token(anchors) * graph.linked[..., None]

    def facts(self, graph: Knowledge) -> ExtraTokens:
        """Return tokens for the relations and then the neighbours, in the order of `_facts`."""
        relations, others = _facts(graph)
        owners = graph.covers[:, 1:, None].expand(-1, -1, graph.neighbours.shape[1], -1)
        owners = owners.flatten(1, 2) & (others > 0)[..., None]
        ends = (owners * torch.arange(owners.shape[2], device=owners.device)).amax(2)
        facts = owners.any(2) * (1 + torch.arange(others.shape[1], device=owners.device))
        vectors = (
            F.embedding(relations, self.relations) + self.relation_type,
            F.embedding(others, self.entities(graph)),
        )
        return ExtraTokens(
            torch.zeros_like(facts).repeat(1, 2),
            torch.cat([ends + 1, ends + 2], 1),
            facts.repeat(1, 2),
            torch.cat([owners, torch.zeros_like(owners)], 1),
            WORD_EMBEDDING_RMS * torch.cat(vectors, 1),
        )


class Colake(PractisingGraft):
    Options = ColakeOptions
    practises = "masked nodes"

    def __init__(
        self, options: ColakeOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.parts = nn.ModuleList(NodeEmbeddings(encoder, channel) for channel in channels)
        self.guess = ContrastiveHead(encoder.hidden, encoder.embedding)

    @classmethod
    def request(cls, options: ColakeOptions, graph: KnowledgeGraph) -> Request:
        require_facts("colake", graph)
        return Request(
            ONE_ENTITY,
            options.vectors,
            1,
            neighbours=options.neighbours,
            spacing=options.spacing,
            as_tokens="facts",
        )

    def embeddings(self, inputs: Inputs) -> Tensor:
        assert inputs.pieces is not None
        anchors = [part.anchors(graph) for part, graph in self._with_parts(inputs.graphs)]
        return limit_norm(torch.stack(anchors).sum(0), inputs.pieces, 1.0)

    def text(self, inputs: Inputs) -> list[ExtraTokens]:
        return [part.facts(graph) for part, graph in self._with_parts(inputs.graphs)]

    def objective(self, practice: Practice) -> Tensor:
        """Predict masked words, relations and entities.

        An entity is masked wherever it occurs, as an anchor or as a neighbour.
        """
        hidden_words = practice.draw_words()
        masked = []
        for part, graph in self._with_parts(practice.graphs):
            vectors = graph.vectors * ~practice.draw(graph.vectors.any(1))[:, None]
            is_hidden = practice.draw(graph.neighbours > 0)
            relations = graph.relations.masked_fill(is_hidden, part.masked_relation)
            masked.append(graph.replaced(vectors=vectors, relations=relations))
        states, inputs = practice.read(hidden_words, masked)

        loss = practice.word_loss(self.guess, states, hidden_words)
        parts = self._with_parts(practice.graphs)
        extra_states = inputs.notes["extra_states"]
        for (part, graph), shown, extra in zip(parts, masked, extra_states, strict=True):
            relations, others = _facts(graph)
            relation_states, other_states = extra.chunk(2, 1)
            hidden = _facts(shown)[0] != relations
            logits = part.guess_relation(relation_states[hidden])
            loss = loss + class_loss(logits, relations[hidden])
            nodes = torch.cat([graph.entities, others], 1)
            hidden = (shown.vectors != graph.vectors).any(1)[nodes]
            node_states = torch.cat([graph.per_mention(states), other_states], 1)
            loss = loss + part.guess_entity(node_states[hidden], graph.vectors, nodes[hidden])
        return loss

    def _with_parts(self, graphs: list[Knowledge]) -> list[tuple[NodeEmbeddings, Knowledge]]:
        return list(zip(self.parts, graphs, strict=True))  # type: ignore[arg-type]


def _facts(graph: Knowledge) -> tuple[Tensor, Tensor]:
    """Return the relation and the other entity of the mentions' facts, each (B, M * neighbours)."""
    anchors = graph.entities[:, 1:]
    return graph.relations[anchors].flatten(1), graph.neighbours[anchors].flatten(1)
