"""Which way a model is trained: a network alone, or one that its graph teaches too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft.classification.training import train as classifying
from knowgraft.models.model import Model
from knowgraft.network.methods import learns_from_raw_text
from knowgraft.network.training import run
from knowgraft.network.training.options import Settings
from knowgraft.network.training.splits import Split
from knowgraft.tagging.training import train
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.tagging import Tagging


def fit(
    split: Split, graphs: Sequence[Any], settings: Settings, out: Path | None = None, **more: Any
) -> Model:
    """Takes the arguments of `run.fit`."""
    if type(split.task) is Tagging and settings.rules > 1:
        if graphs:
            return train.fit(split, graphs, settings, out, **more)
        if settings.model.method and train.named_voice(settings) != "network":
            raise KnowgraftError(
                f"The method {settings.model.method} needs a graph. Give one with --graph."
            )
        if settings.model.metric == "id_f1":
            raise KnowgraftError("The metric id_f1 needs a graph. Give one with --graph.")
    if type(split.task) in CLASSIFYING and settings.rules > 1:
        return classifying.fit(split, graphs, settings, out, **more)
    if split.unlabelled and not learns_from_raw_text(settings.model.method):
        raise KnowgraftError(
            f"The task {split.data.task} has no use for --unlabelled, except with a method that "
            "has an objective of its own, such as ernie."
        )
    return run.fit(split, graphs, settings, out, **more)
