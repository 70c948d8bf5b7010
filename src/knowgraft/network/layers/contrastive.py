"""The loss of most objectives: to tell from a state which of some vectors it stands for."""

from torch import Tensor, nn
from torch.nn import functional as F


def mean_or_zero(losses: Tensor) -> Tensor:
    """A batch may hold nothing to guess."""
    return losses.sum() / max(losses.numel(), 1)


def class_loss(logits: Tensor, right: Tensor) -> Tensor:
    return mean_or_zero(F.cross_entropy(logits.float(), right, reduction="none"))


class Guess(nn.Module):
    """softmax over the options o of (W h) . o / |o|.

    W starts at zero, so the encoder gets no gradient from a head that has yet to learn.
    """

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.linear.weight)

    def forward(self, states: Tensor, options: Tensor, right: Tensor) -> Tensor:
        """The mean loss of (K, hidden) states, whose answers are these rows of (N, width)."""
        return class_loss(self.linear(states) @ F.normalize(options).T, right)
