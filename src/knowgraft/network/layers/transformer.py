"""Small transformer layers, for the modules that run beside the encoder."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.attention import as_bias

_MAX_HEADS = 4


def head_count(width: int) -> int:
    """Return the most heads, out of 4, 2 and 1, among which `width` divides evenly."""
    return math.gcd(width, _MAX_HEADS)


class MultiHeadAttention(nn.Module):
    """Scaled dot-product attention with several heads, and no dropout."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = head_count(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, queries: Tensor, items: Tensor, mask: Tensor) -> Tensor:
        """Let (B, L, width) queries attend to (B, K, width) items, under a (B, K) mask."""
        query = self._split_heads(self.query(queries))
        key = self._split_heads(self.key(items))
        value = self._split_heads(self.value(items))
        bias = as_bias(mask)[:, None, None].to(query.dtype)
        attended = F.scaled_dot_product_attention(query, key, value, bias)
        return self.out(attended.transpose(1, 2).flatten(2))

    def _split_heads(self, states: Tensor) -> Tensor:
        return states.unflatten(2, (self.heads, -1)).transpose(1, 2)


class SelfAttention(nn.Module):
    """x' = LN(x + Attention(x, x))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend, self.norm = MultiHeadAttention(width), nn.LayerNorm(width)

    def forward(self, items: Tensor, mask: Tensor) -> Tensor:
        """Map (B, K, width) to the same shape, under a (B, K) mask."""
        return self.norm(items + self.attend(items, items, mask))


class TransformerLayer(nn.Module):
    """Self-attention, and then x' = LN(x + W2 GELU(W1 x))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend, self.norm = SelfAttention(width), nn.LayerNorm(width)
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, items: Tensor, mask: Tensor) -> Tensor:
        """Map (B, K, width) to the same shape, under a (B, K) mask."""
        items = self.attend(items, mask)
        return self.norm(items + self.narrow(F.gelu(self.widen(items))))
