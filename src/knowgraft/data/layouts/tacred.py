"""TACRED and its revisions: tokens, with the first and last token of a subject and an object."""

from knowgraft._support.files.cells import as_number
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput
from knowgraft.data.layouts import marked_rows

_EDGES = ("subjstart", "subjend"), ("objstart", "objend")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_MIN_SPANS_TO_DETECT = 50


def detect(given: DataInput) -> bool:
    options = given.options
    has_columns_named = options.text_columns or options.label_columns or options.span_columns
    if options.task != "relation" and (options.task or has_columns_named):
        return False
    has_edges = not options.span_columns and given.has(*_EDGES[0], *_EDGES[1])
    # Rows with `tokens` and tags are for tagging, unless the task says otherwise.
    names = marked_rows.TOKENS if options.task else ("token",)
    return has_edges and isinstance(given.first(*names), list)


def read(given: DataInput) -> Data:
    inclusive = _has_inclusive_ends(given)
    found = marked_rows.read(given, "relation", inclusive, _BRACKETS)
    found.columns["inclusive_ends"] = inclusive
    return found


def _has_inclusive_ends(given: DataInput) -> bool:
    """Return whether a span's end is its last token.

    Some copies give the token after the last, and in those no span ends where it starts.
    """
    table = given.table
    spans = [
        [as_number(row[table.column(name)]) for name in names]
        for row in table.sample
        for names in _EDGES
    ]
    may_be_inclusive = len(spans) < _MIN_SPANS_TO_DETECT or any(
        start == end for start, end in spans
    )
    inclusive = given.remembered.get("inclusive_ends", may_be_inclusive)
    evidence = f"{table.name}: no span ends at its first token"
    if inclusive and not may_be_inclusive:
        log.warning(
            f"{evidence}, which suggests that ends are exclusive. They are still read as "
            "inclusive, as in the training data. Check them."
        )
    elif not may_be_inclusive:
        log.info(f"{evidence}, so a span's end is read as the token after its last.")
    return inclusive
