"""The files of a comparison's folder."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from knowgraft._support.html import document, fill
from knowgraft.comparing import runs
from knowgraft.comparing.records import ComparisonSummary, CurvePoint
from knowgraft.comparing.table import arm_table
from knowgraft.data.examples import Example
from knowgraft.data.writing.records import new_text_file, write_records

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
        {"arm": name, "seed": seed, "label": example.label} | prediction.to_dict()
        for name, by_seed in results.items()
        for seed, result in zip(summary["seeds"], by_seed, strict=True)
        for example, prediction in zip(tested, result.predictions, strict=True)
    )
    with new_text_file(folder / "results.json", force=True) as stream:
        json.dump(summary, stream, indent=1)
    with new_text_file(folder / "predictions.jsonl", force=True) as stream:
        stream.writelines(json.dumps(record) + "\n" for record in predictions)
    write_records(scores, folder / "results.csv", force=True)

    from knowgraft.comparing import plots  # matplotlib is slow to load

    body = fill("comparing/report.html", **summary, figures=arm_table(summary), plots=plots)
    with new_text_file(folder / "report.html", force=True) as stream:
        stream.write(document("knowgraft comparison", body))
