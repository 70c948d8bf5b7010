"""Tables with one fact in each row."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key, as_number
from knowgraft._support.files.table import RowBatch, Table, plain_name
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import id_prefixes
from knowgraft.graph.formats.column_values import holds_serial_numbers
from knowgraft.graph.formats.triple_columns import WEIGHTS, TripleColumns, id_stem

_DEFAULT_RELATION = "related_to"
"""The relation of an edge whose file gives it none."""
_LABEL_RELATIONS = ("label", "rdfs:label", "skos:preflabel", "name")
_ALIAS_RELATIONS = ("alias", "skos:altlabel", "also known as", "also_known_as")
_DEFINITION_RELATIONS = ("definition", "description", "skos:definition", "rdfs:comment")
_TEXT_RELATIONS = {*_LABEL_RELATIONS, *_ALIAS_RELATIONS, *_DEFINITION_RELATIONS}


class _Facts(NamedTuple):
    heads: list[str]
    relations: list[str]
    tails: list[str]

    def where(self, is_kept: list[bool]) -> "_Facts":
        return _Facts(*(list(itertools.compress(column, is_kept)) for column in self))


_Batches = Iterator[tuple[_Facts, RowBatch]]


def rows(table: Table, columns: TripleColumns) -> Iterator[tuple[str, str, str]]:
    """Yield each row's head, relation and tail."""
    for facts, _ in _batches(table, columns, needs_relation=True):
        yield from zip(facts.heads, facts.relations, facts.tails, strict=True)


def read(table: Table, columns: TripleColumns, builder: GraphBuilder) -> None:
    head_kind, tail_kind = _id_prefixes(table, columns, builder)
    labels = [_label_column(table, end) for end in (columns.head, columns.tail)]

    def edges(facts: _Facts, batch: RowBatch) -> _Facts:
        """Add the batch's names and definitions, and return the facts that are edges."""
        heads = id_prefixes.prefixed_all(facts.heads, head_kind)
        tails = id_prefixes.prefixed_all(facts.tails, tail_kind)
        prefixed = _Facts(heads, facts.relations, tails)
        text_relations = {name for name in set(facts.relations) if name.lower() in _TEXT_RELATIONS}
        if not text_relations and labels == [None, None]:
            return prefixed
        for row in zip(*prefixed, facts.tails, *map(batch.keys, labels), strict=True):
            _add_texts(builder, *row)
        return prefixed.where([relation not in text_relations for relation in facts.relations])

    batches = _filtered_batches(table, columns, labels, builder, needs_relation=True)
    builder.triple_all(edges(facts, batch) for facts, batch in batches)


def read_edges(table: Table, columns: TripleColumns, builder: GraphBuilder) -> None:
    """Add the edges of a table whose nodes are described elsewhere."""
    batches = _filtered_batches(table, columns, [], builder, needs_relation=False)
    builder.triple_all(facts for facts, _ in batches)


def _add_texts(
    builder: GraphBuilder,
    head: str,
    relation: str,
    tail: str,
    text: str,
    head_label: str,
    tail_label: str,
) -> None:
    """Add the names and definitions in one row. `text` is the tail's cell, without a prefix."""
    builder.entity(head, head_label)
    if (name := relation.lower()) in _LABEL_RELATIONS:
        builder.entity(head, text)
    elif name in _ALIAS_RELATIONS:
        builder.alias(head, text)
    elif name in _DEFINITION_RELATIONS:
        builder.entity(head, definition=text)
    else:
        builder.entity(tail, tail_label)


def _batches(table: Table, columns: TripleColumns, needs_relation: bool) -> _Batches:
    for batch in table.batches():
        heads, relations, tails = map(batch.keys, columns)
        if columns.relation is None or not needs_relation:
            relations = [relation or _DEFAULT_RELATION for relation in relations]
        facts = _Facts(heads, relations, tails)
        if gaps := [column.index("") for column in facts if not all(column)]:
            raise KnowgraftError(
                f"{table.at(batch.numbers[min(gaps)])}: expected a head, a relation and a tail, "
                "but one is empty."
            )
        yield facts, batch


def _filtered_batches(
    table: Table,
    columns: TripleColumns,
    also_used: list[int | None],
    builder: GraphBuilder,
    needs_relation: bool,
) -> _Batches:
    """Yield the facts whose weight reaches --min-weight, with their rows."""
    weight = None
    if builder.options.min_weight is not None:
        weight = table.find(*WEIGHTS, "3" if columns.relation is None else "4")
        if weight is None:
            raise KnowgraftError(f"{table.name}: --min-weight needs a column called weight.")
    table.note_unused([*columns, weight, *also_used])
    for facts, batch in _batches(table, columns, needs_relation):
        if weight is None:
            yield facts, batch
        else:
            is_heavy = [not builder.is_light(as_number(c) or 0) for c in batch.columns[weight]]
            yield facts.where(is_heavy), batch.where(is_heavy)


def _label_column(table: Table, end: int) -> int | None:
    """Find the column that names one end, such as source_name beside source or source_id."""
    stem = id_stem(table.columns[end]) or plain_name(table.columns[end])
    return table.find(f"{stem}name", f"{stem}label")


def _id_prefixes(
    table: Table, columns: TripleColumns, builder: GraphBuilder
) -> tuple[str | None, str | None]:
    """Return the prefixes for the heads' and the tails' ids, and record whether the ids clash."""
    ends = [end for end in (columns.head, columns.tail) if holds_serial_numbers(table, end)]
    kinds = {end: id_prefixes.kind_in_heading(table, end) for end in ends}
    if len(set(kinds.values()) - {None}) == 2:
        head_ids, tail_ids = ({as_key(cell) for cell in table.values(end)} for end in ends)
        if head_ids & tail_ids:
            names = " and ".join(table.columns[end] for end in ends)
            builder.id_clashes.append(f"{table.name}: {names} use the same numbers")
    if not builder.options.separate_ids:
        return None, None
    if None in kinds.values():
        raise KnowgraftError(
            f"{table.name}: the tables' ids clash, and this table's column names do not say which "
            "table their ids come from. Give them names such as product_id. If an id means the "
            "same thing in every table, build with --no-separate-ids."
        )
    return kinds.get(columns.head), kinds.get(columns.tail)
