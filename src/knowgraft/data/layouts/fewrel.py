"""FewRel: tokens with a head and a tail, in rows or listed by relation as in the original."""

import re

from knowgraft._support.files.json_files import is_json_lines, parse_json
from knowgraft._support.files.table_readers import memory_table
from knowgraft.data import Data, DataInput
from knowgraft.data.layouts import marked_rows, tokens

_ENDS = ("head", "h"), ("tail", "t")


def detect(given: DataInput) -> bool:
    if given.options.task not in (None, "relation"):
        return False
    if _is_by_relation(given):
        return True
    # With a tag for each token, the same rows are for tagging.
    has_tokens = given.labelled and isinstance(given.first("tokens"), list)
    if not has_tokens or tokens.are_tagged(given) or given.has("spans"):
        return False
    return all(isinstance(given.first(*names), dict | list) for names in _ENDS)


def read(given: DataInput) -> Data:
    if _is_by_relation(given):
        source = given.sources[0]
        content = parse_json(source.text(), source)
        rows = [row | {"relation": name} for name, listed in content.items() for row in listed]
        table = memory_table(rows, str(source))
        table.unit = "record"
        given = given.with_table(table)
    return marked_rows.read(given, "relation")


def _is_by_relation(given: DataInput) -> bool:
    head = given.head
    has_shape = re.match(r'\{\s*"[^"]+"\s*:\s*\[\s*\{', head) and re.search(r'"h"\s*:\s*\[', head)
    has_labels = re.search(r'"(relation|labels?)"\s*:', head)
    return bool(has_shape) and not has_labels and not is_json_lines(given.sources[0])
