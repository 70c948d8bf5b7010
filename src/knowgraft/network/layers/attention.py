"""Self-attention that a graph can mask or bias, and the masks of TDLR and K-BERT."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

CLOSED = -1e9
"""The bias of a pair that must not attend. Finite, so that no row of weights becomes NaN."""


class AttentionEdit(NamedTuple):
    """Each is (B, 1 or heads, L, L), with queries down and keys across."""

    bias: Tensor | None = None
    """Added to the logits."""
    factor: Tensor | None = None
    """Multiplies the probabilities, which then no longer sum to 1."""
    scores: tuple[Callable[[Tensor, Tensor], Tensor], ...] = ()
    """Each maps the layer's queries and keys to more dot products, to add to its own."""

    def scored(self, query: Tensor, key: Tensor, scale: float) -> "AttentionEdit":
        """The same edit, with its scores as part of its bias."""
        more = (AttentionEdit(scale * score(query, key)) for score in self.scores)
        return combine([self._replace(scores=()), *more])


def combine(edits: Iterable[AttentionEdit | None]) -> AttentionEdit:
    bias = factor = None
    scores: list[Callable[[Tensor, Tensor], Tensor]] = []
    for edit in edits:
        scores += edit.scores if edit else ()
        if edit and edit.bias is not None:
            bias = edit.bias if bias is None else bias + edit.bias
        if edit and edit.factor is not None:
            factor = edit.factor if factor is None else factor * edit.factor
    return AttentionEdit(bias, factor, tuple(scores))


def as_bias(is_open: Tensor) -> Tensor:
    """log K, for a mask K of ones and zeros."""
    return torch.where(is_open, 0.0, CLOSED)


def attention_weights(query: Tensor, key: Tensor, scale: float, edit: AttentionEdit) -> Tensor:
    """(B, heads, L, L) from queries and keys of (B, heads, L, d)."""
    logits = query @ key.mT * scale
    weights = (logits if edit.bias is None else logits + edit.bias).softmax(-1)
    return weights if edit.factor is None else weights * edit.factor


def concept_mask(mention: Tensor) -> Tensor:
    """TDLR's K, as (B, L, L) from (B, L) mention numbers: a concept's tokens see only each other.

    Special tokens and unlinked words (number 0) see everything, or [CLS] would be cut off.
    """
    return (mention[:, :, None] == mention[:, None, :]) | (mention == 0)[:, :, None]


def fact_mask(text_mask: Tensor, owners: Tensor, facts: Tensor) -> Tensor:
    """K-BERT's visible matrix, (B, L + F, L + F), for F tokens of facts after L tokens of text.

    `owners` (B, F, L) is true where a fact's token belongs to a text token's mention, and
    `facts` (B, F) numbers the facts. The text sees itself; a fact sees itself and its mention.
    """
    text = text_mask[:, None].expand(-1, text_mask.shape[1], -1)
    same_fact = facts[:, :, None] == facts[:, None, :]
    return torch.cat([torch.cat([text, owners.mT], 2), torch.cat([owners, same_fact], 2)], 1)


def extend(edit: AttentionEdit, extra: int) -> AttentionEdit:
    """Make room for tokens of facts after the text, leaving their attention as it is."""
    margins = (0, extra, 0, extra)
    return AttentionEdit(
        None if edit.bias is None else F.pad(edit.bias, margins),
        None if edit.factor is None else F.pad(edit.factor, margins, value=1.0),
        edit.scores,
    )
