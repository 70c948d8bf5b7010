"""One training run, from a split to a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from knowgraft._support import processes
from knowgraft._support.devices import fast_precision, own_random_state, pick_device
from knowgraft._support.errors import KnowgraftError, listing, require
from knowgraft._support.files import atomic
from knowgraft._support.files.cache import digest
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.models import folder
from knowgraft.models.model import Model
from knowgraft.network.inference.runner import predict_rows
from knowgraft.network.inference.torch_runner import TorchRunner
from knowgraft.network.methods.base import Graft
from knowgraft.network.model import KnowgraftModel
from knowgraft.network.processor import Processor
from knowgraft.network.training import auxiliary_stages
from knowgraft.network.training import checkpoints as saving
from knowgraft.network.training.assembly import Assembly
from knowgraft.network.training.feature_store import FeatureStore, examples_digest, prepare_features
from knowgraft.network.training.loop import Loop
from knowgraft.network.training.lora import adapters
from knowgraft.network.training.options import Settings
from knowgraft.network.training.schedule import Stage, plan_stage, plan_stages
from knowgraft.network.training.splits import Split
from knowgraft.network.training.used_words import only_used_words
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.encoding.rows import Row
from knowgraft.tasks.tagging import Tagging

Adjust = Callable[[Processor], None]
_COMPARED_VECTORS = 16


def check_output(out: Path, force: bool, resume: bool, inputs: Sequence[object] = ()) -> None:
    checkpoint = saving.checkpoint_folder(out)
    atomic.recover(checkpoint)
    atomic.check_output(out, force, folder.MANIFEST, inputs)
    if checkpoint.exists() and not (force or resume):
        raise KnowgraftError(
            f"{checkpoint} holds an unfinished run. Pass --resume, or --force to start again."
        )
    for path in (out, checkpoint):
        atomic.remove_leftovers(path)


class Course(Protocol):
    """A plan of training that goes beyond the usual stages."""

    def stages(self, loop: Loop, usual: list[Stage]) -> Iterable[Stage]: ...

    def finish(self, model: Model) -> Model: ...


class Parts(Protocol):
    """What an `Assembly` gives a run."""

    processor: Processor

    def finish(self, linked: Sequence[np.ndarray] = ()) -> KnowgraftModel: ...


def fit(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    out: Path | None = None,
    *,
    force: bool = False,
    resume: bool = False,
    adjust: Adjust | None = None,
    frozen_stage: bool = False,
    course: Course | None = None,
    parts: Parts | None = None,
) -> Model:
    """Train, and save to `out` if it is given.

    `adjust` may change the processor before it is used. `frozen_stage` gives any method the
    frozen stage that, by default, only grafts on top of the encoder get.
    """
    if split.is_dev_ours and settings.training.dev_fraction and not split.dev:
        log.warning("There are too few separate examples for a dev set, so none is used.")
    done: list[Stage] = []
    with own_random_state(), open_loop(split, graphs, settings, out, adjust, parts) as loop:
        network, processor = loop.network, loop.processor
        examples = list(split.data.examples)
        usual = _usual_stages(loop, split, frozen_stage)
        _announce(loop, split)
        result = loop.run(_noted(course.stages(loop, usual) if course else usual, done), resume)
    processor.about |= {
        "examples": len(examples),
        "seed": settings.model.seed,
        "stages": [stage.record() for stage in done],
        "history": result.history,
        "dev": result.best,
    }
    if result.losses:
        ends = {name: auxiliary_stages.first_and_last(own) for name, own in result.losses.items()}
        processor.about["losses"] = ends
    # Predictions are made in float32, where they do not depend on a row's batch mates.
    model = Model(TorchRunner(network), processor)
    if processor.task.is_tunable and split.dev:
        said = processes.share_out(lambda own: list(model.stream(own)), split.dev)
        processor.task = processor.task.tuned(split.dev, said, processor.metric)[0]
    model = course.finish(model) if course else model
    auxiliary_stages.forget_teachers(model.processor)
    _check_learning(split, model.processor, model.processor.about["dev"])
    return store(model, out, force)


def store(model: Model, out: Path | None, force: bool) -> Model:
    """Save a finished model, if it has a folder, and remove its checkpoint."""
    if out is not None:
        processes.on_first(lambda: model.save(out, force))
        processes.on_first(
            lambda: atomic.remove_folder(saving.checkpoint_folder(out), saving.MANIFEST)
        )
        log.info(f"Saved the model to {out}.")
    return model


def _usual_stages(loop: Loop, split: Split, frozen_stage: bool) -> list[Stage]:
    """Those that the methods bring, and then the task's."""
    network, options = loop.network, loop.options
    width, grafts = network.encoder.config.hidden_size, cast(Sequence[Graft], network.grafts)
    own = [
        plan_stage(options, len(loop.features_of(lesson)), width, lesson)
        for lesson in auxiliary_stages.own_lessons(network, loop.processor, split)
    ]
    frozen_stage |= not network.hooks and any(graft.starts_frozen for graft in grafts)
    stages = own + plan_stages(options, len(loop.features), width, frozen_stage)
    keeps_encoder = any(graft.keeps_encoder for graft in grafts)
    if keeps_encoder and (teaching := [stage.name for stage in own if not stage.frozen]):
        raise KnowgraftError(
            f"One method keeps the encoder frozen, but another's stage, {teaching[0]!r}, has to "
            "train it. Leave out frozen_encoder, or that method."
        )
    return [replace(stage, frozen=True) for stage in stages] if keeps_encoder else stages


