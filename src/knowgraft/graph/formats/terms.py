"""Tables with one entity in each row: a vocabulary, or a product catalogue."""

import re
from itertools import compress

import numpy as np

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_key, as_list, as_lists, as_number
from knowgraft._support.files.table import RowBatch, Table
from knowgraft._support.report import log
from knowgraft.graph import placeholder_names
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import numbering, term_columns
from knowgraft.graph.formats.term_columns import TermColumns

_NO_ID = ("0", "-1", "-", "null", "none", "nan", "n/a")
_OF_MORE_NAMES = re.compile(r"(?i)alias|synonym|translat|alt|abbrev")
_PLACEHOLDERS = "placeholders such as N/A among synonyms"
_YES = ("true", "yes", "1", "y", "x")


def read(
    table: Table, columns: TermColumns, builder: GraphBuilder, is_numbered_apart: bool = True
) -> None:
    """`is_numbered_apart` says whether the table's numbers may be other tables' too."""
    kind = None
    if (
        is_numbered_apart
        and columns.id != columns.name
        and numbering.is_numbered(table, columns.id)
    ):
        _find_clash(table, columns, builder)
        kind = numbering.kind_of_rows(table, columns.id) if builder.options.separate_ids else None
    rows = _Rows(table, columns, kind, builder)
    for batch in table.batches():
        rows.add(batch)
    if rows.strangers:
        log.info(
            f"{table.name}: parents with no row become entities: {listing(rows.strangers, 5)}."
        )


def _find_clash(table: Table, columns: TermColumns, builder: GraphBuilder) -> None:
    """Ids clash where an earlier table gives all the shared ones other names."""
    if _OF_MORE_NAMES.search(numbering.kind_of_rows(table, columns.id)):
        return
    pairs = []
    for cells in table.sample:
        number = builder.numbers.get(as_key(cells[columns.id]))
        if number is not None and (label := builder.labels[number]):
            pairs.append((as_key(cells[columns.id]), label, as_key(cells[columns.name])))
    if pairs and all(old.casefold() != new.casefold() for _, old, new in pairs):
        id, old, new = pairs[0]
        builder.id_clashes.append(f"{table.name}: the id {id} is {new!r}, but elsewhere {old!r}")


