"""The method `graft`: entities and their relations are added to an early layer, from zero."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features import paths
from knowgraft.network.features.pairs import DERIVED_KINDS, kind_names
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.arbiter import Arbiter, scale_by_belief
from knowgraft.network.layers.attention import AttentionEdit
from knowgraft.network.layers.entities import weighted_sum
from knowgraft.network.layers.pooling import masked_mean, masked_softmax
from knowgraft.network.layers.relations import pair_bias, relation_summary, sparse_linear
from knowgraft.network.layers.residual import zero_linear
from knowgraft.network.methods.base import Graft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge, arbitrate

_KEY_WIDTH = 64
_NO_CANDIDATE_SCORE = -50.0
_ANCESTOR, _DESCENDANT = DERIVED_KINDS.index("ancestor"), DERIVED_KINDS.index("descendant")
# Adam moves a weight by about the learning rate at each step. With these gains, weights that start
# at zero and that few inputs touch have an effect within a few hundred steps.
_BIAS_GAIN = 20.0
_FEATURE_GAIN = 4.0
_PATH_GAIN = 5.0


@dataclass(frozen=True)
class GraftOptions:
    layer: int = option(1, "The layer before which knowledge is added. 0 is the first.", low=0)
    vectors: str = option("text", "The entity vectors: distmult, text, an imported set, or none.")
    flags: bool = option(True, "Mark the first and last token of each mention.")
    summary: bool = option(
        True, "Add to each mention's tokens a summary of its relations to the other mentions."
    )
    bias: bool = option(True, "Bias attention between related mentions.")
    paths: bool = option(True, "Give the head the one- and two-hop paths between a pair's texts.")
    arbiter: bool | None = option(
        None, "Learn which graph to trust for each mention. On by default with several graphs."
    )


class EarlyGraft(Graft):
    """Adds entity vectors, mention flags and relations to one layer, and biases attention."""

    Options = GraftOptions
    bias_is_optional = True

    def __init__(
        self, options: GraftOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.layer = min(options.layer, encoder.layers - 1)
        self.parts = nn.ModuleList(_GraphModule(options, encoder, channel) for channel in channels)
        self.biases = options.bias and encoder.takes_bias
        arbitrates = len(channels) > 1 if options.arbiter is None else options.arbiter
        self.arbiter = (
            Arbiter(encoder.hidden, len(channels), encoder.causal) if arbitrates else None
        )
        self.kinds = [len(kind_names(channel)) for channel in channels]
        if options.paths:
            self.summary_width = 2 * sum(self.kinds) + len(channels) * (width + paths.WIDTH)

    @classmethod
    def request(cls, options: GraftOptions, graph: KnowledgeGraph) -> Request:
        related = options.summary or options.bias or options.paths
        vectors = None if options.vectors == "none" else options.vectors
        return Request(vectors=vectors, pairs=related, paths=options.paths, nested=related)

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> Tensor | None:
        if layer != self.layer:
            return None
        results: list[_Contribution] = [
            part(states, graph, inputs.segments)
            for part, graph in zip(self.parts, inputs.graphs, strict=True)
        ]
        if self.arbiter is not None:
            beliefs = arbitrate(self.arbiter, states, inputs, [r.evidence for r in results])
            results = list(map(_Contribution.scaled, results, beliefs))
        inputs.notes["weights"] = {
            index: r.weights for index, r in enumerate(results) if r.weights is not None
        }
        return sum((r.addition for r in results[1:]), results[0].addition)

    def attention(self, layer: int, inputs: Inputs) -> AttentionEdit | None:
        # Before `self.layer` there are no beliefs yet, so a bias would bypass the arbiter.
        if not self.biases or (self.arbiter is not None and layer < self.layer):
            return None
        # Joining the graphs' lists of pairs is cheaper than adding up a dense bias for each graph.
        all_pairs, all_weights = [], []
        for index in range(len(self.parts)):
            pairs, weights = _weighted_pairs(inputs, index)
            first_kind = sum(self.kinds[:index])
            all_pairs.append(torch.cat([pairs[:3], pairs[3:] + first_kind]))
            all_weights.append(weights)
        table = _BIAS_GAIN * torch.cat([part.bias[layer] for part in self.parts])  # type: ignore[index]
        bias = pair_bias(torch.cat(all_pairs, 1), torch.cat(all_weights), table, inputs.mask)
        return AttentionEdit(bias)

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        inputs.notes["context"] = masked_mean(states, inputs.mask)
        return states

    def summary(self, inputs: Inputs) -> Tensor | None:
        if not self.options.paths:
            return None
        features = []
        in_first_text = (inputs.segments == 1)[..., None]
        for index, kinds in enumerate(self.kinds):
            relations = relation_summary(*_weighted_pairs(inputs, index), kinds, inputs.segments)
            across = relations[..., kinds:] * in_first_text
            totals = across.sum(1)
            # Whether "dog" implies "animal" turns on the context ("no dog"), so the head gets the
            # product of direction and context. Given them apart, it would have to learn an XOR.
            # With the factor 3, a relation through a rare sense counts in full, since the relation
            # is itself evidence for that sense.
            direction = totals[:, _ANCESTOR] - totals[:, _DESCENDANT]
            upward = (3 * direction).clamp(-1, 1)[:, None]
            features += [across.amax(1), totals.log1p(), upward * inputs.notes["context"]]
            features.append(_PATH_GAIN * _weighted_paths(inputs, index))
        return _FEATURE_GAIN * torch.cat(features, -1)


def _weighted_pairs(inputs: Inputs, graph: int) -> tuple[Tensor, Tensor]:
    """Return a graph's (4, P) pairs, and their (P,) weights times the first token's belief."""
    pairs, weights = inputs.graphs[graph].pairs
    if "beliefs" not in inputs.notes:
        return pairs, weights
    belief = inputs.notes["beliefs"][graph]
    tokens = pairs[0] * belief.shape[1] + pairs[1]
    return pairs, weights * belief.flatten().index_select(0, tokens)


def _weighted_paths(inputs: Inputs, graph: int) -> Tensor:
    """Return a graph's (B, 14) path features, times the mean belief of the linked tokens."""
    knowledge = inputs.graphs[graph]
    if "beliefs" not in inputs.notes:
        return knowledge.paths
    belief = inputs.notes["beliefs"][graph]
    return knowledge.paths * masked_mean(belief[..., None], knowledge.linked)


