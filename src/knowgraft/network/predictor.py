"""NetworkPredictor: a trained network that answers alone, or inside a tagger or a classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from knowgraft._support.batching import batched
from knowgraft._support.numeric import log_softmax
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network import files
from knowgraft.network.explaining.measure import measure
from knowgraft.network.explaining.records import ExplanationRecord
from knowgraft.network.features.channel import Channel, no_links
from knowgraft.network.graph_update import updated_channels
from knowgraft.network.inference.onnx_runner import OnnxRunner
from knowgraft.network.inference.runner import LazyRunner, Runner, run_rows
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.processor import Processor
from knowgraft.network.protocol import (
    DEFAULTS,
    DecodeOptions,
    LoadOptions,
    NetworkOutput,
    Predictor,
)
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.decided_spans import overrule_spans
from knowgraft.tasks.encoding.rows import Row
from knowgraft.tasks.tagging import Tagging, add_statuses
from knowgraft.text.assertions import make_detector

if TYPE_CHECKING:
    from knowgraft.network.model import KnowgraftModel

EXAMPLES_AT_ONCE = 512


@dataclass(frozen=True)
class NetworkPredictor:
    """A `Predictor` whose task decodes the network's logits."""

    runner: Runner
    processor: Processor

    scheme = None
    term_index = None

    @property
    def info(self) -> ModelInfo:
        return self.processor.info

    @property
    def network(self) -> Self:
        return self

    @property
    def answer_graph(self) -> KnowledgeGraph | None:
        channel = self._id_channel
        return channel.graph if channel else None

    @property
    def encoders(self) -> Mapping[Path, SentenceEncoder]:
        return {}

    @property
    def module(self) -> "KnowgraftModel":
        """The torch module, which an exported or lazily loaded network does not offer."""
        from knowgraft.network.inference.torch_runner import TorchRunner

        assert isinstance(self.runner, TorchRunner)
        return self.runner.network

    def run(self, examples: Sequence[Example]) -> list[NetworkOutput]:
        """Tokenise and link the examples, and run the network on them."""
        return self.run_rows(self.processor.rows_of(examples))

    def run_rows(self, rows: Sequence[list[Row]]) -> list[NetworkOutput]:
        """Run the network on each example's rows."""
        logits = run_rows(self.runner, self.processor, rows)
        if self.processor.window:
            logits = [*map(self._weigh_windows, rows, logits)]
        return [*map(NetworkOutput, rows, logits)]

    def _weigh_windows(self, rows: list[Row], logits: list[np.ndarray]) -> list[np.ndarray]:
        """Weigh each window by the largest factor by which its links change a class's probability.

        Otherwise many windows that merely guess outvote the one that names what the text is about.
        The logs of the weights are added to the logits, which are then pooled as usual.
        """
        linked = [
            n for n, row in enumerate(rows) if any(len(one.mentions.tokens) for one in row.links)
        ]
        if len(rows) == 1 or not linked:
            return logits
        unlinked = [self.processor.unlinked(rows[n]) for n in linked]
        (without,) = run_rows(self.runner, self.processor, [unlinked])
        log_probs, effects = log_softmax(np.array(logits)), np.zeros((len(rows), 1))
        effects[linked, 0] = np.abs(log_probs[linked] - log_softmax(np.array(without))).max(1)
        return list((log_probs + effects).astype(np.float32))

    def predict(
        self,
        examples: Sequence[Example],
        options: DecodeOptions = DEFAULTS,
        outputs: Sequence[NetworkOutput] | None = None,
    ) -> list[Prediction]:
        outputs = outputs or self.run(examples)
        task, tokens = self.processor.task, self.processor.tokens
        predictions = [
            task.decode(example, output.rows, output.logits, tokens)
            for example, output in zip(examples, outputs, strict=True)
        ]
        if (channel := self._id_channel) and self.processor.edit is None:
            for example, prediction in zip(examples, predictions, strict=True):
                _take_linked_ids(channel, example, prediction)
                if isinstance(task, Tagging) and channel.graph.has_decisions:
                    text, spans = example.texts[0], prediction.answer
                    prediction.answer = overrule_spans(task, channel.graph, text, spans)
        if options.min_confidence:
            predictions = [task.at_least(one, options.min_confidence) for one in predictions]
        if isinstance(task, Tagging):
            graph = self.answer_graph
            language = graph.about.language if graph else self.processor.about.get("language")
            detector = make_detector(language, self.processor.about.get("cue_files", ()))
            add_statuses(detector, examples, predictions)
        return with_warnings(predictions, examples, outputs)

    def explain(self, example: Example) -> ExplanationRecord:
        (output,) = self.run([example])
        (prediction,) = self.predict([example], outputs=[output])
        return measure(self, example, output, prediction)

    def extra_scores(
        self, examples: Sequence[Example], predictions: Sequence[Prediction]
    ) -> Scores:
        return {}

    def with_info(self, info: ModelInfo) -> Self:
        """Return the same network as part of the model that `info` describes."""
        return replace(self, processor=self.processor.with_info(info))

    def with_graphs(self, graphs: list[KnowledgeGraph]) -> Self:
        channels = updated_channels(self.processor, graphs)
        return replace(self, processor=replace(self.processor, graphs=graphs, channels=channels))

    def without_knowledge(self) -> Self:
        return replace(self, processor=replace(self.processor, edit=no_links))

    def save(self, folder: Path, export: str | None = None) -> None:
        save_shared_files(self, folder, export)

    @classmethod
    def load(cls, folder: Path, processor: Processor, options: LoadOptions) -> Self:
        processor.use_device(options.device)
        make = partial(_open_runner, folder, "export" in processor.about, options)
        return cls(LazyRunner(make) if options.lazy else make(), processor)

    @property
    def _id_channel(self) -> Channel | None:
        """The channel whose links give ids to tagged spans."""
        channels = self.processor.channels
        return channels[0] if channels and isinstance(self.processor.task, Tagging) else None


