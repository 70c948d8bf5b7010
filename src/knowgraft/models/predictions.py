"""Predictions as a list, as a table and as files."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError
from knowgraft.data.examples import Example
from knowgraft.data.results import Pairs, Row, import_pandas
from knowgraft.data.statuses import true_statuses
from knowgraft.data.target_spans import tagged
from knowgraft.data.writing import LabelForm, MarkedText, check_form, format_for
from knowgraft.data.writing.input_columns import beside, other_cells, whole_row
from knowgraft.data.writing.records import as_table, check_suffix, write_records
from knowgraft.linking.branches import branches_under
from knowgraft.linking.documents import (
    DOCUMENTS,
    SUMMARY,
    ConceptResults,
    ConceptWriter,
    page_format,
)
from knowgraft.models.annotations import marked_text, task_label_form, text_labels
from knowgraft.network.protocol import Predictor
from knowgraft.tasks.base import Prediction, Task
from knowgraft.tasks.tagging import Tagging

_REMARKS = ("truncated", "warning")


class Predictions(ConceptResults[Prediction]):
    """A list with a `Prediction` for each input, in order. A notebook shows it as a table.

    `save(path, to=None, force=False, keep=False)` writes the same file as `Model.predict_to`.
    For a tagger, `to_documents()` gives the concepts that each input affirms.
    """

    frame_index: Any
    """The index of the input, if that was a pandas column or frame."""

    def to_table(self) -> pa.Table:
        """Return an Arrow table with a row for each prediction."""
        rows = _table_rows(((prediction, {}) for prediction in self), _REMARKS)
        return as_table(list(rows), pa.schema([]))

    def to_pandas(self) -> Any:
        """Return that table as a DataFrame, with the index of a pandas input."""
        import_pandas()
        frame, index = self.to_table().to_pandas(), self._input_index()
        if index is None or not self._knows_inputs():
            return frame
        return frame.set_axis(index.take(self._positions()))

    def _repr_html_(self) -> str:
        from knowgraft.linking.rendering import notebook_table

        header = ["input", "answer", "concept", "confidence"]
        return notebook_table(header, [row for item in self for row in _notebook_rows(item)])


@dataclass(frozen=True, kw_only=True)
class PredictionWriter(ConceptWriter[Prediction]):
    """Writes one model's predictions. The columns of its tables depend on the predictions."""

    task: Task
    task_name: str
    label_names: Sequence[str] | None

    @classmethod
    def for_predictor(cls, predictor: Predictor) -> Self:
        return cls(
            task=predictor.info.task,
            task_name=predictor.info.task_name,
            label_names=predictor.scheme.names if predictor.scheme else None,
            graphs=[] if predictor.answer_graph is None else [predictor.answer_graph],
        )

    @property
    def form(self) -> LabelForm:
        return task_label_form(self.task, self.task_name, self.label_names)

    def output_format(self, path: Path, to: str | None) -> str | None:
        """Return the annotation format to write, if any. Refuse one that cannot hold the task."""
        if isinstance(self.task, Tagging):
            to = format_for(path, to)
        to = page_format(path, to)
        if to in (DOCUMENTS, SUMMARY):
            self._check_is_tagging(f"--to {to}")
        elif to:
            check_form(to, self.form)
        return to

    def _check_is_tagging(self, what: str) -> None:
        if not isinstance(self.task, Tagging):
            raise KnowgraftError(f"{what} needs a tagging model's spans, not {self.task_name}.")

    def mentions(self, result: Prediction) -> Sequence[Row]:
        self._check_is_tagging("Summing up concepts")
        return result.answer

    def keep_under(self, pairs: Pairs[Prediction], nodes: str | Sequence[str]) -> Pairs[Prediction]:
        """Keep only the spans whose concepts are at or under any of these ids or names."""
        self._check_is_tagging("--under")
        branches = branches_under(self.graphs, nodes)

        def narrowed(prediction: Prediction) -> Prediction:
            spans = [span for span in prediction.answer if any(b.holds(span) for b in branches)]
            return replace(prediction, answer=spans)

        return ((example, narrowed(prediction)) for example, prediction in pairs)

    def record(self, example: Example, result: Prediction) -> Row:
        return result.to_dict()

    def marked_texts(self, pairs: Pairs[Prediction], keep: bool) -> Iterator[MarkedText]:
        form = self.form
        for example, prediction in pairs:
            if form.kind == "spans":
                marked = marked_text(example, prediction, *self.graphs)
            else:
                text = tagged(example) if self.task.spans else example.texts[0]
                pair = example.texts[1] if len(example.texts) > 1 else None
                marked = MarkedText(example.id, text, [])
                marked = marked.with_fields(answers=text_labels(prediction, form), pair=pair)
            yield marked.with_fields(form=form, columns=other_cells(example) if keep else None)

    def write(
        self, pairs: Pairs[Prediction], path: Path, to: str | None, force: bool, keep: bool
    ) -> None:
        to = self.output_format(path, to)
        if to or (suffix := check_suffix(path)) in (".json", ".jsonl"):
            super().write(pairs, path, to, force, keep)
        else:
            remarks = _REMARKS if suffix == ".parquet" else ["truncated"]
            with_cells = ((result, whole_row(example) if keep else {}) for example, result in pairs)
            write_records(_table_rows(with_cells, remarks), path, force)