def _noted(stages: Iterable[Stage], done: list[Stage]) -> Iterator[Stage]:
    for stage in stages:
        rates = f"{stage.new_rate:g} for new weights"
        rates = rates if stage.frozen else f"{stage.encoder_rate:g} for the encoder, {rates}"
        log.info(
            f"{stage.name}: {stage.steps:,} steps of {stage.batch_size}, learning rate {rates}."
        )
        done.append(stage)
        yield stage


@contextmanager
def open_loop(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    out: Path | None = None,
    adjust: Adjust | None = None,
    parts: Parts | None = None,
) -> Iterator[Loop]:
    """A loop that is ready to run. Afterwards its network is an ordinary one again."""
    options = settings.training
    device = pick_device(options.device)
    precision = fast_precision(device) if options.precision == "auto" else options.precision
    if options.lora:
        require("peft", "lora")
    network, processor, features = processes.in_turn(
        lambda: _prepare(split, graphs, settings, adjust, parts)
    )
    identity = _identity(split, processor, settings)
    if processes.count() > 1:
        _check_agreement(identity, processor, features)
    runner = TorchRunner(network.to(device), precision == "bf16")
    if options.activation_checkpointing:
        network.encoder.activation_checkpointing_enable({"use_reentrant": False})
    seconds = options.checkpoint_seconds
    checkpoints = saving.Checkpoints(out, identity, seconds, settings.rules) if out else None
    score_dev = _dev_scorer(runner, processor, split.dev) if split.dev else None
    words = network.get_input_embeddings()
    raw = [processor.tokens.pieces(example.texts[0]).ids for example in split.unlabelled]
    used = np.unique(np.concatenate([np.array(features.index.token_ids), *raw]))
    with (
        adapters(network.encoder, options.lora_rank)
        if options.lora
        else only_used_words(words, used),
    ):
        loop = Loop(runner, processor, features, score_dev, settings, checkpoints)
        with closing(loop):
            yield loop