def network_outputs(predictor: Predictor, examples: Sequence[Example]) -> list[NetworkOutput]:
    """Run a predictor's network. If it has none, only check the examples."""
    if predictor.network:
        return predictor.network.run(examples)
    for example in examples:
        predictor.info.check_texts(example)
    return [NetworkOutput([], []) for _ in examples]


def predict_in_batches(predictor: Predictor, examples: Sequence[Example]) -> list[Prediction]:
    """Predict any number of examples, holding the rows and logits of only one batch."""
    return [one for part in batched(examples, EXAMPLES_AT_ONCE) for one in predictor.predict(part)]


def with_warnings(
    predictions: list[Prediction], examples: Sequence[Example], outputs: Sequence[NetworkOutput]
) -> list[Prediction]:
    """Mark the predictions whose input was cut or is empty, and return them all."""
    for prediction, example, output in zip(predictions, examples, outputs, strict=True):
        prediction.truncated = any(row.truncated for row in output.rows)
        if not all(text.strip() for text in example.texts):
            is_single = len(example.texts) == 1
            prediction.warning = "the text is empty" if is_single else "a text is empty"
    return predictions


def save_shared_files(
    predictor: Predictor,
    folder: Path,
    export: str | None,
    kind: files.Kind = "network",
    card_counts: Mapping[str, int] | None = None,
) -> None:
    """Write the files that every kind of predictor has, with its network's if it has one."""
    info, network = predictor.info, predictor.network
    if export:
        info = info.with_about({"export": export})
    elif network:
        network.runner.write(folder)
    files.write(folder, info, network.processor.channels if network else [], kind, card_counts)


def _open_runner(folder: Path, is_exported: bool, options: LoadOptions) -> Runner:
    if is_exported:
        return OnnxRunner(folder)
    from knowgraft.network.inference.torch_runner import TorchRunner

    return TorchRunner.load(folder, options.device, options.precision == "bf16")


def _take_linked_ids(channel: Channel, example: Example, prediction: Prediction) -> None:
    """Give each span that is also a linked mention the id of that mention."""
    linked = {mention[:2]: mention for mention in channel.mentions(example, example.texts[0])}
    for span in prediction.answer:
        if mention := linked.get((span["start"], span["end"])):
            span["id"] = channel.graph.entity(mention.entities[0]).id
            span["confidence"] = span["score"] * mention.priors[0]
