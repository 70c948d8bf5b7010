"""Annif's corpora: a folder of texts with their subjects, or a text and its URIs on each line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key, as_structure, as_text
from knowgraft._support.files.json_files import parse_json
from knowgraft._support.files.source import Source
from knowgraft.data import Data, DataInput, Example
from knowgraft.data.notes import UNANNOTATED

_URI = re.compile(r"<(\w+:[^<>\s]+)>|(https?://[^\s|;,]+)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
"""A cell as a spreadsheet quotes it."""
_SUBJECT_FILES = (".tsv", ".key")


def corpus_files(sources: list[Source]) -> list[Source]:
    """Return a folder's files if they are texts beside their subjects, or JSON documents."""
    texts = {source.stem for source in sources if source.suffix == ".txt"}
    beside = [source for source in sources if source.suffix in _SUBJECT_FILES]
    paired = [source for source in beside if source.stem in texts]
    if len(paired) > len(beside) / 2 and all(map(_lists_subjects, paired[:5])):
        return [source for source in sources if source.suffix in (".txt", *_SUBJECT_FILES)]
    records = [source for source in sources if source.suffix == ".json"]
    if len(records) <= max(1, len(sources) / 2):
        return []
    first = parse_json(records[0].text(), records[0])
    return records if isinstance(first, dict) and {"text", "subjects"} <= first.keys() else []


def _lists_subjects(source: Source) -> bool:
    """Tell a file of subjects from a table that happens to share a text's name."""
    return all(_subject_in(line) for line in source.head.splitlines()[:20] if "\t" in line.strip())


def detect(given: DataInput) -> bool:
    if len(given.sources) > 1:
        return bool(corpus_files(given.sources))
    if given.options.text_columns or given.options.label_columns:
        return False
    return _is_short_texts(given) and (
        not given.labelled or given.options.task in (None, "multilabel")
    )


def _is_short_texts(given: DataInput) -> bool:
    """Tell whether each line is a text, a tab and URIs. Tabs may divide those, too."""
    lines = [line.partition("\t") for line in given.head.splitlines()[:20] if line.strip()]
    words = [word for _, _, rest in lines[:-1] or lines for word in rest.split()]
    # One bare URI on each line is a class.
    is_annif = any("<" in rest or len(rest.split()) > 1 for _, _, rest in lines)
    return is_annif and bool(words) and all(map(_URI.fullmatch, words))


def read(given: DataInput) -> Data:
    if len(given.sources) == 1:
        examples = _short_texts(given.sources[0])
    elif given.sources[0].suffix == ".json":
        examples = map(_json_document, given.sources)
    else:
        examples = _text_files(given.sources)
    task = None if given.labelled else given.options.task
    return Data(task or "multilabel", _as_wanted(examples, given))


def _as_wanted(examples: Iterator[Example], given: DataInput) -> Iterator[Example]:
    for example in examples:
        if not given.labelled:
            yield replace(example, label=None)
        elif example.label is None:
            given.notes[UNANNOTATED] += 1
        else:
            yield example


def _short_texts(source: Source) -> Iterator[Example]:
    for index, (number, line) in enumerate(source.numbered()):
        text, tab, rest = line.partition("\t")
        if stray := [word for word in rest.split() if not _URI.fullmatch(word)]:
            raise KnowgraftError(
                f"{source.at(number)}: expected only URIs after the tab, but found {stray[0]!r}."
            )
        if quoted := _QUOTED.fullmatch(text):
            text = quoted[1].replace('""', '"')
        label = subjects(rest) if tab else None
        yield Example(index, (text.strip(),), label, where=source.at(number))


def _text_files(sources: list[Source]) -> Iterator[Example]:
    by_name = {source.name: source for source in sources}
    for source in (source for source in sources if source.suffix == ".txt"):
        beside = (by_name.get(source.stem + suffix) for suffix in _SUBJECT_FILES)
        label = None
        if listing := next(filter(None, beside), None):
            lines = [line for _, line in listing.numbered()]
            label = subjects([_subject_in(line) or line for line in lines])
        yield Example(source.title, (source.text(),), label, where=str(source))


def _json_document(source: Source) -> Example:
    record = parse_json(source.text(), source)
    label = subjects(record["subjects"]) if "subjects" in record else None
    id = as_text(record.get("document_id")) or source.title
    return Example(id, (as_text(record["text"]),), label, where=str(source))


def _subject_in(line: str) -> str | None:
    """Return the URI with which a line of a subject file begins."""
    found = _URI.fullmatch(line.partition("\t")[0].strip())
    return found and (found[1] or found[2])


def subjects(cell: Any) -> tuple[str, ...]:
    """Return the subjects of a list, or of a text of URIs. An object gives its URI or its label."""
    listed = as_structure(cell)
    items = listed if isinstance(listed, list) else as_text(cell).split()
    names = ((one.get("uri") or one["label"]) if isinstance(one, dict) else one for one in items)
    return tuple(dict.fromkeys(_subject_in(name) or name for name in map(as_key, names) if name))
