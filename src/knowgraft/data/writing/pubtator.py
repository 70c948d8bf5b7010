"""PubTator: a title, an abstract and their mentions. It has no place for a confidence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from knowgraft._support.files.atomic import check_output
from knowgraft.data.spans import concept_ids, quoted_id
from knowgraft.data.statuses import true_statuses
from knowgraft.data.writing.changes import on_one_line, reporting_changes
from knowgraft.data.writing.marked_text import MarkedText
from knowgraft.data.writing.records import new_text_file

_TITLE_END = re.compile(r"(?<=\S)[\r\n]|(?<=[.!?]) ")
_NO_ID = "-1"


def check(path: Path, force: bool, *, inputs: Iterable[object]) -> None:
    check_output(path, force, inputs=inputs)


def write(texts: Iterable[MarkedText], path: Path, force: bool) -> None:
    # A lone surrogate becomes one "?", which keeps the offsets true.
    with reporting_changes(path) as changes, new_text_file(path, force, "replace") as stream:
        for marked in texts:
            stream.writelines(line + "\n" for line in _lines(marked, changes))


def _concept(id: str | None) -> str:
    return quoted_id(id, concept_ids(on_one_line(id)) == (id,)) if id else _NO_ID


def _lines(marked: MarkedText, changes: Counter[str]) -> Iterator[str]:
    id = quoted_id(str(marked.id), bool(re.fullmatch(r"[^|\s]+", str(marked.id))))
    text = on_one_line(marked.text)
    changes["texts have spaces for their line breaks and tabs"] += text != marked.text
    changes["texts lack their other columns"] += bool(marked.columns)
    # Offsets count one character between the title and the abstract.
    title_end = _TITLE_END.search(marked.text, 0, len(text) - 1)
    cut = title_end.start() if title_end else len(text)
    yield f"{id}|t|{text[:cut]}"
    yield f"{id}|a|{text[cut + 1 :]}"
    for mark in marked.marks:
        quote = text[mark.start : mark.end]
        fields = [id, mark.start, mark.end, quote, mark.label, _concept(mark.id)]
        if statuses := true_statuses(mark.statuses):
            fields.append(",".join(statuses))
        yield "\t".join(on_one_line(str(field)) for field in fields)
    yield ""
