"""A text in each row with the span to type, or with the two spans to relate.

A span is given by tags in the text, by offsets, by its words, or by an object that holds those.
Where the text is a list of tokens, offsets count tokens.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_list, as_structure, as_text, is_empty
from knowgraft.data import (
    Data,
    DataInput,
    Example,
    Record,
    columns,
    span_columns,
    spans,
    target_spans,
)
from knowgraft.data.label_parsers import LabelParser, label_parser
from knowgraft.data.span_columns import SpanColumns
from knowgraft.data.target_spans import ROLES, Extent

TOKENS = ("tokens", "token", "words")
_LABELS = {
    "typing": ("labels", "label", "types", "type", "entitytypes", "entitytype"),
    "relation": ("relation", "label", "labels", "rel", "relationtype", "predicate", "relationship"),
}


class _SpanCells(NamedTuple):
    """The values that a row gives for one span."""

    words: str = ""
    start: Any = None
    end: Any = None
    ids: tuple[str, ...] = ()
    is_quote: bool = True
    """False if `words` is an entity's name, which the text may spell another way."""


def detect(given: DataInput) -> bool:
    return given.options.task in ROLES


def likely_task(given: DataInput) -> str | None:
    """Return the task that a table's tags or offsets suggest, if it marks spans."""
    texts = [cell for row in given.table.sample[:5] for cell in row if isinstance(cell, str)]
    if tagged := [text.lower() for text in texts if target_spans.has_closing_tag(text)]:
        return "relation" if "/e2" in tagged[0] else "typing"
    longest = max(map(len, texts), default=0)
    for task, roles in reversed(ROLES.items()):
        by_role = span_columns.find(given, roles)
        column = by_role[0].end if by_role else None
        ends = [] if column is None else given.table.values(column)[:5]
        # A transcript has a start and an end too, in seconds.
        if ends and all(as_text(end).isdecimal() and float(end) <= longest for end in ends):
            return task
    return None


def read(
    given: DataInput,
    task: str | None = None,
    inclusive: bool = False,
    escapes: Mapping[str, str] | None = None,
) -> Data:
    """Read the rows for typing or relation.

    With `inclusive`, a span's end is its last token. `escapes` maps tokens such as -LRB- to their
    text.
    """
    task = task or given.options.task
    if task not in ROLES:
        raise KnowgraftError("Say what the spans are for: --task typing or --task relation.")
    table, options = given.table, given.chosen
    by_role = span_columns.find(given, ROLES[task])
    taken = [column for role_columns in by_role for column in role_columns.used]
    tokens = table.find(*options.text_columns[:1] or TOKENS)
    has_tokens = tokens is not None and isinstance(given.first(table.columns[tokens]), list)
    labels = _label_columns(given, task, taken)
    if tokens is not None and has_tokens:
        texts = [tokens]
    elif not table.named and not (given.labelled or options.text_columns):
        texts = [0]
    else:
        texts = columns.find_texts(table, options, [*taken, *labels])[0]

    parse = label_parser(given, task == "typing", labels) if labels else lambda _: None
    rows = _RowReader(given, ROLES[task], texts, by_role, has_tokens, inclusive, escapes or {})
    chosen = given.named_columns()
    if table.named:
        chosen |= {"text_columns": [table.columns[column] for column in texts]}
        chosen |= {"label_columns": [table.columns[column] for column in labels]}
    names = [name for column in labels for cell in table.values(column) for name in as_list(cell)]
    names += [name for column in labels for name in table.classes.get(table.columns[column], ())]
    is_semeval = task == "relation" and any(target_spans.undirected(name) != name for name in names)
    return Data(task, rows.examples(parse), "macro_f1" if is_semeval else None, chosen)


