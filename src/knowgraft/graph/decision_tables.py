"""Read the rows of a table of decisions: a sheet from `phrases`, or any table of terms and ids."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_key, as_text, is_empty, unescape_formula
from knowgraft._support.files.source import single
from knowgraft._support.files.table import Table, TableOptions, plain_name
from knowgraft._support.files.table_readers import memory_table, open_table

YES, NO = "yes", "no"
_PHRASE_COLUMNS = """
    phrase term text mention alias aliases synonym synonyms subjectlabel name title label
""".split()
_TERM_HEADERS = ("phrase", "term", "text")
_DECISION_COLUMNS = ["decision", "answer", "objectid"]
"""Where a table has one of these, its column `id` numbers the rows."""
_ID_COLUMNS = "conceptid nodeid entityid kbid cui curie code concept node entity id".split()
_HEADERS = frozenset([*_PHRASE_COLUMNS, *_DECISION_COLUMNS, *_ID_COLUMNS])
_SAMPLE_ROWS = 50
_ANSWERS = {
    **dict.fromkeys([YES, "y", "true"], YES),
    **dict.fromkeys([NO, "n", "false", "none", "sssom:notermfound"], NO),
}
_ID_IN_BRACKETS = re.compile(r"[(\[]([^()\[\]]+)[)\]]$")

IsNode = Callable[[str], bool]
"""Tells whether a cell's text stands for a node, by its id."""


class DecisionRow(NamedTuple):
    """A row as it is written. `decision` is an id, a name, "yes" or "no", and is never blank."""

    phrase: str
    decision: str
    where: str
    proposed: str = ""
    decided_by: str = ""
    negated: bool = False
    """Whether the row, as look-up wrote it, says that the phrase denies its node."""


def as_sources(given: Any) -> list[Any]:
    """Return one table of decisions, or several, as a list. A list of rows is one table."""
    if not isinstance(given, list | tuple):
        given = [given]
    elif given and _is_row(given[0]):
        return [given]
    return [source for source in given if source is not None]


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_rows(source: Any, is_node: IsNode, ids_first: bool = False) -> Iterator[DecisionRow]:
    """Yield the rows of a file or of a table in memory, except for those that are undecided.

    Where neither the header nor the cells show which column holds the ids, it is the second, or
    with `ids_first` the first.
    """
    table = _open(source, is_node)
    if table is None:
        return
    phrase, decision = _find_columns(table, is_node, ids_first)
    columns = phrase, decision, *map(table.find, ("proposed", "decided_by", "negated"))
    for number, cells in table:
        text, decided, proposed, decided_by, negated = (
            "" if column is None else as_key(unescape_formula(cells[column])) for column in columns
        )
        if text and decided:
            is_negated = as_answer(negated, is_id=False) == YES
            yield DecisionRow(text, decided, table.at(number), proposed, decided_by, is_negated)
        elif decided:
            raise KnowgraftError(f"{table.at(number)}: the decision {decided!r} has no phrase.")


def read_terms(path: str) -> Iterator[str]:
    """Yield the terms of a list: each line of a text file, or a table's column of phrases."""
    file = single(path)
    if file.suffix in ("", ".txt") or not file.head.strip("\ufeff"):
        yield from (line.strip() for _, line in file.numbered())
        return
    table = open_table(file, TableOptions(), lambda first, _: plain_name(first[0]) in _TERM_HEADERS)
    if table.find("decision") is not None:
        raise KnowgraftError(f"{file} is a table of decisions. Give it with --aliases.")
    column = table.find(*_PHRASE_COLUMNS) if table.named else None
    if column is None and file.suffix != ".xlsx":  # a comma is then a part of the term
        yield from (line.strip() for _, line in file.numbered())
    else:
        yield from filter(None, (as_key(cells[column or 0]) for _, cells in table))


def as_answer(cell: str, is_id: bool) -> str | None:
    """Return "yes" or "no" if a cell says so. "NO" does not, in a graph where it is Norway's id."""
    return None if is_id and cell not in (YES, NO) else _ANSWERS.get(cell.casefold())


def id_readings(cell: str) -> list[str]:
    """List the ids that a cell may give: all of it, or the id of "ID name" or of "name (ID)"."""
    first_word = [word.rstrip(":,;") for word in cell.split()[:1]]
    return [*filter(None, [cell, *first_word, *_ID_IN_BRACKETS.findall(cell)])]


def _is_row(item: Any) -> bool:
    if isinstance(item, Mapping):
        names = {plain_name(str(key)) for key in item}
        has_id = not names.isdisjoint(_ID_COLUMNS) and None not in item.values()
        return bool(names & {*_PHRASE_COLUMNS}) and (has_id or bool(names & {*_DECISION_COLUMNS}))
    return isinstance(item, list | tuple) and bool(item) and isinstance(item[0], str)


def _open(source: Any, is_node: IsNode) -> Table | None:
    """Open a table, or return None if it is empty."""
    if is_path(source):
        file = single(source)
        is_header = partial(_is_header, is_node)
        return open_table(file, TableOptions(), is_header) if file.head.strip("\ufeff") else None
    if hasattr(source, "items") and not any(map(_is_column, dict(source).values())):
        source = list(source.items())
    if isinstance(source, list | tuple) and all(_is_pair(row) for row in source):
        source = [{"phrase": text, "decision": NO if id is None else id} for text, id in source]
    is_empty_table = hasattr(source, "__len__") and len(source) == 0
    return None if is_empty_table else memory_table(source, "decisions")


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _is_pair(row: Any) -> bool:
    return isinstance(row, list | tuple) and len(row) == 2


def _is_header(is_node: IsNode, first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Tell a header by its usual names, or by words above a column of ids that have digits."""
    if any(is_node(cell) or cell.casefold() == NO for cell in first if cell):
        return sum(plain_name(cell) in _HEADERS for cell in first) >= 2
    if any(plain_name(cell) in _HEADERS for cell in first):
        return True
    ids = [(i, cell) for row in below[:_SAMPLE_ROWS] for i, cell in enumerate(row) if is_node(cell)]
    return bool(ids) and all(
        _has_digit(cell) and not _has_digit("".join(first[i : i + 1])) for i, cell in ids
    )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _find_columns(table: Table, is_node: IsNode, ids_first: bool) -> tuple[int, int]:
    """Return the columns of the phrases and of the decisions."""
    columns = range(len(table.columns))
    decision = table.find(*_DECISION_COLUMNS)
    if decision is None:
        usual = [column for column in map(table.find, _ID_COLUMNS) if column is not None]
        by_place = list(columns if ids_first else reversed(columns))
        by_place.sort(key=lambda column: plain_name(table.columns[column]) in _PHRASE_COLUMNS[:8])
        decision = max([*usual, *by_place], key=partial(_count_nodes, table, is_node))
    others = [column for column in columns if column != decision]
    named = [column for column in map(table.find, _PHRASE_COLUMNS) if column in others]
    if not named and len(others) != 1:
        raise KnowgraftError(
            f"{table.name}: expected a column of phrases and one of ids, but the columns are: "
            f"{listing(table.columns)}. Call them `phrase` and `decision`."
        )
    return next(column for column in [*named, *others] if column is not None), decision


def _count_nodes(table: Table, is_node: IsNode, column: int) -> int:
    cells = [row[column] for row in table.sample[:_SAMPLE_ROWS] if not is_empty(row[column])]
    return sum(is_node(text) or text.casefold() == NO for text in map(as_text, cells))
