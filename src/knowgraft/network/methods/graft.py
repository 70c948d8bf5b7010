"""`graft`: entities and their relations, put in early and softly. Every addition starts at zero."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features import paths
from knowgraft.network.features.pairs import DERIVED, kind_names
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.arbiter import Arbiter, believed
from knowgraft.network.layers.attention import AttentionEdit
from knowgraft.network.layers.entities import mixed
from knowgraft.network.layers.masking import masked_mean, masked_softmax
from knowgraft.network.layers.relations import pair_bias, relation_summary
from knowgraft.network.methods.base import Graft, zero_linear
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge

_KEY_WIDTH = 64
_NO_CANDIDATE = -50.0
_ANCESTOR, _DESCENDANT = DERIVED.index("ancestor"), DERIVED.index("descendant")
# Adam moves a weight by about the learning rate at each step. These gains let weights that start
# at zero, and that few inputs touch, come to matter within a few hundred steps.
_BIAS_GAIN = 20.0
_FEATURE_GAIN = 4.0
_PATH_GAIN = 5.0


@dataclass(frozen=True)
class GraftOptions:
    layer: int = option(1, "The layer, from 0, whose input receives the additions.", low=0)
    vectors: str = option("text", "The set of entity vectors, or none.")
    flags: bool = option(True, "Mark the first and last token of each mention.")
    summary: bool = option(True, "Tell each token how it is related to the other mentions.")
    bias: bool = option(True, "Bias attention between related mentions.")
    paths: bool = option(True, "Give the head the one- and two-hop paths between a pair's texts.")
    arbiter: bool = option(False, "Let the graphs' candidates compete, and gate each graph.")


class EarlyGraft(Graft):
    Options = GraftOptions
    bias_is_optional = True

    def __init__(
        self, options: GraftOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.layer = min(options.layer, encoder.layers - 1)
        self.parts = nn.ModuleList(_Part(options, encoder, channel) for channel in channels)
        self.biases = options.bias and encoder.takes_bias
        self.arbiter = (
            Arbiter(encoder.hidden, len(channels), encoder.causal) if options.arbiter else None
        )
        self.kinds = [len(kind_names(channel)) for channel in channels]
        self.summary_width = (
            2 * sum(self.kinds) + len(channels) * (width + paths.WIDTH)
        ) * options.paths

    @classmethod
    def request(cls, options: GraftOptions, graph: KnowledgeGraph) -> Request:
        related = options.summary or options.bias or options.paths
        vectors = None if options.vectors == "none" else options.vectors
        return Request(vectors=vectors, pairs=related, paths=options.paths, nested=related)

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> Tensor | None:
        if layer != self.layer:
            return None
        pairs = zip(self.parts, inputs.graphs, strict=True)
        offers: list[_Offer] = [part(states, graph, inputs.segments) for part, graph in pairs]
        if self.arbiter is not None:
            linked = torch.stack([graph.linked for graph in inputs.graphs], -1)
            evidence = torch.stack([offer.evidence for offer in offers], -1)
            beliefs = self.arbiter(states, inputs.mask, evidence, linked).unbind(-1)
            offers = list(map(_Offer.believed, offers, beliefs))
            inputs.notes["beliefs"] = dict(enumerate(beliefs))
        inputs.notes["weights"] = {
            index: offer.weights for index, offer in enumerate(offers) if offer.weights is not None
        }
        return sum((offer.addition for offer in offers[1:]), offers[0].addition)

    def attention(self, layer: int, inputs: Inputs) -> AttentionEdit | None:
        # An arbiter has yet to speak in the earlier layers, and no graph may pass it by.
        if not self.biases or (self.arbiter is not None and layer < self.layer):
            return None
        # The graphs' ties are joined while they are few numbers, and not planes of the batch.
        pairs, weights = zip(*(_ties(inputs, n) for n in range(len(self.parts))), strict=True)
        before = itertools.accumulate(self.kinds, initial=0)
        renumbered = [
            torch.cat([own[:3], own[3:] + n]) for own, n in zip(pairs, before, strict=False)
        ]
        table = _BIAS_GAIN * torch.cat([part.bias[layer] for part in self.parts])  # type: ignore[index]
        return AttentionEdit(
            pair_bias(torch.cat(renumbered, 1), torch.cat(weights), table, inputs.mask)
        )

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        inputs.notes["context"] = masked_mean(states, inputs.mask)
        return states

    def summary(self, inputs: Inputs) -> Tensor | None:
        if not self.options.paths:
            return None
        features = []
        first = (inputs.segments == 1)[..., None]
        for index, kinds in enumerate(self.kinds):
            ties = relation_summary(*_ties(inputs, index), kinds, inputs.segments)
            across = ties[..., kinds:] * first
            totals = across.sum(1)
            # Whether "dog" implies "animal" turns on the context ("no dog"), so the head gets the
            # product of the two. Given them apart, it would have to learn an exclusive or.
            # A tie through a rare sense counts in full: the tie itself speaks for that sense.
            upward = (3 * (totals[:, _ANCESTOR] - totals[:, _DESCENDANT])).clamp(-1, 1)[:, None]
            features += [across.amax(1), totals.log1p(), upward * inputs.notes["context"]]
            features.append(_PATH_GAIN * _paths(inputs, index))
        return _FEATURE_GAIN * torch.cat(features, -1)


def _ties(inputs: Inputs, graph: int) -> tuple[Tensor, Tensor]:
    """A graph's pairs of tokens. Under an arbiter, each counts as far as its first is believed."""
    pairs, weights = inputs.graphs[graph].pairs
    if "beliefs" not in inputs.notes:
        return pairs, weights
    belief = inputs.notes["beliefs"][graph]
    places = pairs[0] * belief.shape[1] + pairs[1]
    return pairs, weights * belief.flatten().index_select(0, places)


