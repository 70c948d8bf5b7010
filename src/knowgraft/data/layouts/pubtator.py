"""PubTator: a title, an abstract and their mentions. The text is the two, joined by a space."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft.data import Data, DataInput, Example, Relation, Span, spans
from knowgraft.data.statuses import statuses_in
from knowgraft.text.assertions import STATUSES

_TEXT = re.compile(r"([^|\s]+)\|([ta])\|(.*)")


class Document(NamedTuple):
    id: str
    text: str
    where: str
    rows: list[tuple[str, list[str]]]
    """For each annotation, its file and line, and its fields after the document's id."""


def detect(given: DataInput) -> bool:
    return re.match(r"[^|\s]+\|t\|", given.head) is not None


def read(given: DataInput) -> Data:
    return Data("tagging", _examples(given))


def _examples(given: DataInput) -> Iterator[Example]:
    source = given.sources[0]
    has_statuses = given.labelled and any(
        _status_cells(line.split("\t")[1:]) for _, line in source.numbered()
    )
    for document in documents(source):
        yield _example(document, given, STATUSES if has_statuses else ())


def _status_cells(fields: list[str]) -> dict[str, bool]:
    """Return the statuses that knowgraft lists after a mention's id."""
    names = "".join(fields[5:6]).strip().split(",")
    return dict.fromkeys(names, True) if set(names) <= set(STATUSES) else {}


def documents(source: Source) -> Iterator[Document]:
    titles = 0

    def document_number(line: tuple[int, str]) -> int:
        nonlocal titles
        if (part := _TEXT.match(line[1])) and part[2] == "t":
            titles += 1
        return titles

    for _, group in itertools.groupby(source.numbered(), document_number):
        lines = [(source.at(number), line, _TEXT.match(line)) for number, line in group]
        parts = [part for _, _, part in lines if part]
        rows = [(where, line.split("\t")[1:]) for where, line, part in lines if not part]
        # Offsets count a space at the title's end, unless an editor added it afterwards.
        filled = [part[3] for part in parts if part[3] or part[2] == "t"]
        texts = [" ".join(map(trim, filled)) for trim in (str, str.rstrip)]
        text = max(texts, key=lambda text: sum(_has_quote(text, fields) for _, fields in rows))
        yield Document(spans.unquoted_id(parts[0][1]), text, lines[0][0], rows)


def _has_quote(text: str, fields: list[str]) -> bool:
    return len(fields) > 2 and fields[0].isdecimal() and text.startswith(fields[2], int(fields[0]))


def _example(document: Document, given: DataInput, used: Sequence[str]) -> Example:
    if not given.labelled:
        return Example(document.id, (document.text,), where=document.where)
    found, relations = [], []
    for where, fields in document.rows:
        fields = [field.strip() for field in fields]
        is_mention = not fields or fields[0].isdigit()
        if is_mention and len(fields) < 4:
            raise KnowgraftError(f"{where}: expected an id, start, end, text and type, with tabs.")
        if is_mention:
            start, end, quote, label = fields[:4]
            place = spans.locate(document.text, start, end, quote, where, given.notes)
            statuses = statuses_in(_status_cells(fields), used, where)
            found.append(Span(*place, label, spans.ids_in_field("".join(fields[4:5])), statuses))
        elif len(fields) < 3:
            given.notes["relations without two ends left out"] += 1
        else:
            relations.append(Relation(*fields[:3]))
    id, text, where, _ = document
    gold = spans.deduplicate(found, given.notes)
    return Example(id, (text,), gold, where=where, relations=tuple(relations))
