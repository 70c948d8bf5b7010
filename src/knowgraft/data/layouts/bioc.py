"""BioC, as XML or JSON. A document's passages make one text.

White space fills the gaps between the passages' offsets. An annotation with several locations gives
a span for each if each holds its whole text. Otherwise the locations are fragments of one span.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key, as_text
from knowgraft._support.files.json_files import is_json, json_values
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import plain_name
from knowgraft._support.files.xml_files import xml_elements, xml_root
from knowgraft.data import Data, DataInput, Example, Relation, Span, spans
from knowgraft.data.statuses import statuses_in, yes_no_statuses

_Node = dict[str, Any]
"""A document, a passage, a sentence, an annotation or a relation, in the form of BioC's JSON."""

_LISTS = ("passage", "sentence", "annotation", "relation", "location", "node")
_ID_INFONS = "identifier id conceptid concept cui kbid mesh omim ncbigene ncbitaxonomy".split()
_RELATION_ENDS = [("entity1", "entity2"), ("chemical", "disease"), ("role1", "role2")]


class _Piece(NamedTuple):
    """The text of a passage or a sentence, with its offset in the file and its start in ours."""

    text: str
    offset: int
    start: int


def corpus_files(sources: list[Source]) -> list[Source]:
    suffixes = (".xml", ".json", ".jsonl", ".bioc", ".biocxml", ".biocjson")
    return [source for source in sources if source.suffix in suffixes and _is_bioc(source)]


def detect(given: DataInput) -> bool:
    return bool(given.sources) and all(map(_is_bioc, given.sources))


def _is_bioc(source: Source) -> bool:
    if xml_root(source):
        return xml_root(source) == "collection" and "<passage" in source.head
    keys = ("passages", "offset", "(infons|documents)")
    return is_json(source) and all(re.search(rf'"{key}"\s*:', source.head) for key in keys)


def read(given: DataInput) -> Data:
    return Data("tagging", _examples(given))


def _examples(given: DataInput) -> Iterator[Example]:
    used = yes_no_statuses(
        annotation.get("infons") or {}
        for source in (given.sources if given.labelled else ())
        for document in _documents(source)
        for node in _parts(document)
        for annotation in node.get("annotations") or ()
    )
    for source in given.sources:
        for index, document in enumerate(_documents(source)):
            id = as_text(document.get("id")) or index
            text, pieces = _joined(document)
            example = Example(id, (text,), where=f"{source}, document {id}")
            if given.labelled:
                _annotate(example, document, pieces, used, given.notes)
            yield example


def _documents(source: Source) -> Iterator[_Node]:
    if xml_root(source):
        yield from map(_from_xml, xml_elements(source, "document"))
    else:
        for _, value in json_values(source):
            yield from _json_documents(value)


def _json_documents(value: Any) -> Iterator[_Node]:
    """Yield the documents of a collection, of a list, or of PubTator's answer."""
    for item in value if isinstance(value, list) else [value]:
        if "passages" in item:
            yield item
        else:
            yield from item["PubTator3"] if "PubTator3" in item else item["documents"]


def _from_xml(element: Element) -> _Node:
    node: _Node = {**element.attrib, "infons": {}}
    for child in element:
        name = child.tag.rpartition("}")[2]
        if name == "infon":
            node["infons"][child.get("key", "")] = child.text or ""
        elif name in _LISTS:
            node.setdefault(f"{name}s", []).append(_from_xml(child))
        else:
            node[name] = child.text or ""
    return node


def _parts(node: _Node) -> Iterator[_Node]:
    """Yield a node, and then its passages and their sentences."""
    yield node
    for child in node.get("passages") or node.get("sentences") or ():
        yield from _parts(child)


def _joined(document: _Node) -> tuple[str, dict[int, _Piece]]:
    """Return a document's text, and its pieces by the `id()` of their nodes."""
    text, pieces = "", {}
    for passage in document.get("passages") or ():
        nodes = [passage] if passage.get("text") else passage.get("sentences") or []
        for node in nodes:
            words, offset = node.get("text") or "", int(node["offset"])
            text += spans.gap(offset - len(text), not text, "\n" if node is nodes[0] else " ")
            pieces[id(node)] = _Piece(words, offset, len(text))
            text += words
    return text, pieces


