"""The plots of a comparison, at a size that a phone shows whole."""

import textwrap
from collections.abc import Collection, Iterable

from matplotlib.axes import Axes

from knowgraft._support.html import Html
from knowgraft._support.html.figures import inline_svg, new_axes
from knowgraft.comparing.records import ArmScores, CurvePoint

_COLOURS = ("#5b6472", "#1769c2", "#c2571a", "#1f8a5b", "#8a4fc2", "#b3325c")
_DASHES = {"": "solid", "shuffled": "dashed", "unlinked": "dotted", "shuffled-labels": "dashdot"}


def seeds_plot(arms: dict[str, ArmScores]) -> Html:
    axes = _one_row_each(arms)
    for row, (name, arm) in enumerate(arms.items()):
        colour = _colour(name, arms)
        axes.plot(arm["scores"], [row] * len(arm["scores"]), "o", ms=9, color=colour, alpha=0.55)
        axes.plot(arm["mean"], row, "|", ms=20, markeredgewidth=2, color=colour)
    return inline_svg(axes)


def gains_plot(arms: dict[str, ArmScores]) -> Html:
    gains = {name: arm["against"]["plain"] for name, arm in arms.items() if "against" in arm}
    axes = _one_row_each(gains)
    axes.axvline(0, color=_COLOURS[0], linewidth=1)
    for row, (name, gain) in enumerate(gains.items()):
        axes.plot([gain["low"], gain["high"]], [row, row], linewidth=3, color=_colour(name, arms))
        axes.plot(gain["gain"], row, "o", ms=9, color=_colour(name, arms))
    return inline_svg(axes)


def learning_curve(points: list[CurvePoint]) -> Html:
    names, sizes = list(points[0]["arms"]), [point["size"] for point in points]
    axes = new_axes(290, 220, below=40 + 24 * len(names))
    for name in names:
        means = [point["arms"][name]["mean"] for point in points]
        dashes = _DASHES[name.partition(":")[2]]
        axes.plot(sizes, means, marker="o", ms=5, color=_colour(name, names), ls=dashes)
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.grid(axis="y")
    # Labels are given here, since a legend that collects them skips those that begin with "_".
    axes.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(0, -0.12), frameon=False)
    return inline_svg(axes)


def _one_row_each(names: Collection[str]) -> Axes:
    rows = max(len(names), 1)
    axes = new_axes(210, 32 * rows)
    axes.set_yticks(range(len(names)), [textwrap.fill(name, 18) for name in names])
    axes.set_ylim(rows - 0.5, -0.5)
    axes.locator_params("x", nbins=4)
    axes.grid(axis="x")
    return axes


def _colour(name: str, arms: Iterable[str]) -> str:
    """Return an arm's colour. A control has the colour of its method."""
    methods = list(dict.fromkeys(arm.partition(":")[0] for arm in arms))
    return _COLOURS[methods.index(name.partition(":")[0]) % len(_COLOURS)]
