"""The updates of one stage: compute a batch's gradient across processes, and step AdamW."""

import gc
import math
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from knowgraft._support import processes
from knowgraft._support.batching import batched
from knowgraft._support.devices import seed_random_state
from knowgraft._support.errors import KnowgraftError
from knowgraft.network.features.batch import collate
from knowgraft.network.inference.torch_runner import TorchRunner
from knowgraft.network.objectives import OBJECTIVES, Lesson
from knowgraft.network.processor import Processor
from knowgraft.network.training import cpu
from knowgraft.network.training.checkpoints import Tensors
from knowgraft.network.training.feature_store import FeatureStore
from knowgraft.network.training.frozen_states import FrozenStates, cached_features
from knowgraft.network.training.options import TrainOptions
from knowgraft.network.training.schedule import Stage
from knowgraft.tasks.encoding.rows import Row


class _Loss(nn.Module):
    """An objective as a module, so that processes share the gradients of all that it uses."""

    def __init__(self, network: nn.Module, lesson: Lesson) -> None:
        super().__init__()
        self.network, self.lesson = network, lesson

    def forward(self, batch: dict[str, Tensor], rows: Sequence[Row]) -> Tensor:
        if self.lesson.loss:
            return self.lesson.loss(self.network, batch, rows)
        return OBJECTIVES[self.lesson.objective](self.network, batch)


