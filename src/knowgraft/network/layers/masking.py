"""Softmax and mean that pass over padding."""

import torch
from torch import Tensor


def masked_softmax(scores: Tensor, keep: Tensor) -> Tensor:
    """Over the last axis. Where nothing is kept, the weights are even rather than NaN."""
    return scores.masked_fill(~keep, torch.finfo(scores.dtype).min).softmax(-1)


def masked_mean(states: Tensor, keep: Tensor) -> Tensor:
    """Map (B, L, d) to (B, d)."""
    weights = keep / keep.sum(1, keepdim=True).clamp(min=1)
    return (weights[:, None].to(states.dtype) @ states).squeeze(1)


def running_mean(states: Tensor, keep: Tensor) -> Tensor:
    """(B, L, d): the mean of each token and those before it."""
    return (states * keep[..., None]).cumsum(1) / keep.cumsum(1).clamp(min=1)[..., None]


def pooled(states: Tensor, keep: Tensor, pooling: str) -> Tensor:
    """Map (B, L, d) to (B, d). In `weighted`, a token counts by how many it can have seen."""
    if pooling == "cls":
        return states[:, 0]
    if pooling == "max":
        return states.masked_fill(~keep[..., None], torch.finfo(states.dtype).min).amax(1)
    if pooling == "mean":
        return masked_mean(states, keep)
    places = keep.long().cumsum(1) * keep
    return masked_mean(states, places == keep.sum(1, keepdim=True) if pooling == "last" else places)
