"""Objectives, and `Lesson`, which describes a stage of training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from knowgraft._support.registry import Registry
from knowgraft.data.examples import Example
from knowgraft.network.features.channel import Channel
from knowgraft.tasks.encoding.rows import Row, RowEncoder

Objective = Callable[[nn.Module, Mapping[str, Any]], Tensor]
"""Returns the mean loss of a network on a batch. It may alter the batch, as masking does."""
RowObjective = Callable[[nn.Module, Mapping[str, Any], Sequence[Row]], Tensor]
"""An objective that also takes the rows from which the batch was made."""


def task_loss(network: nn.Module, batch: Mapping[str, Any]) -> Tensor:
    return network(**batch).loss


OBJECTIVES: Registry[Objective] = Registry("objective", {"task": task_loss})


@dataclass(frozen=True)
class Material:
    """The graphs and the examples from which a graft can build its lessons."""

    channels: Mapping[int, Channel]
    """The graft's channels, by their indices in `Row.links`. Each has a graph and a linker."""
    tokens: RowEncoder
    labelled: Sequence[Example]
    unlabelled: Sequence[Example]


@dataclass(frozen=True)
class Lesson:
    """A stage of training: its examples, its objective, and the weights that it updates."""

    name: str = "Training"
    objective: str = "task"
    """A name in `OBJECTIVES`. It is not looked up if `loss` is given."""
    examples: Sequence[Example] | None = None
    """None stands for the training set. Only the objective "task" needs labels."""
    weights: tuple[str, ...] = ("encoder", "grafts", "head")
    """The parts of the network that are trained."""
    epochs: int = 1
    """The length of a method's lesson. The training options set the length of the other stages."""
    step_limits: tuple[int, int] | None = None
    """The fewest and the most updates, which override `epochs`. If the two are equal, not even the
    user's limit on epochs shortens the stage.
    """
    encoder_share: float = 1.0
    """Multiplies the encoder's usual learning rate."""
    is_raw: bool = False
    """Whether each example is read as one unlabelled text, whatever the task takes."""
    loss: RowObjective | None = None
    """A function to use in place of a registered objective."""


FROZEN_STAGE = Lesson("Frozen stage", weights=("grafts", "head"))
