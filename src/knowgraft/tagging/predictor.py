"""TaggerPredictor: a tagger with its optional network, as a `Predictor`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from knowgraft._support.files import atomic
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.index import TermIndex
from knowgraft.network.explaining.measure import in_text_order, measure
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
from knowgraft.tagging import evaluation, storage
from knowgraft.tagging.controls import Unlinked
from knowgraft.tagging.explanation import concept_mentions
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.bio_tags import WordTags
from knowgraft.tasks.tagging import add_statuses


@dataclass(frozen=True)
class TaggerPredictor:
    info: ModelInfo
    tagger: Tagger
    network: NetworkPredictor | None = None

    scheme = None

    @property
    def answer_graph(self) -> KnowledgeGraph:
        return self.tagger.graph

    @property
    def term_index(self) -> TermIndex:
        return self.tagger.id_assigner.index

    @property
    def encoders(self) -> Mapping[Path, SentenceEncoder]:
        return {}

    def predict(
        self,
        examples: Sequence[Example],
        options: DecodeOptions = DEFAULTS,
        outputs: Sequence[NetworkOutput] | None = None,
    ) -> list[Prediction]:
        outputs = outputs or network_outputs(self, examples)
        predictions = self.tagger(examples, self._network_tags(examples, outputs))
        if min_confidence := options.min_confidence:
            predictions = [self.tagger.task.at_least(one, min_confidence) for one in predictions]
        add_statuses(self.tagger.statuses, examples, predictions)
        return with_warnings(predictions, examples, outputs)

    def explain(self, example: Example) -> ExplanationRecord:
        outputs = network_outputs(self, [example])
        (prediction,) = self.predict([example], outputs=outputs)
        record = measure(self, example, outputs[0], prediction)
        network_tags = self._network_tags([example], outputs)
        concepts = concept_mentions(self.tagger, example, network_tags, prediction)
        record["mentions"] = in_text_order([*record["mentions"], *concepts])
        return record

    def extra_scores(
        self, examples: Sequence[Example], predictions: Sequence[Prediction]
    ) -> Scores:
        if self.tagger.control:
            return {}
        scores: Scores = {}
        if evaluation.has_ids(examples):
            scores = evaluation.concept_scores(self.tagger, examples, predictions)
        if statuses := self.tagger.statuses.scores(examples):
            scores["statuses"] = statuses
        return scores | {"floors": evaluation.baseline_scores(self.tagger, examples, predictions)}

    def with_graphs(self, graphs: list[KnowledgeGraph]) -> Self:
        network = self.network and self.network.with_graphs(graphs)
        graph = graphs[self.info.graph_number(self.tagger.graph)]
        tagger = self.tagger if graph is self.tagger.graph else self.tagger.for_graph(graph)
        return type(self)(replace(self.info, graphs=graphs), tagger, network)

    def without_knowledge(self) -> Self:
        network = self.network and self.network.without_knowledge()
        return replace(self, tagger=replace(self.tagger, control=Unlinked()), network=network)

    def save(self, folder: Path, export: str | None = None) -> None:
        with atomic.new_folder(folder / storage.FOLDER, storage.MANIFEST, force=True) as draft:
            storage.write(draft, self.tagger, self.info)
        save_shared_files(self, folder, export, "tagger", storage.learnt_counts(self.tagger))

    @classmethod
    def load(cls, folder: Path, processor: Processor, options: LoadOptions) -> Self:
        with atomic.reading(folder, "model"):
            tagger = storage.read(folder / storage.FOLDER, processor.info)
        if not tagger.needs_network:
            return cls(processor.info, tagger)
        return cls(processor.info, tagger, NetworkPredictor.load(folder, processor, options))

    def _network_tags(
        self, examples: Sequence[Example], outputs: Sequence[NetworkOutput]
    ) -> list[WordTags]:
        if self.network is None:
            return []
        return [
            self.tagger.task.word_tags(example, output.rows, output.logits, self.info.tokens)
            for example, output in zip(examples, outputs, strict=True)
        ]
