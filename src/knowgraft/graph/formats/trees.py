"""Turn the paths of a tree, however a file writes them, into a term table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import limits
from knowgraft._support.files.table import Table, plain_name

COLUMNS = ("id", "name", "parents")
SEPARATOR = " > "


class Step(NamedTuple):
    name: str
    id: str = ""


class Branch(NamedTuple):
    """The path from the top of the tree to one node, and that node's further fields."""

    number: int
    steps: Sequence[Step]
    fields: Mapping[str, Any] = {}


def term_table(
    name: str, unit: str, branches: Iterable[Branch], separator: str = SEPARATOR
) -> Table:
    """Return a row for each node on the paths. A node with no id has its path as its id."""
    listed = _in_one_spelling(list(branches), name)
    if not listed:
        raise KnowgraftError(f"{name}: there are no names.")
    ids: dict[tuple[str, ...], str] = {}
    for branch in listed:
        names = tuple(step.name for step in branch.steps)
        for depth, step in enumerate(branch.steps, 1):
            if step.id:
                ids.setdefault(names[:depth], step.id)
    fields = dict.fromkeys(field for branch in listed for field in branch.fields)
    others = [field for field in fields if plain_name(field) not in COLUMNS]
    limits.check_sparseness(
        len(listed) * len(others), sum(len(branch.fields) + 1 for branch in listed), name
    )
    rows, seen = [], set()
    for number, steps, values in listed:
        names, parent = tuple(step.name for step in steps), ""
        for depth, step in enumerate(steps, 1):
            id = step.id or ids.get(names[:depth]) or separator.join(names[:depth])
            is_last = depth == len(steps)
            if is_last or (id, parent) not in seen:
                cells = [values.get(field) if is_last else None for field in others]
                rows.append((number, [id, step.name, [parent] if parent != id else [], *cells]))
                seen.add((id, parent))
            parent = id
    return Table(name, [*COLUMNS, *others], rows.__iter__, unit)


def _in_one_spelling(branches: list[Branch], where: str) -> list[Branch]:
    """Give an ancestor the same name on every path, whatever the case in which it was typed."""
    limits.NESTING.check(max((len(branch.steps) for branch in branches), default=0), where)

    def key(steps: Sequence[Step]) -> tuple[str, ...]:
        return tuple(step.name.casefold() for step in steps)

    spellings = {key(steps): steps[-1].name for _, steps, _ in reversed(branches)}
    respelled = []
    for number, steps, fields in branches:
        names = key(steps)
        above = [
            Step(spellings.setdefault(names[:depth], step.name), step.id)
            for depth, step in enumerate(steps[:-1], 1)
        ]
        respelled.append(Branch(number, [*above, steps[-1]], fields))
    return respelled
