"""Predictions as a table, and as files."""

import itertools
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from knowgraft.data.writing.input_columns import beside
from knowgraft.data.writing.records import as_table, check_suffix, write_records
from knowgraft.tasks.base import Prediction

KeptPrediction = tuple[Prediction, Mapping[str, Any]]
"""With the cells of its input that are to stand beside it."""


class Predictions(list[Prediction]):
    """A list with a `Prediction` for each input, in order. A notebook shows it as a table."""

    frame_index: Any = None
    """The index of the pandas input, if that had a row for each prediction."""

    def to_table(self) -> pa.Table:
        """As an Arrow table."""
        return as_table(_typed_rows((prediction, {}) for prediction in self), pa.schema([]))

    def to_pandas(self) -> Any:
        """As a pandas frame, with the input's index if that was a frame too."""
        frame = self.to_table().to_pandas()
        fits = self.frame_index is not None and len(self.frame_index) == len(frame)
        return frame.set_axis(self.frame_index) if fits else frame

    def _repr_html_(self) -> str:
        from knowgraft.linking.rendering import notebook_table

        header = ["input", "answer", "concept", "confidence"]
        return notebook_table(header, [row for one in self for row in _shown_rows(one)])


def _shown_rows(prediction: Prediction) -> list[tuple[object, ...]]:
    """One for each span or label."""
    id, answer = prediction.id, prediction.answer
    names = {one["label"]: one["name"] for one in prediction.candidates or ()}
    rows: list[tuple[object, ...]] = []
    for one in answer if isinstance(answer, list) else [answer]:
        if isinstance(one, Mapping):
            shown, concept, sure = f"{one['text']} ({one['label']})", one["id"], one["confidence"]
        else:
            shown, concept = one, prediction.name or names.get(one)
            sure = prediction.confidence or prediction.probabilities.get(one)
        rows.append((id, shown, concept or "", "" if sure is None else f"{sure:.2f}"))
    return rows or [(id, "", "", "")]


def flat_record(prediction: Prediction) -> dict[str, Any]:
    """One row of a table. Classes are the same in every row, so each has a column."""
    record = prediction.to_dict()
    shares, candidates = record.pop("probabilities"), record.pop("candidates", ())
    for name in ("name", "confidence", "truncated", "warning"):
        record.pop(name, None)
    if prediction.confidence is not None:
        record |= {"name": prediction.name} if candidates else {}
        record["probability"] = prediction.confidence
    elif isinstance(prediction.answer, str):
        record["probability"] = shares.get(prediction.answer)
    for rank, candidate in enumerate(candidates, 1):
        record |= {f"{name}_{rank}": candidate[name] for name in ("label", "name", "confidence")}
    if prediction.start is None and prediction.index is None and not prediction.is_partial:
        record |= {f"p({name})": share for name, share in shares.items()}
    return record


def flat_records(kept: Iterable[KeptPrediction]) -> Iterator[Mapping[str, Any]]:
    """With a column `truncated` if any input was cut. Until that is known, rows wait on disk."""
    with tempfile.SpooledTemporaryFile(2**24) as waiting:
        count, is_any_cut = 0, False
        for prediction, cells in kept:
            pickle.dump((flat_record(prediction), prediction.truncated, cells), waiting)
            count, is_any_cut = count + 1, is_any_cut or prediction.truncated
        waiting.seek(0)
        for record, is_cut, cells in (pickle.load(waiting) for _ in range(count)):
            yield beside(record | {"truncated": is_cut} if is_any_cut else record, cells)


def _typed_rows(kept: Iterable[KeptPrediction]) -> list[Mapping[str, Any]]:
    kept = list(kept)
    rows, warnings = list(flat_records(kept)), [prediction.warning for prediction, _ in kept]
    if any(warnings):
        return [{**row, "warning": warning} for row, warning in zip(rows, warnings, strict=True)]
    return rows


def write_predictions(
    predictions: Iterable[Prediction],
    path: Path,
    force: bool = False,
    rows: Iterable[Mapping[str, Any]] | None = None,
) -> None:
    """The suffix picks the format, and only Parquet is held in memory. `rows` are the input's."""
    suffix = check_suffix(path)
    kept = zip(predictions, itertools.repeat({}) if rows is None else rows, strict=False)
    if suffix in (".json", ".jsonl"):
        write_records((beside(one.to_dict(), cells) for one, cells in kept), path, force)
    else:
        write_records(
            _typed_rows(kept) if suffix == ".parquet" else flat_records(kept), path, force
        )
