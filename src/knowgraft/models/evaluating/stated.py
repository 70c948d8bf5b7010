"""Score a relation model separately on the pairs that its graphs already join, and the rest."""

from collections.abc import Sequence

import numpy as np

from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.linking.target_spans import stated_pairs
from knowgraft.network.protocol import Predictor
from knowgraft.tasks.base import Prediction, Scores


def stated_scores(
    predictor: Predictor, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> Scores:
    info = predictor.info
    channels = predictor.network.processor.channels if predictor.network else []
    linker = channels[0].spec.request.link.linker if channels else "exact"
    stated, metric = stated_pairs(info.graphs, examples, linker), info.metric
    scores: Scores = {"stated_examples": int(stated.sum())}
    if not stated.any():
        return scores
    for name, chosen in (("stated", stated), ("unstated", ~stated)):
        if indices := np.flatnonzero(chosen).tolist():
            subset = [examples[i] for i in indices], [predictions[i] for i in indices]
            scores[f"{name}_score"] = info.task.score(*subset)[metric]
    others = scores.get("unstated_score")
    log.warning(
        f"The graph already joins {stated.sum():,} of the {len(examples):,} pairs, whose answers "
        "the model may have read there. "
        + ("No pair is new." if others is None else f"On the others, {metric} is {others:.1f}.")
    )
    return scores
