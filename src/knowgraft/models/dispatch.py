"""Choosing what to train: a tagger, a classifier, or a network alone."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft.classification.training.train import fit_classifier
from knowgraft.models.load import network_as_predictor
from knowgraft.models.model import Model
from knowgraft.network.model_info import Provenance
from knowgraft.network.training.options import RunOptions, Settings
from knowgraft.network.training.splits import Split
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.tagging import Tagging
from knowgraft.text.assertions import read_cue_files
from knowgraft.text.language import standard_tags
from knowgraft.text.language_detection import detect_language

_TEXTS_FOR_LANGUAGE = 100


def fit(split: Split, graphs: Sequence[Any], settings: Settings, options: RunOptions) -> Model:
    """Train the predictor that suits the task, and return its model."""
    network_only = settings.rules.network_only
    if type(split.task) in CLASSIFYING and not network_only:
        classifier = fit_classifier(split, graphs, settings, options)
        info = classifier.info.with_vocabulary_of(split.data.examples)
        return Model(replace(classifier, info=info))

    # These import torch, which a classifier may do without.
    from knowgraft.network.methods import learns_from_raw_text
    from knowgraft.network.training import run
    from knowgraft.tagging.training.train import fit_tagger, requested_source

    if type(split.task) is Tagging and not network_only:
        if graphs:
            return Model(fit_tagger(split, graphs, settings, options))
        if settings.model.method and requested_source(settings) != "network":
            raise KnowgraftError(
                f"The method {settings.model.method} needs a graph. Give one with --graph."
            )
        if settings.model.metric == "id_f1":
            raise KnowgraftError("The metric id_f1 needs a graph. Give one with --graph.")
    if split.unlabelled and not learns_from_raw_text(settings.model.method):
        raise KnowgraftError(
            f"The task {split.data.task} has no use for --unlabelled, except with a method that "
            "has a pretraining objective, such as ernie. Leave it out, or choose such a method."
        )
    network = run.fit_network(split, graphs, settings, options)
    network = network.with_info(network.info.with_vocabulary_of(split.data.examples))
    if isinstance(split.task, Tagging) and not graphs:
        texts = [e.texts[0] for e in itertools.islice(split.data.examples, _TEXTS_FOR_LANGUAGE)]
        language = standard_tags(settings.model.language) or detect_language(texts) or "en"
        about: Provenance = {"language": language, "cue_files": read_cue_files(settings.model.cues)}
        network = network.with_info(network.info.with_about(about))
    return Model(network_as_predictor(network))
