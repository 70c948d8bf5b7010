"""Print results. Users' text is never read as markup or as terminal codes."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

_ITEMS_SHOWN = 30
_ROWS_SHOWN = 100
_EXAMPLES_SHOWN = 10
_TABLE_TITLES = {
    "per_class": "class",
    "floors": "floor",
    "held_out": "held out",
    "coverage": "confidence",
}
_LIST_FIELDS = ("confusions", "wrong")


def format_cell(value: Any) -> str:
    """Format a value for a terminal. Control characters become spaces."""
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 1 else f"{value:.2f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, Mapping):
        return format_cell(
            [f"{format_cell(name)}: {format_cell(item)}" for name, item in value.items()]
        )
    if isinstance(value, list | tuple):
        more = ", ..." if len(value) > _ITEMS_SHOWN else ""
        return ", ".join(map(format_cell, value[:_ITEMS_SHOWN])) + more
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1))


def print_json_array(records: Iterable[Any]) -> None:
    """Print records as one JSON array, each as soon as it comes."""
    from knowgraft.data.writing.records import json_pieces  # slow to import

    sys.stdout.writelines(json_pieces(records, as_array=True, ascii=True))


def print_written(out: Path, as_json: bool) -> None:
    """Name the file that was written, if `--json` asks for a value."""
    if as_json:
        print_json({"out": str(out)})


def print_line(*cells: Any) -> None:
    """Print cells with tabs between them. Unlike a table, this need not wait for the last row."""
    print("\t".join(map(format_cell, cells)))


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console  # slow to import
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=header is not None, pad_edge=False)
    rows = list(rows)
    for name in header or [""] * len(rows[0]):
        table.add_column(Text(format_cell(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(format_cell(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 160
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_record(record: Mapping[str, Any], as_json: bool) -> None:
    """Print a record's simple fields, and then a table for each field that holds records."""
    if as_json:
        print_json(record)
        return
    fields = {name: value for name, value in record.items() if value not in ({}, [], "", None)}
    tables = {
        title: fields.pop(name)
        for name, title in _TABLE_TITLES.items()
        if isinstance(fields.get(name), Mapping)
    }
    graphs = fields.pop("graphs", [])
    lists = [fields.pop(name) for name in _LIST_FIELDS if name in fields]
    print_table(None, [(name.replace("_", " "), value) for name, value in fields.items()])
    for title, rows in tables.items():
        print()
        _print_named_rows(title, rows)
    for rows in lists:
        print()
        print_table(list(rows[0]), [list(row.values()) for row in rows[:_EXAMPLES_SHOWN]])
    for graph in graphs:
        print()
        print_record(graph, as_json)


def _print_named_rows(title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    columns = next(iter(rows.values()))
    cells = [(name, *("" if v is None else v for v in row.values())) for name, row in rows.items()]
    if len(cells) > _ROWS_SHOWN:  # only classes are so many, and their last column is the support
        cells = sorted(cells, key=lambda row: row[-1], reverse=True)[:_ITEMS_SHOWN]
        print(f"The commonest {len(cells)} of {len(rows):,}; --json has them all.")
    print_table([title, *(name.replace("_", " ") for name in columns)], cells)
