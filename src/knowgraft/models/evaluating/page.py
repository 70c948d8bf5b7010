"""`evaluate`'s scores as one page."""

from pathlib import Path

from knowgraft._support.files.atomic import new_file
from knowgraft._support.html import document, fill
from knowgraft.tasks.base import Scores


def write_page(path: Path, scores: Scores, force: bool) -> None:
    from knowgraft.models.evaluating import plots

    figures = [
        (name.replace("_", " "), f"{value:,}" if isinstance(value, int) else f"{value:.1f}")
        for name, value in scores.items()
        if isinstance(value, int | float) and name not in ("score", "examples")
    ]
    classes = [
        (name, *(f"{own[score]:.1f}" for score in ("precision", "recall", "f1")), own["support"])
        for name, own in sorted(scores.get("per_class", {}).items(), key=lambda c: -c[1]["support"])
    ]
    parts = {"scores": scores, "figures": figures, "classes": classes, "plots": plots}
    page = document("knowgraft evaluation", fill("models/evaluating/page.html", **parts))
    with new_file(path, force) as draft:
        draft.write_text(page, "utf-8")
