"""The head whose labels are nodes of a graph."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from knowgraft._support.errors import KnowgraftError
from knowgraft.network.heads import Head
from knowgraft.network.layers.attention import CLOSED
from knowgraft.network.layers.masking import pooled
from knowgraft.network.methods.base import zero_linear

_GAIN = 20.0
_RARITY = -10.0


class LabelTable(NamedTuple):
    vectors: Tensor
    """(labels, d), scaled."""
    labels: Tensor
    anchors: Tensor
    shares: Tensor
    """How much each of those anchors counts for each of those labels."""


class NodeHead(Head):
    """Gives a text's unit vector, and then a number for each anchor.

    No weight depends on the set of labels, so the graph may change. They are needed only for the
    loss, and training sets `table` to them. The first anchor counts for every label.
    """

    def __init__(
        self, kind: str, width: int, summary: int, outputs: int, pooling: str, size: int
    ) -> None:
        """`size` is that of the encoder's own states, which the labels' vectors are made of."""
        super().__init__(kind, size, 0, outputs, pooling)
        self.size = size
        self.table: LabelTable | None = None
        # It starts as the frozen encoder's cosine, whatever the grafts add to the states.
        self.projection = zero_linear(width + summary, size) if width + summary != size else None
        with torch.no_grad():
            self.linear.weight.zero_()
            self.linear.bias.zero_()
            self.linear.bias[0] = _RARITY / _GAIN if kind == "labels" else 0

    def forward(self, states: Tensor, mask: Tensor, summary: Tensor | None) -> Tensor:
        """(B, size + anchors) from (B, L, d)."""
        row = pooled(states, mask, self.pooling)
        vector = F.pad(row, (0, max(self.size - row.shape[1], 0)))[:, : self.size].float()
        if self.projection is not None:
            whole = row if summary is None else torch.cat([row, summary], -1)
            vector = vector + self.projection(whole)
        vector = F.normalize(vector, dim=-1)
        return torch.cat([vector, _GAIN * self.linear(vector).float()], -1)

    def label_logits(self, outputs: Tensor) -> Tensor:
        if self.table is None:
            raise KnowgraftError("A head of the graph's labels trains only under `train --from`.")
        if self.table.vectors.device != outputs.device:
            self.table = LabelTable(*(part.to(outputs.device) for part in self.table))
        table, (vectors, numbers) = self.table, outputs.tensor_split([self.size], 1)
        with torch.autocast(outputs.device.type, enabled=False):
            cosines = vectors @ table.vectors.T
        return cosines.index_add(1, table.labels, numbers[:, table.anchors] * table.shares)

    def loss(self, logits: Tensor, targets: Tensor, weights: list[float] | None) -> Tensor:
        """Among thousands of labels, a mean of their losses would drown the few that are right.

        So several labels take the ZLPR loss (Su et al. 2022): a soft maximum of the wrong labels'
        logits is pushed below 0, and a soft minimum of the right ones' above it.
        """
        if self.kind != "labels":
            return super().loss(logits, targets, weights)
        is_right = targets.bool()
        missed = -logits + logits.new_tensor(weights).log() if weights else -logits
        sides = logits.masked_fill(is_right, CLOSED), missed.masked_fill(~is_right, CLOSED)
        return F.pad(torch.stack(sides), (1, 0)).logsumexp(2).sum(0).mean()
