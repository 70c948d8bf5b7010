"""KnowBERT (Peters et al. 2019): a middle layer links mentions, and words attend to them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.contrastive import Guess, mean_or_zero
from knowgraft.network.layers.entities import EntityProjection, add_and_norm
from knowgraft.network.layers.masking import masked_softmax
from knowgraft.network.layers.norm_limit import bounded
from knowgraft.network.layers.transformer import MultiHeadAttention, SelfAttention
from knowgraft.network.methods.auxiliary import EntityOptions, Practice, PractisingGraft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge

_FIRST_TRUST = 1.0, 3.0
"""The first weights of a candidate's fit to its context, and of its prior."""
_SHARE = 0.5
"""Every word gets an addition. Longer than this share of its state, they would drown the text."""


@dataclass(frozen=True)
class KnowBertOptions(EntityOptions):
    max_candidates: int = option(8, "For each mention.", low=1)
    threshold: float = option(-1.0, "A candidate that scores below this is passed over.")


class Recontextualiser(nn.Module):
    """s' = LN(s + sum of softmax(score) e); H' = LN(H + W2 Attention(W1 H, S'))."""

    def __init__(self, options: KnowBertOptions, hidden: int, channel: ChannelSpec) -> None:
        super().__init__()
        width, self.threshold = options.width, options.threshold
        self.down, self.up = nn.Linear(hidden, width, False), nn.Linear(width, hidden, False)
        self.salience, self.span_norm = nn.Linear(width, 1, False), nn.LayerNorm(width)
        self.among_spans, self.norm = SelfAttention(width), nn.LayerNorm(width)
        self.project = EntityProjection(channel.width, width)
        self.trust = nn.Parameter(torch.tensor(_FIRST_TRUST))
        self.null = nn.Parameter(torch.zeros(width))
        self.attend = MultiHeadAttention(width)
        with torch.no_grad():  # the pseudo-inverse of an orthogonal matrix is its transpose
            self.up.weight.copy_(nn.init.orthogonal_(self.down.weight).T)
        for weights in self.attend.out.parameters():
            nn.init.zeros_(weights)

    def forward(self, states: Tensor, graph: Knowledge) -> tuple[Tensor, Tensor, Tensor]:
        """The new states, the weights of the null and the candidates, and each mention's fits."""
        words, nodes = self.down(states), self.project(graph.vectors)
        pooling = masked_softmax(self.salience(words).mT, graph.covers) * graph.covers
        spans = self.among_spans(self.span_norm(pooling @ words), graph.slots)
        fits = spans @ nodes.T * nodes.shape[1] ** -0.5  # (B, 1 + M, N)
        scores = self.trust[0] * fits.gather(2, graph.candidates) + self.trust[1] * graph.priors
        passes = (graph.priors > 0) & (scores >= self.threshold)
        weights = masked_softmax(scores, passes) * passes
        null = 1 - passes.to(weights.dtype).amax(2, keepdim=True)
        chosen = (weights[..., None] * F.embedding(graph.candidates, nodes)).sum(2)
        enhanced = self.norm(spans + chosen + null * self.null)
        addition = bounded(self.up(self.attend(words, enhanced, graph.slots)), states, _SHARE)
        return add_and_norm(states, addition), torch.cat([null, weights], 2), fits


class KnowBert(PractisingGraft):
    Options = KnowBertOptions
    practises = "linking and masked words"

    def __init__(
        self,
        options: KnowBertOptions,
        encoder: EncoderShape,
        channels: list[ChannelSpec],
        width: int,
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.layer = encoder.layers // 2
        self.parts = nn.ModuleList(Recontextualiser(options, encoder.hidden, c) for c in channels)
        self.guess = Guess(encoder.hidden, encoder.embedding)

    @classmethod
    def request(cls, options: KnowBertOptions, graph: KnowledgeGraph) -> Request:
        return Request(LinkOptions(options.max_candidates), options.vectors)

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> Tensor | None:
        if layer != self.layer:
            return None
        words = states
        for index, (part, graph) in enumerate(zip(self.parts, inputs.graphs, strict=True)):
            words, weights, inputs.notes[f"fits {index}"] = part(words, graph)
            inputs.notes.setdefault("weights", {})[index] = graph.per_token(weights)
        return words - states

    def objective(self, practice: Practice) -> Tensor:
        """A mention with a masked word has its candidates masked, or they would give it away."""
        hidden_words = practice.draw_words()
        hidden_mentions = [(g.covers & hidden_words[:, None]).any(2) for g in practice.graphs]
        pairs = list(zip(practice.graphs, hidden_mentions, strict=True))
        states, inputs = practice.read(hidden_words, [g.masked(hidden) for g, hidden in pairs])
        loss = practice.word_loss(self.guess, states, hidden_words)
        for index, (graph, hidden) in enumerate(pairs):
            loss = loss + _linking_loss(inputs.notes[f"fits {index}"], graph, graph.real & ~hidden)
        return loss


def _linking_loss(fits: Tensor, graph: Knowledge, judged: Tensor) -> Tensor:
    """Of all the batch's entities, a mention must fit one of its own candidates.

    The priors weigh them. A link that the data gives is a lone candidate, and so is gold.
    """
    own = fits[judged].float().log_softmax(1).gather(1, graph.candidates[judged])
    return mean_or_zero(-(own + graph.priors[judged].log()).logsumexp(1))
