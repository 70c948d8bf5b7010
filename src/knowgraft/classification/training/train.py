"""Training a classifier: the baselines first, and then a network if it can improve on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from knowgraft._support import processes
from knowgraft._support.devices import fork_random_state
from knowgraft.classification.anchors import anchor_names
from knowgraft.classification.classifier import FROZEN, NETWORK, TFIDF, Classifier
from knowgraft.classification.embedding import TextEmbedder
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.classification.training import synthetic
from knowgraft.classification.training.baselines import Baselines, fit_baselines, with_popularity
from knowgraft.classification.training.blending import network_alone
from knowgraft.classification.training.network import (
    plan_continued,
    plan_new,
    with_default_method,
    with_fewer_epochs,
)
from knowgraft.classification.training.plan import Plan, make_plan
from knowgraft.classification.training.ridge import MAX_KERNEL_EXAMPLES
from knowgraft.classification.training.selection import NO_SCORES, Selection, report, select
from knowgraft.classification.zero_shot import LabelMatcher
from knowgraft.data.examples import Example
from knowgraft.network.methods import learns_from_raw_text
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.predictor import NetworkPredictor
from knowgraft.network.training import run
from knowgraft.network.training.assembly import Assembly, make_row_encoder
from knowgraft.network.training.options import Settings
from knowgraft.network.training.run import NetworkPlan, RunOptions
from knowgraft.network.training.splits import Split
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tasks.encoding.rows import RowEncoder
from knowgraft.tasks.labelling import Labelling


class _Prepared(NamedTuple):
    """The results of the quick work that comes before a network is trained."""

    classifier: Classifier
    baselines: Baselines | None
    network: NetworkPlan
    split: Split
    """The network's split, which includes any synthetic examples."""
    settings: Settings
    """The network's settings, with the defaults that depend on the data."""


def fit_classifier(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    options: RunOptions,
    only: str | None = None,
) -> ClassifierPredictor:
    """Train a classifier. `only` names a baseline, or the network, to train alone."""
    assert isinstance(split.task, Labelling)
    split = replace(split, task=replace(split.task, windows=not split.task.spans))
    plan = make_plan(split, settings, only)
    if not plan.has_network:
        info, baselines = processes.local_first(lambda: _fit_without_network(plan, split, settings))
        selection = Selection(baselines.name, baselines.best, baselines.scores)
        return _finish(plan, info, selection, baselines, network=None)

    run.check_requirements(settings)
    with fork_random_state():
        prepared = processes.local_first(lambda: _prepare(plan, split, graphs, settings))
    network = run.fit(prepared.split, prepared.network, prepared.settings, options)
    balanced = settings.model.class_weights
    selection = select(plan, prepared.classifier, prepared.baselines, network, split.dev, balanced)
    predictor = _finish(plan, network.info, selection, prepared.baselines, network)
    run.check_learning(split, predictor.info)
    return predictor


def _fit_without_network(
    plan: Plan, split: Split, settings: Settings
) -> tuple[ModelInfo, Baselines]:
    if plan.earlier:
        info = plan.earlier.info
        embedder = _embedder(plan, settings, info.tokens)
    else:
        encoder = _frozen_encoder(settings.model.encoder, settings)
        tokens = make_row_encoder(*encoder.parts, settings, plan.task, plan.examples)
        embedder = TextEmbedder(encoder, tokens)
        info = ModelInfo(
            split.data.task,
            plan.task,
            tokens,
            texts=len(plan.examples[0].texts) if plan.examples else 1,
            columns=split.data.columns,
            about={"encoder": settings.model.encoder},
        )
    info = _checked_info(info, plan, split)
    _, baselines = _fit_baselines(plan, split, settings, embedder)
    assert baselines is not None
    about = info.about | {"seed": settings.model.seed, "examples": len(plan.examples)}
    return replace(info, about=about), baselines


def _prepare(plan: Plan, split: Split, graphs: Sequence[Any], settings: Settings) -> _Prepared:
    """Check the network's parts, fit the baselines, and plan the network's training."""
    earlier = plan.earlier and plan.earlier.network
    if earlier:
        columns = split.data.columns or earlier.processor.columns
        processor = replace(earlier.processor, columns=columns)
    else:
        settings = with_default_method(settings, split, graphs)
        assembly = Assembly(settings, graphs, split.data, plan.task)
        processor = assembly.processor
    info = _checked_info(replace(processor.info, texts=processor.texts or 1), plan, split)
    processor = processor.with_info(info)
    embedder = _embedder(plan, settings, info.tokens)
    classifier, baselines = _fit_baselines(plan, split, settings, embedder)

    extra = _synthetic_examples(plan, split, classifier, baselines, settings.model.seed)
    examples = [*plan.examples, *extra]
    if _needs_node_head(plan, classifier):
        classifier = _with_anchors(classifier)
        settings = with_fewer_epochs(settings, len(examples))
    if earlier:
        network = plan_continued(earlier, processor, network_alone(classifier), split, settings)
    else:
        network = plan_new(assembly, processor, network_alone(classifier))
    raw = split.unlabelled if learns_from_raw_text(settings.model.method) else ()
    split = replace(split, data=replace(split.data, examples=examples), unlabelled=raw)
    return _Prepared(classifier, baselines, network, split, settings)