def _prepare(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    adjust: Adjust | None,
    parts: Parts | None,
) -> tuple[KnowgraftModel, Processor, FeatureStore]:
    assembly = parts or Assembly(settings, graphs, split.data, split.task)
    processor, examples = assembly.processor, list(split.data.examples)
    if adjust:
        adjust(processor)
    for example in split.dev:
        processor.check_texts(example)
    features = prepare_features(processor, examples)
    if cut := features.index.truncated:
        log.warning(
            f"{cut:,} of {len(examples):,} examples are cut to fit. See --max-length "
            f"({processor.tokens.max_length}) and, for questions, --max-question-length."
        )
    linked = [np.array(entities, np.int64) for entities in features.index.entities]
    return assembly.finish(linked), processor, features


def _dev_scorer(
    runner: TorchRunner, processor: Processor, dev: list[Example]
) -> Callable[[], float]:
    @cache
    def rows(number: int) -> list[Row]:
        return processor.rows(dev[number])

    def predict(numbers: list[int]) -> list[Prediction]:
        return predict_rows(runner, processor, [dev[n] for n in numbers], [*map(rows, numbers)])

    def score() -> float:
        predictions = processes.share_out(predict, list(range(len(dev))))
        task, judged = processor.task.tuned(dev, predictions, processor.metric)
        return task.score(dev, judged)[processor.metric]

    return score


def _check_agreement(identity: str, processor: Processor, features: FeatureStore) -> None:
    """Each machine reads its own copy of the data, and may have made its own vectors."""
    samples = [
        channel.vectors(np.array(entities[:_COMPARED_VECTORS], np.int64))
        for channel, entities in zip(processor.channels, features.index.entities, strict=True)
        if channel.vectors
    ]
    for other, theirs in processes.on_each(lambda: (identity, samples)):
        if other != identity:
            raise KnowgraftError("The processes were given different data, graphs or options.")
        if not all(
            a.shape == b.shape and np.allclose(a, b, atol=0.01)
            for a, b in zip(samples, theirs, strict=True)
        ):
            raise KnowgraftError(
                "The machines have different entity vectors. Run `knowgraft graph embed` on one "
                "of them, and copy the graph's folder to the others."
            )


def _announce(loop: Loop, split: Split) -> None:
    processor, about = loop.processor, loop.processor.about
    sets = dict.fromkeys(
        c.graph.name + (f" ({c.spec.request.vectors} vectors)" if c.vectors else "")
        for c in processor.channels
    )
    hardware = [loop.network.device.type, "bf16" if loop.runner.bf16 else "fp32"]
    if processes.count() > 1:
        hardware.append(f"{processes.count()} processes")
    knowledge = f" with {listing(sets)}" if sets else ""
    log.info(f"Model: {about['method']} on {about['encoder']}{knowledge}.")
    log.info(
        f"Examples: {len(list(split.data.examples)):,} to train on, {len(split.dev):,} for dev "
        f"({processor.metric}). Device: {listing(hardware)}."
    )


def _check_learning(split: Split, processor: Processor, best: float | None) -> None:
    if best is not None and split.dev:
        floor = split.task.floor(split.dev, processor.metric)
        if floor is not None and best <= floor:
            log.warning(
                f"The dev score, {best:.1f}, is no better than always giving the commonest answer "
                f"({floor:.1f}). The model has not learned the task."
            )


def _identity(split: Split, processor: Processor, settings: Settings) -> str:
    """What decides the weights. The device and the spacing of checkpoints may change."""
    training = replace(settings.training, device="auto", checkpoint_seconds=0)
    groups = settings.model, training, settings.tokens, settings.data
    return digest(
        # Options at their defaults are left out, so that a release can add new ones.
        {
            f.name: value
            for g in groups
            for f in fields(g)
            if (value := getattr(g, f.name)) != f.default
            and not (settings.rules < 3 and value == f.metadata.get("former", f.default))
        },
        settings.grafts,
        [examples_digest(list(side)) for side in (split.data.examples, split.dev)],
        [graph.about.fingerprint for graph in processor.graphs],
        *([examples_digest(split.unlabelled)] if split.unlabelled else []),
        *([asdict(task)] if isinstance(task := split.task, Tagging) and task.layers else []),
    )
