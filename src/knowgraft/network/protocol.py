"""Predictor: the interface that the network, the tagger and the classifier all implement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.index import TermIndex
from knowgraft.network.explaining.records import ExplanationRecord
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.processor import Processor
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.base import Prediction, Scores, Task
from knowgraft.tasks.encoding.rows import Row
from knowgraft.tasks.labels.scheme import Scheme

if TYPE_CHECKING:
    from knowgraft.network.predictor import NetworkPredictor


@dataclass(frozen=True)
class DecodeOptions:
    """What a caller asks of the answers."""

    top: int | None = None
    """How many candidates to list. 0 asks for every label's probability."""
    min_confidence: float = 0

    @classmethod
    def for_task(cls, task: Task, top: int | None, min_confidence: float) -> Self:
        """Check a user's values, and return them as options."""
        if not 0 <= min_confidence <= 1:
            raise KnowgraftError(f"min_confidence must be from 0 to 1, not {min_confidence}.")
        if top is not None and top < 0:
            raise KnowgraftError(
                f"top must be a number of labels, or 0 for every label, not {top}."
            )
        if top is not None and type(task) not in CLASSIFYING:
            raise KnowgraftError("--top is for classification, multilabel, typing and relation.")
        return cls(top, min_confidence)


DEFAULTS = DecodeOptions()


class LoadOptions(NamedTuple):
    device: str
    precision: str
    lazy: bool
    """Whether the network's weights wait for the first prediction."""


class NetworkOutput(NamedTuple):
    """One example's rows, and the network's logits for each. Both are empty with no network."""

    rows: list[Row]
    logits: list[np.ndarray]


class Predictor(Protocol):
    """The part of a `Model` that turns examples into predictions."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def network(self) -> "NetworkPredictor | None":
        """The network that it runs, if any."""

    @property
    def answer_graph(self) -> KnowledgeGraph | None:
        """The graph whose ids its answers have, if any."""

    @property
    def scheme(self) -> Scheme | None:
        """The nodes of its classes, if they are a graph's."""

    @property
    def term_index(self) -> TermIndex | None:
        """Its look-up index, if it has one that knows the names in the training labels."""

    @property
    def encoders(self) -> Mapping[Path, SentenceEncoder]:
        """The frozen encoders that it runs on each input, by their place in a model folder."""

    def predict(
        self,
        examples: Sequence[Example],
        options: DecodeOptions = DEFAULTS,
        outputs: Sequence[NetworkOutput] | None = None,
    ) -> list[Prediction]:
        """Predict a batch. A caller that has already run the network passes its `outputs`."""

    def explain(self, example: Example) -> ExplanationRecord:
        """Predict one example, and measure what each link changed."""

    def extra_scores(
        self, examples: Sequence[Example], predictions: Sequence[Prediction]
    ) -> Scores:
        """Return the scores that `evaluate` reports beyond the task's."""

    def with_graphs(self, graphs: list[KnowledgeGraph]) -> Self:
        """Return the same weights over new versions of `info.graphs`, given in the same order."""

    def without_knowledge(self) -> Self:
        """Return a copy that predicts as if nothing in a text were in any graph."""

    def save(self, folder: Path, export: str | None = None) -> None:
        """Write a model folder.

        For an export, `export` is its precision, and the caller writes the network's weights.
        """

    @classmethod
    def load(cls, folder: Path, processor: Processor, options: LoadOptions) -> Self:
        """Open a model folder, from which `processor` has already been read."""
