"""How long a comparison will take: from the encoder's speed, and then from the finished runs."""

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
from knowgraft.network.training.assembly import make_tokens
from knowgraft.network.training.schedule import plan_stages

_SAMPLE = 100  # examples
_TIMED_ON_CPU, _TIMED_ON_GPU = 512, 4096  # tokens
_READING = 1 / 3
"""The cost of a pass with no gradient, where an update's is 1."""
_SECONDS_BETWEEN_NOTES = 60


class _Pace(NamedTuple):
    example_seconds: float
    """To learn from one example once."""
    features: float
    """For each example."""
    hidden: int


class Forecast:
    def __init__(self, planned: Sequence[ArmRun]) -> None:
        self._paces: dict[object, _Pace] = {}
        self._left = {
            own.path: (own.arm.name, self._seconds(own)) for own in planned if not own.path.exists()
        }
        self._ratios: dict[str, float] = {}
        """The time of each arm's last run over what was expected. Its first may make vectors."""
        self._noted = time.monotonic()

    @property
    def seconds(self) -> float:
        """Of the runs that are left."""
        return sum(self._ratios.get(arm, 1) * seconds for arm, seconds in self._left.values())

    def announce(self) -> None:
        if self._left:
            log.info(
                f"Runs to do: {len(self._left):,}. Expected time: about {in_words(self.seconds)}, "
                "and more if vectors must be made or a method has stages of its own."
            )

    def finished(self, run: ArmRun, seconds: float) -> None:
        arm, expected = self._left.pop(run.path)
        self._ratios[arm] = seconds / expected
        if self._left and time.monotonic() - self._noted > _SECONDS_BETWEEN_NOTES:
            self._noted = time.monotonic()
            log.info(f"Runs to do: {len(self._left):,}, in about {in_words(self.seconds)}.")

    def _seconds(self, run: ArmRun) -> float:
        model, options, split = run.settings.model, run.settings.training, run.fold.split
        key = model.encoder, run.settings.tokens, options.device, options.precision
        if key not in self._paces:
            self._paces[key] = _measure(run)
        pace, examples = self._paces[key], len(list(split.data.examples))
        learnt, read = 0.0, float(len(run.fold.test))
        if run.arm.floor:
            return pace.example_seconds * _READING * (read + examples)
        is_frozen = run.adds_frozen_stage or has_frozen_stage(run.arm)
        features = math.ceil(examples * pace.features)
        for stage in plan_stages(options, features, pace.hidden, is_frozen):
            visits = stage.steps * min(stage.batch_size, features) / pace.features
            learnt += 0 if stage.frozen else visits
            read += min(visits, examples) if stage.frozen else 0
            read += len(split.dev) * math.ceil(stage.steps / stage.eval_steps)
        return pace.example_seconds * (learnt + _READING * read)


def _measure(run: ArmRun) -> _Pace:
    """Count the tokens of some examples, and time the encoder's gradient on rows like theirs."""
    settings, task = run.settings, run.fold.split.task
    sample = splitting.sample([*run.fold.split.data.examples, *run.fold.test], _SAMPLE, 0)
    with fork_random_state(), without_warnings():
        tokenizer, encoder = (
            load(settings.model.encoder) for load in (load_tokenizer, load_encoder)
        )
        tokens = make_tokens(tokenizer, encoder, settings, task, sample)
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
    return _Pace(per_example, features, encoder.config.hidden_size)


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
