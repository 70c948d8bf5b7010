"""The stages of a run, and the batches of each."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft.network.objectives import FROZEN_STAGE, Lesson
from knowgraft.network.training.options import TrainOptions

_ENOUGH_STEPS, _MOST_EPOCHS = 300, 20
_MANY = 5000  # features
_BATCHES_SORTED_TOGETHER = 8


@dataclass(frozen=True)
class Stage:
    frozen: bool
    steps: int
    batch_size: int
    encoder_rate: float
    new_rate: float
    warmup_steps: int
    eval_steps: int
    patience: int
    lesson: Lesson = Lesson()
    stream: int = 0
    """With the run's seed, it settles the batches and the dropout."""

    @property
    def name(self) -> str:
        return self.lesson.name

    def trains(self, weight: str) -> bool:
        part = weight.partition(".")[0]
        return part in self.lesson.weights and not (part == "encoder" and self.frozen)

    def record(self) -> dict[str, float | str]:
        """As a model folder keeps it."""
        sizes = ("frozen", "steps", "batch_size", "warmup_steps", "eval_steps", "patience")
        kept = {name: getattr(self, name) for name in (*sizes, "encoder_rate", "new_rate")}
        return kept | {"name": self.name, "objective": self.lesson.objective}

    def rate_factor(self, step: int) -> float:
        """A linear rise, then a linear decay that would reach 0 one step after the last."""
        if step < self.warmup_steps:
            return (step + 1) / self.warmup_steps
        return (self.steps - step) / (self.steps - self.warmup_steps)


def plan_stages(
    options: TrainOptions, features: int, hidden: int, frozen_stage: bool
) -> list[Stage]:
    """`frozen_stage` says whether there is one where the options are silent."""
    per_epoch = math.ceil(features / _batch_size(options, features))
    if not per_epoch:
        raise KnowgraftError("There are no examples to train on.")

    def length(steps: int | None, epochs: int | None, default_epochs: int) -> int:
        """The tightest of the limits that the options set."""
        if steps is None and epochs is None:
            epochs = default_epochs
        by_epochs = [count * per_epoch for count in (epochs, options.epochs) if count is not None]
        return min(by_epochs if steps is None else [steps, *by_epochs])

    fewest, enough = 2 if features > _MANY else 3, math.ceil(_ENOUGH_STEPS / per_epoch)
    main_epochs = options.epochs or min(_MOST_EPOCHS, max(fewest, enough))
    frozen_epochs = math.ceil(main_epochs / 4) if frozen_stage else 0
    lengths = [
        (FROZEN_STAGE, length(options.frozen_steps, options.frozen_epochs, frozen_epochs)),
        (Lesson(), length(options.steps, options.main_epochs, main_epochs)),
    ]
    return [plan_stage(options, features, hidden, *pair) for pair in lengths if pair[1]]


def plan_stage(
    options: TrainOptions, features: int, hidden: int, lesson: Lesson, steps: int | None = None
) -> Stage:
    """The stage for a lesson with this many features. By default it lasts the lesson's epochs."""
    batch_size = _batch_size(options, features)
    per_epoch = math.ceil(features / batch_size)
    steps = steps or _own_length(lesson, per_epoch, options.epochs)
    every = min(options.eval_steps or per_epoch, steps)
    patience = options.patience or max(3, steps // every // 2)
    warmup = round(options.warmup * steps)
    if "encoder" not in lesson.weights:
        rate = options.frozen_learning_rate
        return Stage(True, steps, batch_size, 0, rate, warmup, every, patience, lesson)
    given, new = options.learning_rate, options.new_learning_rate
    rate = lesson.encoder_share * (encoder_rate(hidden, options.lora) if given is None else given)
    return Stage(False, steps, batch_size, rate, new, warmup, every, patience, lesson)


def _own_length(lesson: Lesson, per_epoch: int, most_epochs: int | None) -> int:
    steps = per_epoch * lesson.epochs
    if lesson.step_limits:
        fewest, most = lesson.step_limits
        if fewest == most:
            return most
        steps = min(max(steps, fewest), most)
    return min(steps, per_epoch * most_epochs) if most_epochs else steps


def _batch_size(options: TrainOptions, features: int) -> int:
    return options.batch_size or (32 if features > _MANY else 16)


def encoder_rate(hidden: int, lora: bool) -> float:
    """Narrow encoders take, and need, larger steps."""
    if lora:
        return 5e-4
    return 1e-3 if hidden < 128 else 2e-4 if hidden <= 384 else 5e-5 if hidden <= 768 else 2e-5


def with_streams(stages: Iterable[Stage], by_name: bool) -> Iterator[Stage]:
    """Give each stage its random stream, which follows from its name or else from its position.

    By name, a method with auxiliary stages sees the task's examples in the same order as plain.
    """
    earlier: Counter[str] = Counter()
    for place, stage in enumerate(stages):
        first = 0 if stage.name == Lesson.name else zlib.crc32(stage.name.encode())
        yield replace(stage, stream=first + earlier[stage.name] if by_name else place)
        earlier[stage.name] += 1


def batches(lengths: Sequence[int], size: int, seed: Sequence[int]) -> Iterator[list[int]]:
    """Shuffled batches without end. Each is drawn from rows of like length, to spare padding."""
    random = np.random.default_rng(seed)
    sizes = np.array(lengths)
    while True:
        order = random.permutation(len(sizes))
        pool = size * max(_BATCHES_SORTED_TOGETHER, len(sizes) // size // 8)
        parts = [order[start : start + pool] for start in range(0, len(order), pool)]
        order = np.concatenate([part[np.argsort(sizes[part], kind="stable")] for part in parts])
        for start in random.permutation(np.arange(0, len(order), size)):
            yield order[start : start + size].tolist()
