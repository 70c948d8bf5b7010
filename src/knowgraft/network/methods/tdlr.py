"""TDLR, reimplemented from its paper: vectors at the input, and concept masks in self-attention."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.pairs import DERIVED_KINDS
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.attention import AttentionEdit, as_bias, combine_edits, concept_mask
from knowgraft.network.layers.residual import limit_norm, zero_linear
from knowgraft.network.methods.base import Graft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge

Mask = Literal["normalised", "unnormalised", "soft", "none"]
# Adam moves every weight by about the learning rate, so a projection's output grows with the
# width of its input. Divided by that width, it learns equally fast for any number of vectors.
_PROJECTION_GAIN = 50.0


@dataclass(frozen=True)
class TdlrOptions:
    """The defaults start as the pretrained encoder. The paper's form is a recipe: tdlr-literal."""

    mask: Mask = option("soft", "How the concept mask is applied to attention.")
    layers: tuple[int, ...] | None = option(
        None, "The layer that each graph masks; -1 is the last. A single graph masks all listed."
    )
    neighbours: bool = option(False, "Let a concept also attend to its neighbours in the graph.")
    vectors: str = option("auto", "The entity vectors to add to the embeddings, or none.")
    place: Literal["first", "last"] = option(
        "last", "Whether to mask the first or the last layers, unless `layers` is set."
    )
    special: bool = option(True, "Let a concept also attend to special tokens such as [CLS].")
    strength: float = option(0.0, "The soft mask's initial penalty on a masked logit.")
    gain: float = option(20.0, "A multiplier on the learning rate of `strength`.", low=1)
    bound: float = option(
        0.5,
        "The largest norm of the added vector, relative to the embedding's. 0 is no limit.",
        low=0,
    )


def _masked_layers(graphs: list[int], options: TdlrOptions, depth: int) -> list[tuple[int, int]]:
    """Return the (layer, graph) of each mask. A single graph masks all the given layers."""
    start = 0 if options.place == "first" else -len(graphs)
    layers = options.layers or [(start + index) % depth for index in range(len(graphs))]
    if len(graphs) == 1:
        graphs = [graphs[0] for _ in layers]
    if graphs and (len(layers) != len(graphs) or not all(-depth <= n < depth for n in layers)):
        raise KnowgraftError(
            f"tdlr.layers must give each graph a layer from 0 to {depth - 1}, or from "
            f"{-depth} to -1, not {list(layers)}."
        )
    return [(layer % depth, graph) for layer, graph in zip(layers, graphs, strict=False)]


class Tdlr(Graft):
    Options = TdlrOptions
    reads_word_vectors = True

    def __init__(
        self, options: TdlrOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.embedded = [index for index, channel in enumerate(channels) if channel.width]
        total = sum(channel.width for channel in channels)
        self.project = zero_linear(total, encoder.embedding) if total else None
        self.scale = _PROJECTION_GAIN / max(total, 1) if options.bound else max(total, 1) ** -0.5

        # The channels that link stop words are those of word vectors, which give no mask.
        masked = [i for i, channel in enumerate(channels) if not channel.request.link.stop_words]
        if options.mask == "none":
            masked = []
        self.masks = _masked_layers(masked, options, encoder.layers)
        shape = len(self.masks), encoder.heads, 1, 1
        strengths = torch.full(shape, options.strength / options.gain)
        self.strengths = nn.Parameter(strengths) if options.mask == "soft" else None

    @classmethod
    def request(cls, options: TdlrOptions, graph: KnowledgeGraph) -> Request:
        if graph.about.kind == "words":
            return Request(LinkOptions(max_candidates=1, stop_words=True), "auto")
        vectors = None if options.vectors == "none" else options.vectors
        return Request(vectors=vectors, pairs=options.neighbours)

    @classmethod
    def hooks(cls, options: TdlrOptions) -> set[str]:
        return {"embeddings"} if options.mask == "none" else {"embeddings", "attention"}

    def embeddings(self, inputs: Inputs) -> Tensor | None:
        if self.project is None:
            return None
        graphs = [inputs.graphs[index] for index in self.embedded]
        joined = torch.cat([graph.expected(graph.vectors) for graph in graphs], dim=-1)
        addition = self.project(joined * self.scale)
        if not self.options.bound:
            return addition
        assert inputs.pieces is not None
        return limit_norm(addition, inputs.pieces, self.options.bound)

    def attention(self, layer: int, inputs: Inputs) -> AttentionEdit | None:
        return combine_edits(
            self._edit(self._mask(inputs.graphs[graph], inputs.segments), index)
            for index, (masked_layer, graph) in enumerate(self.masks)
            if masked_layer == layer
        )

    def _mask(self, graph: Knowledge, segments: Tensor) -> Tensor:
        """Build the paper's mask K, as (B, 1, L, L)."""
        mask = concept_mask(graph.mention)
        if self.options.special:  # many heads put their spare attention on special tokens
            mask = mask | (segments == 0)[:, None]
        if self.options.neighbours:
            (row, token, other, kind), weights = graph.pairs
            is_neighbour = (kind == DERIVED_KINDS.index("synonym")) | (kind >= len(DERIVED_KINDS))
            length = mask.shape[1]
            indices = (row * length + token) * length + other
            totals = torch.zeros_like(mask, dtype=weights.dtype).flatten()
            totals = totals.index_add(0, indices, weights * is_neighbour)
            mask = mask | (totals > 0).view_as(mask)
        return mask[:, None]

    def _edit(self, mask: Tensor, index: int) -> AttentionEdit:
        """Apply a mask K. The paper's Eq. 1, A* = (A * K) / Z, adds log K to the logits."""
        if self.strengths is not None:
            return AttentionEdit(bias=-self.options.gain * self.strengths[index] * ~mask)
        if self.options.mask == "unnormalised":
            return AttentionEdit(factor=mask.float())
        return AttentionEdit(bias=as_bias(mask))
