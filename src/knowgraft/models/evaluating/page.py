"""Write the scores of `evaluate` as an HTML page."""

from pathlib import Path

from knowgraft._support.html import document, fill
from knowgraft.data.writing.records import new_text_file
from knowgraft.models.evaluating.confidence import verdict
from knowgraft.tasks.base import Scores


def write_page(path: Path, scores: Scores, precision: float | None, force: bool) -> None:
    from knowgraft.models.evaluating import plots  # matplotlib is slow to load

    figures = [
        (name.replace("_", " "), f"{value:,}" if isinstance(value, int) else f"{value:.1f}")
        for name, value in scores.items()
        if isinstance(value, int | float) and name not in ("score", "examples", "rows_needed")
    ]
    classes = [
        (name, *(f"{row[score]:.1f}" for score in ("precision", "recall", "f1")), row["support"])
        for name, row in sorted(scores.get("per_class", {}).items(), key=lambda c: -c[1]["support"])
    ]
    parts = {"scores": scores, "figures": figures, "classes": classes, "plots": plots}
    parts |= {"precision": precision, "verdict": precision and verdict(scores, precision)}
    page = document("knowgraft evaluation", fill("models/evaluating/page.html", **parts))
    with new_text_file(path, force) as stream:
        stream.write(page)