class _Rows:
    def __init__(
        self, table: Table, columns: TermColumns, kind: str | None, builder: GraphBuilder
    ) -> None:
        self.table, self.columns, self.kind, self.builder = table, columns, kind, builder
        self.marks = term_columns.separators(table, columns, builder.options)
        self.attributes = term_columns.attributes(table, columns, self.marks)
        self.types = table.find(*term_columns.TYPES)
        self.replacement = table.find(*term_columns.REPLACEMENTS)
        self.alternatives = term_columns.other_ids(table)
        self.synonyms = {
            column: placeholder_names.placeholders(map(as_key, table.values(column)))
            for column in term_columns.synonyms(table, columns)
        }
        self.strangers: dict[str, None] = {}
        # A cell that holds another row's id, or its name, points at that row.
        self.ids: set[str] = set()
        self.by_name: dict[str, str] = {}
        self.has_edges = bool(self.attributes) or columns.parents is not None
        for batch in table.batches() if self.has_edges else ():
            self.ids.update(ids := self._ids(batch))
            self.by_name.update(zip(map(str.casefold, self._names(batch)), ids, strict=True))

    def add(self, batch: RowBatch) -> None:
        ids = self._ids(batch)
        if not all(ids):
            where, empty = batch.numbers[ids.index("")], self.table.columns[self.columns.id]
            raise KnowgraftError(f"{self.table.at(where)}: {empty} is empty.")
        self._add_other_ids(batch, ids)
        batch, ids = self._without_obsolete(batch, ids)
        numbers = self.builder.number_all(ids)
        # Row by row, because a value may have a row of its own, and the first label stands.
        for row, (number, name) in enumerate(
            zip(numbers.tolist(), self._names(batch), strict=True)
        ):
            self.builder.label(number, name)
            if self.has_edges:
                self._add_edges(batch, row, ids[row])
        self._add_aliases(batch, numbers)
        self._add_details(batch, numbers.tolist())

    def _ids(self, batch: RowBatch) -> list[str]:
        if self.columns.id == self.columns.name:
            return self._names(batch)
        ids = batch.keys(self.columns.id)
        return [
            id[1:-1] if id.startswith("<http") and id.endswith(">") else prefixed
            for id, prefixed in zip(ids, numbering.prefixed_all(ids, self.kind), strict=True)
        ]

    def _names(self, batch: RowBatch) -> list[str]:
        return placeholder_names.without_bullets(batch.keys(self.columns.name))

    def _items(self, batch: RowBatch, column: int | None) -> tuple[list[int], list[str]]:
        """The items of a column's lists, and their rows."""
        return ([], []) if column is None else as_lists(batch.columns[column], self.marks[column])

    def _add_other_ids(self, batch: RowBatch, ids: list[str]) -> None:
        for column in self.alternatives:
            for row, item in zip(*self._items(batch, column), strict=True):
                for other in _ids_in(item):
                    self.builder.other_id(ids[row], other)
        for row, item in zip(*self._items(batch, self.replacement), strict=True):
            for successor in _ids_in(item):
                self.builder.other_id(numbering.prefixed(successor, self.kind), ids[row])

    def _without_obsolete(self, batch: RowBatch, ids: list[str]) -> tuple[RowBatch, list[str]]:
        if self.columns.obsolete is None:
            return batch, ids
        is_current = [cell.lower() not in _YES for cell in batch.keys(self.columns.obsolete)]
        for id, stays in zip(ids, is_current, strict=True):
            if not stays:
                self.builder.drop(id, "obsolete terms")
        return batch.where(is_current), list(compress(ids, is_current))

    def _add_aliases(self, batch: RowBatch, numbers: np.ndarray) -> None:
        for column, placeholders in self.synonyms.items():
            rows, items = self._items(batch, column)
            if not placeholders.isdisjoint(map(str.casefold, items)):
                is_name = [item.casefold() not in placeholders for item in items]
                self.builder.left_out[_PLACEHOLDERS] += is_name.count(False)
                rows, items = [*compress(rows, is_name)], [*compress(items, is_name)]
            self.builder.alias_all(numbers[rows], placeholder_names.without_bullets(items))

    def _add_details(self, batch: RowBatch, numbers: list[int]) -> None:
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
            return [] if column is None else as_list(batch.columns[column][row], self.marks[column])

        for item in items(self.columns.parents):
            for parent in self._parents(item):
                self.builder.triple(id, "is_a", parent)
        for column, relation in self.attributes.items():
            for item in items(column):
                self.builder.triple(id, relation, self._value(item, relation, column))

    def _referent(self, item: str) -> str | None:
        # A column of numbers with a gap in it comes out of pandas as 1.0, 2.0.
        for spelling in (item, item.removesuffix(".0"), item.strip("<>")):
            if spelling and (id := numbering.prefixed(spelling, self.kind)) in self.ids:
                return id
        return self.by_name.get(placeholder_names.without_bullets([item])[0].casefold())

    def _parents(self, item: str) -> list[str]:
        """An item that is no row may list several rows, whatever divides the column's others."""
        if known := self._referent(item):
            return [known]
        for parts in ([part.strip() for part in item.split(",")], item.split()):
            found = [known for part in parts if (known := self._referent(part))]
            is_of_ids = "," in item or all(map(self.ids.__contains__, parts))
            if len(found) == len(parts) and is_of_ids:
                return found
        if item.lower() in _NO_ID:
            return []
        self.strangers[item] = None
        return [numbering.prefixed(item, self.kind if item.isdecimal() else None)]

    def _value(self, item: str, relation: str, column: int) -> str:
        target = None if as_number(item) is not None else self._referent(item)
        if (
            self.kind
            and item.isdecimal()
            and (kind := numbering.kind_in_heading(self.table, column))
        ):
            target = numbering.prefixed(item, kind)  # another table's row
        return target or self.builder.value(f"{relation}:{item.casefold()}", item)


def _ids_in(item: str) -> list[str]:
    """Names may hold commas, but ids do not. pandas writes the number 7 as 7.0 beside a gap."""
    ids = (re.sub(r"^(\d+)\.0$", r"\1", part.strip()) for part in item.split(","))
    return [id for id in ids if id and id.lower() not in _NO_ID]
