"""The tasks' heads: one linear layer, and a loss for each kind of target."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft._support.registry import Registry
from knowgraft.network.layers.attention import MASKED_LOGIT
from knowgraft.network.layers.pooling import pooled, span_mask
from knowgraft.network.layers.residual import zero_linear


def _class_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    # A plain mean, unlike torch's weighted mean, stays correct under gradient accumulation.
    return F.cross_entropy(logits, targets, weights, reduction="none").mean()


def _labels_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, targets.float(), pos_weight=weights)


def _number_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.mse_loss(logits, targets.float())


def _choice_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    """Compare each question's rows. A target is the index of its row's choice and of the answer."""
    choices, answers = targets.unbind(1)
    scores, _ = _group_rows(logits[:, 0], choices)
    return F.cross_entropy(scores, answers[choices == 0])


def _span_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.cross_entropy(logits, targets)  # over the tokens, for the start and for the end


def _tags_loss(logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    """Average over the tags. Where spans nest, a token has a target and logits for each level."""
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
    """A linear layer on the encoder's states, and the loss of a task.

    To write a head, override `forward` or `loss`, register it in `HEADS`, and name it in
    `Task.head`.
    """

    def __init__(self, kind: str, width: int, summary: int, outputs: int, pooling: str) -> None:
        """`width` is the size of a token's state, and `summary` the size of the grafts' summary."""
        super().__init__()
        self.kind, self.pooling = kind, pooling
        self.linear = nn.Linear(width, outputs)
        self.of_summary = zero_linear(summary, outputs) if summary else None

    def forward(self, states: Tensor, mask: Tensor, summary: Tensor | None) -> Tensor:
        """Map (B, L, width) states to (B, outputs), or to (B, L, outputs) when tokens are labelled.

        `mask` is (B, L), and False at padding. `summary` is (B, summary), or None.
        """
        if self.kind not in _PER_TOKEN:
            states = pooled(states, mask, self.pooling)
        logits = self.linear(states).float()
        if self.of_summary is not None:
            addition = self.of_summary(summary)
            logits = logits + (addition[:, None] if self.kind in _PER_TOKEN else addition)
        return logits.masked_fill(~mask[..., None], MASKED_LOGIT) if self.kind == "span" else logits

    def label_logits(self, outputs: Tensor) -> Tensor:
        """Convert the result of `forward` to the logits that `loss` takes. Here it is unchanged."""
        return outputs

    def loss(self, logits: Tensor, targets: Tensor, weights: list[float] | None) -> Tensor:
        """Return the mean loss of a batch. `weights`, if given, has a weight for each class."""
        return LOSSES[self.kind](logits, targets, logits.new_tensor(weights) if weights else None)


def pool_spans(states: Tensor, mask: Tensor, spans: Tensor, pooling: str) -> Tensor:
    """Pool (B, L, d) states at (B, S, 2) spans to (B, 1, d + 2Sd), a row that any head can read.

    Its one state joins the pooled row, the marker before each span, and the mean of each span.
    """
    length = states.shape[1]
    markers = torch.arange(length, device=states.device) == spans[..., :1] - 1
    selected = torch.cat([markers, span_mask(spans, length)], 1)
    weights = selected / selected.sum(2, keepdim=True).clamp(min=1)
    row = pooled(states, mask, pooling)
    return torch.cat([row, (weights.to(states.dtype) @ states).flatten(1)], 1)[:, None]


def pool_windows(logits: Tensor, windows: Tensor) -> Tensor:
    """Map (B, labels) to (texts, labels) by a soft maximum, the log of the mean exponential.

    `windows` is (B,), and numbers the rows of each text from 0.
    """
    table, texts = _group_rows(logits, windows)
    return table.logsumexp(1) - texts.bincount().log()[:, None]


def _group_rows(logits: Tensor, ranks: Tensor) -> tuple[Tensor, Tensor]:
    """Lay (B, ...) logits out as a padded (groups, rows, ...) table, and return each row's group.

    `ranks` is (B,), and numbers the consecutive rows of each group from 0.
    """
    groups = (ranks == 0).cumsum(0) - 1
    shape = int(groups[-1]) + 1, int(ranks.max()) + 1, *logits.shape[1:]
    return logits.new_full(shape, MASKED_LOGIT).index_put((groups, ranks), logits), groups


HEADS: Registry[type[Head]] = Registry("head", dict.fromkeys(LOSSES, Head))