class Updater:
    def __init__(
        self,
        runner: TorchRunner,
        processor: Processor,
        features: FeatureStore,
        options: TrainOptions,
        stage: Stage,
        trained: Tensors,
    ) -> None:
        """`trained` are the weights that any stage may change, by name."""
        self.runner, self.network, self.processor = runner, runner.network, processor
        self.features, self.options, self.stage, self.trained = features, options, stage, trained
        self.optimizer = self._optimizer()
        self.cache = None
        self._skipped: dict[int, list[int]] = {}
        """For each skipped feature that is not yet cached, the features of its first batch."""
        if stage.frozen and not self.network.hooks and stage.lesson.objective == "task":
            width = self.network.encoder.config.hidden_size
            count = cached_features(features.index.tokens, width)
            self.cache = FrozenStates(width, self._encode, lambda key: key[0] < count)
        self.module: Any = _Loss(self.network, stage.lesson)
        if processes.count() > 1:
            if self.network.device.type == "cuda":
                torch.cuda.set_device(self.network.device)  # NCCL works on the current GPU
            # A batch with no link leaves some of a graft's weights unused.
            self.module = DistributedDataParallel(self.module, find_unused_parameters=True)

    def close(self) -> None:
        if self.cache:
            self.cache.close()
        if isinstance(self.module, DistributedDataParallel):
            self.module = self.module.module
            gc.collect()  # the wrapper's hooks stay on the weights until it is gone

    def update(self, batch: Sequence[int], step: int, seed: Sequence[int]) -> float:
        """Learn from the features with these numbers, and return this process's mean loss."""
        # Each step seeds its own dropout, so that resuming needs no generator's state.
        (step_seed,) = np.random.SeedSequence([*seed, step, processes.rank()]).generate_state(1)
        seed_random_state(int(step_seed), self.network.device)
        if not self.network.training or self.network.encoder.training == self.stage.frozen:
            self.network.train().encoder.train(not self.stage.frozen)
        parts = self._micro_batches(batch)
        # A process that a short batch leaves idle still has to take part, at no weight.
        weight = processes.count() / len(batch) if processes.rank() < len(batch) else 0
        total = 0.0
        for part in parts:
            defers_sync = part is not parts[-1] and processes.count() > 1
            with self.module.no_sync() if defers_sync else nullcontext():
                loss = self._loss(part) * len(part)
                (loss * weight).backward()
            total += loss.detach()  # type: ignore[assignment]

        parameters = [p for group in self.optimizer.param_groups for p in group["params"]]
        if not (total + torch.nn.utils.clip_grad_norm_(parameters, 1.0)).isfinite():
            raise KnowgraftError(
                f"The loss or its gradient is not finite at step {step + 1}, so training has "
                "stopped. Try a lower --learning-rate, or --precision fp32."
            )
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self.stage.rate_factor(step)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return float(total) / sum(map(len, parts))

    def skip(self, batch: Sequence[int]) -> None:
        """Pass over a batch that was learned from before the run was resumed.

        On some processors a row's states depend, in their last bits, on the rows beside it. So
        a feature that comes again is encoded with those that it first came with.
        """
        if self.cache:
            for part in self._micro_batches(batch):
                new = [number for number in part if number not in self._skipped]
                self._skipped |= dict.fromkeys(new, new)

    def moments(self) -> Tensors:
        return {
            f"{name}:{part}": value
            for name, parameter in self.trained.items()
            for part, value in self.optimizer.state.get(parameter, {}).items()
        }

    def restore(self, moments: Tensors) -> None:
        for key, value in moments.items():
            name, _, part = key.rpartition(":")
            self.optimizer.state[self.trained[name]][part] = value.to(self.network.device).clone()

    def _micro_batches(self, batch: Sequence[int]) -> list[list[int]]:
        """Split this process's share of a batch into the parts for one forward pass each."""
        share = batch[processes.rank() :: processes.count()] or batch[:1]
        size = math.ceil(len(share) / self.options.accumulation)
        return [
            piece for part in batched(share, size) for piece in self._limit_rows(part, 2 * size)
        ]

    def _limit_rows(self, numbers: list[int], max_rows: int) -> list[list[int]]:
        """Split a part further if it has long texts, which take many rows each."""
        longest = max(self.features.index.lengths[number] for number in numbers)
        if not self.processor.pools_windows or longest <= self.processor.tokens.max_length // 2:
            return [numbers]
        pieces: list[list[int]] = [[]]
        rows = 0
        for number in numbers:
            count = len(self.features[number].rows)
            if rows and rows + count > max_rows:
                pieces.append([])
                rows = 0
            pieces[-1].append(number)
            rows += count
        return pieces

    def _rows(self, numbers: Sequence[int]) -> dict[Hashable, Row]:
        return {
            (number, place): row
            for number in numbers
            for place, row in enumerate(self.features[number].rows)
        }

    def _loss(self, numbers: Sequence[int]) -> Tensor:
        rows = self._rows(numbers)
        batch = self.runner.tensors(self.processor.arrays(list(rows.values())))
        if self.cache:
            for number in numbers:
                if group := self._skipped.get(number):
                    self.cache.store(self._rows(group))
                    for member in group:
                        del self._skipped[member]
            batch["encoder_states"] = self.cache.states(rows).to(self.network.device)
        # A layer replayed by checkpointing would draw its dropout outside this context.
        fast = self.network.device.type == "cpu" and not self.options.activation_checkpointing
        with self.runner.precision(), cpu.FastDropout() if fast else nullcontext():
            return self.module(batch, list(rows.values()))

    @torch.no_grad()
    def _encode(self, rows: Sequence[Row]) -> Tensor:
        batch = self.runner.tensors(collate(rows, [], self.processor.tokens.pad_id))
        with self.runner.precision():
            return self.network.encoder_states(batch)

    def _optimizer(self) -> torch.optim.AdamW:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in self.trained.items():
            parameter.requires_grad_(self.stage.trains(name))
            rate = self.stage.encoder_rate if name.startswith("encoder.") else self.stage.new_rate
            decay = self.options.weight_decay if parameter.ndim > 1 else 0.0
            if parameter.requires_grad:
                groups.setdefault((rate, decay), []).append(parameter)
        return torch.optim.AdamW(
            [
                {"params": parameters, "peak": rate, "weight_decay": decay}
                for (rate, decay), parameters in groups.items()
            ],
            fused=True,
        )
