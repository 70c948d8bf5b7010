"""Draw the learning curves of docs/results.md from its own tables, so each figure stands once."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.scale import AsinhScale

DOCS = Path(__file__).parents[1] / "docs"


def table(first_header):
    """The rows of the table whose first column has this header, the header's own row first."""
    blocks = (DOCS / "results.md").read_text("utf-8").split("\n\n")
    (block,) = [block for block in blocks if block.startswith(f"| {first_header} |")]
    header, _, *rows = block.splitlines()
    return [[cell.strip() for cell in row[1:-1].split("|")] for row in (header, *rows)]


def tagging_curves():
    curves = {"The model": {}, "The model, with raw text": {}, "The lexicon alone": {}}
    for labelled, raw, lexicon, model, *_ in table("labelled abstracts")[1:]:
        name = "The model" if raw == "0" else "The model, with raw text"
        curves[name][int(labelled)] = with_ids(model)
        if lexicon and raw == "0":
            curves["The lexicon alone"][int(labelled)] = with_ids(lexicon)
    return curves


def with_ids(cell):
    return float(cell.partition("/")[2])


def review_curves():
    (_, *sizes, _), *rows = table("labelled passages")
    return {
        name.replace("`", ""): dict(zip(map(int, sizes), map(float, scores), strict=True))
        for name, *scores, _ in rows
    }


def phrase_curves():
    """Return the curves of each corpus."""
    (_, _, *sizes), *rows = table("corpus, and marks judged")
    panels = {}
    for corpus, name, *scores in rows:
        points = {int(size): float(f1) for size, f1 in zip(sizes, scores, strict=True) if f1}
        panels.setdefault(corpus, {})[name] = points
    return panels


def draw(name, panels, scale, **labels):
    """Draw a panel of curves under each title, side by side."""
    figure = Figure((6.4, 3), layout="constrained")
    row = figure.subplots(ncols=len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, curves) in zip(row, panels.items(), strict=True):
        draw_panel(axes, curves, scale, title=title, **labels)
        axes.label_outer()
    row[0].legend(frameon=False)
    figure.savefig(DOCS / name, metadata={"Date": None, "Creator": None})


def draw_panel(axes, curves, scale, **labels):
    for (label, points), style in zip(curves.items(), ("o-", "s--", "^:"), strict=False):
        axes.plot(list(points), list(points.values()), style, label=label)
    axes.set(xscale=scale, **labels)
    sizes = sorted({size for points in curves.values() for size in points})
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")


if __name__ == "__main__":
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "same ids in every run"})
    abstracts = {"xlabel": "Labelled abstracts (log scale)", "ylabel": "F1 with ids, NCBI-disease"}
    draw("tagging-curve.svg", {"": tagging_curves()}, "asinh", **abstracts)
    passages = {"xlabel": "Labelled passages", "ylabel": "Accuracy, TRAM"}
    draw("review-curve.svg", {"": review_curves()}, "linear", **passages)
    marks = {"xlabel": "Marks judged", "ylabel": "F1 on span and id"}
    draw("phrases-curve.svg", phrase_curves(), AsinhScale(None, linear_width=25), **marks)
