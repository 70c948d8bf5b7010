"""Turn related pairs of tokens into a bias on attention, and into features of each token.

`pairs` is (4, P): the row, a token, the other token and the kind of relation. `weights` is (P,).
"""

import torch
from torch import Tensor


def pair_bias(pairs: Tensor, weights: Tensor, table: Tensor, mask: Tensor) -> Tensor:
    """Build a (B, heads, L, L) bias from a (kinds, heads) table. `mask` is (B, L).

    The result is contiguous, since CUDA's fused attention refuses a bias whose keys are strided.
    """
    row, token, other, kind = pairs.unbind()
    rows, length = mask.shape
    heads = table.shape[1]
    values = table.index_select(0, kind) * weights[:, None]
    planes = row[:, None] * heads + torch.arange(heads, device=row.device)
    indices = (planes * length + token[:, None]) * length + other[:, None]
    bias = values.new_zeros(rows * heads * length * length)
    return bias.index_add_(0, indices.flatten(), values.flatten()).view(rows, heads, length, length)


def relation_summary(pairs: Tensor, weights: Tensor, kinds: int, segments: Tensor) -> Tensor:
    """Sum the weights of each token's pairs by kind, as (B, L, 2 kinds), capped at 1.

    Pairs within the token's text come first, and then pairs with the other text. `segments` is
    (B, L), and says which text a token is from.
    """
    row, token, other, kind = pairs.unbind()
    rows, length = segments.shape
    token, other = row * length + token, row * length + other
    segments = segments.flatten()
    crosses = segments.index_select(0, token) != segments.index_select(0, other)
    indices = (token * 2 + crosses) * kinds + kind
    totals = weights.new_zeros(rows * length * 2 * kinds).index_add_(0, indices, weights)
    return totals.view(rows, length, 2 * kinds).clamp(max=1)
