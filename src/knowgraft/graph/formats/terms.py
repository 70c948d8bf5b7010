"""Tables with one entity in each row: a vocabulary, or a product catalogue.

A list in a cell is divided by `|` or `;`. It is divided by commas if no name has one, if no space
follows them, or if every part is a row of the table.
"""

import re
from itertools import chain, compress, islice

import numpy as np

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_key, as_list, as_lists, as_number
from knowgraft._support.files.table import RowBatch, Table, plain_name
from knowgraft._support.report import log
from knowgraft.graph import placeholder_names
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import code_hierarchy, id_prefixes, term_columns
from knowgraft.graph.formats.column_values import NULL_IDS, holds_serial_numbers
from knowgraft.graph.formats.term_columns import TermColumns

_SYNONYM_TABLE = re.compile(r"(?i)alias|synonym|translat|alt|abbrev")
_PLACEHOLDER_REASON = "placeholders such as N/A among synonyms"
_DEPTHS = ("level", "depth", "indent", "ebene", "niveau", "nivel", "taso")
_TRUE_VALUES = ("true", "yes", "1", "y", "x")
# "Retired" and "withdrawn" alone are left out, because they also describe people and drugs.
_OBSOLETE_STATUSES = ("deprecated", "obsolete", "entry withdrawn", "symbol withdrawn")


def read(
    table: Table, columns: TermColumns, builder: GraphBuilder, has_edges: bool = False
) -> None:
    """Add the table's rows. With `has_edges`, they are the nodes of a graph that lists its edges.

    Otherwise other tables may use its ids for other things, and its rows may imply a hierarchy.
    """
    kind = None
    if not has_edges and columns.id != columns.name and holds_serial_numbers(table, columns.id):
        _record_id_clash(table, columns, builder)
        if builder.options.separate_ids:
            kind = id_prefixes.kind_of_rows(table, columns.id)
    reader = _RowReader(table, columns, kind, builder)
    for batch in table.batches():
        reader.add(batch)
    if not has_edges and columns.parents is None:
        reader.add_implied_hierarchy()
    if reader.unknown_parents:
        parents = listing(reader.unknown_parents, 5)
        log.info(
            f"{table.name}: these parents have no row of their own, and are added as entities: "
            f"{parents}."
        )


def _record_id_clash(table: Table, columns: TermColumns, builder: GraphBuilder) -> None:
    """Record a clash if every id that an earlier table also has is named differently there."""
    if _SYNONYM_TABLE.search(id_prefixes.kind_of_rows(table, columns.id)):
        return
    pairs = []
    for cells in table.sample:
        id = as_key(cells[columns.id])
        number = builder.numbers.get(id)
        if number is not None and (label := builder.labels[number]):
            pairs.append((id, label, as_key(cells[columns.name])))
    if pairs and all(old.casefold() != new.casefold() for _, old, new in pairs):
        id, old, new = pairs[0]
        builder.id_clashes.append(f"{table.name}: the id {id} is {new!r}, but elsewhere {old!r}")


