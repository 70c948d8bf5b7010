"""brat's standoff annotations: NAME.ann beside NAME.txt."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft.data import Data, DataInput, Example, Span, spans
from knowgraft.data.statuses import status_named, statuses_in, yes_no_statuses

_ENTITY = re.compile(
    r"(?P<key>T\w+)\t(?P<label>\S+) (?P<offsets>\d+ \d+(;\d+ \d+)*)\t(?P<quote>.*)"
)
_REFERENCE = re.compile(r"N\w+\t\S+ (T\w+) (\S+)")
CONFIGURATION = "annotation.conf"
DISPLAY_NAMES = "visual.conf"
ORIGINAL_TYPE = "# knowgraft: "
"""This begins a comment that gives a type's own spelling, as JSON: ["gene", "gène"]."""
_ATTRIBUTE = re.compile(r"[AM]\w+\t(\S+) (T\w+)(?: (\S+))?")
_DECLARED_ATTRIBUTE = re.compile(r"(\S+)\s+Arg:")
_RELATION = re.compile(r"R\w+\t(\S+) \S+:(\w+) \S+:(\w+)")


def detect(given: DataInput) -> bool:
    return any(source.suffix == ".ann" for source in given.sources)


def read(given: DataInput) -> Data:
    return Data("tagging", _documents(given))


def _documents(given: DataInput) -> Iterator[Example]:
    nearby = given.sources if len(given.sources) > 1 else given.sources[0].neighbours()
    texts = {source.stem: source for source in nearby if source.suffix == ".txt"}
    used = yes_no_statuses(_attributes([*given.sources, *nearby])) if given.labelled else []
    types = dict(_original_types(nearby))
    for source in given.sources:
        if source.suffix != ".ann":
            continue
        if source.stem not in texts:
            raise KnowgraftError(f"{source}: its text, {source.stem}.txt, is missing.")
        text = texts.pop(source.stem).text()
        if given.labelled:
            yield _document(source, text, used, types, given.notes)
        else:
            yield Example(source.title, (text,), where=str(source))
    given.notes["texts without an .ann file left out"] += len(texts) * (len(given.sources) > 1)


def _original_types(sources: list[Source]) -> Iterator[tuple[str, str]]:
    """Yield the types that knowgraft respelt for brat, each with its own spelling."""
    for source in sources:
        for _, line in source.numbered() if source.name == DISPLAY_NAMES else ():
            if line.startswith(ORIGINAL_TYPE):
                yield json.loads(line.removeprefix(ORIGINAL_TYPE))


def _attributes(sources: list[Source]) -> Iterator[dict[str, Any]]:
    """Yield the attributes that the corpus declares or uses."""
    for source in {str(source): source for source in sources}.values():
        if source.suffix == ".ann" or str(source).endswith(CONFIGURATION):
            for _, line in source.numbered():
                if attribute := _ATTRIBUTE.match(line):
                    yield {attribute[1]: attribute[3] or True}
                elif declared := _DECLARED_ATTRIBUTE.match(line):
                    yield {declared[1]: True}


def _document(
    source: Source, text: str, used: list[str], types: dict[str, str], notes: Counter[str]
) -> Example:
    entities: list[tuple[str, Span]] = []
    ids: dict[str, list[str]] = defaultdict(list)
    attributes: dict[str, dict[str, Any]] = defaultdict(dict)
    relation_rows = []
    for number, line in source.numbered():
        if reference := _REFERENCE.match(line):
            ids[reference[1]].extend(spans.ids_in_field(reference[2]))
        elif relation := _RELATION.match(line):
            relation_rows.append(relation.groups())
        elif (attribute := _ATTRIBUTE.match(line)) and status_named(attribute[1]) in used:
            name, key, value = attribute.groups()
            attributes[key][name] = value or True
        elif not line.startswith("T"):
            notes["events, attributes and notes left out"] += "\tconfidence " not in line
        elif not (entity := _ENTITY.fullmatch(line)):
            raise KnowgraftError(f"{source.at(number)}: expected `T1<tab>Type start end<tab>text`.")
        elif (extent := _extent(entity["offsets"], text)) is None:
            notes["split spans left out"] += 1
        else:
            place = spans.locate(text, *extent, entity["quote"], source.at(number), notes)
            entities.append(
                (entity["key"], Span(*place, types.get(entity["label"], entity["label"])))
            )
    statuses = {key: statuses_in(attributes[key], used, str(source)) for key, _ in entities}
    entities = [(key, Span(*span, ids[key], statuses[key])) for key, span in entities]
    gold = spans.deduplicate((span for _, span in entities), notes)
    relations = spans.build_relations(relation_rows, dict(entities), notes)
    return Example(source.title, (text,), gold, where=str(source), relations=relations)


def _extent(offsets: str, text: str) -> tuple[int, int] | None:
    """Return a span's start and end, or None if words lie between its fragments.

    brat also splits a span at the end of a line, so fragments with only white space between them
    are one span.
    """
    start, *inner, end = map(int, re.findall(r"\d+", offsets))
    gaps = (text[first:last] for first, last in zip(inner[::2], inner[1::2], strict=True))
    return (start, end) if all(map(str.isspace, gaps)) else None
