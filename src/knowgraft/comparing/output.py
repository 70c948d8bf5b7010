"""The files of a comparison's folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from knowgraft._support.files import atomic
from knowgraft._support.html import document, fill
from knowgraft.comparing import runs
from knowgraft.comparing.records import ComparisonSummary, CurvePoint
from knowgraft.comparing.table import arm_table
from knowgraft.data.examples import Example
from knowgraft.data.writing.records import write_rows

RESULT_FILES = ("results.json", "report.html", "predictions.jsonl", "results.csv")


def write_results(
    folder: Path,
    summary: ComparisonSummary,
    curve: Sequence[CurvePoint],
    results: Mapping[str, Sequence[runs.Result]],
    tested: Sequence[Example],
) -> None:
    scores = (
        {"size": point["size"], "arm": name, "seed": seed, summary["metric"]: score}
        for point in curve
        for name, arm in point["arms"].items()
        for seed, score in zip(summary["seeds"], arm["scores"], strict=True)
    )
    predictions = (
        json.dumps({"arm": name, "seed": seed, "label": example.label} | said.to_dict()) + "\n"
        for name, own in results.items()
        for seed, result in zip(summary["seeds"], own, strict=True)
        for example, said in zip(tested, result.predictions, strict=True)
    )
    with _replacing(folder / "results.json") as stream:
        json.dump(summary, stream, indent=1)
    with _replacing(folder / "predictions.jsonl") as stream:
        stream.writelines(predictions)
    with _replacing(folder / "results.csv") as stream:
        write_rows(scores, stream)
    with _replacing(folder / "report.html") as stream:
        stream.write(render(summary))


def render(summary: ComparisonSummary) -> str:
    """The report, as one page."""
    from knowgraft.comparing import plots  # matplotlib is slow to load

    body = fill("comparing/report.html", **summary, figures=arm_table(summary), plots=plots)
    return document("knowgraft comparison", body)


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    with (
        atomic.new_file(path, force=True) as draft,
        draft.open("w", encoding="utf-8", newline="") as stream,
    ):
        yield stream
