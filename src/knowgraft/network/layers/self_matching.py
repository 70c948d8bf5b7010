"""KT-NET's self-matching layer, with which KELM ends (section 3.2.4)."""

import torch
from torch import Tensor, nn

from knowgraft.network.layers.pooling import masked_softmax


class SelfMatching(nn.Module):
    """Let knowledge-enriched tokens attend to each other, directly and through a third token.

    A_ij = softmax_j w . [u_i; u_j; u_i * u_j]
    v = A u, v2 = A v
    output = [u; v; u * v; u - v; v2; u - v2]
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.02 * torch.randn(2, width))

    def forward(self, u: Tensor, mask: Tensor) -> Tensor:
        """Map (B, L, d) to (B, L, 6d). `mask` is (B, L), and False at padding."""
        # The softmax cancels the term of u_i, which is the same for all j. The other two terms
        # make one matrix product.
        w_key, w_product = self.weight.unbind()
        attention = masked_softmax((u * w_product + w_key) @ u.mT, mask[:, None])
        u = u.to(attention.dtype)
        v = attention @ u
        v2 = attention @ v
        return torch.cat([u, v, u * v, u - v, v2, u - v2], dim=-1)
