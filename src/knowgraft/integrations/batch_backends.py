"""The back ends of `BatchMapper`: a linker and a model.

Each has the `data_options` and `known_columns` that choose the text's columns, its `device`, and
the Arrow `types` of its results. `load` does the slow set-up once. `results` yields a record a row.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft.data.examples import ColumnChoices
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.integrations.options import PredictOptions
from knowgraft.linking.link import ASSERTION_COLUMNS, MENTIONS_TYPE, LinkJob, join_segments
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
    **ASSERTION_COLUMNS,
}
_CANDIDATE = dict.fromkeys(["label", "id", "name"], pa.string()) | {"confidence": pa.float64()}
_CHOICE_COLUMNS = {
    "confidence": pa.float64(),
    "probabilities": pa.map_(pa.string(), pa.float64()),
    "candidates": pa.list_(pa.struct(_CANDIDATE)),
}
_WARNING_COLUMNS = {"truncated": pa.bool_(), "warning": pa.string()}


class LinkerBackend:
    device = "cpu"

    def __init__(self, graphs: list[Any], settings: Mapping[str, Any]) -> None:
        *_, self.data_options = options.split(settings, MentionOptions, LinkOptions, DataOptions)
        linking = {k: v for k, v in settings.items() if k not in options.names(DataOptions)}
        self._job = LinkJob(graphs, linking)
        self.known_columns: ColumnChoices = {}
        self.types = {"mentions": MENTIONS_TYPE}

    def load(self) -> None:
        self._job.mentions([])

    def results(self, table: pa.Table, texts: list[list[str]]) -> Iterator[Mapping[str, Any]]:
        first, second = tuple(texts[0]), tuple(texts[1]) if len(texts) > 1 else ()
        chosen = DataOptions(layout="table", text_columns=first, pair_columns=second)
        rows = table.select([*dict.fromkeys(name for names in texts for name in names)])
        examples = open_data(rows, chosen, labelled=False).examples
        for found in self._job.by_segment([example.texts for example in examples]):
            yield {"mentions": join_segments(found)}


class ModelBackend:
    def __init__(self, folder: Path, graphs: list[Any], settings: Mapping[str, Any]) -> None:
        chosen, self.data_options = options.split(settings, PredictOptions, DataOptions)
        device, precision = chosen.device, chosen.precision
        model = load(folder, graphs=graphs, device=device, precision=precision, lazy=True)
        self._model = model.with_decisions(chosen.decisions)
        runs_torch = model.network is not None and not model.about.get("export")
        self.device = "cpu" if device == "auto" and not runs_torch else device
        decoding = DecodeOptions.for_task(self._model.info.task, chosen.top, chosen.min_confidence)
        self._predict_options = asdict(decoding) | asdict(self.data_options)
        self._predict_options["under"] = chosen.under
        self.known_columns = self._model.info.columns
        self.types = _answer_types(self._model.info) | _WARNING_COLUMNS

    def load(self) -> None:
        if network := self._model.network:
            network.runner.batch_tokens  # noqa: B018 (this makes a lazy runner load)

    def results(self, table: pa.Table, texts: list[list[str]]) -> Iterator[Mapping[str, Any]]:
        predictions = self._model.predict(table, **self._predict_options)
        if len(predictions) != table.num_rows:
            raise KnowgraftError(f"expected one input in the row, not {len(predictions)}.")
        for prediction in predictions:
            record = {name: getattr(prediction, name) for name in self.types}
            answer = prediction.answer
            if self.types["answer"] == pa.string() and not isinstance(answer, str | None):
                record["answer"] = json.dumps(answer)  # a plugin's task may answer in any shape
            elif isinstance(answer, str) and prediction.confidence is None:
                record["confidence"] = prediction.probabilities.get(answer)
            yield record


def _answer_types(info: ModelInfo) -> dict[str, pa.DataType]:
    if isinstance(info.task, Tagging):
        return {"answer": pa.list_(pa.struct(_SPAN))}
    if isinstance(info.task, Regression):
        return {"answer": pa.float64()}
    if isinstance(info.task, MultiLabel):
        several = {name: kind for name, kind in _CHOICE_COLUMNS.items() if name != "confidence"}
        return {"answer": pa.list_(pa.string()), **several}
    more = {"qa": ["start", "end"], "choice": ["index"]}.get(info.task_name, [])
    names = dict.fromkeys(["answer", "name"], pa.string())
    return names | dict.fromkeys(more, pa.int64()) | _CHOICE_COLUMNS
