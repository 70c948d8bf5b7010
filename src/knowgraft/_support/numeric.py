"""Small formulas on numpy arrays."""

import numpy as np


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def log_sum_exp(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    """Return log(sum(exp(logits))) along an axis, which is kept with a length of 1."""
    peaks = logits.max(axis, keepdims=True)
    return peaks + np.log(np.exp(logits - peaks).sum(axis, keepdims=True))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors to unit length along the last axis. A zero vector stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
