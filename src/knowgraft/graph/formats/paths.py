"""Taxonomies that give each node's whole path in one cell: Garden > Watering > Sprinklers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from knowgraft._support.files.cells import as_key
from knowgraft._support.files.table import Table
from knowgraft.graph.formats import trees
from knowgraft.graph.formats.column_values import sample_texts
from knowgraft.graph.formats.term_columns import TermColumns

_ARROWS = (" > ", " >> ", " » ", " \u203a ", " :: ", "::", ">")
_SLASHES = (" / ", "/", "\\", " | ", "|", " -> ", " → ")
"""These also occur in names such as "input/output", or in edges, so they need more evidence."""


def separator(texts: Sequence[str]) -> str | None:
    """Return what divides the texts, if they are the paths of one tree."""
    return next((mark for mark in (*_ARROWS, *_SLASHES) if _are_paths(texts, mark)), None)


def _split(text: str, mark: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(mark))))


def _are_paths(texts: Sequence[str], mark: str) -> bool:
    if not any(mark in text for text in texts):
        return False
    paths = {
        _split(text, mark)
        for text in texts
        if not re.search("://|[-=]>" if mark == ">" else "://", text)
    }
    deep = [path for path in paths if len(path) > 1]
    # "Age > 18" is a comparison, and 12/2020 a code.
    named = [path for path in deep if re.match(r"[^\W\d]|\d+[^\W\d]{2}|\W+[^\W\d]", path[-1])]
    if len(named) <= len(deep) / 2 or len(deep) < 0.3 * len(texts):
        return False
    uses = Counter(path[:depth] for path in paths for depth in range(1, min(len(path), 9) + 1))
    if mark in _ARROWS:
        is_shared = sum(uses[path[:1]] > 1 for path in deep) >= len(deep) / 2
        return is_shared or (mark == " > " and len(deep) == len(paths) > 1)
    # In a list of mixtures, such as "copper/zinc", a last part also stands first.
    tops = {path[:1] for path in paths}
    fitting = [
        path
        for path in deep
        if path[-1:] not in tops and (path[:-1] in paths or (len(path) > 2 and uses[path[:1]] > 1))
    ]
    return len(fitting) > max(1, 0.6 * len(deep)) and len(deep) > len(texts) / 2


def term_table(table: Table, columns: TermColumns) -> Table | None:
    """Return the tree, if the names are paths, or a column holds paths that end in the names."""
    others = range(len(table.columns)) if columns.parents is None else ()
    for column in (columns.name, *others):
        if (mark := separator(sample_texts(table, column))) and (
            column == columns.name or _end_in_names(table, column, columns.name)
        ):
            branches = _branches(table, columns, column, mark)
            return trees.term_table(table.name, table.unit, branches, mark)
    return None


def _end_in_names(table: Table, column: int, name: int) -> bool:
    return all(as_key(cells[column]).endswith(as_key(cells[name])) for cells in table.sample)


def _branches(table: Table, columns: TermColumns, column: int, mark: str) -> Iterator[trees.Branch]:
    used = (columns.id, columns.name, columns.parents, column)
    others = {name: c for c, name in enumerate(table.columns) if c not in used and table.named}
    for number, cells in table:
        *above, last = _split(as_key(cells[column]), mark) or [as_key(cells[columns.name])]
        id = as_key(cells[columns.id]) if columns.id != columns.name else ""
        if last or id:
            steps = [*map(trees.Step, above), trees.Step(last, id)]
            yield trees.Branch(number, steps, {name: cells[c] for name, c in others.items()})
