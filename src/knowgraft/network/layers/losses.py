"""The losses that the auxiliary objectives share."""

from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.residual import zero_linear


def mean_or_zero(losses: Tensor) -> Tensor:
    """Return the mean loss, or 0 for a batch that has nothing to predict."""
    return losses.sum() / max(losses.numel(), 1)


def class_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the mean cross-entropy of (K, classes) logits and (K,) targets. K may be 0."""
    return mean_or_zero(F.cross_entropy(logits.float(), targets, reduction="none"))


class ContrastiveHead(nn.Module):
    """Predict which of several vectors v a state h stands for, as softmax_v (W h) . v / |v|.

    W starts at zero, so the encoder gets no gradient from a head that has not learnt anything.
    """

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.linear = zero_linear(hidden, width)

    def forward(self, states: Tensor, choices: Tensor, targets: Tensor) -> Tensor:
        """Return the mean loss of (K, hidden) states. (K,) `targets` index (N, width) `choices`."""
        return class_loss(self.linear(states) @ F.normalize(choices).T, targets)
