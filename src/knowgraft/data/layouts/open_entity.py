"""Open Entity's original files: a mention between two lists of tokens, with its types."""

from collections.abc import Iterator

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_list, as_structure, as_text
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput, Example

_GENERAL = "person group organization location entity time object event place".split()
"""The nine general types, on which papers compare their models."""


def detect(given: DataInput) -> bool:
    options = given.options
    is_wanted = options.task == "typing" or not (options.task or options.text_columns)
    return is_wanted and given.has("leftcontexttoken", "mentionspan", "rightcontexttoken")


def read(given: DataInput) -> Data:
    chosen = given.chosen.label_columns
    column = given.table.pick(next(iter(chosen), None), "ystr") if given.labelled else None
    if column is not None and not chosen:
        log.info("The labels are the nine general types. For all, pass --label-column y_str.")
    return Data("typing", _mentions(given, column, bool(chosen)), columns=given.named_columns())


def _mentions(given: DataInput, column: int | None, takes_all: bool) -> Iterator[Example]:
    for record in given.records():
        left = as_structure(record.get("leftcontexttoken")) or []
        right = as_structure(record.get("rightcontexttoken")) or []
        if not (mention := as_text(record.get("mentionspan"))):
            raise KnowgraftError(f"{record.where}: mention_span is empty. Fill it in.")
        start = sum(len(word) + 1 for word in left)
        example = record.example(" ".join([*left, mention, *right]))
        example.id = record.get("annotid") or example.id
        example.marked = ((start, start + len(mention)),)
        if column is not None:
            types = dict.fromkeys(as_list(record.cells[column]))
            example.label = tuple(name for name in types if takes_all or name in _GENERAL)
        yield example
