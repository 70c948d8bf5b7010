"""ClassifierPredictor: a classifier with its optional network, as a `Predictor`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from knowgraft._support.files import atomic
from knowgraft.classification import explanation, merges, storage
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import classify
from knowgraft.classification.evaluation import label_scores
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.explaining.measure import measure
from knowgraft.network.explaining.records import ExplanationRecord
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.predictor import (
    NetworkPredictor,
    network_outputs,
    save_shared_files,
    with_warnings,
)
from knowgraft.network.processor import Processor
from knowgraft.network.protocol import DEFAULTS, DecodeOptions, LoadOptions, NetworkOutput
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.labelling import Labelling
from knowgraft.tasks.labels.scheme import Scheme


@dataclass(frozen=True)
class ClassifierPredictor:
    info: ModelInfo
    classifier: Classifier
    network: NetworkPredictor | None = None
    use_descendants: bool = True
    """Whether the texts of the nodes under a label count for that label."""

    term_index = None

    def __post_init__(self) -> None:
        if self._answering is not self.classifier:  # callers see only the labels that are answered
            object.__setattr__(self, "info", replace(self.info, task=self._answering.task))

    @cached_property
    def _answering(self) -> Classifier:
        return merges.with_current_labels(self.classifier)

    @classmethod
    def of_network(cls, network: NetworkPredictor) -> Self:
        """Wrap a network that was trained without a classifier, and so has seen every label."""
        task = network.info.task
        assert isinstance(task, Labelling)
        return cls(
            network.info, Classifier(task, label_counts=dict.fromkeys(task.labels, 1)), network
        )

    @property
    def scheme(self) -> Scheme | None:
        return self._answering.scheme

    @property
    def answer_graph(self) -> KnowledgeGraph | None:
        return self.scheme.graph if self.scheme else None

    @property
    def encoders(self) -> Mapping[Path, SentenceEncoder]:
        embedder = self.classifier.embedder
        return {Path(storage.FOLDER, storage.ENCODER): embedder.encoder} if embedder else {}

    def predict(
        self,
        examples: Sequence[Example],
        options: DecodeOptions = DEFAULTS,
        outputs: Sequence[NetworkOutput] | None = None,
    ) -> list[Prediction]:
        outputs = outputs or network_outputs(self, examples)
        logits = [output.logits for output in outputs]
        predictions = classify(self._answering, examples, logits, options, self.use_descendants)
        return with_warnings(predictions, examples, outputs)

    def explain(self, example: Example) -> ExplanationRecord:
        (output,) = network_outputs(self, [example])
        (prediction,) = self.predict([example], outputs=[output])
        current = self.classifier
        members = explanation.member_answers(current, example, output.logits)
        if current.scheme and (successors := current.scheme.successors):
            current = current.for_scheme(current.scheme.current)
            members = {by: new for by, old in members.items() if (new := successors.get(old, old))}
        return measure(self, example, output, prediction) | {
            "labels": explanation.matched_labels(current, example, prediction),
            "members": members,
            "telling_words": explanation.top_words(current, example, prediction),
        }

    def extra_scores(
        self, examples: Sequence[Example], predictions: Sequence[Prediction]
    ) -> Scores:
        return label_scores(self._answering, examples, predictions)

    def with_graphs(self, graphs: list[KnowledgeGraph]) -> Self:
        network = self.network and self.network.with_graphs(graphs)
        classifier = self.classifier
        if scheme := classifier.scheme:
            graph = graphs[self.info.graph_number(scheme.graph)]
            if graph.shares_nodes_with(scheme.graph):
                classifier = replace(classifier, scheme=replace(scheme, graph=graph))
            else:
                classifier = classifier.for_scheme(scheme.for_graph(graph))
        info = replace(self.info, task=classifier.task, graphs=graphs)
        network = network and network.with_info(info)
        return replace(self, info=info, classifier=classifier, network=network)

    def without_knowledge(self) -> Self:
        network = self.network and self.network.without_knowledge()
        return replace(self, network=network, use_descendants=False)

    def save(self, folder: Path, export: str | None = None) -> None:
        with atomic.new_folder(folder / storage.FOLDER, storage.MANIFEST, force=True) as draft:
            merges.write(draft, self.classifier, self.info)
        save_shared_files(self, folder, export, "classifier")

    @classmethod
    def load(cls, folder: Path, processor: Processor, options: LoadOptions) -> Self:
        with atomic.reading(folder, "model"):
            classifier = merges.read(folder / storage.FOLDER, processor.info)
        if classifier.embedder:
            classifier.embedder.encoder.device = options.device
        if not classifier.needs_network:
            return cls(processor.info, classifier)
        return cls(processor.info, classifier, NetworkPredictor.load(folder, processor, options))
