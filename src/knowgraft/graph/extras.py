"""The decisions that a graph is built with: extra aliases, and terms never to link."""

from collections.abc import Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_list
from knowgraft.graph import decision_tables
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.decision_tables import NO, YES, DecisionRow
from knowgraft.text import names


def add_lists(builder: GraphBuilder) -> None:
    """Record the rows of `aliases` and `never_link`, and make each alias a name of its entity."""
    options, listed = builder.options, builder.about.listed
    if options.aliases is not None:
        for row, id in _aliases(options.aliases, builder):
            aliases = as_list(row.phrase)
            listed += [[alias, id, row.decided_by] for alias in aliases]
            if id is not None:
                builder.entity(id, aliases=aliases)
    if options.never_link is not None:
        listed += [[term, None, ""] for term in decision_tables.read_terms(options.never_link)]


def _aliases(source: Any, builder: GraphBuilder) -> Iterator[tuple[DecisionRow, str | None]]:
    """Yield each row with each entity that it names, or with None for "no"."""
    by_label: dict[str, list[str]] = {}

    def with_id(cell: str) -> list[str]:
        readings = decision_tables.id_readings(cell)
        found = (builder.stands_for.get(id) or [id] * (id in builder.numbers) for id in readings)
        return [cell] if cell in builder.numbers else next(filter(None, found), [])

    def with_label(cell: str) -> list[str]:
        if not by_label:
            for id, label in zip(builder.numbers, builder.labels, strict=True):
                by_label.setdefault((label or names.readable(id)).casefold(), []).append(id)
        return by_label.get(cell.casefold(), [])

    for row in list(decision_tables.read_rows(source, lambda c: bool(with_id(c)), ids_first=True)):
        cell = row.decision
        answer = decision_tables.as_answer(cell, is_id=cell in builder.numbers)
        if answer == NO:
            yield row, None
        elif ids := with_id(row.proposed) if answer == YES else with_label(cell) or with_id(cell):
            yield from ((row, id) for id in ([cell] if cell in builder.numbers else ids))
        else:
            raise KnowgraftError(f"{row.where}: no entity has the id or label {cell!r}.")
