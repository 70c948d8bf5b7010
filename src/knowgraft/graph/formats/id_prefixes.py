"""Prefixes that keep ids apart, as in product:1, when a database numbers each table from 1."""

import re
from pathlib import PurePath

from knowgraft._support.files.table import Table, plain_name
from knowgraft.graph.formats.triple_columns import id_stem

# In a heading such as source_id, these words give a role in the fact, and not a kind of thing.
_ROLES = """
    head tail subject object source target from to start end parent child entity node manager friend
    follower followee related other
""".split()


def kind_in_heading(table: Table, column: int) -> str | None:
    """Return "product" for a column called product_id, and None for a role such as source_id."""
    stem = id_stem(table.columns[column])
    if stem is None or stem in _ROLES or stem.startswith(("parent", "related")):
        return None
    return stem


def kind_of_rows(table: Table, id_column: int) -> str:
    """Return "product" if the id column is called product_id, or else the file products.csv."""
    file_name = PurePath(table.name.rpartition(":")[2]).name
    plural = plain_name(file_name.partition(".")[0])
    singular = re.sub(r"(?<!s)s$", "", re.sub(r"ies$", "y", plural))
    return kind_in_heading(table, id_column) or singular


def prefixed(id: str, kind: str | None) -> str:
    return f"{kind}:{id}" if kind and id else id


def prefixed_all(ids: list[str], kind: str | None) -> list[str]:
    return [prefixed(id, kind) for id in ids] if kind else ids
