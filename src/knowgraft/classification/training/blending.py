"""Fitting the blend of the network and the baselines on the dev set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knowgraft.classification.classifier import NETWORK, BlendWeights, Classifier
from knowgraft.classification.decoding import to_probabilities
from knowgraft.classification.training import calibration
from knowgraft.classification.training.calibration import LabelSample
from knowgraft.data.examples import Example
from knowgraft.scoring.linear import Prior

BLEND = "blend"
UNFITTED = BlendWeights(0.4, 0.6)
_ALONE_PRIORS = {"network": Prior(1, 0.4, low=0.05)}
_BLEND_PRIORS = {
    "network": Prior(UNFITTED.network, 0.15, low=0.05),
    "baseline": Prior(UNFITTED.baseline, 0.15, low=0),
}
_ENOUGH_FOR_THRESHOLDS = 100


def network_alone(classifier: Classifier) -> Classifier:
    """Keep only the parts that the network's head needs."""
    kept = Classifier(classifier.task, classifier.scheme, label_counts=classifier.label_counts)
    if not classifier.anchors:
        return kept
    return replace(
        kept, anchors=classifier.anchors, embedder=classifier.embedder, matcher=classifier.matcher
    )


def fit_blend(
    classifier: Classifier,
    dev: Sequence[Example],
    network: np.ndarray,
    baseline: np.ndarray | None,
    metric: str,
    balanced: bool,
) -> tuple[Classifier, float]:
    """Fit the blend's weights and thresholds to the logits on `dev`, and return its score too.

    With no `baseline`, this calibrates the network alone.
    """
    task, terms, priors = classifier.task, {"network": network}, _ALONE_PRIORS
    gold = calibration.gold_table(task, dev)
    if baseline is not None:
        trained = classifier.trained_indices
        terms = {"network": network[:, trained], "baseline": baseline[:, trained]}
        gold, priors = gold[:, trained], _BLEND_PRIORS
    sample = LabelSample.of(np.sum(list(terms.values()), 0), gold)
    terms = {name: sample.take(logits) for name, logits in terms.items()}
    if not task.is_exclusive:
        terms["constant"] = np.ones_like(terms["network"])
        priors = priors | {"constant": Prior()}
    sample_weight = calibration.balanced_weights(gold) if balanced else np.ones(len(dev))
    weights = calibration.fit_weights(
        terms, priors, sample.take(gold), sample.counts, sample_weight, task.is_exclusive
    )
    blend = replace(classifier, blend_weights=BlendWeights(**weights))
    logits = blend.blend_logits(baseline, network)
    # On a small dev set, a blend keeps the thresholds that cross-validation found on more examples.
    if baseline is None or len(dev) >= _ENOUGH_FOR_THRESHOLDS:
        blend = calibration.with_thresholds(blend, dev, logits, metric)
    return blend, calibration.metric_score(blend, dev, to_probabilities(blend, logits), metric)


def best_source(network: float, baseline: float, blend: float, examples: int) -> str | None:
    """Choose by dev score: the network, the blend, or None for the baselines alone.

    A blend is seldom worse than its parts, so one of those must win by more than a small dev
    set's noise. A network that makes no mistake needs no help.
    """
    noise = 30 / examples**0.5
    if network >= blend and (network == 100 or network > min(blend, baseline + noise) + noise):
        return NETWORK
    return None if baseline > blend + noise else BLEND
