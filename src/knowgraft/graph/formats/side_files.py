"""Names and descriptions in files beside a table of triples, as link-prediction data has them."""

import re
from collections.abc import Iterator

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.json_files import is_json, parse_json
from knowgraft._support.files.source import Source
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder

_SIDE_FILE = re.compile(
    r"(entity|relation)[2_](name|label|text|textlong|des|desc|description)s?\.\w+"
    r"|(entities|relations)\.json"
)
_TRIPLE_FILE = re.compile(r"(train|valid|dev|test|triples|edges|kg|graph)\b.*")


def is_side_file(source: Source) -> bool:
    return _SIDE_FILE.fullmatch(source.name) is not None


def find_side_files(sources: list[Source]) -> list[Source]:
    """Return the side files among the sources, and those beside train.txt and the like."""
    neighbours = [n for s in sources if _TRIPLE_FILE.fullmatch(s.name) for n in s.neighbours()]
    return list(dict.fromkeys(filter(is_side_file, [*sources, *neighbours])))


def read(source: Source, builder: GraphBuilder) -> None:
    log.info(f"Reading {source} (names and descriptions).")
    for id, label, description in _entries(source):
        if source.name.startswith("relation"):
            builder.about.relation_labels[id] = label or ""
        elif id in builder.numbers:
            builder.entity(id, label, definition=description)
        else:
            builder.left_out["names of entities that are in no triple"] += 1


def _entries(source: Source) -> Iterator[tuple[str, str | None, str | None]]:
    """Yield each entry's id, label and description."""
    holds_descriptions = re.search("des|long", source.stem) is not None
    if is_json(source):
        content = parse_json(source.text(), source)
        if not isinstance(content, dict):
            raise KnowgraftError(f"{source}: expected an object that maps ids to names.")
        for id, entry in content.items():
            if isinstance(entry, dict):
                yield id, entry.get("label") or entry.get("name"), entry.get("description")
            else:
                yield (id, None, str(entry)) if holds_descriptions else (id, str(entry), None)
        return
    pairs = []
    for number, line in source.numbered():
        id, separator, text = line.partition("\t" if "\t" in source.head else ",")
        if not separator:
            raise KnowgraftError(f"{source.at(number)}: expected an id, a tab and a text.")
        pairs.append((id.strip(), text.strip()))
    # WN18's texts all read "lemma, gloss".
    holds_glosses = (
        "text" in source.stem and not holds_descriptions and all(", " in text for _, text in pairs)
    )
    for id, text in pairs:
        if holds_glosses:
            lemma, _, gloss = text.partition(", ")
            yield id, lemma, gloss
        else:
            yield (id, None, text) if holds_descriptions else (id, text, None)