class _RowReader:
    """Adds a term table's rows to a builder. `kind` is the prefix of their ids, if any."""

    def __init__(
        self, table: Table, columns: TermColumns, kind: str | None, builder: GraphBuilder
    ) -> None:
        self.table, self.columns, self.kind, self.builder = table, columns, kind, builder
        self.separators = term_columns.list_separators(table, columns, builder.options)
        self.attributes = term_columns.attribute_columns(table, columns, self.separators)
        self.lists_names = term_columns.lists_names(table, columns, self.separators)
        self.types = table.find(*term_columns.TYPES)
        self.status = table.find("status", "termstatus", "conceptstatus")
        self.replacement = table.find(*term_columns.REPLACEMENTS)
        self.other_id_columns = term_columns.other_id_columns(table)
        synonyms = term_columns.synonym_columns(table, columns)
        self.synonyms = {
            column: placeholder_names.placeholders(map(as_key, table.values(column)))
            for column in ([columns.name, *synonyms] if self.lists_names else synonyms)
        }
        self.unknown_parents: dict[str, None] = {}
        # A cell that holds another row's id, or its name, points at that row.
        self.ids: set[str] = set()
        self.by_name: dict[str, str] = {}
        self.by_parent_key: dict[str, str] = {}
        self.has_edges = bool(self.attributes) or columns.parents is not None
        if self.has_edges or self.replacement is not None:
            for batch in table.batches():
                ids = self._ids(batch)
                self.ids.update(ids)
                self.by_name.update(zip(map(str.casefold, self._names(batch)), ids, strict=True))
                if columns.parent_key is not None:
                    self.by_parent_key.update(zip(batch.keys(columns.parent_key), ids, strict=True))

    def add(self, batch: RowBatch) -> None:
        ids = self._ids(batch)
        if not all(ids):
            where = self.table.at(batch.numbers[ids.index("")])
            raise KnowgraftError(f"{where}: {self.table.columns[self.columns.id]} is empty.")
        self._add_other_ids(batch, ids)
        batch, ids = self._without_obsolete(batch, ids)
        numbers = self.builder.number_all(ids)
        names = self._names(batch)
        # This goes row by row, because an attribute's value may also have a row, and an entity
        # keeps the first label that it is given.
        for row, number in enumerate(numbers.tolist()):
            self.builder.label(number, names[row])
            if self.has_edges:
                self._add_edges(batch, row, ids[row])
        self._add_aliases(batch, numbers)
        self._add_definitions_types_and_priors(batch, numbers.tolist())

    def add_implied_hierarchy(self) -> None:
        """Add the parents that the codes imply, or else those that a column of depths does."""
        table, parents = self.table, {}
        first = (as_key(cells[self.columns.id]) for cells in table.sample)
        if self.columns.id != self.columns.name and code_hierarchy.implied_parents(first):
            codes = (code for batch in table.batches() for code in batch.keys(self.columns.id))
            for child, parent in code_hierarchy.implied_parents(codes).items():
                parents[self._id(child)] = self._id(parent)
        if not parents and (depth := table.find(*_DEPTHS)) is not None:
            pairs = (zip(self._ids(b), b.keys(depth), strict=True) for b in table.batches())
            parents = code_hierarchy.parents_by_depth([*chain.from_iterable(pairs)])
        for child, parent in parents.items():
            self.builder.triple(child, "is_a", parent)
        for child, parent in islice(parents.items(), 1):
            log.info(f"{table.name}: the rows imply a hierarchy, with {child} below {parent}.")

    def _id(self, cell: str) -> str:
        if cell.startswith("<http") and cell.endswith(">"):
            return cell[1:-1]
        return id_prefixes.prefixed(cell, self.kind)

    def _ids(self, batch: RowBatch) -> list[str]:
        if self.columns.id == self.columns.name:
            return self._names(batch)
        return [*map(self._id, batch.keys(self.columns.id))]

    def _names(self, batch: RowBatch) -> list[str]:
        names = batch.keys(self.columns.name)
        if self.lists_names:
            names = [name.lstrip("|").partition("|")[0].strip() for name in names]
        return placeholder_names.without_bullets(names)

    def _items(self, batch: RowBatch, column: int | None) -> tuple[list[int], list[str]]:
        """Split a column's lists. Return each item's row, and the items."""
        return (
            ([], []) if column is None else as_lists(batch.columns[column], self.separators[column])
        )

    def _add_other_ids(self, batch: RowBatch, ids: list[str]) -> None:
        for column in self.other_id_columns:
            are_old = term_columns.OLD_IDS.match(plain_name(self.table.columns[column]))
            for row, item in zip(*self._items(batch, column), strict=True):
                for other in _ids_in(item):
                    if are_old:
                        self.builder.replaced(other, ids[row])
                    else:
                        self.builder.other_id(ids[row], other)
        for row, item in zip(*self._items(batch, self.replacement), strict=True):
            for successor in _ids_in(item):
                self.builder.replaced(ids[row], self._successor(successor))

    def _successor(self, item: str) -> str:
        return self._find_row(item) or id_prefixes.prefixed(item, self.kind)

    def _without_obsolete(self, batch: RowBatch, ids: list[str]) -> tuple[RowBatch, list[str]]:
        """Retire the rows that are marked as obsolete, or that name their replacements."""
        markers = self.columns.obsolete, self.status, self.replacement
        if markers == (None, None, None):
            return batch, ids
        is_current = []
        for id, name, *cells in zip(
            ids, self._names(batch), *map(batch.keys, markers), strict=True
        ):
            flag, status, successors = cells
            is_marked = flag.lower() in _TRUE_VALUES or status.lower() in _OBSOLETE_STATUSES
            # An explicit "no" keeps a row, such as a product that is sold beside its successor.
            is_replaced = not flag and any(new != id for new in _ids_in(successors.strip("[]")))
            is_current.append(not is_marked and not is_replaced)
            if not is_current[-1]:
                self.builder.retire(id, name)
        return batch.where(is_current), list(compress(ids, is_current))

    def _add_aliases(self, batch: RowBatch, numbers: np.ndarray) -> None:
        for column, placeholders in self.synonyms.items():
            rows, items = self._items(batch, column)
            if not placeholders.isdisjoint(map(str.casefold, items)):
                is_name = [item.casefold() not in placeholders for item in items]
                self.builder.left_out[_PLACEHOLDER_REASON] += is_name.count(False)
                rows, items = [*compress(rows, is_name)], [*compress(items, is_name)]
            self.builder.alias_all(numbers[rows], placeholder_names.without_bullets(items))

    def _add_definitions_types_and_priors(self, batch: RowBatch, numbers: list[int]) -> None:
        builder, columns = self.builder, self.columns
        definitions = batch.keys(columns.definition)
        for number, definition in compress(zip(numbers, definitions, strict=True), definitions):
            builder.definitions.setdefault(number, definition)
        for row, name in zip(*self._items(batch, self.types), strict=True):
            builder.type(numbers[row], name)
        priors = batch.keys(columns.prior)
        for number, cell in compress(zip(numbers, priors, strict=True), priors):
            if (prior := as_number(cell)) is not None:
                builder.priors[number] = 1 + max(prior, 0)

    def _add_edges(self, batch: RowBatch, row: int, id: str) -> None:
        def items(column: int | None) -> list[str]:
            return (
                []
                if column is None
                else as_list(batch.columns[column][row], self.separators[column])
            )

        for item in items(self.columns.parents):
            for parent in self._parents(item):
                self.builder.triple(id, "is_a", parent)
        for column, relation in self.attributes.items():
            for item in items(column):
                self.builder.triple(id, relation, self._attribute_target(item, relation, column))

    def _find_row(self, item: str) -> str | None:
        """Return the id of the row that has this id or name, if there is one."""
        # A column of numbers with a gap in it comes out of pandas as 1.0, 2.0.
        for spelling in (item, item.removesuffix(".0"), item.strip("<>")):
            if spelling and (id := id_prefixes.prefixed(spelling, self.kind)) in self.ids:
                return id
        return self.by_name.get(placeholder_names.without_bullets([item])[0].casefold())

    def _find_parent(self, item: str) -> str | None:
        keyed = self.by_parent_key
        return keyed.get(item) or keyed.get(item.removesuffix(".0")) or self._find_row(item)

    def _parents(self, item: str) -> list[str]:
        """Return the ids of the parents that an item names.

        An item that matches no row may list several, divided by commas or spaces, whatever the
        column's separator is.
        """
        if known := self._find_parent(item):
            return [known]
        for parts in ([part.strip() for part in item.split(",")], item.split()):
            found = [known for part in parts if (known := self._find_parent(part))]
            is_id_list = "," in item or all(map(self.ids.__contains__, parts))
            if len(found) == len(parts) and is_id_list:
                return found
        if item.lower() in NULL_IDS or item.endswith(("owl#Thing", "owl:Thing")):
            return []
        self.unknown_parents[item] = None
        return [id_prefixes.prefixed(item, self.kind if item.isdecimal() else None)]

    def _attribute_target(self, item: str, relation: str, column: int) -> str:
        """Return the id of the row that an attribute's value refers to, or of a new value node."""
        if self.kind and item.isdecimal():
            kind = id_prefixes.kind_in_heading(self.table, column)
            if kind:  # a foreign key
                return id_prefixes.prefixed(item, kind)
        target = self._find_row(item) if as_number(item) is None or relation == "narrower" else None
        return target or self.builder.value(f"{relation}:{item.casefold()}", item)


def _ids_in(item: str) -> list[str]:
    """Split ids at commas, which no id holds, and undo pandas's 7.0 for the number 7."""
    ids = (re.sub(r"^(\d+)\.0$", r"\1", part.strip()) for part in item.split(","))
    return [id for id in ids if id and id.lower() not in NULL_IDS]