class _Contribution(NamedTuple):
    """What one graph would add to a batch."""

    addition: Tensor
    """(B, L, hidden)"""
    weights: Tensor | None
    """(B, L, 1 + C) the weight of no candidate, and then that of each candidate."""
    evidence: Tensor
    """(B, L) how well the candidates, taken together, fit the context."""

    def scaled(self, belief: Tensor) -> "_Contribution":
        weights = None if self.weights is None else scale_by_belief(self.weights, belief)
        return _Contribution(self.addition * belief[..., None], weights, self.evidence)


class _GraphModule(nn.Module):
    """Computes what one graph adds to the tokens' states."""

    def __init__(self, options: GraftOptions, encoder: EncoderShape, channel: ChannelSpec) -> None:
        super().__init__()
        hidden = encoder.hidden
        self.kinds, self.causal = len(kind_names(channel)), encoder.causal
        self.flags = zero_linear(3, hidden) if options.flags else None
        self.summary = zero_linear(2 * self.kinds, hidden) if options.summary else None
        biases = options.bias and encoder.takes_bias
        shape = encoder.layers, self.kinds, encoder.heads
        self.bias = nn.Parameter(torch.zeros(shape)) if biases else None
        self.value = zero_linear(channel.width, hidden) if channel.width else None
        if channel.width:
            self.key = nn.Linear(channel.width, _KEY_WIDTH, bias=False)
            self.query = zero_linear(hidden, _KEY_WIDTH)

    def forward(self, states: Tensor, graph: Knowledge, segments: Tensor) -> _Contribution:
        """Sum the entity vectors, the flags and the relation summary, for (B, L, hidden) states."""
        addition, weights = torch.zeros_like(states), None
        evidence = torch.zeros_like(states[..., 0], dtype=torch.float32)
        if self.value is not None:
            candidates, priors = graph.per_token(graph.candidates), graph.per_token(graph.priors)
            keys = F.embedding(candidates, self.key(graph.vectors))
            fit = (keys @ self.query(states)[..., None]).squeeze(-1) / _KEY_WIDTH
            scores = fit + priors.clamp(min=1e-9).log()
            weights = masked_softmax(scores, priors > 0)
            evidence = scores.masked_fill(priors <= 0, _NO_CANDIDATE_SCORE).logsumexp(-1)
            values = self.value(graph.vectors) * graph.vectors.shape[1] ** -0.5
            addition = addition + weighted_sum(values, candidates, weights)
            weights = F.pad(weights, (1, 0))
        if self.flags is not None:
            padded = F.pad(graph.mention, (1, 1))
            is_first, is_last = graph.mention != padded[:, :-2], graph.mention != padded[:, 2:]
            flags = torch.stack([graph.linked, is_first, is_last], -1) & graph.linked[..., None]
            addition = addition + self.flags(_FEATURE_GAIN * flags.float())
        if self.summary is not None:
            pairs, strengths = graph.pairs
            if self.causal:  # a token may be related only to the tokens before it
                strengths = strengths * (pairs[2] < pairs[1])
            related = relation_summary(pairs, strengths, self.kinds, segments)
            addition = addition + _FEATURE_GAIN * sparse_linear(related, self.summary)
        return _Contribution(addition, weights, evidence)
