"""Matplotlib figures as inline SVG. Import this only to draw: matplotlib is slow to load.

`rcParams` belong to the host and to all its threads, so they are not set, even for a moment.
"""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len

from knowgraft._support.files.cache import digest
from knowgraft._support.html import Html, tag

_FONT_SIZE = 12
_TEXT = {"size": _FONT_SIZE, "color": "#1c2330", "parse_math": False, "usetex": False}


class _Renderer(RendererSVG):
    """Leaves text to the browser, which has fonts for every script, and makes ids repeatable."""

    def draw_text(self, *arguments: Any, **named: Any) -> None:
        self._draw_text_as_text(*arguments, **named)

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, ...]:  # type: ignore[override]
        return 0.6 * _FONT_SIZE * cell_len(s), _FONT_SIZE, 0.2 * _FONT_SIZE

    def _make_id(self, type: str, content: object) -> str:
        return type + digest(str(content))


def new_axes(width: int, height: int, below: int = 0) -> Axes:
    """Return axes of a size in pixels. Labels may lie outside them, but lines only `below` them."""
    whole = height + below
    figure = Figure((width / 72, whole / 72), dpi=72, frameon=False)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, below / whole, 1, height / whole), frameon=False, axisbelow=True)
    axes.tick_params(length=0, pad=8, grid_color="#e8ebf0")
    return axes


def inline_svg(axes: Axes) -> Html:
    """Return the figure as SVG, which scrolls where it would otherwise be too small to read."""
    for text in axes.findobj(Text):
        text.set(**_TEXT)
    written, (width, height) = io.StringIO(), axes.figure.bbox.size
    renderer = _Renderer(width, height, written)
    axes.figure.draw(renderer)
    renderer.finalize()
    box = axes.get_tightbbox(renderer).padded(8)  # type: ignore[union-attr]
    # Drop the header before the first group: its style would apply to every element of the page.
    file = written.getvalue()
    drawing = Html(file[file.index("<g ") : file.rindex("</svg>")])
    view = f"{box.x0:.0f} {height - box.y1:.0f} {box.width:.0f} {box.height:.0f}"
    sizes = f"min-width: {0.9 * box.width:.0f}px; max-width: {1.3 * box.width:.0f}px"
    return tag("div", tag("svg", drawing, role="img", viewBox=view, style=sizes), class_="scrolls")
