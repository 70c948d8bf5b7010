"""Mentions as a notebook shows them."""

from collections.abc import Sequence
from typing import NamedTuple

from knowgraft._support import html

_ROWS_SHOWN = 200


class ShownMention(NamedTuple):
    start: int
    end: int
    id: str
    name: str
    score: float


def marked_up(text: str, mentions: Sequence[ShownMention], score: str) -> str:
    """The text with its outermost mentions marked, above a table of them all."""
    pieces: list[object] = []
    done = 0
    for start, end, id, name, _ in sorted(mentions, key=lambda one: (one.start, -one.end)):
        if start >= done:
            mark = html.tag("mark", text[start:end], title=f"{name} ({id})")
            pieces += text[done:start], mark
            done = end
    shown = html.tag("p", *pieces, text[done:], style="white-space: pre-wrap")
    rows = [(text[a:b], f"{a}-{b}", id, name, f"{p:.2f}") for a, b, id, name, p in mentions]
    return notebook_table(["mention", "at", "id", "name", score], rows, shown)


def notebook_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], *above: html.Html
) -> str:
    table = html.table(header, rows[:_ROWS_SHOWN])
    rest = f"and {len(rows) - _ROWS_SHOWN:,} more" if len(rows) > _ROWS_SHOWN else ""
    page = html.fragment(*above, table, html.tag("p", rest if rows else "Nothing was found."))
    return page.encode(errors="replace").decode()  # UTF-8 cannot hold a lone surrogate
