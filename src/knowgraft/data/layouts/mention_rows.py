"""The table that `--to mentions` writes, as it comes back from a reviewer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key, as_number, as_text
from knowgraft.data import Data, DataInput, Example, Record, Span, spans, target_spans
from knowgraft.data.layouts import labelled_table, marked_rows
from knowgraft.data.statuses import status_cells, statuses_in, used_statuses

WHOLE_TEXT = "document_text"
CONTEXT = 60
"""How many characters `left` and `right` each hold."""
_SPAN_COLUMNS = ("start", "end", "left", "right")


def detect(given: DataInput) -> bool:
    if given.options.text_columns:
        return False
    if not has_spans(given):
        has_helper = given.has("name") or given.has("confidence")
        has_label = given.table.find("label", "labels") is not None
        return given.has("document", "text") and has_label and has_helper
    if given.labelled:
        return given.options.task in (None, "tagging")
    return given.has(WHOLE_TEXT) and given.options.task not in target_spans.ROLES


def has_spans(given: DataInput) -> bool:
    """Tell whether each row is a mention. A reviewer may have deleted any of the columns."""
    table, count = given.table, sum(map(given.has, _SPAN_COLUMNS))
    words, whole = table.find("text"), table.find(WHOLE_TEXT)
    if whole is None:
        return given.has("document") and count >= 3
    if words is None:
        return count >= 3
    rows = [(as_text(row[words]), as_text(row[whole])) for row in table.sample]
    return count > 0 or fmean([part != text and part in text for part, text in rows] or [0]) > 0.5


def read(given: DataInput) -> Data:
    table = given.table
    if not has_spans(given):
        return read_classes(given.with_table(table, **_class_options(given)))
    if not given.has(WHOLE_TEXT):
        raise KnowgraftError(
            f"{table.name}: this table of mentions lacks their whole texts. Write it again with "
            "--keep."
        )
    if given.labelled and not given.has("text"):
        raise KnowgraftError(
            f"{table.name}: this table of mentions lacks `text`, the column of their words. "
            "Put it back."
        )
    id_column = "document" if given.has("document") else None
    documents = _documents(given.with_table(table, id_column=id_column))
    return Data("tagging" if given.labelled else given.options.task or "tagging", documents)


def read_classes(given: DataInput) -> Data:
    """Read a table of classes that knowgraft wrote. Typing and relation texts have tags."""
    task = given.options.task
    if task is None and target_spans.has_tags(as_text(given.first("text"))):
        task = marked_rows.likely_task(given)
    return (
        marked_rows.read(given, task) if task in target_spans.ROLES else labelled_table.read(given)
    )


def _class_options(given: DataInput) -> dict[str, object]:
    options, has_several = given.options, given.has("labels")
    return {
        "id_column": options.id_column or "document",
        "text_columns": ("text",),
        "pair_columns": ("pair",) if given.has("pair") else options.pair_columns,
        "label_columns": options.label_columns or ("labels" if has_several else "label",),
        "label_separator": options.label_separator or ("|" if has_several else None),
    }


def _documents(given: DataInput) -> Iterator[Example]:
    """Yield each document with its spans.

    The rows may have been sorted, and a row that was added needs only its document and its words.
    """
    documents: dict[tuple[str, str], tuple[Example, list[Span]]] = {}
    used = used_statuses(map(status_cells, given.records()))
    for row, document, text in _with_texts(given):
        example = row.example(text, row=None)
        if not given.has("document"):  # the column `id` holds concepts
            example.id = len(documents)
        _, found = documents.setdefault((document, text), (example, []))
        if given.labelled and row.get("text") is not None:
            found.append(_span(row, text, used, given.notes))
    ids = Counter(document for document, _ in documents if document)
    ambiguous = sum(count > 1 for count in ids.values())
    given.notes["documents whose rows differ in their text (each text is read apart)"] += ambiguous
    given.was_read.clear()  # the other columns are there for the reviewer
    for example, found in documents.values():
        if given.labelled:
            example.label = spans.deduplicate(found, given.notes)
        yield example


def _with_texts(given: DataInput) -> Iterator[tuple[Record, str, str]]:
    """Yield each row with its document's id and text. The text may be in another row."""
    column = given.table.column(WHOLE_TEXT)
    rows = [
        (row, as_text(row.get("document")), row.text([column], has_offsets=True))
        for row in given.records()
    ]
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    for _, document, text in rows:
        if text.strip():
            texts[document][text] = None
    named = {text: document for document, own in texts.items() if document for text in own}
    above: dict[str, str] = {}
    for row, document, text in rows:
        document = document or named.get(text, "")  # a row that was added may have only the text
        has_span = row.get("text") is not None or row.get("start") is not None
        if text.strip():
            above[document] = text
        elif has_span:
            text = _text_from_other_row(row, document, [*texts[document]], above.get(document))
        elif texts[document]:
            continue  # another row has the text, and this one adds nothing to it
        yield row, document, text


def _text_from_other_row(row: Record, document: str, texts: list[str], above: str | None) -> str:
    """Return the text of a row that lacks it.

    If several texts share the document's id, the row's words and their context tell which is meant.
    """
    if not texts:
        raise KnowgraftError(
            f"{row.where}: no row of the document {document!r} has its {WHOLE_TEXT}. A long text "
            "is written only in its first row. Put that row back (to reject its span, empty "
            "`text`), or paste the text into this one."
        )
    fitting = texts if len(texts) == 1 else [text for text in texts if _fits(row, text)]
    # A row that was added has no context, and may stand anywhere.
    if above is not None and above in fitting and (row.get("left") or row.get("right")):
        return above
    if len(fitting) != 1:
        raise KnowgraftError(
            f"{row.where}: several texts have the id {document!r}. Fill in this row's {WHOLE_TEXT}."
        )
    return fitting[0]


def _fits(row: Record, text: str) -> bool:
    start, end = as_number(row.get("start")), as_number(row.get("end"))
    near = text[max(0, int(start or 0) - CONTEXT) : None if end is None else int(end) + CONTEXT]
    left, words, right = (as_text(row.get(name)) for name in ("left", "text", "right"))
    return left in near and right in near and words in (near if end is not None else text)


def _likely_start(row: Record, text: str, words: str) -> float | None:
    """Return where a row's words start, by whichever of its offsets and its context are left."""
    start, end = as_number(row.get("start")), as_number(row.get("end"))
    if start is not None or end is not None:
        return max(0, (end or 0) - len(words)) if start is None else start
    left, right = (re.escape(as_text(row.get(name))) for name in ("left", "right"))
    pattern = rf"{left}\s*({re.escape(words)})\s*{right}"
    found = re.search(pattern, text) if left or right else None
    return found.start(1) if found else None


def _span(row: Record, text: str, used: list[str], notes: Counter[str]) -> Span:
    """Locate a row's span by its words, so that a reviewer need not count characters.

    If the words occur several times, `start` tells which are meant.
    """
    words, start = as_text(row.get("text")), as_number(row.get("start"))
    if words not in text:
        raise KnowgraftError(f"{row.where}: {words!r} is not in the text of its document.")
    place = spans.locate_answer(text, words, _likely_start(row, text, words), row.where, Counter())
    is_moved = start is not None and place[:2] != (start, as_number(row.get("end")) or place.end)
    notes["spans moved to where their words are"] += is_moved
    label = as_key(row.get("label")) or spans.UNTYPED
    statuses = statuses_in(status_cells(row), used, row.where)
    return Span(*place[:2], label, spans.ids_in_cells(row.get("id")), statuses)
