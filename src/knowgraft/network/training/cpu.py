"""Faster dropout and attention for training on a CPU. The mathematics is unchanged."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from knowgraft.network.layers.attention import as_bias


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Apply dropout with 16 random bits for each element, where torch draws a double."""
    if not training or not 0 < p < 1:
        return input * 0 if training and p else input
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(input.numel() // 4 + 1)
    keep = bits.view(np.uint16)[: input.numel()] >= round(p * 2**16)
    mask = torch.from_numpy(keep.view(np.uint8)).view(input.shape).to(input.dtype)
    return (input * mask).mul_(1 / (1 - p))


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    scale: float | None = None,
    **more: Any,
) -> Tensor:
    """Attend with `dropout`, as torch's CPU kernel would use float32 and its slow random mask."""
    if not dropout_p or any(more.values()):
        return F.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, scale=scale, **more
        )
    logits = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    if attn_mask is not None:
        bias = as_bias(attn_mask) if attn_mask.dtype == torch.bool else attn_mask
        logits = logits.add_(bias.to(logits.dtype))
    return dropout(logits.softmax(-1), dropout_p) @ value


class FastDropout(TorchFunctionMode):
    """Within this context, any model's dropout and attention use the functions above."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is F.dropout:
            function = dropout
        elif function is F.scaled_dot_product_attention:
            function = _attention
        return function(*args, **(kwargs or {}))
