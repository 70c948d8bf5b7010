"""The user's additions to a graph: extra aliases, and terms never to link."""

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_list, as_text
from knowgraft._support.files.source import single
from knowgraft._support.files.table import TableOptions, plain_name
from knowgraft._support.files.table_readers import open_table
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.options import GraphOptions
from knowgraft.text import names

_HEADERS = ("alias", "aliases", "synonym", "synonyms", "name")


def read_never_link(options: GraphOptions) -> list[str]:
    if options.never_link is None:
        return []
    return sorted({names.key(line) for _, line in single(options.never_link).numbered()})


def read_aliases(options: GraphOptions) -> list[tuple[str, str, list[str]]]:
    """Return each row's place in the file, its entity's id or label, and its aliases."""
    if options.aliases is None:
        return []
    source = single(options.aliases)
    table = open_table(source, TableOptions(), lambda first, _: plain_name(first[-1]) in _HEADERS)
    if len(table.columns) != 2:
        raise KnowgraftError(f"{source}: expected two columns, the entity and its alias.")
    return [(table.at(number), as_text(cells[0]), as_list(cells[1])) for number, cells in table]


def add_aliases(rows: list[tuple[str, str, list[str]]], builder: GraphBuilder) -> None:
    by_label: dict[str, list[str]] = {}
    if any(entity not in builder.numbers for _, entity, _ in rows):
        for id, label in zip(builder.numbers, builder.labels, strict=True):
            by_label.setdefault((label or names.readable(id)).casefold(), []).append(id)
    for where, entity, aliases in rows:
        ids = [entity] if entity in builder.numbers else by_label.get(entity.casefold())
        if not ids:
            raise KnowgraftError(f"{where}: no entity has the id or label {entity!r}.")
        for id in ids:
            builder.entity(id, aliases=aliases)