def _annotate(
    example: Example,
    document: _Node,
    pieces: dict[int, _Piece],
    used: Sequence[str],
    notes: Counter[str],
) -> None:
    found, by_key = list[Span](), dict[str, Span]()
    for node in _parts(document):
        own = [pieces[id(part)] for part in _parts(node) if id(part) in pieces]
        for annotation in node.get("annotations") or ():
            where = f"{example.where}, annotation {annotation.get('id', '')}".rstrip()
            infons = _infons(annotation)
            label = as_key(infons.get("type")) or spans.UNTYPED
            ids = spans.concept_ids([infons.get(name) for name in _ID_INFONS])
            statuses = statuses_in(infons, used, where)
            for place in _places(annotation, own or [*pieces.values()], example, where, notes):
                found.append(Span(*place, label, [id for id in ids if id != "None"], statuses))
                by_key.setdefault(as_text(annotation.get("id")), found[-1])
    example.label = spans.deduplicate(found, notes)
    listed = [one for node in _parts(document) for one in node.get("relations") or ()]
    example.relations = tuple(r for one in listed for r in _relations(one, by_key, notes))


def _infons(node: _Node) -> dict[str, Any]:
    return {plain_name(key): value for key, value in (node.get("infons") or {}).items()}


def _places(
    annotation: _Node, pieces: list[_Piece], example: Example, where: str, notes: Counter[str]
) -> list[tuple[int, int]]:
    """Return an annotation's spans. Several locations are its repeats, or its fragments."""
    quote = annotation.get("text") or None
    locations = sorted(
        (int(at["offset"]), int(at["length"])) for at in annotation.get("locations") or ()
    )
    if not locations or not any(length for _, length in locations):
        notes["annotations that mark no words left out"] += 1
        return []
    if len(locations) == 1:
        return [_locate(pieces, *locations[0], quote, where, notes)]
    if quote:
        with suppress(KnowgraftError):
            return [_locate(pieces, *location, quote, where, notes) for location in locations]
    with suppress(KnowgraftError):
        start, end = locations[0][0], sum(locations[-1])
        place = _locate(pieces, start, end - start, quote, where, notes)
        gaps = [after[0] - sum(before) for before, after in pairwise(locations)]
        if sum(gaps) <= sum(map(str.isspace, example.texts[0][slice(*place)])):
            return [place]
    notes["split spans left out"] += 1
    return []


def _locate(
    pieces: list[_Piece],
    offset: int,
    length: int,
    quote: str | None,
    where: str,
    notes: Counter[str],
) -> tuple[int, int]:
    """Find a location in its passage, where the quote shows if it counts bytes or characters."""
    piece = next((piece for piece in reversed(pieces) if piece.offset <= offset), pieces[0])
    # An offset before its own passage can only count from that passage's start.
    start = offset - piece.offset if piece.offset <= offset else offset
    where += f", in the text at {piece.offset}"
    first, last = spans.locate(piece.text, start, start + length, quote, where, notes)
    return piece.start + first, piece.start + last


def _relations(
    relation: _Node, by_key: dict[str, Span], notes: Counter[str]
) -> tuple[Relation, ...]:
    """Return a relation between two concepts that its infons name, or else between two spans."""
    infons = _infons(relation)
    label = as_text(infons.get("type") or infons.get("relation"))
    for names in _RELATION_ENDS:
        if all(ends := [infons.get(name) for name in names]):
            # PubTator gives an end as an object, or as Type|id.
            ends = [
                e["identifier"] if isinstance(e, dict) else as_text(e).split("|")[-1] for e in ends
            ]
            return (Relation(label, *map(as_text, ends)),)
    keys = [as_text(node.get("refid")) for node in relation.get("nodes") or ()]
    return spans.build_relations(
        [(label, *(keys if len(keys) == 2 else (None, None)))], by_key, notes
    )