def _label_columns(given: DataInput, task: str, taken: Sequence[int]) -> list[int]:
    table, options = given.table, given.chosen
    if not given.labelled:
        return []
    usual = None if options.label_columns else table.find(*_LABELS[task])
    if usual is not None and usual not in taken:
        return [usual]
    known = tuple(table.columns[column] for column in taken)
    kind = "multilabel" if task == "typing" else "classification"
    return columns.find_labels(table, replace(options, task=kind, pair_columns=known))


@dataclass
class _RowReader:
    given: DataInput
    roles: Sequence[str]
    texts: list[int]
    by_role: list[SpanColumns]
    has_tokens: bool
    inclusive: bool
    escapes: Mapping[str, str]

    def examples(self, parse: LabelParser) -> Iterator[Example]:
        for record in self.given.records():
            words = self._tokens(record) if self.has_tokens else None
            text = " ".join(words) if words else record.text(self.texts, has_offsets=True)
            row_spans = [_read_span(record, role_columns) for role_columns in self.by_role]
            if not row_spans or target_spans.has_closing_tag(text):
                text, marked = target_spans.require_tags(text, self.roles, record.where)
            else:
                marked = tuple(
                    self._locate(text, words, role, span, record.where)
                    for role, span in zip(self.roles, row_spans, strict=True)
                )
            ids = tuple(span.ids for span in row_spans)
            marked_ids = ids if any(ids) else ()
            yield record.example(text, label=parse(record), marked=marked, marked_ids=marked_ids)

    def _tokens(self, record: Record) -> list[str]:
        words = as_structure(record.cells[self.texts[0]])
        if not isinstance(words, list) or not words:
            raise KnowgraftError(f"{record.where}: expected a list of tokens, as in the first row.")
        return [
            self.escapes.get(word, word) if isinstance(word, str) else as_text(word)
            for word in words
        ]

    def _locate(
        self, text: str, words: list[str] | None, role: str, span: _SpanCells, where: str
    ) -> Extent:
        if is_empty(span.start) and is_empty(span.end):
            if not span.words:
                raise KnowgraftError(f"{where}: the {role} is empty. Give its words or offsets.")
            return target_spans.by_words(text, span.words, role, where)
        quote, notes = span.words if span.is_quote else "", self.given.notes
        if not words:
            return target_spans.by_characters(text, span.start, span.end, quote, where, notes)
        quote = " ".join(self.escapes.get(word, word) for word in quote.split())
        return target_spans.by_tokens(
            words, span.start, span.end, self.inclusive, quote, where, notes
        )


def _read_span(record: Record, role_columns: SpanColumns) -> _SpanCells:
    cell, start, end, ids = map(record.cell, role_columns)
    value = as_structure(cell)
    # Hugging Face's copy of FewRel has an object where the original has a list.
    if isinstance(value, dict) and _is_token_index_list(value.get("indices")):
        value = [value.get("text"), value.get("type"), value["indices"]]
    if isinstance(value, dict):
        start, end = value.get("pos") or (value.get("start", start), value.get("end", end))
        quote = as_text(value.get("text"))
        ids = [*spans.ids_in(value), *spans.concept_ids(ids)]
        words = quote or as_text(value.get("name"))
        return _SpanCells(words, start, end, spans.concept_ids(ids), bool(quote))
    if isinstance(value, list) and len(value) == 3 and _is_token_index_list(value[2]):
        name, id, (tokens, *_) = value
        return _SpanCells(as_text(name), tokens[0], tokens[-1] + 1, spans.concept_ids(id), False)
    if isinstance(cell, list) and all(isinstance(word, str) for word in cell):
        cell = " ".join(cell)
    if isinstance(value, list | tuple) and [*map(type, value)] == [int, int] and start is None:
        return _SpanCells("", value[0], value[1], spans.concept_ids(ids))
    column = role_columns.words
    is_name = column is not None and record.table.columns[column].lower().endswith("name")
    return _SpanCells(as_text(cell), start, end, spans.concept_ids(as_structure(ids)), not is_name)


def _is_token_index_list(value: Any) -> bool:
    """Return whether this is FewRel's list of the token indices of each mention of an entity."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], list)
