"""One training run, from a split to a trained network."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from typing import Any, cast

import numpy as np

from knowgraft._support import processes
from knowgraft._support.devices import fast_precision, fork_random_state, pick_device
from knowgraft._support.errors import KnowgraftError, listing, require
from knowgraft._support.files.cache import digest
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.network.inference.torch_runner import TorchRunner
from knowgraft.network.methods.base import Graft
from knowgraft.network.model import KnowgraftModel
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.predictor import NetworkPredictor, predict_in_batches
from knowgraft.network.processor import Processor
from knowgraft.network.protocol import Predictor
from knowgraft.network.training import auxiliary_stages
from knowgraft.network.training.assembly import Assembly
from knowgraft.network.training.checkpoints import Checkpoints
from knowgraft.network.training.feature_store import FeatureStore, examples_digest, prepare_features
from knowgraft.network.training.loop import Loop
from knowgraft.network.training.lora import adapters
from knowgraft.network.training.options import RunOptions, Settings
from knowgraft.network.training.schedule import Stage, plan_stage, plan_stages
from knowgraft.network.training.splits import Split
from knowgraft.network.training.used_words import only_used_words
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.encoding.rows import Row
from knowgraft.tasks.tagging import Tagging

_COMPARED_VECTORS = 16


@dataclass(frozen=True)
class NetworkPlan:
    """A network that is yet to be built, and how to train it."""

    processor: Processor
    build: Callable[[Processor, Sequence[np.ndarray]], KnowgraftModel]
    """Builds the network, given each channel's entities in the training data."""
    decoder: Callable[[NetworkPredictor], Predictor] = lambda network: network
    """Wraps the network in the predictor that is scored on the dev set."""
    stages: Callable[[Loop, list[Stage]], Iterable[Stage]] = lambda loop, usual: usual
    """Yields the stages to run, given the usual ones."""


def check_requirements(settings: Settings) -> None:
    """Refuse a missing device or package, before any slow work."""
    pick_device(settings.training.device)
    if settings.training.lora:
        require("peft", "lora")


def plan_network(split: Split, graphs: Sequence[Any], settings: Settings) -> NetworkPlan:
    """Load the encoder, open the graphs, and plan a new network with the usual stages."""
    check_requirements(settings)
    with fork_random_state():
        assembly = processes.local_first(lambda: Assembly(settings, graphs, split.data, split.task))
    return NetworkPlan(assembly.processor, assembly.build)


def fit_network(
    split: Split, graphs: Sequence[Any], settings: Settings, options: RunOptions
) -> NetworkPredictor:
    """Train a new network that is not part of a tagger or a classifier."""
    network = fit(split, plan_network(split, graphs, settings), settings, options)
    check_learning(split, network.info)
    return network


def fit(
    split: Split, plan: NetworkPlan, settings: Settings, options: RunOptions
) -> NetworkPredictor:
    """Build the planned network, and run its stages."""
    if split.is_dev_held_out and settings.training.dev_fraction and not split.dev:
        log.warning("There are too few separate examples for a dev set, so none is used.")
    done: list[Stage] = []
    with (
        fork_random_state(settings.training.device),
        _open_loop(split, plan, settings, options) as loop,
    ):
        usual = _usual_stages(loop, split, options.frozen_stage)
        _log_run(loop, split)
        result = loop.run(_log_stages(plan.stages(loop, usual), done), options.resume)
    about = loop.processor.about | {
        "examples": len(list(split.data.examples)),
        "seed": settings.model.seed,
        "stages": [stage.record() for stage in done],
        "history": result.history,
        "dev": result.best,
    }
    if result.losses:
        about["losses"] = {
            name: auxiliary_stages.first_and_last(losses) for name, losses in result.losses.items()
        }
    processor = auxiliary_stages.without_auxiliary_channels(replace(loop.processor, about=about))
    # Predictions are made in float32, where they do not depend on a row's batch mates.
    return _tune_decoding(NetworkPredictor(TorchRunner(loop.network), processor), split.dev)


def check_learning(split: Split, info: ModelInfo) -> None:
    """Warn if a model's dev score is no better than that of the commonest answer."""
    best = info.about["dev"]
    if best is None or not split.dev:
        return
    baseline = split.task.floor(split.dev, info.metric)
    if baseline is not None and best <= baseline:
        log.warning(
            f"The dev score, {best:.1f}, is no better than always giving the commonest answer "
            f"({baseline:.1f}). The model has not learned the task."
        )


def open_loop(
    split: Split, graphs: Sequence[Any], settings: Settings
) -> AbstractContextManager[Loop]:
    """Open the loop that `fit_network` would run, for a caller that makes the updates itself."""
    return _open_loop(split, plan_network(split, graphs, settings), settings, RunOptions())


def _tune_decoding(network: NetworkPredictor, dev: list[Example]) -> NetworkPredictor:
    info = network.info
    if not (info.task.is_tunable and dev):
        return network
    predictions = processes.map_across_processes(partial(predict_in_batches, network), dev)
    task, _ = info.task.tuned(dev, predictions, info.metric)
    return network.with_info(replace(info, task=task))


