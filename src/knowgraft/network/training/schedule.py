"""The stages of a run, and the batches of each."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knowgraft._support.batching import slices
from knowgraft._support.errors import KnowgraftError
from knowgraft.network.objectives import FROZEN_STAGE, Lesson
from knowgraft.network.training.options import TrainOptions

_ENOUGH_STEPS, _MAX_EPOCHS = 300, 20
_MANY_FEATURES = 5000
_BATCHES_SORTED_TOGETHER = 8


@dataclass(frozen=True)
class Stage:
    """A series of updates with one objective, optimiser and learning-rate schedule."""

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
    """With the run's seed, it decides the batches and the dropout."""

    @property
    def name(self) -> str:
        return self.lesson.name

    def trains(self, weight: str) -> bool:
        part = weight.partition(".")[0]
        return part in self.lesson.weights and not (part == "encoder" and self.frozen)

    def record(self) -> dict[str, float | str]:
        """Return the description of the stage that a model folder stores."""
        sizes = ("frozen", "steps", "batch_size", "warmup_steps", "eval_steps", "patience")
        kept = {name: getattr(self, name) for name in (*sizes, "encoder_rate", "new_rate")}
        return kept | {"name": self.name, "objective": self.lesson.objective}

    def rate_factor(self, step: int) -> float:
        """Return the share of the peak rate: a linear warm-up, and then a linear decay to 0."""
        if step < self.warmup_steps:
            return (step + 1) / self.warmup_steps
        return (self.steps - step) / (self.steps - self.warmup_steps)


def plan_stages(
    options: TrainOptions, features: int, hidden: int, frozen_stage: bool
) -> list[Stage]:
    """Plan the frozen and the main stage. `frozen_stage` says if there is one by default."""
    per_epoch = math.ceil(features / _batch_size(options, features))
    if not per_epoch:
        raise KnowgraftError("There are no examples to train on.")

    def length(steps: int | None, epochs: int | None, default_epochs: int) -> int:
        """Return the number of steps under the tightest limit that the options set."""
        if steps is None and epochs is None:
            epochs = default_epochs
        by_epochs = [count * per_epoch for count in (epochs, options.epochs) if count is not None]
        return min(by_epochs if steps is None else [steps, *by_epochs])

    min_epochs = 2 if features > _MANY_FEATURES else 3
    enough_epochs = math.ceil(_ENOUGH_STEPS / per_epoch)
    main_epochs = options.epochs or min(_MAX_EPOCHS, max(min_epochs, enough_epochs))
    frozen_epochs = math.ceil(main_epochs / 4) if frozen_stage else 0
    lengths = [
        (FROZEN_STAGE, length(options.frozen_steps, options.frozen_epochs, frozen_epochs)),
        (Lesson(), length(options.steps, options.main_epochs, main_epochs)),
    ]
    return [plan_stage(options, features, hidden, *pair) for pair in lengths if pair[1]]


def plan_stage(
    options: TrainOptions, features: int, hidden: int, lesson: Lesson, steps: int | None = None
) -> Stage:
    """Plan the stage for a lesson. Without `steps`, it lasts the lesson's epochs."""
    batch_size = _batch_size(options, features)
    per_epoch = math.ceil(features / batch_size)
    steps = steps or _lesson_steps(lesson, per_epoch, options.epochs)
    every = min(options.eval_steps or per_epoch, steps)
    patience = options.patience or max(3, steps // every // 2)
    warmup = round(options.warmup * steps)
    if "encoder" not in lesson.weights:
        new_rate = options.frozen_learning_rate
        return Stage(True, steps, batch_size, 0, new_rate, warmup, every, patience, lesson)
    rate = lesson.encoder_share * _encoder_rate(options, hidden)
    new_rate = options.new_learning_rate
    return Stage(False, steps, batch_size, rate, new_rate, warmup, every, patience, lesson)


def _lesson_steps(lesson: Lesson, per_epoch: int, max_epochs: int | None) -> int:
    steps = per_epoch * lesson.epochs
    if lesson.step_limits:
        fewest, most = lesson.step_limits
        if fewest == most:
            return most
        steps = min(max(steps, fewest), most)
    return min(steps, per_epoch * max_epochs) if max_epochs else steps


def _batch_size(options: TrainOptions, features: int) -> int:
    return options.batch_size or (32 if features > _MANY_FEATURES else 16)


def _encoder_rate(options: TrainOptions, hidden: int) -> float:
    """Return the given rate, or one that falls with the width: narrow encoders need large steps."""
    if options.learning_rate is not None:
        return options.learning_rate
    if options.lora:
        return 5e-4
    rates_up_to_width = {127: 1e-3, 384: 2e-4, 768: 5e-5}
    return next((rate for width, rate in rates_up_to_width.items() if hidden <= width), 2e-5)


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
    """Yield shuffled batches without end. A batch has rows of similar length, to save padding."""
    random = np.random.default_rng(seed)
    sizes = np.array(lengths)
    while True:
        order = random.permutation(len(sizes))
        pool = size * max(_BATCHES_SORTED_TOGETHER, len(sizes) // size // 8)
        parts = [order[part] for part in slices(len(order), pool)]
        order = np.concatenate([part[np.argsort(sizes[part], kind="stable")] for part in parts])
        for start in random.permutation(np.arange(0, len(order), size)):
            yield order[start : start + size].tolist()
