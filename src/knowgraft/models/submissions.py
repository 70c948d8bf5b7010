"""Write predictions in the formats that the GLUE and SuperGLUE leaderboards take."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft.data.writing.records import new_text_file
from knowgraft.tasks.base import Prediction

Lines = Callable[[Iterable[Prediction], str], Iterator[str]]


def check_submission(benchmark: str, task: str, path: Path) -> None:
    if benchmark not in _FORMATS:
        raise unknown("submission", benchmark, _FORMATS)
    suffix, tasks, _ = _FORMATS[benchmark]
    if task not in tasks:
        raise KnowgraftError(f"{benchmark} has no task of the kind {task}.")
    if path.suffix != suffix:
        raise KnowgraftError(f"{path}: a submission to {benchmark} is a {suffix} file.")


def write_submission(
    predictions: Iterable[Prediction], task: str, benchmark: str, path: Path, force: bool
) -> None:
    *_, lines = _FORMATS[benchmark]
    with new_text_file(path, force) as stream:
        stream.writelines(line + "\n" for line in lines(predictions, task))


def _glue(predictions: Iterable[Prediction], task: str) -> Iterator[str]:
    yield "index\tprediction"
    for index, prediction in enumerate(predictions):
        answer = prediction.answer
        # The one regression task, STS-B, has scores from 0 to 5.
        text = f"{min(max(answer, 0), 5):.3f}" if task == "regression" else answer
        yield f"{index}\t{text}"


def _superglue(predictions: Iterable[Prediction], task: str) -> Iterator[str]:
    if task == "multiresponse":
        return map(json.dumps, _passages(predictions))
    return (json.dumps({"idx": _id_parts(p, 1)[0], "label": _label(p, task)}) for p in predictions)


def _label(prediction: Prediction, task: str) -> Any:
    if task == "classification":
        return prediction.answer.lower()
    return prediction.index if task == "choice" else prediction.answer


def _passages(predictions: Iterable[Prediction]) -> Iterator[dict[str, Any]]:
    """Yield MultiRC's answers, nested as they were in its file."""
    rows = ((*_id_parts(prediction, 3), int(prediction.answer)) for prediction in predictions)
    for passage, group in itertools.groupby(rows, lambda row: row[0]):
        questions = [
            {"idx": question, "answers": [{"idx": row[2], "label": row[3]} for row in answers]}
            for question, answers in itertools.groupby(group, lambda row: row[1])
        ]
        yield {"idx": passage, "passage": {"questions": questions}}


def _id_parts(prediction: Prediction, count: int) -> list[int]:
    parts = str(prediction.id).split("-")
    if len(parts) != count or not all(map(str.isdecimal, parts)):
        raise KnowgraftError(
            f"The id {prediction.id!r} is not one of SuperGLUE's. Predict on its own test file."
        )
    return [int(part) for part in parts]


_FORMATS: dict[str, tuple[str, tuple[str, ...], Lines]] = {
    "glue": (".tsv", ("classification", "regression"), _glue),
    "superglue": (".jsonl", ("classification", "choice", "multiresponse", "qa"), _superglue),
}
