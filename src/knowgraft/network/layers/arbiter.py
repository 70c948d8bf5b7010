"""Which graph to believe: for the two limits that KELM's Appendix I leaves open."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.masking import masked_mean, masked_softmax, running_mean

_OPEN = 2.0
"""A gate's first logit."""
_TRUST_GAIN, _GATE_GAIN = 30.0, 3.0
"""Trust must be learnt before the encoder has the training set by heart. A gate moves slowly,
since one that shuts early keeps its graph from ever showing its worth."""


class Arbiter(nn.Module):
    """belief_iq = softmax_q(e_iq + t_q . c_i) sigmoid(g_q . c_i), with c_i = [h_i; mean h].

    e_iq is the log of the summed exponentials of the scores of graph q's candidates for token i.
    So the first factor, times a candidate's weight within its graph, is one softmax over the
    candidates of all the graphs. The second can shut a graph out where it has no rival too.
    """

    def __init__(self, hidden: int, graphs: int, causal: bool = False) -> None:
        super().__init__()
        self.causal = causal
        self.weight = nn.Parameter(torch.zeros(2 * graphs, 2 * hidden))
        self.bias = nn.Parameter(torch.zeros(2 * graphs))

    def forward(self, states: Tensor, mask: Tensor, evidence: Tensor, linked: Tensor) -> Tensor:
        """(B, L, Q) from (B, L, d). `evidence` and `linked` are (B, L, Q). No link, no belief."""
        tokens = F.layer_norm(states.float(), states.shape[-1:])
        row = running_mean(tokens, mask) if self.causal else masked_mean(tokens, mask)[:, None]
        row = F.layer_norm(row.float(), row.shape[-1:])
        context = torch.cat([tokens, row.expand_as(tokens)], -1) * tokens.shape[-1] ** -0.5
        trust, gate = F.linear(context, self.weight, self.bias).float().chunk(2, -1)
        shares = masked_softmax(evidence + _TRUST_GAIN * trust, linked)
        return shares * (_GATE_GAIN * gate + _OPEN).sigmoid() * linked


def believed(weights: Tensor, belief: Tensor) -> Tensor:
    """Scale (B, L, 1 + C) weights by a (B, L) belief. The sentinel takes what is not believed."""
    candidates = weights[..., 1:] * belief[..., None]
    return torch.cat([1 - candidates.sum(-1, keepdim=True), candidates], -1)
