"""The head whose labels are nodes of a graph."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from knowgraft._support.errors import KnowgraftError
from knowgraft.network.heads import Head
from knowgraft.network.layers.attention import MASKED_LOGIT
from knowgraft.network.layers.pooling import pooled
from knowgraft.network.layers.residual import zero_linear

_GAIN = 20.0
_INITIAL_MULTILABEL_LOGIT = -10.0


class LabelTable(NamedTuple):
    """The labels' vectors, and K (label, anchor, share) entries that tie labels to anchors."""

    vectors: Tensor
    """(labels, size), already scaled."""
    labels: Tensor
    anchors: Tensor
    shares: Tensor
    """(K,) how much the anchor of each entry counts for its label."""


class NodeHead(Head):
    """Maps a text to a unit vector and a score for each anchor.

    A label's logit is its scaled cosine with that vector, plus its shares of the anchors' scores.
    The first anchor counts for every label. No weight depends on the set of labels, so the graph
    may change. Only the loss needs the labels, which training puts in `table`.
    """

    def __init__(
        self, kind: str, width: int, summary: int, outputs: int, pooling: str, size: int
    ) -> None:
        """`size` is the width of the labels' vectors."""
        super().__init__(kind, size, 0, outputs, pooling)
        self.size = size
        self.table: LabelTable | None = None
        # The head starts as the frozen encoder's cosine, whatever the grafts add to the states.
        self.projection = zero_linear(width + summary, size) if width + summary != size else None
        with torch.no_grad():
            self.linear.weight.zero_()
            self.linear.bias.zero_()
            self.linear.bias[0] = _INITIAL_MULTILABEL_LOGIT / _GAIN if kind == "labels" else 0

    def forward(self, states: Tensor, mask: Tensor, summary: Tensor | None) -> Tensor:
        """Map (B, L, width) states to (B, size + anchors): the unit vector, and then the scores."""
        row = pooled(states, mask, self.pooling)
        vector = F.pad(row, (0, max(self.size - row.shape[1], 0)))[:, : self.size].float()
        if self.projection is not None:
            features = row if summary is None else torch.cat([row, summary], -1)
            vector = vector + self.projection(features)
        vector = F.normalize(vector, dim=-1)
        return torch.cat([vector, _GAIN * self.linear(vector).float()], -1)

    def label_logits(self, outputs: Tensor) -> Tensor:
        """Map the (B, size + anchors) result of `forward` to (B, labels) logits."""
        if self.table is None:
            raise KnowgraftError(
                "This model's labels are nodes of a graph, so it cannot be trained in your own "
                "loop. Use `train --from`."
            )
        if self.table.vectors.device != outputs.device:
            self.table = LabelTable(*(part.to(outputs.device) for part in self.table))
        table = self.table
        vectors, scores = outputs.tensor_split([self.size], 1)
        with torch.autocast(outputs.device.type, enabled=False):
            cosines = vectors @ table.vectors.T
        return cosines.index_add(1, table.labels, scores[:, table.anchors] * table.shares)

    def loss(self, logits: Tensor, targets: Tensor, weights: list[float] | None) -> Tensor:
        """Return the usual loss, or the ZLPR loss (Su et al. 2022) for a multilabel task.

        Among thousands of labels, a mean of their losses would hide the few that are right. ZLPR
        pushes a soft maximum of the wrong labels' logits below 0, and a soft minimum of the right
        labels' logits above 0.
        """
        if self.kind != "labels":
            return super().loss(logits, targets, weights)
        is_right = targets.bool()
        missed = -logits + logits.new_tensor(weights).log() if weights else -logits
        negatives = logits.masked_fill(is_right, MASKED_LOGIT)
        positives = missed.masked_fill(~is_right, MASKED_LOGIT)
        with_zero = F.pad(torch.stack([negatives, positives]), (1, 0))
        return with_zero.logsumexp(2).sum(0).mean()
