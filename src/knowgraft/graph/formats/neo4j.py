"""Neo4j's CSV: the files of `neo4j-admin import`, and APOC's export of a whole database."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from knowgraft._support.files.cells import as_key, as_list
from knowgraft._support.files.table import Table
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import property_graph
from knowgraft.graph.formats.id_prefixes import prefixed

# A heading is name:KIND[](id space){options}, where each part may be missing.
_HEADING = re.compile(r"(?s)([^:]*)(?::(\w+)(\[\])?(?:\((.*?)\))?(?:\{.*\})?)?")
_ID_ROLES = {"ID": "id", "START_ID": "source", "END_ID": "target"}
_TYPE_ROLES = {"LABEL": property_graph.NODE_TYPES, "TYPE": "relation"}
_APOC_NODES = {"_id": "id", "_labels": property_graph.NODE_TYPES}
_APOC_EDGES = {"_start": "source", "_end": "target", "_type": "relation"}

_Column = int | Callable[[Sequence[Any]], Any]


def is_header(names: Sequence[str]) -> bool:
    kinds = {field[2] for name in names if (field := _HEADING.fullmatch(name))}
    return "ID" in kinds or {"START_ID", "END_ID"} <= kinds or _APOC_NODES.keys() <= set(names)


def read(table: Table, builder: GraphBuilder) -> None:
    if _APOC_NODES.keys() <= set(table.columns):
        _read_apoc_export(table, builder)
        return
    roles: dict[str, _Column] = {}
    properties: dict[str, _Column] = {}
    for column, heading in enumerate(table.columns):
        field = _HEADING.fullmatch(heading)
        name, kind, is_list, space = field.groups() if field else (heading, "", "", "")
        if kind in _ID_ROLES:
            roles[_ID_ROLES[kind]] = _id_column(column, space)
        elif kind in _TYPE_ROLES:
            roles[_TYPE_ROLES[kind]] = column
        if (
            name
            and kind != "IGNORE"
            and (kind not in _ID_ROLES or name.lower() in ("name", "title"))
        ):
            properties[name] = _list_column(column) if is_list else column
    add = property_graph.add_nodes if "id" in roles else property_graph.add_edges
    add(table.view(properties | roles), builder)


def _id_column(column: int, space: str | None) -> _Column:
    """Prefix each id with its space, as in :ID(Person), because it is unique only within that."""
    if not space:
        return column
    return lambda cells: prefixed(as_key(cells[column]), space)


def _list_column(column: int) -> _Column:
    return lambda cells: as_list(cells[column], ";")


def _read_apoc_export(table: Table, builder: GraphBuilder) -> None:
    """Read a table of both nodes and edges. Each kind of row leaves the other's columns empty."""
    first_edge_column = (
        table.columns.index("_start") if "_start" in table.columns else len(table.columns)
    )
    columns = list(enumerate(table.columns))
    nodes = {name: c for c, name in columns[:first_edge_column] if name not in _APOC_NODES}
    nodes |= {name: table.columns.index(heading) for heading, name in _APOC_NODES.items()}
    edges = {_APOC_EDGES.get(name, name): c for c, name in columns[first_edge_column:]}

    def rows_with(columns: dict[str, int], key: int) -> Table:
        rows = replace(table, read=lambda: (row for row in table if as_key(row[1][key])))
        return rows.view(columns)

    property_graph.add_nodes(rows_with(nodes, nodes["id"]), builder)
    if edges:
        property_graph.add_edges(rows_with(edges, first_edge_column), builder)
