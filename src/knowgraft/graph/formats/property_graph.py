"""Nodes and edges with properties, as graph databases and graph libraries export them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from knowgraft._support.files.cells import as_key, as_list
from knowgraft._support.files.table import Table
from knowgraft._support.files.table_readers import memory_table
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import term_columns, terms, triples
from knowgraft.graph.formats.column_values import holds_codes
from knowgraft.graph.formats.triple_columns import TripleColumns

NODE_TYPES = "labels"
"""The property that lists a node's types, divided by ; or :."""
_NAMES = (*term_columns.NAMES, "title", "text", "caption", "displayname")
_OFTEN_DUPLICATED = ("name", "label", "value", "shared_name")
_RELATIONS = "relation predicate relationship type label interaction rel name".split()
_LAYOUT_PROPERTIES = (
    "x",
    "y",
    "z",
    "r",
    "g",
    "b",
    "size",
    "shape_type",
    "width",
    "height",
    "fx",
    "fy",
)

Properties = Mapping[str, Any]


def add(
    nodes: Sequence[Properties], edges: Sequence[Properties], where: str, builder: GraphBuilder
) -> None:
    """Add nodes, which have an `id`, and edges, which have a `source` and a `target`."""
    if nodes:
        add_nodes(memory_table(nodes, f"{where} (nodes)"), builder)
    if edges:
        add_edges(memory_table(edges, f"{where} (edges)"), builder)


def add_nodes(table: Table, builder: GraphBuilder) -> None:
    """Read the nodes' properties as the columns of a term table."""
    id, types = table.column("id"), table.find(NODE_TYPES)
    columns = list(enumerate(table.columns))
    ignored = (NODE_TYPES, *_LAYOUT_PROPERTIES, *_duplicate_columns(table))
    properties = table.view({name: c for c, name in columns if name not in ignored})
    table.note_unused(c for c, name in columns if name not in _LAYOUT_PROPERTIES)

    name = properties.find(*_NAMES)
    if name is None and not holds_codes(table, id):
        name = properties.column("id")
    name_column = None if name is None else properties.columns[name]
    options = replace(
        builder.options, id_column="id", name_column=builder.options.name_column or name_column
    )
    if found := term_columns.find_columns(properties, options):
        terms.read(properties, found, builder, has_edges=True)

    if types is not None:
        for _, cells in table:
            names = ":".join(as_list(cells[types], ";")).split(":")
            builder.entity(as_key(cells[id]), types=filter(None, names))


def _duplicate_columns(table: Table) -> list[str]:
    """Return the columns that repeat an earlier one, as Cytoscape's repeat the id and the label."""
    duplicates, seen = [], set()
    for column, heading in enumerate(table.columns):
        values = tuple(as_key(cells[column]) for cells in table.sample)
        if values in seen and heading in _OFTEN_DUPLICATED:
            duplicates.append(heading)
        seen.add(values)
    return duplicates


def add_edges(table: Table, builder: GraphBuilder) -> None:
    relation = table.pick(builder.options.relation_column, *_RELATIONS)
    columns = TripleColumns(table.column("source"), relation, table.column("target"))
    triples.read_edges(table, columns, builder)
