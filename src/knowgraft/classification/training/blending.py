"""Settling, on the dev set, how much say the network has beside the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knowgraft.classification.classifier import NETWORK, BlendWeights, Classifier
from knowgraft.classification.decoding import chances
from knowgraft.classification.training import calibration
from knowgraft.classification.training.calibration import Prior, Sampled
from knowgraft.data.examples import Example

BLEND = "blend"
UNTESTED = BlendWeights(0.4, 0.6)
_ALONE = {"network": Prior(1, 0.4, 0.05)}
_TOGETHER = {"network": Prior(UNTESTED.network, 0.15, 0.05), "rest": Prior(UNTESTED.rest, 0.15)}
_ENOUGH_FOR_THRESHOLDS = 100


def network_alone(classifier: Classifier) -> Classifier:
    """With only what the network's head needs."""
    kept = Classifier(classifier.task, classifier.scheme, taught=classifier.taught)
    if not classifier.anchors:
        return kept
    texts = {"reader": classifier.reader, "matcher": classifier.matcher}
    return replace(kept, anchors=classifier.anchors, **texts)  # type: ignore[arg-type]


def calibrated(
    alone: Classifier, dev: Sequence[Example], network: np.ndarray, metric: str, balanced: bool
) -> Classifier:
    terms = {"network": network}
    alone = replace(
        alone, blend_weights=_fit_blend_weights(alone, dev, terms, _ALONE, slice(None), balanced)
    )
    return calibration.with_thresholds(alone, dev, alone.blended(None, network), metric)


def blended(
    classifier: Classifier,
    dev: Sequence[Example],
    network: np.ndarray,
    rest: np.ndarray,
    metric: str,
    balanced: bool,
) -> Classifier:
    terms, places = {"network": network, "rest": rest}, classifier.taught_places
    blend = replace(
        classifier,
        blend_weights=_fit_blend_weights(classifier, dev, terms, _TOGETHER, places, balanced),
    )
    if len(dev) < _ENOUGH_FOR_THRESHOLDS:
        return blend  # it keeps those that cross-validation found, on many more examples
    return calibration.with_thresholds(blend, dev, blend.blended(rest, network), metric)


def dev_score(
    classifier: Classifier,
    dev: Sequence[Example],
    network: np.ndarray,
    rest: np.ndarray | None,
    metric: str,
) -> float:
    logits = classifier.blended(rest if classifier.weights else None, network)
    return calibration.score_of(classifier, dev, chances(classifier, logits), metric)


def best_source(network: float, rest: float, blend: float, examples: int) -> str | None:
    """The network, the blend, or None for the rest alone.

    A blend is seldom worse than its parts, so one of those must win by more than a small dev
    set's noise. A network that makes no mistake needs no help.
    """
    noise = 30 / examples**0.5
    if network >= blend and (network == 100 or network > min(blend, rest + noise) + noise):
        return NETWORK
    return None if rest > blend + noise else BLEND


def _fit_blend_weights(
    classifier: Classifier,
    dev: Sequence[Example],
    terms: dict[str, np.ndarray],
    priors: dict[str, Prior],
    places: np.ndarray | slice,
    balanced: bool,
) -> BlendWeights:
    task = classifier.task
    gold = calibration.gold_table(task, dev)[:, places]
    terms = {name: logits[:, places] for name, logits in terms.items()}
    sampled = Sampled.of(np.sum(list(terms.values()), 0), gold)
    terms = {name: sampled.take(logits) for name, logits in terms.items()}
    if not task.is_exclusive:
        terms["constant"] = np.ones_like(terms["network"])
        priors = priors | {"constant": Prior(0, 1, None)}
    importance = calibration.balance(gold) if balanced else np.ones(len(dev))
    weights = calibration.fit_logits(
        terms, priors, sampled.take(gold), sampled.counts, importance, task.is_exclusive
    )
    return BlendWeights(**weights)
