"""A JSON object that maps each name to its synonyms, or each id to its name."""

import re

from knowgraft._support.files.json_files import is_json_lines, parse_json
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import plain_name
from knowgraft._support.files.table_readers import memory_table
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import tabular, term_columns, triple_columns


def detect(source: Source) -> bool:
    start = re.match(r'\{\s*"(?:[^"\\]|\\.)*"\s*:\s*("|\[\s*["\]])', source.head)
    return start is not None and not is_json_lines(source)


def read(source: Source, builder: GraphBuilder) -> None:
    content = parse_json(source.text(), source)
    if _is_a_table(content, builder):
        tabular.read(source, builder)
    elif all(isinstance(value, str) for value in content.values()):
        tabular.read_table(memory_table(list(content.items()), str(source)), builder)
    else:
        rows = [{"name": name, "synonyms": synonyms} for name, synonyms in content.items()]
        tabular.read_table(memory_table(rows, str(source)), builder)


def _is_a_table(content: dict[str, object], builder: GraphBuilder) -> bool:
    """Return whether the object is one record, or a list for each column.

    Both have the form of a synonym map, so only their keys tell them apart.
    """
    values = [value if isinstance(value, list) else [value] for value in content.values()]
    if any(isinstance(item, dict | list) for value in values for item in value):
        return True
    keys = [plain_name(key) for key in content]
    keys_are_headings = (
        any(key in ("id", *term_columns.NAMES) for key in keys)
        or triple_columns.is_header(keys)
        or bool(tabular.chosen_columns(builder.options))
    )
    is_record = len(keys) < 30 and not all(isinstance(value, list) for value in content.values())
    lengths = {len(value) for value in values}
    return keys_are_headings and (is_record or len(lengths) == 1)