def _paths(inputs: Inputs, graph: int) -> Tensor:
    own = inputs.graphs[graph]
    if "beliefs" not in inputs.notes:
        return own.paths
    return own.paths * masked_mean(inputs.notes["beliefs"][graph][..., None], own.linked)


class _Offer(NamedTuple):
    """What one graph would add to a batch."""

    addition: Tensor
    """(B, L, hidden)"""
    weights: Tensor | None
    """(B, L, 1 + C) of no candidate, and of each."""
    evidence: Tensor
    """(B, L) how well the candidates, taken together, fit the context."""

    def believed(self, belief: Tensor) -> "_Offer":
        weights = None if self.weights is None else believed(self.weights, belief)
        return _Offer(self.addition * belief[..., None], weights, self.evidence)


class _Part(nn.Module):
    """What one graph adds to the tokens' states."""

    def __init__(self, options: GraftOptions, encoder: EncoderShape, channel: ChannelSpec) -> None:
        super().__init__()
        self.kinds, hidden = len(kind_names(channel)), encoder.hidden
        self.flags = zero_linear(3, hidden) if options.flags else None
        self.summary = zero_linear(2 * self.kinds, hidden) if options.summary else None
        self.causal, biases = encoder.causal, options.bias and encoder.takes_bias
        shape = encoder.layers, self.kinds, encoder.heads
        self.bias = nn.Parameter(torch.zeros(shape)) if biases else None
        self.value = zero_linear(channel.width, hidden) if channel.width else None
        if channel.width:
            self.key = nn.Linear(channel.width, _KEY_WIDTH, bias=False)
            self.query = zero_linear(hidden, _KEY_WIDTH)

    def forward(self, states: Tensor, graph: Knowledge, segments: Tensor) -> _Offer:
        addition, weights = torch.zeros_like(states), None
        evidence = torch.zeros_like(states[..., 0], dtype=torch.float32)
        if self.value is not None:
            candidates, priors = graph.per_token(graph.candidates), graph.per_token(graph.priors)
            keys = F.embedding(candidates, self.key(graph.vectors))
            fit = (keys @ self.query(states)[..., None]).squeeze(-1) / _KEY_WIDTH
            scores = fit + priors.clamp(min=1e-9).log()
            weights = masked_softmax(scores, priors > 0)
            evidence = scores.masked_fill(priors <= 0, _NO_CANDIDATE).logsumexp(-1)
            values = self.value(graph.vectors) * graph.vectors.shape[1] ** -0.5
            addition = addition + mixed(values, candidates, weights)
            weights = F.pad(weights, (1, 0))
        if self.flags is not None:
            padded = F.pad(graph.mention, (1, 1))
            marks = [graph.linked, graph.mention != padded[:, :-2], graph.mention != padded[:, 2:]]
            flags = torch.stack(marks, -1) & graph.linked[..., None]
            addition = addition + self.flags(_FEATURE_GAIN * flags.float())
        if self.summary is not None:
            pairs, strengths = graph.pairs
            if self.causal:  # a token hears only of the mentions before it
                strengths = strengths * (pairs[2] < pairs[1])
            related = relation_summary(pairs, strengths, self.kinds, segments)
            addition = addition + self.summary(_FEATURE_GAIN * related)
        return _Offer(addition, weights, evidence)