def _table_rows(items: Iterable[tuple[Prediction, Row]], remarks: Sequence[str]) -> Iterator[Row]:
    """Yield a row for each prediction, followed by the input's cells that come with it.

    A field in `remarks` is a column only if some row sets it. That is known only at the end, so
    the rows wait in a temporary file.
    """
    with tempfile.SpooledTemporaryFile(2**24) as waiting:
        count, used = 0, set[str]()
        for prediction, cells in items:
            values = {name: getattr(prediction, name) for name in remarks}
            pickle.dump((_table_row(prediction), values, cells), waiting)
            used.update(filter(values.get, values))
            count += 1
        waiting.seek(0)
        for row, values, cells in (pickle.load(waiting) for _ in range(count)):
            yield beside(row | {name: values[name] for name in remarks if name in used}, cells)


def _table_row(prediction: Prediction) -> dict[str, Any]:
    """Flatten a prediction. Classes are the same in every row, so each gets a column."""
    row = prediction.to_dict()
    probabilities, candidates = row.pop("probabilities"), row.pop("candidates", ())
    for name in ("name", "confidence", *_REMARKS):
        row.pop(name, None)
    if prediction.confidence is not None:
        row |= {"name": prediction.name} if candidates else {}
        row["probability"] = prediction.confidence
    elif isinstance(prediction.answer, str):
        row["probability"] = probabilities.get(prediction.answer)
    for rank, candidate in enumerate(candidates, 1):
        row |= {f"{name}_{rank}": candidate[name] for name in ("label", "name", "confidence")}
    if prediction.start is None and prediction.index is None and not prediction.is_partial:
        row |= {f"p({name})": probability for name, probability in probabilities.items()}
    return row


def _notebook_rows(prediction: Prediction) -> list[tuple[object, ...]]:
    """Return a row for each span or label."""
    id, answer = prediction.id, prediction.answer
    names = {candidate["label"]: candidate["name"] for candidate in prediction.candidates or ()}
    rows: list[tuple[object, ...]] = []
    for item in answer if isinstance(answer, list) else [answer]:
        if isinstance(item, dict):
            shown = f"{item['text']} ({', '.join([item['label'], *true_statuses(item)])})"
            concept, confidence = item["id"], item["confidence"]
        else:
            shown, concept = item, prediction.name or names.get(item)
            confidence = prediction.confidence or prediction.probabilities.get(item)
        rows.append((id, shown, concept or "", "" if confidence is None else f"{confidence:.2f}"))
    return rows or [(id, "", "", "")]
