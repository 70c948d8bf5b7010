"""Read terms to look up: a row's whole text, a span that the row marks, or annotated spans."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from knowgraft._support.files.cells import as_list, as_number, as_text
from knowgraft._support.files.documents import BULLET, document_text
from knowgraft._support.files.source import Source
from knowgraft.data import Data, DataInput, Example, Record, Span, spans
from knowgraft.data.columns import find_texts
from knowgraft.data.detection import detect_layout, open_input, with_report
from knowgraft.data.layouts import LAYOUTS, mention_rows
from knowgraft.data.layouts.documents import READERS
from knowgraft.data.options import DataOptions
from knowgraft.text.tokens import inside_word

TERM_COLUMNS = ("term", "mention", "phrase")
TERM_HEADERS = (*TERM_COLUMNS, "terms", "name", "start")
GOLD_COLUMNS = ("labels", "label", "ids", "conceptids", "conceptid", "kbid", "cui")


def read_terms(
    data: Any, options: DataOptions | None = None, keep: bool = False
) -> Iterator[Example]:
    """Yield an example for each term, in the file's order.

    `marked[0]` is the term's extent in `texts[0]`. If the file gives the term's concepts, `label`
    holds one `Span` with their ids. Otherwise it is None.
    """
    if isinstance(data, Data):
        return iter(data.examples)
    # A span that a model predicted can be looked up like any other.
    options = replace(options or DataOptions(), use_predictions=True)
    given = open_input(data, options, labelled=False, remembered={}, keep=keep)
    given.headers = TERM_HEADERS
    layout = detect_layout(given)
    examples: Iterable[Example]
    if layout == "lines" and len(given.sources) == 1:
        examples = _line_terms(given.sources[0])
    elif layout == "text_documents" and len(given.sources) == 1:
        examples = _document_terms(given.sources[0])
    elif layout in ("lines", "folders", "text_documents", "annif"):
        examples = map(_mark_whole_text, LAYOUTS[layout].read(given).examples)
    elif layout in (*READERS, "token_rows"):
        given.labelled = True
        examples = _annotated_terms(LAYOUTS[layout].read(given).examples, given)
    else:
        examples = _row_terms(given.with_table(given.table.with_blank_rows()))
    return with_report(examples, given, layout)


def _line_terms(source: Source) -> Iterator[Example]:
    """Yield each line's term. A blank line is a blank term, so that answers line up with lines."""
    done = 0
    for number, line in source.numbered():
        for index, text in enumerate([*[""] * (number - done - 1), line], done):
            yield _mark_whole_text(Example(index, (text,), where=source.at(index + 1)))
        done = number


def _document_terms(source: Source) -> Iterator[Example]:
    """Yield a term for each line, list item and cell of a document."""
    for index, line in enumerate(re.findall(r"\S[^\t\n]*", document_text(source))):
        yield _mark_whole_text(Example(index, (line.removeprefix(BULLET),), where=str(source)))


def _mark_whole_text(example: Example) -> Example:
    return replace(example, marked=((0, len(example.texts[0])),))


def _annotated_terms(documents: Iterable[Example], given: DataInput) -> Iterator[Example]:
    for document in documents:
        given.notes["texts without a span left out"] += not document.label
        for span in document.label or ():
            yield replace(document, label=(span,), marked=(span[:2],), relations=())


def _row_terms(given: DataInput) -> Iterator[Example]:
    table, options = given.table, given.options
    has_offsets = _has_offsets(given)
    # In the table that `--to mentions` writes, `id` is the concept's and not the row's.
    usual = ("id",) if given.has("id") and mention_rows.has_spans(given) else GOLD_COLUMNS
    gold = table.pick(next(iter(options.label_columns), None), *usual)
    term = table.find(*TERM_COLUMNS)
    if len(table.columns) == 1 and not options.text_columns:
        texts, gold = [0], None
    elif term is not None and not (has_offsets or options.text_columns):
        texts = [term]
    else:
        texts = find_texts(table, options, [] if gold is None else [gold])[0]
    for record in given.records():
        text = record.text(texts, has_offsets)
        place = _term_extent(record, text, None if term in texts else term, given)
        example = record.example(text, marked=(place,))
        if gold is not None:
            ids = spans.concept_ids(as_list(record.cells[gold], options.label_separator or "|"))
            example.label = (Span(*place, spans.UNTYPED, ids),)
        yield example


def _has_offsets(given: DataInput) -> bool:
    """Return whether `start` and `end` count in the row's text.

    In a table of mentions, the text is the term, and they count in its document.
    """
    return given.has("start", "end") and not (
        given.has("left", "right") or mention_rows.has_spans(given)
    )


def _term_extent(record: Record, text: str, term: int | None, given: DataInput) -> tuple[int, int]:
    start, end = record.get("start"), record.get("end")
    if not _has_offsets(given) or (start is None and end is None):
        return 0, len(text)
    quote = as_text(record.cell(term)) or None
    if as_number(end) == (as_number(start) or 0) + len(text):
        return 0, len(text)  # a table of mentions, whose offsets are into a document elsewhere
    place = spans.locate(text, start, end, quote, record.where, given.notes)
    cuts_a_word = quote is None and any(inside_word(text, offset) for offset in place)
    given.notes["terms that start or end inside a word (check the offsets)"] += cuts_a_word
    return place
