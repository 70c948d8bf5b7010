"""Choosing what answers: the baselines, the network, or their blend."""

from dataclasses import replace
from typing import NamedTuple

from knowgraft._support import processes
from knowgraft._support.errors import listing
from knowgraft._support.report import log
from knowgraft.classification.classifier import FROZEN, GRAPH, NETWORK, TFIDF, Classifier
from knowgraft.classification.training import blending
from knowgraft.classification.training.baselines import LINEAR, Baselines, HeldScores
from knowgraft.classification.training.blending import BLEND
from knowgraft.classification.training.plan import Plan
from knowgraft.data.examples import Example
from knowgraft.network.predictor import NetworkPredictor

NO_SCORES = HeldScores(None, None)
_IN_WORDS = {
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
    scores: dict[str, HeldScores]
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
    rival = None if plan.network_only else baselines
    alone = blending.network_alone(classifier)
    if plan.earlier and (plan.absent or not dev):
        as_before = replace(classifier, blend_weights=plan.earlier.classifier.blend_weights)
        return Selection(BLEND if rival else NETWORK, as_before, scores)
    if not dev and rival:
        return Selection(BLEND, replace(classifier, blend_weights=blending.UNTESTED), scores)
    if not dev:
        return Selection(NETWORK, alone, scores)

    outputs = processes.map_across_processes(
        lambda part: [one.logits for one in network.run(part)], dev
    )
    logits = alone.network_logits(outputs)
    alone = blending.calibrated(alone, dev, logits, plan.metric, balanced)
    by_network = blending.dev_score(alone, dev, logits, None, plan.metric)
    scores[NETWORK] = HeldScores(None, by_network)
    if rival is None or rival.dev_logits is None:
        return Selection(NETWORK, alone, scores)

    blend = blending.blended(classifier, dev, logits, rival.dev_logits, plan.metric, balanced)
    by_blend = blending.dev_score(blend, dev, logits, rival.dev_logits, plan.metric)
    scores[BLEND] = HeldScores(None, by_blend)
    best = blending.best_source(by_network, scores[rival.name].dev or 0, by_blend, len(dev))
    if best is None:
        return Selection(rival.name, rival.best, scores)
    # A node with no example relies on the graph's text, which the network has moved away from.
    if best == NETWORK and not plan.by_id:
        return Selection(NETWORK, alone, scores)
    return Selection(BLEND, blend, scores)


def report(plan: Plan, selection: Selection) -> None:
    """Log each source's scores, and which source answers."""
    source, _, scores = selection
    for column, how in (("cross_validated", "cross-validation"), ("dev", "dev")):
        by_name = {_IN_WORDS[name]: getattr(both, column) for name, both in scores.items()}
        if known := [f"{name} {score:.1f}" for name, score in by_name.items() if score is not None]:
            log.info(f"{plan.metric} by {how}: {listing(known)}.")
    linear = scores.get(LINEAR, NO_SCORES).dev
    network = scores.get(NETWORK, NO_SCORES).dev
    if not (plan.network_only or plan.only):
        name = "the linear blend" if source == LINEAR else _IN_WORDS[source]
        log.info(f"The answers come from {name}.")
    elif linear is not None and network is not None and network < linear:
        log.info("The network is below the linear models. Leave out --method to use them too.")
