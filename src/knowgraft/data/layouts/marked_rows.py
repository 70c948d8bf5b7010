"""A text in each row with the span to type, or with the two spans to relate.

A span is given by tags in the text, by offsets, by its words, or by an object that holds those.
Where the text is a list of tokens, offsets count tokens.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
from knowgraft.data.layouts import labelled
from knowgraft.data.span_columns import SpanColumns
from knowgraft.data.target_spans import ROLES, Extent

TOKENS = ("tokens", "token", "words")
_LABELS = {
    "typing": ("labels", "label", "types", "type", "entitytypes", "entitytype"),
    "relation": ("relation", "label", "labels", "rel", "relationtype", "predicate", "relationship"),
}


class _Said(NamedTuple):
    """What a row says of one span."""

    words: str = ""
    start: Any = None
    end: Any = None
    ids: tuple[str, ...] = ()
    is_quote: bool = True
    """False for an entity's name, which its text may spell another way."""


def detect(given: DataInput) -> bool:
    return given.options.task in ROLES


def likely_task(given: DataInput) -> str | None:
    """For a table that is read as whole texts, although it marks spans."""
    texts = [cell for row in given.table.sample[:5] for cell in row if isinstance(cell, str)]
    if tagged := [text.lower() for text in texts if target_spans.has_tags(text)]:
        return "relation" if "/e2" in tagged[0] else "typing"
    longest = max(map(len, texts), default=0)
    for task, roles in reversed(ROLES.items()):
        for side in span_columns.find(given, roles)[:1]:
            # A transcript has a start and an end too, in seconds.
            ends = [] if side.end is None else given.table.values(side.end)[:5]
            if ends and all(as_text(end).isdecimal() and float(end) <= longest for end in ends):
                return task
    return None


def read(
    given: DataInput,
    task: str | None = None,
    inclusive: bool = False,
    escapes: Mapping[str, str] | None = None,
) -> Data:
    """With `inclusive`, a span's end is its last token. `escapes` gives what tokens stand for."""
    task = task or given.options.task
    if task not in ROLES:
        raise KnowgraftError("Say what the spans are for: --task typing or --task relation.")
    table, options = given.table, given.chosen
    sides = span_columns.find(given, ROLES[task])
    taken = [column for side in sides for column in side.used]
    tokens = table.find(*options.text_columns[:1] or TOKENS)
    has_tokens = tokens is not None and isinstance(given.first(table.columns[tokens]), list)
    labels = _label_columns(given, task, taken)
    if tokens is not None and has_tokens:
        texts = [tokens]
    elif not table.named and not (given.labelled or options.text_columns):
        texts, has_tokens = [0], False
    else:
        texts, has_tokens = columns.find_texts(table, options, [*taken, *labels])[0], False

    parse = labelled.label_parser(given, task == "typing", labels) if labels else lambda _: None
    rows = _Rows(given, ROLES[task], texts, sides, has_tokens, inclusive, escapes or {})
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
class _Rows:
    given: DataInput
    roles: Sequence[str]
    texts: list[int]
    sides: list[SpanColumns]
    has_tokens: bool
    inclusive: bool
    escapes: Mapping[str, str]

    def examples(self, parse: Callable[[Record], Any]) -> Iterator[Example]:
        for record in self.given.records():
            words = self._tokens(record) if self.has_tokens else None
            text = " ".join(words) if words else record.text(self.texts, has_offsets=True)
            said = [_said(record, side) for side in self.sides]
            if not said or target_spans.has_closing_tag(text):
                text, marked = self._by_tags(text, record.where)
            else:
                each = zip(self.roles, said, strict=True)
                marked = tuple(self._place(text, words, *own, record.where) for own in each)
            ids = tuple(own.ids for own in said)
            fields = {"marked": marked, "marked_ids": ids if any(ids) else ()}
            yield record.example(text, label=parse(record), **fields)

    def _tokens(self, record: Record) -> list[str]:
        words = as_structure(record.cells[self.texts[0]])
        if not isinstance(words, list) or not words:
            raise KnowgraftError(f"{record.where}: expected a list of tokens, as in the first row.")
        return [
            self.escapes.get(word, word) if isinstance(word, str) else as_text(word)
            for word in words
        ]

    def _by_tags(self, text: str, where: str) -> tuple[str, tuple[Extent, ...]]:
        if target_spans.has_tags(text):
            return target_spans.untagged(text, len(self.roles), where)
        tags = " and ".join(f"<e{n}>...</e{n}>" for n in range(1, len(self.roles) + 1))
        raise KnowgraftError(
            f"{where}: nothing says which words the {' and the '.join(self.roles)} "
            f"{'are' if self.roles[1:] else 'is'}. Put {tags} in the text, or give "
            f"{' and '.join(self.roles)} as columns (see --span-column)."
        )

    def _place(
        self, text: str, words: list[str] | None, role: str, said: _Said, where: str
    ) -> Extent:
        if is_empty(said.start) and is_empty(said.end):
            if not said.words:
                raise KnowgraftError(f"{where}: the {role} is empty. Give its words or offsets.")
            return target_spans.by_words(text, said.words, role, where)
        quote, notes = said.words if said.is_quote else "", self.given.notes
        if not words:
            return target_spans.by_characters(text, said.start, said.end, quote, where, notes)
        quote = " ".join(self.escapes.get(word, word) for word in quote.split())
        return target_spans.by_tokens(
            words, said.start, said.end, self.inclusive, quote, where, notes
        )


def _said(record: Record, side: SpanColumns) -> _Said:
    cell, start, end, ids = (None if c is None else record.cells[c] for c in side)
    whole = as_structure(cell)
    if isinstance(whole, dict) and _are_mentions(whole.get("indices")):  # Hugging Face's FewRel
        whole = [whole.get("text"), whole.get("type"), whole["indices"]]
    if isinstance(whole, dict):
        start, end = whole.get("pos") or (whole.get("start", start), whole.get("end", end))
        quote, ids = as_text(whole.get("text")), [*spans.ids_in(whole), *spans.concept_ids(ids)]
        words = quote or as_text(whole.get("name"))
        return _Said(words, start, end, spans.concept_ids(ids), bool(quote))
    if isinstance(whole, list) and len(whole) == 3 and _are_mentions(whole[2]):
        name, id, (tokens, *_) = whole
        return _Said(as_text(name), tokens[0], tokens[-1] + 1, spans.concept_ids(id), False)
    if isinstance(cell, list) and all(isinstance(word, str) for word in cell):
        cell = " ".join(cell)
    if isinstance(whole, list | tuple) and [*map(type, whole)] == [int, int] and start is None:
        return _Said("", whole[0], whole[1], spans.concept_ids(ids))
    is_name = side.words is not None and record.table.columns[side.words].lower().endswith("name")
    return _Said(as_text(cell), start, end, spans.concept_ids(as_structure(ids)), not is_name)


def _are_mentions(value: Any) -> bool:
    """As FewRel has them after an entity's name and id: the token numbers of each."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], list)
