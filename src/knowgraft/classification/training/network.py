"""A classifier's network: a new one, or an earlier model's with room for new labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from knowgraft.classification.anchors import SCALE
from knowgraft.classification.classifier import Classifier
from knowgraft.data.examples import Data
from knowgraft.models.model import Model
from knowgraft.network.inference.torch_runner import TorchRunner
from knowgraft.network.model import KnowgraftModel
from knowgraft.network.node_head import LabelTable, NodeHead
from knowgraft.network.processor import Processor
from knowgraft.network.training.options import Settings


class Continuation:
    """Stands in for an `Assembly`, with the parts that an earlier model has."""

    def __init__(self, earlier: Model, data: Data, settings: Settings) -> None:
        self.earlier, self.data, self.settings = earlier, data, settings
        old = earlier.processor
        self.processor = replace(old, about=old.about.copy(), columns=data.columns or old.columns)

    def finish(self, linked: Sequence[np.ndarray] = ()) -> KnowgraftModel:
        assert isinstance(self.earlier.runner, TorchRunner)
        network, processor = self.earlier.runner.network, self.processor
        processor.use_device(self.settings.training.device)
        processor.prefetch(linked)
        network.widen_head(processor.outputs)
        weighs = self.settings.model.class_weights
        examples = list(self.data.examples)
        network.config.class_weights = processor.task.class_weights(examples) if weighs else None
        return network


def give_labels(network: KnowgraftModel, processor: Processor) -> None:
    """A head whose labels are the graph's needs their vectors for its loss."""
    classifier = processor.classifier
    if isinstance(network.head, NodeHead) and classifier:
        network.head.table = _table(classifier)


def _table(classifier: Classifier) -> LabelTable:
    assert classifier.matcher is not None
    shares = classifier.shares.tocoo()
    places = shares.row.astype(np.int64), shares.col.astype(np.int64)
    parts = SCALE * classifier.matcher.label_vectors, *places, shares.data
    return LabelTable(*map(torch.as_tensor, parts))
