"""Render mentions as HTML, for a notebook."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from knowgraft._support import html
from knowgraft.data.statuses import true_statuses
from knowgraft.text.assertions import is_affirmed

_ROWS_SHOWN = 200
_NOT_AFFIRMED = "background: #e8ebf0; text-decoration: {}"


class Highlight(NamedTuple):
    start: int
    end: int
    id: str
    name: str
    score: float
    statuses: Mapping[str, object] = MappingProxyType({})


def highlighted_text(text: str, mentions: Sequence[Highlight], score_name: str) -> str:
    """Return the text with its outermost mentions marked, above a table of them all."""
    pieces: list[object] = []
    done = 0
    for start, end, id, name, _, statuses in sorted(
        mentions, key=lambda one: (one.start, -one.end)
    ):
        if start >= done:
            title = ", ".join([f"{name} ({id})", *true_statuses(statuses)])
            mark = html.tag("mark", text[start:end], title=title, **_style(statuses))
            pieces += text[done:start], mark
            done = end
    shown = html.tag("p", *pieces, text[done:], style="white-space: pre-wrap")
    rows = [
        (
            text[start:end],
            f"{start}-{end}",
            id,
            name,
            f"{score:.2f}",
            ", ".join(true_statuses(statuses)),
        )
        for start, end, id, name, score, statuses in mentions
    ]
    header = ["mention", "at", "id", "name", score_name]
    if any(row[-1] for row in rows):
        header.append("status")
    return notebook_table(header, [row[: len(header)] for row in rows], shown)


def _style(statuses: Mapping[str, object]) -> dict[str, str]:
    line = "line-through" if statuses.get("negated") else "underline dotted"
    return {} if is_affirmed(statuses) else {"style": _NOT_AFFIRMED.format(line)}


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
