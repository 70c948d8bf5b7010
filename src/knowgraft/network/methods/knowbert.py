"""KnowBERT (Peters et al. 2019): a middle layer links mentions, and words attend to them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.entities import EntityProjection
from knowgraft.network.layers.losses import ContrastiveHead, mean_or_zero
from knowgraft.network.layers.pooling import masked_softmax
from knowgraft.network.layers.residual import add_and_norm, limit_norm
from knowgraft.network.layers.transformer import MultiHeadAttention, SelfAttention
from knowgraft.network.methods.auxiliary import EntityOptions, Practice, PractisingGraft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge

_INITIAL_SCORE_WEIGHTS = 1.0, 3.0
"""The initial weights of a candidate's fit to its context, and of its prior."""
_MAX_ADDITION = 0.5
"""The largest addition, as a share of a state's norm. Every word gets one, so larger additions
would overwhelm the text.
"""


@dataclass(frozen=True)
class KnowBertOptions(EntityOptions):
    max_candidates: int = option(8, "The most candidates for each mention.", low=1)
    threshold: float | None = option(
        None, "Ignore the candidates that score below this. They then get no gradient."
    )


class Recontextualiser(nn.Module):
    """Add the likely entities e to each mention's span s, and let the words H attend to the spans.

        s' = LN(s + sum softmax(score) e)
        H' = LN(H + W2 Attention(W1 H, S'))

    W1 is `down` and W2 is `up`. A mention with no candidate above the threshold gets `null`.

    The threshold is hard, as the authors' is, so it passes no gradient. They use one only with
    their margin loss, which holds the scores on either side of it. With their softmax loss they
    use none. Our linking loss is a softmax too, so by default there is none: nothing would stop
    all of a mention's candidates from drifting below it.
    """

    def __init__(self, options: KnowBertOptions, hidden: int, channel: ChannelSpec) -> None:
        super().__init__()
        width, self.threshold = options.width, options.threshold
        self.down, self.up = nn.Linear(hidden, width, False), nn.Linear(width, hidden, False)
        self.salience, self.span_norm = nn.Linear(width, 1, False), nn.LayerNorm(width)
        self.among_spans, self.norm = SelfAttention(width), nn.LayerNorm(width)
        self.project = EntityProjection(channel.width, width)
        self.trust = nn.Parameter(torch.tensor(_INITIAL_SCORE_WEIGHTS))
        self.null = nn.Parameter(torch.zeros(width))
        self.attend = MultiHeadAttention(width)
        with torch.no_grad():  # the pseudo-inverse of an orthogonal matrix is its transpose
            self.up.weight.copy_(nn.init.orthogonal_(self.down.weight).T)
        for weights in self.attend.out.parameters():
            nn.init.zeros_(weights)

    def forward(self, states: Tensor, graph: Knowledge) -> tuple[Tensor, Tensor, Tensor]:
        """Map (B, L, hidden) states to new states of that shape, weights and fits.

        The weights are (B, 1 + M, 1 + C), for the null entity and then the candidates. The fits are
        (B, 1 + M, N), and score each mention against every entity of the batch.
        """
        words, nodes = self.down(states), self.project(graph.vectors)
        pooling = masked_softmax(self.salience(words).mT, graph.covers) * graph.covers
        spans = self.among_spans(self.span_norm(pooling @ words), graph.slots)
        fits = spans @ nodes.T * nodes.shape[1] ** -0.5
        scores = self.trust[0] * fits.gather(2, graph.candidates) + self.trust[1] * graph.priors
        passes = graph.priors > 0
        if self.threshold is not None:
            passes = passes & (scores >= self.threshold)
        weights = masked_softmax(scores, passes) * passes
        null = 1 - passes.to(weights.dtype).amax(2, keepdim=True)
        chosen = (weights[..., None] * F.embedding(graph.candidates, nodes)).sum(2)
        enhanced = self.norm(spans + chosen + null * self.null)
        attended = self.up(self.attend(words, enhanced, graph.slots))
        addition = limit_norm(attended, states, _MAX_ADDITION)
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
        self.guess = ContrastiveHead(encoder.hidden, encoder.embedding)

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
        """Add the losses of masked words and of linking.

        A mention with a masked word has its candidates masked too, or they would reveal the word.
        """
        hidden_words = practice.draw_words()
        hidden_mentions = [(g.covers & hidden_words[:, None]).any(2) for g in practice.graphs]
        pairs = list(zip(practice.graphs, hidden_mentions, strict=True))
        states, inputs = practice.read(hidden_words, [g.masked(hidden) for g, hidden in pairs])
        loss = practice.word_loss(self.guess, states, hidden_words)
        for index, (graph, hidden) in enumerate(pairs):
            loss = loss + _linking_loss(inputs.notes[f"fits {index}"], graph, graph.real & ~hidden)
        return loss


def _linking_loss(fits: Tensor, graph: Knowledge, selected: Tensor) -> Tensor:
    """Score how well each selected mention prefers its candidates to the batch's other entities.

    `fits` is (B, 1 + M, N) and `selected` is (B, 1 + M). The candidates are weighted by their
    priors. A link that the data gives has one candidate, which is then the gold label.
    """
    log_probabilities = fits[selected].float().log_softmax(1).gather(1, graph.candidates[selected])
    return mean_or_zero(-(log_probabilities + graph.priors[selected].log()).logsumexp(1))
