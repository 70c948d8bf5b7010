"""What a stage of training teaches: its examples, its objective, and the weights that learn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from knowgraft._support.registry import Registry
from knowgraft.data.examples import Example
from knowgraft.network.features.channel import Channel
from knowgraft.tasks.encoding.rows import Row, RowEncoder

Objective = Callable[[nn.Module, Mapping[str, Any]], Tensor]
"""The mean loss of a network on a batch. It may alter the batch, as masking does."""
RowObjective = Callable[[nn.Module, Mapping[str, Any], Sequence[Row]], Tensor]
"""The same, given the rows that the batch was made of too."""


def task_loss(network: nn.Module, batch: Mapping[str, Any]) -> Tensor:
    return network(**batch).loss


OBJECTIVES: Registry[Objective] = Registry("objective", {"task": task_loss})


@dataclass(frozen=True)
class Material:
    """What one graft can make its lessons from."""

    channels: Mapping[int, Channel]
    """Its own, by their places in `Row.links`. Each has a graph and a linker."""
    tokens: RowEncoder
    labelled: Sequence[Example]
    unlabelled: Sequence[Example]


@dataclass(frozen=True)
class Lesson:
    """A stage of training: its examples, its objective, and the weights that learn."""

    name: str = "Training"
    objective: str = "task"
    """A name in `OBJECTIVES`, unless there is a `loss`."""
    examples: Sequence[Example] | None = None
    """None stands for the training set. Only the task's own objective needs labels."""
    weights: tuple[str, ...] = ("encoder", "grafts", "head")
    """The parts of the network that learn."""
    epochs: int = 1
    """For a lesson that a method brings. The options set the length of the others."""
    step_limits: tuple[int, int] | None = None
    """The fewest and the most updates, whatever `epochs` comes to. If the two are the same, not
    even the user's cap on epochs shortens the stage."""
    encoder_share: float = 1.0
    """Of the encoder's usual learning rate."""
    is_raw: bool = False
    """Whether the examples are lone texts, whatever the task takes."""
    loss: RowObjective | None = None


FROZEN = Lesson("Frozen stage", weights=("grafts", "head"))
