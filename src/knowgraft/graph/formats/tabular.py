"""Graphs in tables: telling a table of triples from a table of terms, or from a tool's export."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.files.table_readers import open_table
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import (
    esco,
    language_columns,
    neo4j,
    spacy_patterns,
    term_columns,
    terms,
    triple_columns,
    triples,
)
from knowgraft.graph.options import GraphOptions


class Dialect(Protocol):
    """A tool's table format, which is recognised by its header."""

    def is_header(self, names: Sequence[str]) -> bool: ...

    def read(self, table: Table, builder: GraphBuilder) -> None: ...


DIALECTS: dict[str, Dialect] = {"esco": esco, "neo4j": neo4j, "spacy_patterns": spacy_patterns}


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
    usual = [column for column, cell in enumerate(first) if term_columns.is_heading(cell)]
    headings = [column for column in usual if not recurs(column)]
    if headings == [1] and len(first) != 2:
        # "category" or "name" in second place may be the relation of a first fact.
        ends_recur = any(first[0] in row or first[-1] in row for row in body)
        return len(body) > 1 and not ends_recur and cells[1] not in ("isa", "subclassof")
    return bool(headings)


def read(source: Source, builder: GraphBuilder) -> None:
    read_table(open_graph_table(source, builder.options), builder)


def read_table(table: Table, builder: GraphBuilder) -> None:
    options = builder.options
    if dialect := _dialect(table, options):
        dialect.read(table, builder)
        return
    wants_terms = options.format == "terms" or options.id_column or options.name_column
    if not wants_terms and (columns := triple_columns.find_columns(table, options)):
        triples.read(table, columns, builder)
        return
    if table.named and not any(map(language_columns.field_and_tag, chosen_columns(options))):
        table = language_columns.select_language(table, builder)
    if options.format != "triples" and (found := term_columns.find_columns(table, options)):
        terms.read(table, found, builder)
        return
    first = table.columns if table.named or not table.sample else map(as_text, table.sample[0])
    raise KnowgraftError(
        f"{table.name}: expected triples (head, relation, tail) or terms (id, name, ...), but "
        f"the first row is: {listing(cell[:40] for cell in first)}. Name the columns with "
        "--head-column, --relation-column and --tail-column, or with --name-column."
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
