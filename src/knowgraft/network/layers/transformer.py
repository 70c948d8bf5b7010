"""Small transformer parts, for what runs beside the encoder."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.attention import as_bias

_HEADS = 4


def head_count(width: int) -> int:
    return math.gcd(width, _HEADS)


class MultiHeadAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = head_count(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, askers: Tensor, items: Tensor, keep: Tensor) -> Tensor:
        """Map (B, Q, width) to the same, from items of (B, K, width). `keep` is (B, K)."""
        parts = self.query(askers), self.key(items), self.value(items)
        query, key, value = (p.unflatten(2, (self.heads, -1)).transpose(1, 2) for p in parts)
        bias = as_bias(keep)[:, None, None].to(query.dtype)
        mixed = F.scaled_dot_product_attention(query, key, value, bias)
        return self.out(mixed.transpose(1, 2).flatten(2))


class SelfAttention(nn.Module):
    """x' = LN(x + Attention(x, x))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend, self.norm = MultiHeadAttention(width), nn.LayerNorm(width)

    def forward(self, items: Tensor, keep: Tensor) -> Tensor:
        return self.norm(items + self.attend(items, items, keep))


class TransformerLayer(nn.Module):
    """Self-attention, and then x' = LN(x + W2 GELU(W1 x))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend, self.norm = SelfAttention(width), nn.LayerNorm(width)
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, items: Tensor, keep: Tensor) -> Tensor:
        items = self.attend(items, keep)
        return self.norm(items + self.narrow(F.gelu(self.widen(items))))
