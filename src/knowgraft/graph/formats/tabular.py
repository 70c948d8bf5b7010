"""Graphs in tables: telling a table of triples from a table of terms, or from a tool's export."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.json_files import is_json, is_json_lines, parse_json
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.files.table_readers import memory_table, open_table
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import (
    esco,
    headings,
    language_columns,
    levels,
    lists,
    neo4j,
    nested,
    omop,
    paths,
    spacy_patterns,
    term_columns,
    terms,
    triple_columns,
    triples,
    unread,
)
from knowgraft.graph.formats.column_values import are_letter_codes, is_code
from knowgraft.graph.options import GraphOptions


class Dialect(Protocol):
    """A tool's table format, which is recognised by its header."""

    def is_header(self, names: Sequence[str]) -> bool: ...

    def read(self, table: Table, builder: GraphBuilder) -> None: ...


DIALECTS: dict[str, Dialect] = {
    "esco": esco,
    "omop": omop,
    "neo4j": neo4j,
    "spacy_patterns": spacy_patterns,
}


def detect(source: Source) -> bool:
    return True


def chosen_columns(options: GraphOptions) -> list[str]:
    """Return the columns that the user named in the options."""
    return [value for name, value in vars(options).items() if name.endswith("_column") and value]


def open_graph_table(source: Source, options: GraphOptions) -> Table:
    return open_table(source, options, partial(_is_header, chosen_columns(options)))


