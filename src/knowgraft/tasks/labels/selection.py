"""Select the nodes that a model may answer with, from the items of `--labels`."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.source import single
from knowgraft._support.files.table import TableOptions, plain_name
from knowgraft._support.files.table_readers import open_table
from knowgraft.graph.hierarchy import children
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tasks.labels.naming import misses_in_words, nodes_named, value_nodes

SEEN, _UNDER = "seen", "under:"
_HEADERS = ("id", "code", "label", "name", "class")
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")


def is_rule(item: str) -> bool:
    """Return whether an item of `--labels` is a rule.

    A rule is stored with the model, and also selects the nodes that its graph gains later.
    """
    return item in ("all", "leaves") or item.startswith(_UNDER)


def by_rules(graph: KnowledgeGraph, rules: Iterable[str]) -> set[int]:
    return {node for rule in rules for node in _by_rule(graph, rule)}


def listed_names(items: Sequence[str]) -> list[str]:
    """Return the ids and names among the items of `--labels`, and in its files."""
    names = []
    for item in items:
        if item != SEEN and not is_rule(item):
            is_file = Path(item).is_file() or Path(item).suffix in (".txt", *_TABLES)
            names += _read_names(item) if is_file else [item]
    return list(dict.fromkeys(names))


def below(graph: KnowledgeGraph, node: int, stops: Collection[int], most: int) -> list[int]:
    """Return up to `most` descendants, nearest first. The walk does not enter any of `stops`."""
    found, level = {node: None}, [node]
    while level and len(found) <= most:
        reached = np.unique(children(graph, np.array(level))[1]).tolist()
        level = [child for child in reached if child not in found and child not in stops]
        found |= dict.fromkeys(level)
    return list(found)[1 : most + 1]


def _by_rule(graph: KnowledgeGraph, rule: str) -> list[int]:
    if rule.startswith(_UNDER):
        return _under(graph, rule.removeprefix(_UNDER).strip())
    everything = np.arange(len(graph))
    parents, values = children(graph, everything)[0], value_nodes(graph)
    # A value such as a colour is no class, unless it is a category with nodes under it.
    left_out = np.union1d(parents, values) if rule == "leaves" else np.setdiff1d(values, parents)
    return np.setdiff1d(everything, left_out).tolist()


def _under(graph: KnowledgeGraph, name: str) -> list[int]:
    named = nodes_named(graph, [name])
    if len(named[name]) != 1:
        raise KnowgraftError(
            f"--labels under:ID needs one node of {graph.name}: {misses_in_words(graph, named)}."
        )
    if not (nodes := below(graph, named[name][0], (), len(graph))):
        raise KnowgraftError(f"--labels under:{name}: {graph.name} has no nodes under that one.")
    return nodes


def _read_names(path: str) -> list[str]:
    """Read a name from each line of a file, or from a table's column of ids or names."""
    source = single(path)
    if source.suffix in _TABLES:
        table = open_table(
            source, TableOptions(), lambda first, *_: any(plain_name(c) in _HEADERS for c in first)
        )
        column = table.find(*_HEADERS) or 0
        names = [as_text(cells[column]) for _, cells in table]
    else:
        names = [line.strip() for line in source.text().splitlines()]
    if not any(names):
        raise KnowgraftError(f"{path}: expected a node's id or name on each line, but it is empty.")
    return list(filter(None, names))