def _checked_info(info: ModelInfo, plan: Plan, split: Split) -> ModelInfo:
    """Check the examples, and return `info` with this run's task, metric and graph of labels."""
    for example in (*plan.examples, *split.dev):
        info.check_texts(example)
    info = replace(info, task=plan.task, metric=plan.metric)
    return info.including(split.scheme.graph) if split.scheme else info


def _frozen_encoder(name: str, settings: Settings) -> SentenceEncoder:
    return SentenceEncoder(
        str(Path(name).resolve()) if Path(name).is_dir() else name,
        config=settings.encoder_config,
        device=settings.training.device,
    )


def _embedder(plan: Plan, settings: Settings, tokens: RowEncoder) -> TextEmbedder:
    """Return the earlier model's embedder, or a new one that loads its encoder on first use."""
    if plan.earlier and plan.earlier.classifier.embedder:
        return plan.earlier.classifier.embedder
    name = plan.earlier.info.about["encoder"] if plan.earlier else settings.model.encoder
    max_tokens = None if settings.rules.reads_encoder_config else tokens.max_length
    return TextEmbedder(_frozen_encoder(name, settings), tokens, max_tokens)


def _fit_baselines(
    plan: Plan, split: Split, settings: Settings, embedder: TextEmbedder
) -> tuple[Classifier, Baselines | None]:
    """Fit all that needs no network. The baselines are skipped where they could not matter."""
    if plan.earlier:
        wants_baselines = not plan.network_only
        start = plan.earlier.classifier
        start = start.for_scheme(split.scheme) if split.scheme else start
        start = replace(
            start, task=plan.task, embedder=embedder if wants_baselines else start.embedder
        )
    else:
        is_few = len(plan.examples) <= MAX_KERNEL_EXAMPLES or not plan.has_network
        wants_baselines = is_few and plan.only != NETWORK
        start = _new_classifier(plan, split, embedder, is_few)
    if split.unlabelled and start.matcher:
        start = with_popularity(start, split.unlabelled)

    baselines = None
    if wants_baselines:
        baselines = fit_baselines(start, split, settings, plan.metric, plan.only, bool(plan.absent))
    if baselines and not plan.network_only:
        return baselines.best, baselines
    counts = Counter(name for example in plan.examples for name in plan.task.classes(example))
    return replace(start, label_counts=dict(Counter(start.label_counts) + counts)), baselines


def _new_classifier(plan: Plan, split: Split, embedder: TextEmbedder, is_few: bool) -> Classifier:
    """Return an untrained classifier, with a label matcher if the graph's text may help."""
    scheme = split.scheme
    if scheme is None or plan.only in (TFIDF, FROZEN):
        return Classifier(plan.task, scheme, embedder)
    may_help = (is_few and not plan.network_only) or bool(split.unlabelled)
    is_wanted = plan.by_id or (scheme.is_mostly_nodes and may_help)
    matcher = LabelMatcher.of(scheme, embedder) if is_wanted else None
    return Classifier(plan.task, scheme, embedder, matcher)


def _synthetic_examples(
    plan: Plan, split: Split, classifier: Classifier, baselines: Baselines | None, seed: int
) -> list[Example]:
    """Make up examples for the network, for the labels that the data has none of."""
    if not plan.examples:
        examples = synthetic.graph_examples(classifier, seed)
        if split.unlabelled and baselines and not plan.task.spans:
            examples += synthetic.pseudo_labelled(baselines.best, split.unlabelled)
        return examples
    if plan.earlier and plan.absent:
        return synthetic.replay_examples(plan.earlier, plan.task, plan.absent, plan.examples, seed)
    return []


def _needs_node_head(plan: Plan, classifier: Classifier) -> bool:
    if plan.earlier:
        return bool(plan.earlier.classifier.anchors)
    return plan.by_id or (classifier.matcher is not None and not plan.network_only)


def _with_anchors(classifier: Classifier) -> Classifier:
    assert classifier.scheme is not None
    names = [*classifier.anchors, *anchor_names(classifier.scheme, classifier.label_counts)]
    return replace(classifier, anchors=list(dict.fromkeys(names)))


def _finish(
    plan: Plan,
    info: ModelInfo,
    selection: Selection,
    baselines: Baselines | None,
    network: NetworkPredictor | None,
) -> ClassifierPredictor:
    """Record the selection, and drop the network and its graphs if it has no part in it."""
    source, classifier, scores = selection
    cross_validated, dev = scores.get(source, NO_SCORES)
    about = info.about | {"dev": cross_validated if dev is None else dev, "answers": source}
    about.pop("held_out", None)
    if baselines and scores:
        about["held_out"] = {name: both._asdict() for name, both in scores.items()}
        report(plan, selection)
    if not classifier.needs_network:
        about["method"] = source
        info, network = replace(info, graphs=[]), None
    info = replace(info, about=about)
    if classifier.scheme:
        info = info.including(classifier.scheme.graph)
    return ClassifierPredictor(info, classifier, network and network.with_info(info))
