"""Bringing entities' vectors into an encoder, without drowning what it has."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WORD_SIZE = 0.05
"""The root mean square of a word piece's embedding in BERT's family."""
_EPSILON = 1e-6


class EntityProjection(nn.Module):
    """e = LN(W v + b). A vector of zeros, which is that of a masked entity, gives LN(b)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs), nn.LayerNorm(outputs)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.norm(self.linear(vectors))


def mixed(nodes: Tensor, chosen: Tensor, weights: Tensor) -> Tensor:
    """(B, L, d): the sum of the (B, L, C) `chosen` rows of (N, d) `nodes`, under their weights."""
    if torch.is_grad_enabled() or torch.compiler.is_exporting() or nodes.device.type != "cpu":
        return (weights[..., None, :] @ F.embedding(chosen, nodes)).squeeze(-2)
    # The same without a copy of each row, which is what costs a CPU the time in prediction.
    weights = weights.flatten(0, -2).to(nodes.dtype)
    sums = F.embedding_bag(chosen.flatten(0, -2), nodes, mode="sum", per_sample_weights=weights)
    return sums.unflatten(0, chosen.shape[:-1])


def add_and_norm(states: Tensor, addition: Tensor) -> Tensor:
    """LN(states + addition), with each state's own spread and mean as the gain and the bias.

    So an addition of zeros leaves the pretrained encoder as it is, and none can outgrow it.
    """
    centre = states.mean(-1, keepdim=True)
    spread = torch.sqrt((states - centre).square().mean(-1, keepdim=True) + _EPSILON)
    return centre + spread * F.layer_norm(states + addition, states.shape[-1:], eps=_EPSILON)
