"""Softmax and pooling that ignore padding."""

import torch
from torch import Tensor


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Take the softmax over the last axis. A fully masked row gets even weights, and not NaN."""
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(-1)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Average (B, L, d) states to (B, d), under a (B, L) mask or (B, L) integer weights."""
    weights = mask / mask.sum(1, keepdim=True).clamp(min=1)
    return (weights[:, None].to(states.dtype) @ states).squeeze(1)


def running_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Map (B, L, d) states to the (B, L, d) mean of each token and those before it."""
    return (states * mask[..., None]).cumsum(1) / mask.cumsum(1).clamp(min=1)[..., None]


def pooled(states: Tensor, mask: Tensor, pooling: str) -> Tensor:
    """Pool (B, L, d) states to (B, d), by `cls`, `max`, `mean`, `last` or `weighted`.

    `weighted` is for causal models: a token counts by the number of tokens that it can see.
    An encoder's `root` divides by the square root of the length. It is taken as the mean, which
    has the same direction.
    """
    if pooling == "cls":
        return states[:, 0]
    if pooling == "max":
        return states.masked_fill(~mask[..., None], torch.finfo(states.dtype).min).amax(1)
    if pooling in ("mean", "root"):
        return masked_mean(states, mask)
    positions = mask.long().cumsum(1) * mask
    if pooling == "last":
        return masked_mean(states, positions == mask.sum(1, keepdim=True))
    return masked_mean(states, positions)


def span_mask(spans: Tensor, length: int) -> Tensor:
    """Map (B, S, 2) spans, each a first token and the one after its last, to a (B, S, L) mask."""
    positions = torch.arange(length, device=spans.device)
    return (spans[..., :1] <= positions) & (positions < spans[..., 1:])
