"""Planning a classifier's network: a new one, or an earlier model's with room for new labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from knowgraft.classification.anchors import SCALE
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.classification.training.ridge import MAX_KERNEL_EXAMPLES
from knowgraft.linking.linker import Linker
from knowgraft.linking.protocol import in_batches
from knowgraft.network.model import KnowgraftModel
from knowgraft.network.node_head import LabelTable, NodeHead
from knowgraft.network.predictor import NetworkPredictor
from knowgraft.network.processor import Processor
from knowgraft.network.training.assembly import Assembly
from knowgraft.network.training.options import Settings
from knowgraft.network.training.run import NetworkPlan
from knowgraft.network.training.splits import Split

_ENOUGH_EXAMPLES, _MIN_EPOCHS, _MAX_EPOCHS = 1600, 3, 8


def with_default_method(settings: Settings, split: Split, graphs: Sequence[Any]) -> Settings:
    """Default to a plain network if the graph is little but the labels, or links nothing."""
    scheme, examples = split.scheme, list(split.data.examples)
    if scheme is None or settings.model.method or len(graphs) > 1:
        return settings
    is_only_labels = scheme.by_id and len(scheme.labels) > len(scheme.graph) / 2
    linked = in_batches(Linker(scheme.graph), (example.texts for example in examples))
    links = (
        mentions or any(example.marked_ids)
        for example, texts in zip(examples, linked, strict=True)
        for _, mentions in texts
    )
    if is_only_labels or not any(links):
        return replace(settings, model=replace(settings.model, method="plain"))
    return settings


def with_fewer_epochs(settings: Settings, examples: int) -> Settings:
    """Shorten training for a `NodeHead`, which fits a few examples in a third of the steps."""
    options = settings.training
    if examples > MAX_KERNEL_EXAMPLES or options.epochs or options.main_epochs or options.steps:
        return settings
    epochs = min(max(math.ceil(_ENOUGH_EXAMPLES / examples), _MIN_EPOCHS), _MAX_EPOCHS)
    return replace(settings, training=replace(options, main_epochs=epochs))


def plan_new(assembly: Assembly, processor: Processor, classifier: Classifier) -> NetworkPlan:
    """Plan a new network. `classifier` has only the parts that its head needs."""

    def build(processor: Processor, linked: Sequence[np.ndarray]) -> KnowgraftModel:
        # A head whose labels are nodes starts as the frozen encoder, and so pools as that does.
        pooling = classifier.embedder.encoder.config.pooling if classifier.embedder else None
        anchors = len(classifier.anchors)
        width = classifier.embedder.encoder.width if anchors and classifier.embedder else 0
        network = assembly.build(
            processor, linked, anchors=anchors, label_width=width, default_pooling=pooling
        )
        return _with_label_table(network, classifier)

    return NetworkPlan(processor, build, lambda network: _decoder(network, classifier))


def plan_continued(
    earlier: NetworkPredictor,
    processor: Processor,
    classifier: Classifier,
    split: Split,
    settings: Settings,
) -> NetworkPlan:
    """Plan to go on training an earlier network, with a head that is wide enough for new labels."""

    def build(processor: Processor, linked: Sequence[np.ndarray]) -> KnowgraftModel:
        network = earlier.module
        processor.use_device(settings.training.device)
        if classifier.embedder:
            classifier.embedder.encoder.device = settings.training.device
        processor.prefetch(linked)
        network.widen_head(len(classifier.anchors) or processor.task.outputs)
        network.config.class_weights = None
        if settings.model.class_weights:
            network.config.class_weights = processor.task.class_weights(list(split.data.examples))
        return _with_label_table(network, classifier)

    return NetworkPlan(processor, build, lambda network: _decoder(network, classifier))


def _decoder(network: NetworkPredictor, classifier: Classifier) -> ClassifierPredictor:
    return ClassifierPredictor(network.info, classifier, network)


def _with_label_table(network: KnowgraftModel, classifier: Classifier) -> KnowgraftModel:
    """Give a `NodeHead` the labels' vectors, which its loss needs."""
    if isinstance(network.head, NodeHead):
        assert classifier.matcher is not None
        weights = classifier.anchor_weights.tocoo()
        indices = weights.row.astype(np.int64), weights.col.astype(np.int64)
        parts = SCALE * classifier.matcher.label_vectors, *indices, weights.data
        network.head.table = LabelTable(*map(torch.as_tensor, parts))
    return network