def _is_header(chosen: list[str], first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:

    def recurs(column: int) -> bool:
        return any(row[column : column + 1] == first[column : column + 1] for row in body)

    cells = [plain_name(cell) for cell in first]
    if any(plain_name(name) in cells for name in chosen if not name.isdigit()):
        return True
    if any(dialect.is_header(first) for dialect in DIALECTS.values()):
        return True
    if len(first) > 1 and all(map(language_columns.field_and_tag, first[1:])) and len(first[1]) > 1:
        return not recurs(1)
    if triple_columns.is_header(cells):
        return True
    if _stands_apart(first, body):
        return True
    usual = [column for column, cell in enumerate(first) if term_columns.is_heading(cell)]
    if usual == [0] and len(body) > 2 and are_letter_codes([row[0] for row in (first, *body)]):
        return len(first) == 1 or not _abbreviates(first[0], first[1])
    single = [column for column in usual if not recurs(column)]
    if single == [1] and len(first) != 2:
        # "category" or "name" in second place may be the relation of a first fact.
        ends_recur = any(first[0] in row or first[-1] in row for row in body)
        return len(body) > 1 and not ends_recur and cells[1] not in ("isa", "subclassof")
    return bool(single)


def _abbreviates(code: str, name: str) -> bool:
    """Tell the row "ID, Indonesia" from the header "ID, Industry"."""
    return name[:1] == code[0] and not (headings.role(name) or headings.is_rank(name))


def _stands_apart(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Recognise a header by several telling words, or by a word above a column of codes."""
    if sum(map(headings.is_level, first)) > 1:
        return True
    below = [[row[c] for row in body if row[c : c + 1] and row[c]] for c in range(len(first))]
    pairs = [(cell, values) for cell, values in zip(first, below, strict=True) if cell]
    seen = {value for values in below for value in values}
    if len(pairs) < 2 or any(cell in seen or _is_value(cell) for cell, _ in pairs):
        return False
    if sum(bool(headings.role(cell)) or headings.is_rank(cell) for cell, _ in pairs) > 1:
        return True
    if any(map(headings.is_subdivision, first[1:])) and first[0].lower() in first[1].lower():
        return True
    return any(len(values) > 1 and all(map(is_code, values)) for _, values in pairs)


def _is_value(cell: str) -> bool:
    """Return whether a cell is a code or a sentence, and so no heading."""
    return (is_code(cell) and not cell[:4].isalpha()) or len(cell) == 1 or cell.count(" ") > 11


def read(source: Source, builder: GraphBuilder) -> None:
    options = builder.options
    if is_json(source):
        if _read_json_object(source, builder):
            return
    elif not _is_described(options) and not options.separator:
        unread.refuse(source)
        if not options.header and (lines := lists.line_table(source)):
            read_table(lines, builder)
            return
    read_table(open_graph_table(source, options), builder)


def _is_described(options: GraphOptions) -> bool:
    """Return whether the user has said what the table holds, so that its shape is not guessed."""
    chosen = options.name_column, options.parents_column, options.head_column
    return any(chosen) or options.format not in (None, "table", "terms")


def _read_json_object(source: Source, builder: GraphBuilder) -> bool:
    """Read a tree of names, or records inside a wrapper. Return whether the file holds either."""
    if not source.head.startswith("{") or is_json_lines(source):
        return False
    content = parse_json(source.text(), source)
    if records := nested.records_in(content):
        read_table(memory_table(records, str(source)), builder)
    elif tree := nested.of_names(content, str(source)):
        _read_tree(tree, builder)
    else:
        return False
    return True


def read_table(table: Table, builder: GraphBuilder) -> None:
    options = builder.options
    if dialect := _dialect(table, options):
        dialect.read(table, builder)
        return
    is_guessed = not _is_described(options) and bool(table.sample)
    if is_guessed and (tree := _tree(table, options)):
        _read_tree(tree, builder)
        return
    if is_guessed and _is_one_document(table):
        raise _not_understood(table)
    table = nested.flattened(_without_rule(table))
    if is_guessed and len(table.columns) == 1:
        table = lists.with_codes(table) or table
    wants_terms = options.format == "terms" or options.id_column or options.name_column
    if not wants_terms and (columns := triple_columns.find_columns(table, options)):
        triples.read(
            triple_columns.without_unknown_header(table, columns, options), columns, builder
        )
        return
    if table.named and not any(map(language_columns.field_and_tag, chosen_columns(options))):
        table = language_columns.select_language(table, builder)
    found = None if options.format == "triples" else term_columns.find_columns(table, options)
    if not found and options.header and (columns := triple_columns.by_values(table)):
        triples.read(table, columns, builder)
        return
    if not found:
        raise _not_understood(table)
    prefix = "" if table.named else "column "
    id, name = prefix + table.columns[found.id], prefix + table.columns[found.name]
    log.info(f"{table.name}: ids come from {id}, names from {name}.")
    if is_guessed and (tree := paths.term_table(table, found)):
        _read_tree(tree, builder)
    else:
        terms.read(table, found, builder)


def _without_rule(table: Table) -> Table:
    """Leave out the row of dashes below the header of a table in Markdown."""
    first = table.sample[0] if table.sample else [""]
    if not all(re.fullmatch(":?-{3,}:?", as_text(cell)) for cell in first):
        return table
    return replace(table, read=lambda: itertools.islice(table, 1, None))


def _tree(table: Table, options: GraphOptions) -> Table | None:
    """Return a term table for nested records, an outline, or a column for each level."""

    def record(cells: Sequence[Any]) -> dict[str, Any]:
        return {key: v for key, v in zip(table.columns, cells, strict=True) if v is not None}

    has_lists = any(isinstance(cell, list | dict) for cells in table.sample for cell in cells)
    if has_lists and nested.holds_children([*map(record, table.sample)]):
        return nested.of_records([record(cells) for _, cells in table], table.name, table.unit)
    if len(table.columns) == 1:
        return lists.outline(table)
    if triple_columns.is_header([*map(plain_name, table.columns)]):
        return None
    return levels.term_table(table, options)


def _read_tree(tree: Table, builder: GraphBuilder) -> None:
    options = replace(builder.options, id_column="id", name_column="name", parents_column="parents")
    tree = language_columns.select_language(tree, builder)
    if columns := term_columns.find_columns(tree, options):
        terms.read(tree, columns, builder)


def _is_one_document(table: Table) -> bool:
    """Recognise a JSON document of another kind, which would become a graph of one entity."""
    cells = table.sample[0] if len(table.sample) == 1 else ()
    inner = [item for cell in cells if isinstance(cell, list) for item in cell]
    inner += [item for cell in cells if isinstance(cell, dict) for item in cell.values()]
    is_record = table.find(*term_columns.IDS) is not None
    return not is_record and any(isinstance(item, dict | list) for item in inner)


def _not_understood(table: Table) -> KnowgraftError:
    first = table.columns if table.named or not table.sample else map(as_text, table.sample[0])
    if _is_one_document(table):
        return KnowgraftError(
            f"{table.name}: expected records with names, but found one JSON object with the fields "
            f"{listing(first)}. Save its entries as a list of objects with an id and a name."
        )
    advice = (
        "If each line is a name, pass --name-column 1. If it has columns, pass --separator."
        if len(table.columns) == 1
        else "Name or number the columns with --id-column and --name-column, or with "
        "--head-column, --relation-column and --tail-column."
    )
    if not table.named and len(table.columns) > 1:
        advice += " If that row is a header, also pass --header."
    return KnowgraftError(
        f"{table.name}: expected triples (head, relation, tail) or terms (id, name, ...), but "
        f"the first row is: {listing(cell[:40] for cell in first)}. {advice}"
    )


def _dialect(table: Table, options: GraphOptions) -> Dialect | None:
    """Return the table's dialect, if it has one.

    A table whose columns the user names has none. Neo4j's is the exception, as long as the named
    columns are only properties of its nodes.
    """
    if options.format in DIALECTS:
        return DIALECTS[options.format]
    if options.format in ("terms", "triples") or options.id_column or options.head_column:
        return None
    candidates = {neo4j} if chosen_columns(options) else DIALECTS.values()
    return next((dialect for dialect in candidates if dialect.is_header(table.columns)), None)
