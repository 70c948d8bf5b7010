"""Typed pairs of tokens, as a bias on attention and as a feature of each token.

`pairs` is (4, P): row, token, other token and kind. `weights` is (P,).
"""

import torch
from torch import Tensor


def pair_bias(pairs: Tensor, weights: Tensor, table: Tensor, mask: Tensor) -> Tensor:
    """(B, heads, L, L), from a (kinds, heads) table. `mask` gives B and L.

    It is laid out in that order, since CUDA's fused attention takes no bias whose keys lie apart.
    """
    row, token, other, kind = pairs.unbind()
    (rows, length), heads = mask.shape, table.shape[1]
    values = table.index_select(0, kind) * weights[:, None]
    planes = row[:, None] * heads + torch.arange(heads, device=row.device)
    places = (planes * length + token[:, None]) * length + other[:, None]
    bias = values.new_zeros(rows * heads * length * length)
    return bias.index_add_(0, places.flatten(), values.flatten()).view(rows, heads, length, length)


def relation_summary(pairs: Tensor, weights: Tensor, kinds: int, segments: Tensor) -> Tensor:
    """(B, L, 2 kinds), at most 1: a token's ties within its own text, then those to the other."""
    row, token, other, kind = pairs.unbind()
    rows, length = segments.shape
    own, theirs = (segments.flatten().index_select(0, row * length + t) for t in (token, other))
    place = ((row * length + token) * 2 + (own != theirs)) * kinds + kind
    totals = weights.new_zeros(rows * length * 2 * kinds).index_add_(0, place, weights)
    return totals.view(rows, length, 2 * kinds).clamp(max=1)
