"""Texts with character spans, from Prodigy, doccano, GSC+ or Label Studio's short export."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from knowgraft._support.files.cells import as_key, as_structure, as_text
from knowgraft.data import Data, DataInput, Example, Record, Span, spans
from knowgraft.data.columns import find_texts
from knowgraft.data.layouts import label_studio
from knowgraft.data.notes import REJECTED
from knowgraft.data.records import is_gold
from knowgraft.data.statuses import statuses_in, used_statuses

_Item = Mapping[str, Any]
_SPANS = ("spans", "entities", "label", "labels", "annotations")


def detect(given: DataInput) -> bool:
    if given.options.task is not None:
        return given.options.task == "tagging"
    return has_spans(given)


def has_spans(given: DataInput) -> bool:
    return label_studio.detect(given) or _span_column(given) is not None


def read(given: DataInput) -> Data:
    if label_studio.detect(given):
        return label_studio.read(given)
    table, column = given.table, _span_column(given)
    if column is None:
        column = table.find(*given.chosen.label_columns, *_SPANS)
    texts = find_texts(table, given.chosen, [] if column is None else [column])[0]
    chosen = given.named_columns() | {"text_columns": [table.columns[c] for c in texts]}
    return Data("tagging", _rows(given, texts, column), columns=chosen)


def _span_column(given: DataInput) -> int | None:
    for name in given.chosen.label_columns or _SPANS:
        column = given.table.find(name)
        for cell in [] if column is None else map(as_structure, given.table.values(column)):
            first = cell[0] if isinstance(cell, list) and cell else None
            has_start = isinstance(first, dict) and ("start" in first or "start_offset" in first)
            if has_start or isinstance(first, list | tuple):
                return column
    has_gold = not given.chosen.label_columns and any(map(is_gold, given.mentions))
    return given.table.find("mentions") if has_gold else None


def _rows(given: DataInput, texts: list[int], column: int | None) -> Iterator[Example]:
    in_mentions = column == given.table.find("mentions") and any(map(is_gold, given.mentions))
    listed = [column, given.table.find("mentions")] if given.labelled else []
    statuses = used_statuses(_objects(given, {c for c in listed if c is not None}))
    for record in given.records():
        text = record.text(texts, has_offsets=True)
        if not given.labelled or column is None:
            yield record.example(text)
        elif record.is_rejected:
            given.notes[REJECTED] += 1
        else:
            items = _gold_items(record, None if in_mentions else column)
            yield _annotated_example(record, text, items, statuses, given.notes)


def _objects(given: DataInput, columns: set[int]) -> Iterator[_Item]:
    """Yield the annotated spans that are JSON objects, leaving out another linker's mentions."""
    mentions = given.table.find("mentions")
    for _, cells in given.table if columns else ():
        for column in columns:
            items = as_structure(cells[column])
            for item in items if isinstance(items, list) else ():
                if is_gold(item) if column == mentions else isinstance(item, dict):
                    yield item


def _gold_items(record: Record, column: int | None) -> list[Any]:
    """Return the items of the spans' column, and the gold mentions, whose labels are ids."""
    mentions = [item for item in record.mentions or () if is_gold(item)]
    gold = [item | {"labels": None, "id": None, "ids": item["labels"]} for item in mentions]
    listed = None if column is None else as_structure(record.cells[column])
    return [*(listed or ()), *gold]


def _annotated_example(
    record: Record, text: str, listed: list[Any], used: list[str], notes: Counter[str]
) -> Example:
    gold: list[Span] = []
    by_key: dict[object, Span] = {}
    for item in listed:
        if not isinstance(item, dict):
            item = dict(zip(("start", "end", "label", "text"), item, strict=False))
        place = _locate(item, text, record, notes)
        has_doccano_row_id = "start_offset" in item and type(item.get("id")) is int
        ids = spans.ids_in(item | {"id": None} if has_doccano_row_id else item)
        known = [status for status in used if item.get(status, False) is not None]
        statuses = statuses_in(item, known, record.where)
        gold += [Span(*place, as_key(label), ids, statuses) for label in _labels(item)]
        by_key[place] = by_key[as_text(item.get("id")) or place] = gold[-1]

    def end_key(relation: _Item, prodigy: str, doccano: str) -> object:
        if not (item := relation.get(prodigy)):
            return as_text(relation.get(doccano))
        place = _locate(item, text, record, Counter())
        # Prodigy also relates words that are not annotated spans.
        by_key.setdefault(place, Span(*place, item.get("label") or ""))
        return place

    relation_rows = []
    for item in as_structure(record.get("relations")) or ():
        item = item if isinstance(item, dict) else {}
        head, tail = end_key(item, "head_span", "from_id"), end_key(item, "child_span", "to_id")
        relation_rows.append((item.get("label", item.get("type")), head, tail))
    relations = spans.build_relations(relation_rows, by_key, notes)
    return record.example(text, label=spans.deduplicate(gold, notes), relations=relations)


def _labels(item: _Item) -> list[Any]:
    if item.get("labels"):
        return item["labels"]
    label = item.get("label", item.get("type"))
    if label in (None, "") and spans.has_id_key(item):
        return [spans.UNTYPED]
    return [label or item["label"]]


def _locate(item: _Item, text: str, record: Record, notes: Counter[str]) -> tuple[int, int]:
    start, end = (item.get(key, item.get(f"{key}_offset")) for key in ("start", "end"))
    quote = item.get("text")
    # Prodigy quotes a span through its tokens.
    if quote is None and "token_start" in item and (tokens := record.get("tokens")):
        inside = tokens[item["token_start"] : item["token_end"] + 1]
        quote = "".join(t["text"] + " " * t.get("ws", True) for t in inside).strip()
        quote = None if "".join(quote.split()) == "".join(text[start:end].split()) else quote
    if quote is None and "token_start" not in item and "ids" not in item:
        return spans.locate_words(text, start, end, record.where, notes)
    return spans.locate(text, start, end, quote, record.where, notes)
