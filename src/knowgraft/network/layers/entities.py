"""Project entity vectors, and take weighted sums of them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WORD_EMBEDDING_RMS = 0.05
"""The root mean square of a word piece's embedding in BERT's family."""


class EntityProjection(nn.Module):
    """e = LN(W v + b). A masked entity has a vector of zeros, and so becomes LN(b)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs), nn.LayerNorm(outputs)

    def forward(self, vectors: Tensor) -> Tensor:
        """Map (..., inputs) to (..., outputs)."""
        return self.norm(self.linear(vectors))


def weighted_sum(nodes: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    """Sum the rows of (N, d) `nodes` at (B, L, C) `indices` under their weights, as (B, L, d)."""
    if torch.is_grad_enabled() or torch.compiler.is_exporting() or nodes.device.type != "cpu":
        return (weights[..., None, :] @ F.embedding(indices, nodes)).squeeze(-2)
    # embedding_bag does not copy each row, which is what takes the time in prediction on a CPU.
    weights = weights.flatten(0, -2).to(nodes.dtype)
    sums = F.embedding_bag(indices.flatten(0, -2), nodes, mode="sum", per_sample_weights=weights)
    return sums.unflatten(0, indices.shape[:-1])
