"""Terms to look up: a row's whole text, a span that the row marks in it, or annotated spans."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from knowgraft._support.files.cells import as_list, as_number, as_text
from knowgraft.data import DataInput, Example, Record, Span, spans
from knowgraft.data.columns import find_texts
from knowgraft.data.layouts import LAYOUTS
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import detect_layout, open_given, reported
from knowgraft.text.tokens import inside_word

_TERMS = ("term", "mention", "phrase")
_GOLD = ("labels", "label", "ids", "conceptids", "conceptid", "kbid", "cui")


def read_terms(
    data: Any, options: DataOptions | None = None, keep: bool = False
) -> Iterator[Example]:
    """One example for each term, in the file's order. `marked[0]` is its place in `texts[0]`.

    Where the file gives the term's concepts, `label` is one `Span` with their ids, else None.
    """
    # A predicted span is as good a term as any.
    options = replace(options or DataOptions(), use_predictions=True)
    given = open_given(data, options, labelled=False, remembered={})
    given.keeps = keep
    given.headers = (*_TERMS, "terms", "name", "start")
    layout = given.options.layout or detect_layout(given)
    examples: Iterable[Example]
    if layout == "lines" and len(given.sources) == 1:
        examples = _column(given.sources[0].numbered(), 1, given.sources[0].at)
    elif layout in ("lines", "folders"):
        examples = map(_whole, LAYOUTS[layout].read(given).examples)
    elif layout in ("brat", "pubtator", "conll", "tokens", "token_rows", "spacy", "annotations"):
        given.labelled = True
        examples = _annotated(LAYOUTS[layout].read(given).examples, given)
    elif len(given.table.columns) == 1 and (start := given.table.start):
        table = given.table
        for name in given.options.text_columns:
            table.column(name)  # a wrong name is still a mistake
        cells = ((number, as_text(cell)) for number, (cell,) in table)
        examples = _column(cells, start, table.at, breaks_count=table.unit == "line")
    else:
        examples = _rows(given)
    return reported(examples, given, data, layout)


def _column(
    cells: Iterable[tuple[int, str]],
    start: int,
    at: Callable[[int], str],
    breaks_count: bool = False,
) -> Iterator[Example]:
    """A gap in a lone column is a blank term, so that answers line up with the column."""
    ids, expected = itertools.count(), start
    for number, text in cells:
        for blank in range(expected, number):
            yield _whole(Example(next(ids), ("",), where=at(blank)))
        yield _whole(Example(next(ids), (text,), where=at(number)))
        expected = number + 1 + breaks_count * text.count("\n")


def _whole(example: Example) -> Example:
    return replace(example, marked=((0, len(example.texts[0])),))


def _annotated(documents: Iterable[Example], given: DataInput) -> Iterator[Example]:
    for document in documents:
        given.notes["texts without a span left out"] += not document.label
        for span in document.label or ():
            yield replace(document, label=(span,), marked=(span[:2],), relations=())


def _rows(given: DataInput) -> Iterator[Example]:
    table, options = given.table, given.options
    has_offsets = _has_offsets(given)
    # In the table that `--to mentions` writes, `id` is the concept's and not the row's.
    usual = ("id",) if given.has("document", "left", "right", "id") else _GOLD
    gold = table.pick(next(iter(options.label_columns), None), *usual)
    term = table.find(*_TERMS)
    if term is not None and not (has_offsets or options.text_columns):
        texts = [term]
    else:
        texts = find_texts(table, options, [] if gold is None else [gold])[0]
    for record in given.records():
        text = record.text(texts, has_offsets)
        place = _place(record, text, None if term in texts else term, given)
        example = record.example(text, marked=(place,))
        if gold is not None:
            ids = spans.concept_ids(as_list(record.cells[gold], options.label_separator or "|"))
            example.label = (Span(*place, spans.UNTYPED, ids),)
        yield example


def _has_offsets(given: DataInput) -> bool:
    """Between `left` and `right`, a row's text is the term, and offsets count in its document."""
    return given.has("start", "end") and not given.has("left", "right")


def _place(record: Record, text: str, term: int | None, given: DataInput) -> tuple[int, int]:
    start, end = record.get("start"), record.get("end")
    if not _has_offsets(given) or (start is None and end is None):
        return 0, len(text)
    quote = None if term is None else as_text(record.cells[term]) or None
    if as_number(end) == (as_number(start) or 0) + len(text):
        return 0, len(text)  # a table of mentions, whose offsets are into a document elsewhere
    place = spans.locate(text, start, end, quote, record.where, given.notes)
    cuts_a_word = quote is None and any(inside_word(text, offset) for offset in place)
    given.notes["terms that start or end inside a word (check the offsets)"] += cuts_a_word
    return place
