"""Render mentions as HTML, for a notebook."""

from collections.abc import Sequence
from typing import NamedTuple

from knowgraft._support import html

_ROWS_SHOWN = 200


class Highlight(NamedTuple):
    start: int
    end: int
    id: str
    name: str
    score: float


def highlighted_text(text: str, mentions: Sequence[Highlight], score_name: str) -> str:
    """Return the text with its outermost mentions marked, above a table of them all."""
    pieces: list[object] = []
    done = 0
    for start, end, id, name, _ in sorted(mentions, key=lambda one: (one.start, -one.end)):
        if start >= done:
            mark = html.tag("mark", text[start:end], title=f"{name} ({id})")
            pieces += text[done:start], mark
            done = end
    shown = html.tag("p", *pieces, text[done:], style="white-space: pre-wrap")
    rows = [
        (text[start:end], f"{start}-{end}", id, name, f"{score:.2f}")
        for start, end, id, name, score in mentions
    ]
    return notebook_table(["mention", "at", "id", "name", score_name], rows, shown)


def notebook_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], *above: html.Html
) -> str:
    """Return the first rows as an HTML table, with a count of the rest."""
    table = html.table(header, rows[:_ROWS_SHOWN])
    note = "" if rows else "Nothing was found."
    if len(rows) > _ROWS_SHOWN:
        note = f"and {len(rows) - _ROWS_SHOWN:,} more"
    page = html.fragment(*above, table, html.tag("p", note))
    return page.encode(errors="replace").decode()  # UTF-8 cannot hold a lone surrogate
