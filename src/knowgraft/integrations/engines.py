"""What a `BatchMapper` runs: a linker or a model, with the Arrow types of its results."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.table import Table
from knowgraft.data.columns import find_texts
from knowgraft.data.examples import ColumnChoices
from knowgraft.data.input import DataInput
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.integrations.options import PredictOptions
from knowgraft.linking.link import MENTIONS_TYPE, LinkJob, join_segments
from knowgraft.linking.mentions import LinkOptions, MentionOptions
from knowgraft.models.load import load
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.protocol import DecodeOptions
from knowgraft.tasks.multilabel import MultiLabel
from knowgraft.tasks.regression import Regression
from knowgraft.tasks.tagging import Tagging

_SPAN = {
    **dict.fromkeys(["start", "end"], pa.int64()),
    **dict.fromkeys(["text", "label", "id"], pa.string()),
    **dict.fromkeys(["score", "confidence"], pa.float64()),
}
_CANDIDATE = dict.fromkeys(["label", "id", "name"], pa.string()) | {"confidence": pa.float64()}
_OF_A_CHOICE = {
    "confidence": pa.float64(),
    "probabilities": pa.map_(pa.string(), pa.float64()),
    "candidates": pa.list_(pa.struct(_CANDIDATE)),
}
_REMARKS = {"truncated": pa.bool_(), "warning": pa.string()}


class Engine(Protocol):
    reading: DataOptions
    types: Mapping[str, pa.DataType]
    """Of the columns of its results."""

    def text_columns(self, outline: Table) -> list[list[str]]:
        """The columns of the text, and of any second text."""

    def load(self) -> None:
        """Do what is slow and concerns no row, unless that is done."""

    def results(self, table: pa.Table, texts: list[list[str]]) -> Iterator[Mapping[str, Any]]:
        """One for each row."""


class LinkingEngine:
    def __init__(self, graphs: list[Any], settings: Mapping[str, Any]) -> None:
        *_, self.reading = options.split(settings, MentionOptions, LinkOptions, DataOptions)
        own = {k: v for k, v in settings.items() if k not in options.names(DataOptions)}
        self._job = LinkJob(graphs, own)
        self.types: Mapping[str, pa.DataType] = {"mentions": MENTIONS_TYPE}

    def text_columns(self, outline: Table) -> list[list[str]]:
        return _text_columns(outline, self.reading, {})

    def load(self) -> None:
        self._job.mentions([])

    def results(self, table: pa.Table, texts: list[list[str]]) -> Iterator[Mapping[str, Any]]:
        chosen = replace(DataOptions(layout="table"), **_as_options(texts))
        rows = table.select([*dict.fromkeys(name for names in texts for name in names)])
        examples = open_data(rows, chosen, labelled=False).examples
        for found in self._job.by_segment([example.texts for example in examples]):
            yield {"mentions": join_segments(found)}


class ModelEngine:
    def __init__(self, folder: Path, graphs: list[Any], settings: Mapping[str, Any]) -> None:
        self._asked, self.reading = options.split(settings, PredictOptions, DataOptions)
        device, precision = self._asked.device, self._asked.precision
        self._model = load(folder, graphs=graphs, device=device, precision=precision, lazy=True)
        DecodeOptions.for_task(self._model.info.task, self._asked.top, self._asked.min_confidence)
        self.types: Mapping[str, pa.DataType] = _answer_types(self._model.info) | _REMARKS

    def text_columns(self, outline: Table) -> list[list[str]]:
        return _text_columns(outline, self.reading, self._model.info.columns)

    def load(self) -> None:
        if network := self._model.network:
            network.runner.batch_tokens  # noqa: B018 (a lazy runner loads when it is first asked)

    def results(self, table: pa.Table, texts: list[list[str]]) -> Iterator[Mapping[str, Any]]:
        asked = {"top": self._asked.top, "min_confidence": self._asked.min_confidence}
        predictions = self._model.predict(table, **asked, **asdict(self.reading))
        if len(predictions) != table.num_rows:
            raise KnowgraftError(f"expected one input in the row, not {len(predictions)}.")
        for prediction in predictions:
            record = {name: getattr(prediction, name) for name in self.types}
            answer = prediction.answer
            if self.types["answer"] == pa.string() and not isinstance(answer, str | None):
                record["answer"] = json.dumps(answer)  # of a task that a plugin adds
            elif isinstance(answer, str) and prediction.confidence is None:
                record["confidence"] = prediction.probabilities.get(answer)
            yield record


def _answer_types(info: ModelInfo) -> dict[str, pa.DataType]:
    if isinstance(info.task, Tagging):
        return {"answer": pa.list_(pa.struct(_SPAN))}
    if isinstance(info.task, Regression):
        return {"answer": pa.float64()}
    if isinstance(info.task, MultiLabel):
        several = {name: kind for name, kind in _OF_A_CHOICE.items() if name != "confidence"}
        return {"answer": pa.list_(pa.string()), **several}
    more = {"qa": ["start", "end"], "choice": ["index"]}.get(info.task_name, [])
    names = dict.fromkeys(["answer", "name"], pa.string())
    return names | dict.fromkeys(more, pa.int64()) | _OF_A_CHOICE


def _text_columns(
    outline: Table, reading: DataOptions, remembered: ColumnChoices
) -> list[list[str]]:
    chosen = DataInput([], reading, False, remembered, outline).chosen
    return [[outline.columns[at] for at in places] for places in find_texts(outline, chosen)]


def _as_options(texts: list[list[str]]) -> dict[str, Any]:
    return dict(zip(("text_columns", "pair_columns"), map(tuple, texts), strict=False))
