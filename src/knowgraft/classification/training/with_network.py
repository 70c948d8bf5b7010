"""Training a classifier's network, after its baselines. This module imports torch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from knowgraft._support import processes
from knowgraft._support.devices import fork_random_state
from knowgraft.classification.anchors import anchor_names
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.classification.training import synthetic
from knowgraft.classification.training.baselines import Baselines
from knowgraft.classification.training.blending import network_alone
from knowgraft.classification.training.network import (
    plan_continued,
    plan_new,
    with_default_method,
    with_fewer_epochs,
)
from knowgraft.classification.training.plan import Plan
from knowgraft.classification.training.selection import finish, select
from knowgraft.classification.training.start import checked_info, embedder_for, fit_start
from knowgraft.data.examples import Example
from knowgraft.network.methods import learns_from_raw_text
from knowgraft.network.training import run
from knowgraft.network.training.assembly import Assembly
from knowgraft.network.training.options import RunOptions, Settings
from knowgraft.network.training.run import NetworkPlan
from knowgraft.network.training.splits import Split


class _Prepared(NamedTuple):
    """The results of the quick work that comes before a network is trained."""

    classifier: Classifier
    baselines: Baselines | None
    network: NetworkPlan
    split: Split
    """The network's split, which includes any synthetic examples."""
    settings: Settings
    """The network's settings, with the defaults that depend on the data."""


def fit_with_network(
    plan: Plan, split: Split, graphs: Sequence[Any], settings: Settings, options: RunOptions
) -> ClassifierPredictor:
    """Fit the baselines and the network, and keep whichever answers best."""
    run.check_requirements(settings)
    with fork_random_state():
        prepared = processes.local_first(lambda: _prepare(plan, split, graphs, settings))
    network = run.fit(prepared.split, prepared.network, prepared.settings, options)
    balanced = settings.model.class_weights
    selection = select(plan, prepared.classifier, prepared.baselines, network, split.dev, balanced)
    predictor = finish(plan, network.info, selection, prepared.baselines, network)
    run.check_learning(split, predictor.info)
    return predictor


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
    info = checked_info(replace(processor.info, texts=processor.texts or 1), plan, split)
    processor = processor.with_info(info)
    embedder = embedder_for(plan, settings, info.tokens)
    classifier, baselines = fit_start(plan, split, settings, embedder)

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
