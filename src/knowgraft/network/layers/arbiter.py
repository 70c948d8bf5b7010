"""Weigh several graphs against each other, token by token.

This addresses the two limits in KELM's Appendix I: graphs that conflict, and knowledge noise.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.pooling import masked_mean, masked_softmax, running_mean

_INITIAL_GATE_LOGIT = 2.0
_TRUST_GAIN = 30.0
"""Large, because trust must be learnt before the encoder has memorised the training set."""
_GATE_GAIN = 3.0
"""Small, because a gate that closes early stops its graph from ever proving useful."""


class Arbiter(nn.Module):
    """Compute how far each token i believes each graph q.

        belief_iq = softmax_q(e_iq + t_q . c_i) sigmoid(g_q . c_i), with c_i = [h_i; mean h]

    The evidence e_iq is the logsumexp of the scores of graph q's candidates for token i. So the
    first factor, times a candidate's weight within its graph, is one softmax over the candidates of
    all the graphs. The second factor is a gate, which can shut out a graph even where no other
    graph competes with it.
    """

    def __init__(self, hidden: int, graphs: int, causal: bool = False) -> None:
        super().__init__()
        self.causal = causal
        self.weight = nn.Parameter(torch.zeros(2 * graphs, 2 * hidden))
        self.bias = nn.Parameter(torch.zeros(2 * graphs))

    def forward(self, states: Tensor, mask: Tensor, evidence: Tensor, linked: Tensor) -> Tensor:
        """Map (B, L, d) states to (B, L, Q) beliefs, which are 0 where a token is not linked.

        `mask` is (B, L), and `evidence` and `linked` are (B, L, Q).
        """
        tokens = F.layer_norm(states.float(), states.shape[-1:])
        row = running_mean(tokens, mask) if self.causal else masked_mean(tokens, mask)[:, None]
        row = F.layer_norm(row.float(), row.shape[-1:])
        context = torch.cat([tokens, row.expand_as(tokens)], -1) * tokens.shape[-1] ** -0.5
        trust, gate = F.linear(context, self.weight, self.bias).float().chunk(2, -1)
        shares = masked_softmax(evidence + _TRUST_GAIN * trust, linked)
        return shares * (_GATE_GAIN * gate + _INITIAL_GATE_LOGIT).sigmoid() * linked


def scale_by_belief(weights: Tensor, belief: Tensor) -> Tensor:
    """Scale (B, L, 1 + C) weights by a (B, L) belief, and give the remainder to the sentinel."""
    candidates = weights[..., 1:] * belief[..., None]
    return torch.cat([1 - candidates.sum(-1, keepdim=True), candidates], -1)
