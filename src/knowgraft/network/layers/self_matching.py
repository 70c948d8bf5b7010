"""KT-NET's self-matching layer, which KELM ends with."""

import torch
from torch import Tensor, nn

from knowgraft.network.layers.masking import masked_softmax


class SelfMatching(nn.Module):
    """Let knowledge-enriched tokens attend to each other, directly and through a third token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.02 * torch.randn(2, width))

    def forward(self, u: Tensor, mask: Tensor) -> Tensor:
        """Map (B, L, d) to (B, L, 6d). `mask` is False at padding."""
        # r_ij = w . [u_i; u_j; u_i * u_j]. Its first term is the same for all j, so the softmax
        # cancels it, and the other two make one product.
        of_key, of_product = self.weight.unbind()
        attention = masked_softmax((u * of_product + of_key) @ u.mT, mask[:, None])
        u = u.to(attention.dtype)
        v = attention @ u
        v2 = attention @ v
        return torch.cat([u, v, u * v, u - v, v2, u - v2], dim=-1)
