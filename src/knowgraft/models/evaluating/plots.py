"""The plots of an evaluation."""

from matplotlib.axes import Axes

from knowgraft._support.html import Html
from knowgraft._support.html.figures import inline_svg, new_axes
from knowgraft.tasks.base import Scores

_BLUE, _GREY = "#1769c2", "#6b7482"


def coverage_plot(scores: Scores, wanted: float | None) -> Html:
    """Plot precision against coverage, and mark the wanted precision and its threshold."""
    points = scores["coverage"].values()
    precisions = [point["precision"] for point in points]
    axes = _line([point["coverage"] for point in points], precisions, "coverage (%)")
    # The last few points of precision are what a reader chooses among.
    lowest = min(*precisions, 100 * (wanted or 1), 99)
    axes.set(xlim=(0, 100), ylim=(10 * (lowest // 10), 100), ylabel="precision (%)")
    if wanted:
        axes.axhline(100 * wanted, color=_GREY, linestyle="--", linewidth=1)
    if found := scores.get("at_precision"):
        at = 100 * found["coverage"]
        axes.axvline(at, color=_GREY, linestyle="--", linewidth=1, clip_on=False)
        axes.annotate(
            f"at {found['min_confidence']}",
            (at, axes.get_ylim()[0]),
            (-5 if at > 50 else 5, 6),
            textcoords="offset points",
            ha="right" if at > 50 else "left",
        )
    return inline_svg(axes)


def recall_plot(scores: Scores) -> Html:
    ranks = [int(name.rpartition("_")[2]) for name in scores if name.startswith("recall_at_")]
    recalls = [scores[f"recall_at_{k}"] for k in ranks]
    return inline_svg(_line(ranks, recalls, "candidates looked at", ranks))


def _line(x: list, y: list[float], title: str, ticks: list[int] | None = None) -> Axes:
    axes = new_axes(290, 200, below=50)
    axes.plot(x, y, marker="o", ms=5, color=_BLUE, clip_on=False)
    axes.set_xticks(ticks or range(0, 101, 25))
    axes.set(ylim=(0, 100), xlabel=title)
    axes.grid()
    return axes
