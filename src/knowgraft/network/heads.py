"""The tasks' heads: one linear layer, and a loss for each kind of target."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.registry import Registry
from knowgraft.network.layers.attention import CLOSED
from knowgraft.network.layers.masking import pooled
from knowgraft.network.methods.base import zero_linear


def _class_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    # A plain mean, unlike torch's weighted one, adds up rightly over accumulated batches.
    return F.cross_entropy(logits, targets, weights, reduction="none").mean()


def _labels_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, targets.float(), pos_weight=weights)


def _number_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.mse_loss(logits, targets.float())


def _choice_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    """A row's target is its own place among the choices, and the right choice's."""
    place, right = targets.unbind(1)
    question = (place == 0).cumsum(0) - 1
    scores = logits.new_full((int(question[-1]) + 1, int(place.max()) + 1), CLOSED)
    return F.cross_entropy(scores.index_put((question, place), logits[:, 0]), right[place == 0])


def _span_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.cross_entropy(logits, targets)  # over the tokens, for the start and for the end


def _tags_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    """Where spans nest, each token has a target, and a part of its logits, for each layer."""
    total = F.cross_entropy(logits.reshape(targets.numel(), -1), targets.flatten(), reduction="sum")
    return total / (targets >= 0).sum().clamp(min=1)


LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor | None], Tensor]] = {
    "class": _class_loss,
    "labels": _labels_loss,
    "number": _number_loss,
    "choice": _choice_loss,
    "span": _span_loss,
    "tags": _tags_loss,
}
_PER_TOKEN = ("span", "tags")


class Head(nn.Module):
    """For a head of your own, override `forward` or `loss`, and name it in `Task.head`."""

    def __init__(self, kind: str, width: int, summary: int, outputs: int, pooling: str) -> None:
        """`width` is that of a token's state, and `summary` that of the grafts' summaries."""
        super().__init__()
        self.kind, self.pooling = kind, pooling
        self.linear = nn.Linear(width, outputs)
        self.of_summary = zero_linear(summary, outputs) if summary else None

    def forward(self, states: Tensor, mask: Tensor, summary: Tensor | None) -> Tensor:
        """(B, outputs) from (B, L, d), or (B, L, outputs) for a head that labels tokens."""
        if self.kind not in _PER_TOKEN:
            states = pooled(states, mask, self.pooling)
        logits = self.linear(states).float()
        if self.of_summary is not None:
            addition = self.of_summary(summary)
            logits = logits + (addition[:, None] if self.kind in _PER_TOKEN else addition)
        return logits.masked_fill(~mask[..., None], CLOSED) if self.kind == "span" else logits

    def label_logits(self, outputs: Tensor) -> Tensor:
        """What the loss is taken of, where that is not what `forward` gives."""
        return outputs

    def loss(self, logits: Tensor, targets: Tensor, weights: list[float] | None) -> Tensor:
        return LOSSES[self.kind](logits, targets, logits.new_tensor(weights) if weights else None)


def at_spans(states: Tensor, mask: Tensor, spans: Tensor, pooling: str) -> Tensor:
    """Map (B, L, d) to (B, 1, d + 2Sd), a row of one state that any head can read.

    It holds the pooled row, the marker before each span, and the mean of each span's tokens.
    """
    places = torch.arange(states.shape[1], device=states.device)
    firsts, ends = spans[..., :1], spans[..., 1:]
    chosen = torch.cat([places == firsts - 1, (places >= firsts) & (places < ends)], 1)
    weights = chosen / chosen.sum(2, keepdim=True).clamp(min=1)
    whole = pooled(states, mask, pooling)
    return torch.cat([whole, (weights.to(states.dtype) @ states).flatten(1)], 1)[:, None]


def pool_windows(logits: Tensor, places: Tensor) -> Tensor:
    """A soft maximum over each text's rows. `places` counts them from 0."""
    text = (places == 0).cumsum(0) - 1
    table = logits.new_full((int(text[-1]) + 1, int(places.max()) + 1, logits.shape[1]), CLOSED)
    return table.index_put((text, places), logits).logsumexp(1) - text.bincount().log()[:, None]


HEADS: Registry[type[Head]] = Registry("head", dict.fromkeys(LOSSES, Head))


def head_class(kind: str) -> type[Head]:
    """A kind that has only a loss gets the usual head."""
    return Head if kind in LOSSES and kind not in HEADS else HEADS[kind]
