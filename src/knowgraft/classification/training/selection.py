"""Choosing what answers: the baselines, the network, or their blend."""

from dataclasses import replace
from typing import NamedTuple

from knowgraft._support import processes
from knowgraft._support.errors import listing
from knowgraft._support.report import log
from knowgraft.classification.classifier import FROZEN, GRAPH, NETWORK, TFIDF, Classifier
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.classification.training import blending
from knowgraft.classification.training.baselines import LINEAR, Baselines
from knowgraft.classification.training.blending import BLEND
from knowgraft.classification.training.cross_validation import HeldOutScores
from knowgraft.classification.training.plan import Plan
from knowgraft.data.examples import Example
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.predictor import NetworkPredictor

_NO_SCORES = HeldOutScores(None, None)
_DESCRIPTIONS = {
    GRAPH: "the graph's text",
    TFIDF: "TF-IDF",
    FROZEN: "the frozen encoder",
    LINEAR: "their blend",
    NETWORK: "the network",
    BLEND: "the network blended with them",
}


class Selection(NamedTuple):
    source: str
    """The name of what answers."""
    classifier: Classifier
    scores: dict[str, HeldOutScores]
    """The held-out scores of each source that was tried."""


def select(
    plan: Plan,
    classifier: Classifier,
    baselines: Baselines | None,
    network: NetworkPredictor,
    dev: list[Example],
    balanced: bool,
) -> Selection:
    """Calibrate the network and its blend with the baselines on `dev`, and choose the best."""
    scores = dict(baselines.scores) if baselines else {}
    baselines = None if plan.network_only else baselines
    alone = blending.network_alone(classifier)
    if plan.earlier and (plan.absent or not dev):
        as_before = replace(classifier, blend_weights=plan.earlier.classifier.blend_weights)
        return Selection(BLEND if baselines else NETWORK, as_before, scores)
    if not dev and baselines:
        return Selection(BLEND, replace(classifier, blend_weights=blending.UNFITTED), scores)
    if not dev:
        return Selection(NETWORK, alone, scores)

    outputs = processes.map_across_processes(
        lambda part: [one.logits for one in network.run(part)], dev
    )
    logits = alone.network_logits(outputs)
    alone, by_network = blending.fit_blend(alone, dev, logits, None, plan.metric, balanced)
    scores[NETWORK] = HeldOutScores(None, by_network)
    if baselines is None or baselines.dev_logits is None:
        return Selection(NETWORK, alone, scores)

    blend, by_blend = blending.fit_blend(
        classifier, dev, logits, baselines.dev_logits, plan.metric, balanced
    )
    scores[BLEND] = HeldOutScores(None, by_blend)
    best = blending.best_source(by_network, scores[baselines.name].dev or 0, by_blend, len(dev))
    if best is None:
        return Selection(baselines.name, baselines.best, scores)
    # A node with no example relies on the graph's text, which the network has moved away from.
    if best == NETWORK and not plan.by_id:
        return Selection(NETWORK, alone, scores)
    return Selection(BLEND, blend, scores)


def finish(
    plan: Plan,
    info: ModelInfo,
    selection: Selection,
    baselines: Baselines | None,
    network: NetworkPredictor | None,
) -> ClassifierPredictor:
    """Record the selection, and drop the network and its graphs if it has no part in it."""
    source, classifier, scores = selection
    cross_validated, dev = scores.get(source, _NO_SCORES)
    about = info.about | {"dev": cross_validated if dev is None else dev, "answers": source}
    about.pop("held_out", None)
    if baselines and scores:
        about["held_out"] = {name: both._asdict() for name, both in scores.items()}
        _report(plan, selection)
    if not classifier.needs_network:
        about["method"] = source
        info, network = replace(info, graphs=[]), None
    info = replace(info, about=about)
    if classifier.scheme:
        info = info.including(classifier.scheme.graph)
    return ClassifierPredictor(info, classifier, network and network.with_info(info))


def _report(plan: Plan, selection: Selection) -> None:
    """Log each source's scores, and which source answers."""
    source, _, scores = selection
    for column, how in (("cross_validated", "cross-validation"), ("dev", "dev")):
        by_name = {_DESCRIPTIONS[name]: getattr(both, column) for name, both in scores.items()}
        if known := [f"{name} {score:.1f}" for name, score in by_name.items() if score is not None]:
            log.info(f"{plan.metric} by {how}: {listing(known)}.")
    linear = scores.get(LINEAR, _NO_SCORES).dev
    network = scores.get(NETWORK, _NO_SCORES).dev
    if not (plan.network_only or plan.only):
        name = "the linear blend" if source == LINEAR else _DESCRIPTIONS[source]
        log.info(f"The answers come from {name}.")
    elif linear is not None and network is not None and network < linear:
        log.info(
            "The network scores lower than the linear models. Leave out --method to use them too."
        )
