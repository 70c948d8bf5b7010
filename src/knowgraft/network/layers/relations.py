"""Turn related pairs of tokens into a bias on attention, and into features of each token.

`pairs` is (4, P): the row, a token, the other token and the kind of relation. `weights` is (P,).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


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


def sparse_linear(summary: Tensor, layer: nn.Linear) -> Tensor:
    """Apply a layer with no bias to a (B, L, 2 kinds) summary, of which nearly all is zero."""
    if torch.is_grad_enabled() or torch.compiler.is_exporting() or summary.device.type != "cpu":
        return layer(summary)
    flat = summary.flatten(0, 1)
    tokens, kinds = flat.nonzero(as_tuple=True)
    starts = torch.searchsorted(tokens.contiguous(), torch.arange(len(flat)))
    used, rows = kinds.unique(return_inverse=True)
    table = layer.weight.T[used].contiguous()
    weights = flat[tokens, kinds].to(table.dtype)
    sums = F.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)
    return sums.unflatten(0, summary.shape[:2])
