"""Self-attention that a graph can mask or bias, and the masks of TDLR and K-BERT."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

MASKED_LOGIT = -1e9
"""The logit of a masked position. It is finite, so that a fully masked row does not become NaN."""


class AttentionEdit(NamedTuple):
    """A change to one layer's self-attention.

    Tensors are (B, 1 or heads, L, L), with a row for each query and a column for each key.
    """

    bias: Tensor | None = None
    """Added to the logits."""
    factor: Tensor | None = None
    """Multiplies the probabilities, which then no longer sum to 1."""
    scores: tuple[Callable[[Tensor, Tensor], Tensor], ...] = ()
    """Functions from the layer's queries and keys to further dot products, added to q . k."""

    def with_scores_as_bias(self, query: Tensor, key: Tensor, scale: float) -> "AttentionEdit":
        """Evaluate `scores` on (B, heads, L, d) queries and keys, and add them to the bias."""
        biases = (AttentionEdit(scale * score(query, key)) for score in self.scores)
        return combine_edits([self._replace(scores=()), *biases])


def combine_edits(edits: Iterable[AttentionEdit | None]) -> AttentionEdit:
    """Merge edits by adding their biases, multiplying their factors and listing their scores."""
    bias = factor = None
    scores: list[Callable[[Tensor, Tensor], Tensor]] = []
    for edit in edits:
        if edit is None:
            continue
        if edit.bias is not None:
            bias = edit.bias if bias is None else bias + edit.bias
        if edit.factor is not None:
            factor = edit.factor if factor is None else factor * edit.factor
        scores += edit.scores
    return AttentionEdit(bias, factor, tuple(scores))


def as_bias(mask: Tensor) -> Tensor:
    """Turn a boolean mask K into the additive bias log K, of the same shape."""
    return torch.where(mask, 0.0, MASKED_LOGIT)


def attention_weights(query: Tensor, key: Tensor, scale: float, edit: AttentionEdit) -> Tensor:
    """Map (B, heads, L, d) queries and keys to (B, heads, L, L) probabilities, under an edit."""
    logits = query @ key.mT * scale
    weights = (logits if edit.bias is None else logits + edit.bias).softmax(-1)
    return weights if edit.factor is None else weights * edit.factor


def concept_mask(mention: Tensor) -> Tensor:
    """Map (B, L) mention numbers to TDLR's (B, L, L) mask K.

    The tokens of a concept see only each other. Special tokens and unlinked words (number 0) see
    everything, since [CLS] would otherwise be cut off from the text.
    """
    return (mention[:, :, None] == mention[:, None, :]) | (mention == 0)[:, :, None]


def visible_matrix(text_mask: Tensor, owners: Tensor, facts: Tensor) -> Tensor:
    """Build K-BERT's (B, L + F, L + F) visible matrix, for F fact tokens after L text tokens.

    The text sees itself, and a fact sees itself and its mention. `text_mask` is (B, L). `owners` is
    (B, F, L), and true where a text token is in the mention that a fact token is about. `facts` is
    (B, F), and holds the number of each token's fact.
    """
    text = text_mask[:, None].expand(-1, text_mask.shape[1], -1)
    same_fact = facts[:, :, None] == facts[:, None, :]
    text_rows = torch.cat([text, owners.mT], 2)
    fact_rows = torch.cat([owners, same_fact], 2)
    return torch.cat([text_rows, fact_rows], 1)


def pad_edit(edit: AttentionEdit, extra: int) -> AttentionEdit:
    """Pad an edit for `extra` tokens after the text, whose attention it leaves unchanged."""
    margins = (0, extra, 0, extra)
    return AttentionEdit(
        None if edit.bias is None else F.pad(edit.bias, margins),
        None if edit.factor is None else F.pad(edit.factor, margins, value=1.0),
        edit.scores,
    )