def _usual_stages(loop: Loop, split: Split, frozen_stage: bool) -> list[Stage]:
    """Return the methods' auxiliary stages, and then the task's stages."""
    network, options = loop.network, loop.options
    width, grafts = network.encoder.config.hidden_size, cast(Sequence[Graft], network.grafts)
    auxiliary = [
        plan_stage(options, len(loop.features_of(lesson)), width, lesson)
        for lesson in auxiliary_stages.auxiliary_lessons(network, loop.processor, split)
    ]
    frozen_stage |= not network.hooks and any(graft.starts_frozen for graft in grafts)
    stages = auxiliary + plan_stages(options, len(loop.features), width, frozen_stage)
    keeps_encoder = any(graft.keeps_encoder for graft in grafts)
    if keeps_encoder and (unfrozen := [stage.name for stage in auxiliary if not stage.frozen]):
        raise KnowgraftError(
            "One method keeps the encoder frozen, but another method has to train it in the stage "
            f"{unfrozen[0]!r}. Leave out the option frozen_encoder, or that other method."
        )
    return [replace(stage, frozen=True) for stage in stages] if keeps_encoder else stages


def _log_stages(stages: Iterable[Stage], done: list[Stage]) -> Iterator[Stage]:
    """Yield the stages. As each begins, log it and append it to `done`."""
    for stage in stages:
        rates = f"{stage.new_rate:g} for new weights"
        if not stage.frozen:
            rates = f"{stage.encoder_rate:g} for the encoder, {rates}"
        log.info(
            f"{stage.name}: {stage.steps:,} steps of {stage.batch_size}, learning rate {rates}."
        )
        done.append(stage)
        yield stage


@contextmanager
def _open_loop(
    split: Split, plan: NetworkPlan, settings: Settings, run: RunOptions
) -> Iterator[Loop]:
    """Yield a loop that is ready to run. On exit, adapters are merged into its network."""
    options, out = settings.training, run.out
    device = pick_device(options.device)
    precision = fast_precision(device) if options.precision == "auto" else options.precision
    network, processor, features = processes.local_first(lambda: _prepare(split, plan, run))
    identity = _run_digest(split, processor, settings)
    if processes.count() > 1:
        _check_agreement(identity, processor, features)
    runner = TorchRunner(network.to(device), precision == "bf16")
    if options.activation_checkpointing:
        network.encoder.activation_checkpointing_enable({"use_reentrant": False})
    seconds = options.checkpoint_seconds
    checkpoints = Checkpoints(out, identity, seconds, settings.rules) if out else None
    score_dev = _dev_scorer(NetworkPredictor(runner, processor), plan, split.dev)
    words = network.get_input_embeddings()
    raw = [processor.tokens.pieces(example.texts[0]).ids for example in split.unlabelled]
    used = np.unique(np.concatenate([np.array(features.index.token_ids), *raw]))
    trainable = (
        adapters(network.encoder, options.lora_rank)
        if options.lora
        else only_used_words(words, used)
    )
    with (
        trainable,
        closing(Loop(runner, processor, features, score_dev, settings, checkpoints)) as loop,
    ):
        yield loop


def _prepare(
    split: Split, plan: NetworkPlan, run: RunOptions
) -> tuple[KnowgraftModel, Processor, FeatureStore]:
    """Tokenise and link the training set, and build the network."""
    processor, examples = plan.processor, list(split.data.examples)
    if run.make_edit:
        processor = replace(processor, edit=run.make_edit(processor))
    for example in split.dev:
        processor.check_texts(example)
    features = prepare_features(processor, examples)
    if cut := features.index.truncated:
        log.warning(
            f"{cut:,} of {len(examples):,} examples are cut to fit. See --max-length "
            f"({processor.tokens.max_length}) and, for questions, --max-question-length."
        )
    return plan.build(processor, features.linked), processor, features


def _dev_scorer(
    network: NetworkPredictor, plan: NetworkPlan, dev: list[Example]
) -> Callable[[], float] | None:
    if not dev:
        return None
    processor, predictor = network.processor, plan.decoder(network)

    @cache
    def rows(number: int) -> list[Row]:
        return processor.rows(dev[number])

    def predict(numbers: list[int]) -> list[Prediction]:
        outputs = network.run_rows([*map(rows, numbers)])
        return predictor.predict([dev[number] for number in numbers], outputs=outputs)

    def score() -> float:
        predictions = processes.map_across_processes(predict, list(range(len(dev))))
        task, decoded = processor.task.tuned(dev, predictions, processor.metric)
        return task.score(dev, decoded)[processor.metric]

    return score


def _check_agreement(identity: str, processor: Processor, features: FeatureStore) -> None:
    """Check that the machines agree, as each reads its own data and may make its own vectors."""
    samples = [
        channel.vectors(entities[:_COMPARED_VECTORS])
        for channel, entities in zip(processor.channels, features.linked, strict=True)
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


def _log_run(loop: Loop, split: Split) -> None:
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


def _run_digest(split: Split, processor: Processor, settings: Settings) -> str:
    """Hash all that decides the weights. The device and the checkpoint interval are left out."""
    training = replace(settings.training, device="auto", checkpoint_seconds=0)
    # Options at their defaults are left out, so that a release can add new ones.
    changed = {}
    for group in (settings.model, training, settings.tokens, settings.data):
        for field in fields(group):
            value = getattr(group, field.name)
            implied = settings.rules.implied_options.get(field.name, field.default)
            if value not in (field.default, implied):
                changed[field.name] = value
    return digest(
        changed,
        settings.grafts,
        [examples_digest(list(side)) for side in (split.data.examples, split.dev)],
        [graph.about.fingerprint for graph in processor.graphs],
        *(graph.decisions.rows() for graph in processor.graphs if graph.about.decisions),
        *([examples_digest(split.unlabelled)] if split.unlabelled else []),
        *([asdict(task)] if isinstance(task := split.task, Tagging) and task.layers else []),
    )
