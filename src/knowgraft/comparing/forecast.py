"""Estimate how long a comparison will take: from the encoder's speed, then from finished runs."""

import math
import time
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import torch

from knowgraft._support.devices import fast_precision, fork_random_state, pick_device
from knowgraft._support.pretrained import load_encoder, load_tokenizer
from knowgraft._support.report import log, without_warnings
from knowgraft.comparing.runs import ArmRun, has_frozen_stage
from knowgraft.data import splitting
from knowgraft.network.training.assembly import make_row_encoder
from knowgraft.network.training.schedule import plan_stages

_SAMPLE = 100  # examples
_TIMED_ON_CPU, _TIMED_ON_GPU = 512, 4096  # tokens
_FORWARD_COST = 1 / 3
"""The cost of a pass with no gradient, where an update's is 1."""
_SECONDS_BETWEEN_NOTES = 60


class _Speed(NamedTuple):
    example_seconds: float
    """The time to train on one example once."""
    features: float
    """The mean number of rows that an example is encoded as."""
    hidden: int


class Forecast:
    def __init__(self, planned: Sequence[ArmRun]) -> None:
        self._speeds: dict[object, _Speed] = {}
        self._left = {
            run.path: (run.arm.name, self._seconds(run)) for run in planned if not run.path.exists()
        }
        self._ratios: dict[str, float] = {}
        """Actual over expected time, for each arm's latest run. A first run may make vectors."""
        self._noted = time.monotonic()

    @property
    def seconds(self) -> float:
        """The expected time of the runs that are left."""
        return sum(self._ratios.get(arm, 1) * seconds for arm, seconds in self._left.values())

    def announce(self) -> None:
        if self._left:
            log.info(
                f"Runs to do: {len(self._left):,}. Expected time: about {in_words(self.seconds)}, "
                "and more if entity vectors must be computed or a method has a pretraining stage."
            )

    def finished(self, run: ArmRun, seconds: float) -> None:
        arm, expected = self._left.pop(run.path)
        self._ratios[arm] = seconds / expected
        if self._left and time.monotonic() - self._noted > _SECONDS_BETWEEN_NOTES:
            self._noted = time.monotonic()
            log.info(f"Runs to do: {len(self._left):,}, in about {in_words(self.seconds)}.")

    def _seconds(self, run: ArmRun) -> float:
        settings, split = run.arm.settings, run.fold.split
        options = settings.training
        key = settings.model.encoder, settings.tokens, options.device, options.precision
        if key not in self._speeds:
            self._speeds[key] = _measure(run)
        speed, examples = self._speeds[key], len(list(split.data.examples))
        updates, passes = 0.0, float(len(run.fold.test))
        if run.arm.baseline:
            return speed.example_seconds * _FORWARD_COST * (passes + examples)
        is_frozen = run.adds_frozen_stage or has_frozen_stage(run.arm)
        features = math.ceil(examples * speed.features)
        for stage in plan_stages(options, features, speed.hidden, is_frozen):
            visits = stage.steps * min(stage.batch_size, features) / speed.features
            updates += 0 if stage.frozen else visits
            passes += min(visits, examples) if stage.frozen else 0
            passes += len(split.dev) * math.ceil(stage.steps / stage.eval_steps)
        return speed.example_seconds * (updates + _FORWARD_COST * passes)


def _measure(run: ArmRun) -> _Speed:
    """Count the tokens of some examples, and time the encoder's gradient on rows like theirs."""
    settings, task = run.arm.settings, run.fold.split.task
    sample = splitting.sample([*run.fold.split.data.examples, *run.fold.test], _SAMPLE, 0)
    with fork_random_state(settings.training.device), without_warnings():
        tokenizer = load_tokenizer(settings.model.encoder)
        encoder = load_encoder(settings.model.encoder)
        tokens = make_row_encoder(tokenizer, encoder, settings, task, sample)
        lengths = [len(row.ids) for example in sample for row in task.rows(example, tokens)]
        length, device = round(fmean(lengths)), pick_device(settings.training.device)
        most = _TIMED_ON_CPU if device.type == "cpu" else _TIMED_ON_GPU
        rows = min(16, math.ceil(most / length))
        ids = torch.full((rows, length), tokens.pad_id + 1, device=device)
        precision = settings.training.precision
        is_bf16 = (fast_precision(device) if precision == "auto" else precision) == "bf16"
        encoder.to(device)
        for _ in range(2):  # the first pass warms up
            started = time.perf_counter()
            with torch.autocast(device.type, torch.bfloat16, is_bf16):
                total = encoder(input_ids=ids).last_hidden_state.sum()
            total.backward()
            total.item()  # waits for a GPU
            seconds = time.perf_counter() - started
    features = 1 if task.has_rival_rows else len(lengths) / len(sample)
    per_example = seconds / ids.numel() * sum(lengths) / len(sample)
    return _Speed(per_example, features, encoder.config.hidden_size)


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
