"""The plots of an evaluation."""

from knowgraft._support.html import Html
from knowgraft._support.html.figures import inline_svg, new_axes
from knowgraft.tasks.base import Scores

_BLUE = "#1769c2"


def coverage_plot(scores: Scores) -> Html:
    points = scores["coverage"].values()
    return _line([p["coverage"] for p in points], [p["precision"] for p in points], "coverage (%)")


def recall_plot(scores: Scores) -> Html:
    ranks = [int(name.rpartition("_")[2]) for name in scores if name.startswith("recall_at_")]
    return _line(ranks, [scores[f"recall_at_{k}"] for k in ranks], "candidates looked at", ranks)


def _line(x: list, y: list[float], title: str, ticks: list[int] | None = None) -> Html:
    axes = new_axes(290, 200, below=50)
    axes.plot(x, y, marker="o", ms=5, color=_BLUE, clip_on=False)
    axes.set_xticks(ticks or range(0, 101, 25))
    axes.set(ylim=(0, 100), xlabel=title)
    axes.grid()
    return inline_svg(axes)
