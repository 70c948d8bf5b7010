"""Answering with today's labels, where a new release has merged or retired trained ones."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from knowgraft._support.numeric import log_sum_exp
from knowgraft.classification import storage
from knowgraft.classification.classifier import Classifier
from knowgraft.network.model_info import ModelInfo


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedClassifier(Classifier):
    """A classifier for decoding and scoring alone. Its logits are those of `trained`, summed."""

    trained: Classifier
    sources: Sequence[list[int]]
    """For each label, the places of the trained labels that count for it."""

    def logits(self, *arguments: Any, **keywords: Any) -> np.ndarray:
        logits = self.trained.logits(*arguments, **keywords)
        merged = logits[:, [places[0] for places in self.sources]]
        for label, places in enumerate(self.sources):
            if len(places) > 1 and self.task.is_exclusive:
                merged[:, [label]] = log_sum_exp(logits[:, places])
            elif len(places) > 1:  # the odds that at least one of them holds
                total = np.logaddexp(0, logits[:, places]).sum(1).clip(min=1e-30)
                merged[:, label] = total + np.log(-np.expm1(-total))
        return merged


def with_current_labels(classifier: Classifier) -> Classifier:
    """Return the classifier whose labels are `scheme.current`. The weights are shared."""
    scheme = classifier.scheme
    if scheme is None or scheme.current is scheme:
        return classifier
    task = replace(classifier.task, labels=scheme.current.labels)
    sources: list[list[int]] = [[] for _ in task.labels]
    for place, label in enumerate(scheme.labels):
        if (successor := scheme.successors.get(label, label)) is not None:
            sources[task.places[successor]].append(place)
    is_stale = task.is_exclusive and task.labels != classifier.task.labels
    parts = {field.name: getattr(classifier, field.name) for field in fields(classifier)}
    parts |= {"task": task, "scheme": scheme.current} | ({"thresholds": {}} if is_stale else {})
    return MergedClassifier(**parts, trained=classifier, sources=sources)


def write(folder: Path, classifier: Classifier, info: ModelInfo) -> None:
    """Write a classifier with its outdated labels. `info` lists only the answered ones."""
    storage.write(folder, classifier, info)
    if (scheme := classifier.scheme) and scheme.successors:
        content = json.loads((folder / storage.MANIFEST).read_bytes())
        content |= {"labels": scheme.labels, "successors": dict(scheme.successors)}
        (folder / storage.MANIFEST).write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def read(folder: Path, info: ModelInfo) -> Classifier:
    content = json.loads((folder / storage.MANIFEST).read_bytes())
    if "successors" not in content:
        return storage.read(folder, info)
    trained = replace(info, task=replace(info.task, labels=content["labels"]))
    classifier = storage.read(folder, trained)
    assert classifier.scheme is not None
    return replace(classifier, scheme=replace(classifier.scheme, successors=content["successors"]))
