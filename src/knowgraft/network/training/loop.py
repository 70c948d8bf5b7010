"""The training loop, which runs the stages and keeps the weights that score best on dev."""

import itertools
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

import torch

from knowgraft._support import processes
from knowgraft._support.report import log, progress
from knowgraft.network.inference.torch_runner import TorchRunner
from knowgraft.network.objectives import Lesson
from knowgraft.network.processor import Processor
from knowgraft.network.training.auxiliary_stages import RawTexts, first_and_last
from knowgraft.network.training.checkpoints import Checkpoints, Progress, Tensors
from knowgraft.network.training.feature_store import FeatureStore, prepare_features
from knowgraft.network.training.options import Settings
from knowgraft.network.training.schedule import Stage, batches, with_streams
from knowgraft.network.training.updater import Updater


class Loop:
    def __init__(
        self,
        runner: TorchRunner,
        processor: Processor,
        features: FeatureStore,
        score_dev: Callable[[], float] | None,
        settings: Settings,
        checkpoints: Checkpoints | None,
    ) -> None:
        self.runner, self.network, self.processor = runner, runner.network, processor
        self.features, self.score_dev, self.checkpoints = features, score_dev, checkpoints
        self.options, self.seed = settings.training, settings.model.seed
        self._seeds_by_name = settings.rules.seeds_stages_by_name
        self.trained: Tensors = {
            n: p for n, p in self.network.named_parameters() if p.requires_grad
        }
        self.progress = Progress()
        self.best: Tensors = {}
        self._kept: dict[str, Tensors] = {}
        self._lesson_features: dict[int, tuple[Lesson, FeatureStore]] = {}

    def run(self, stages: Iterable[Stage], resume: bool) -> Progress:
        """Run the stages. They may come from a generator that uses the network: see `keep`."""
        weights: Tensors = {}
        moments: Tensors = {}
        if resume and self.checkpoints and (saved := processes.on_first(self.checkpoints.load)):
            self.progress, self._kept = saved
            weights, self.best, moments = map(self._kept.pop, ("weights", "best", "moments"))
            log.info(f"Resuming at step {self.progress.step} of stage {self.progress.stage + 1}.")
        numbered = enumerate(with_streams(stages, self._seeds_by_name))
        for number, stage in itertools.islice(numbered, self.progress.stage, None):
            if number > self.progress.stage:
                before = self.progress
                self.progress = Progress(number, history=before.history, losses=before.losses)
                weights, self.best, moments = {}, {}, {}
            self.set_weights(weights)
            self._run_stage(stage, moments)
            self.set_weights(self.best)
        self.network.eval()
        return self.progress

    def keep(self, name: str, compute: Callable[[], Tensors]) -> Tensors:
        """Compute tensors once for later stages. A resumed run gets them from the checkpoint."""
        if f"kept-{name}" not in self._kept:
            self._kept[f"kept-{name}"] = processes.on_first(compute)
        return self._kept[f"kept-{name}"]

    def weights(self) -> Tensors:
        return {name: value.detach().cpu().clone() for name, value in self.trained.items()}

    def features_of(self, lesson: Lesson) -> FeatureStore:
        """Return the features that a lesson trains on, which by default are the task's."""
        if lesson.examples is None:
            return self.features
        if id(lesson) not in self._lesson_features:
            processor = RawTexts(**vars(self.processor)) if lesson.is_raw else self.processor
            features = prepare_features(processor, lesson.examples)
            processor.prefetch(features.linked)
            self._lesson_features[id(lesson)] = lesson, features
        return self._lesson_features[id(lesson)][1]

    def close(self) -> None:
        for _, features in self._lesson_features.values():
            features.close()
        self.features.close()

    def updater(self, stage: Stage) -> Updater:
        features = self.features_of(stage.lesson)
        return Updater(self.runner, self.processor, features, self.options, stage, self.trained)

    def _run_stage(self, stage: Stage, moments: Tensors) -> None:
        state, seed = self.progress, [self.seed, stage.stream]
        order = batches(self.features_of(stage.lesson).index.lengths, stage.batch_size, seed)
        with (
            closing(self.updater(stage)) as updater,
            progress(stage.name, stage.steps) as advance,
            _deferred_interrupt(self.checkpoints is not None) as interrupted,
        ):
            updater.restore(moments)
            for batch in itertools.islice(order, state.step):
                updater.skip(batch)
            advance(state.step)
            for batch in itertools.islice(order, stage.steps - state.step):
                if state.misses >= stage.patience:
                    log.info(
                        f"Stopping early: the dev score has been below its best {state.misses} "
                        "times."
                    )
                    break
                loss = updater.update(batch, state.step, seed)
                if stage.lesson.objective != "task":
                    state.losses.setdefault(stage.name, []).append(loss)
                state.step += 1
                advance(1)
                if state.step % stage.eval_steps == 0 or state.step == stage.steps:
                    self._score_and_log(stage, loss)
                if self.checkpoints:
                    self._save_if_due(self.checkpoints, updater, interrupted.is_set())

    def _save_if_due(self, checkpoints: Checkpoints, updater: Updater, interrupted: bool) -> None:
        due, stopped = zip(*processes.on_each(lambda: (checkpoints.due, interrupted)), strict=True)
        if due[0] or any(stopped):
            weights = {name: value.detach() for name, value in self.trained.items()}
            groups = {"weights": weights, "best": self.best, "moments": updater.moments()}
            processes.on_first(lambda: checkpoints.save(self.progress, **groups, **self._kept))
        if any(stopped):
            log.info("Stopped. Repeat the command with --resume to go on from here.")
            raise KeyboardInterrupt

    def _score_and_log(self, stage: Stage, loss: float) -> None:
        state = self.progress
        line = f"{stage.name}: step {state.step:,} of {stage.steps:,}, loss {loss:.3f}"
        if self.score_dev is not None and stage.lesson.objective == "task":
            score = self.score_dev()
            state.history.append({"frozen": stage.frozen, "step": state.step, "dev": score})
            line += f", dev {self.processor.metric} {score:.1f}"
            # On a small dev set scores often tie, and then the longer-trained weights are better.
            if state.best is None or score >= state.best:
                state.best, state.misses = score, 0
                self.best = {
                    n: p.detach().cpu().clone() for n, p in self.trained.items() if p.requires_grad
                }
            else:
                state.misses += 1
        elif stage.name in state.losses and state.step == stage.steps:
            first, last = first_and_last(state.losses[stage.name])
            line = f"{stage.name}: the loss went from {first:.3f} to {last:.3f}."
        log.info(line)

    @torch.no_grad()
    def set_weights(self, weights: Tensors) -> None:
        for name, value in weights.items():
            self.trained[name].copy_(value)


@contextmanager
def _deferred_interrupt(wanted: bool) -> Iterator[threading.Event]:
    """Note a first Ctrl-C, so that the step can end and be saved. A second one stops at once."""
    interrupted = threading.Event()
    if not wanted or threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
