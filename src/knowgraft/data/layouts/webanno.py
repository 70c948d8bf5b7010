"""WebAnno TSV 3, as WebAnno and INCEpTION export it. Each file is one text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import plain_name
from knowgraft.data import Data, DataInput, Example, Span, spans
from knowgraft.data.statuses import status_named, statuses_in, yes_no_statuses

_ROW = re.compile(r"(\d+-\d+(\.\d+)?)\t(\d+)-(\d+)\t([^\t]*)\t?(.*)")
_ESCAPED = re.compile(r"\\([\\\[\]|_;*tnrfb]|->)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_STACKED = re.compile(r"((?:\\.|[^\\|])*?)(?:\[(\d+)(?:_(\d+))?\])?(?:\||$)")
"""One value of a cell, with the number of its annotation, or those of a relation's two ends."""
_LABEL_FEATURES = ("value", "label", "type", "tag", "category", "class")
_ID_FEATURES = ("identifier", "id", "iri", "uri", "kbid", "conceptid", "entityid", "cui")


class _Layer(NamedTuple):
    kind: str
    """SP for spans, RL for relations, or CH for chains."""
    name: str
    features: dict[str, int]
    """The column of each feature, counted from the first after the token."""

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_grammar(self) -> bool:
        """Whether it is built in for parts of speech, lemmas and the like."""
        return ".dkpro." in self.name and ".ner." not in self.name


class _Token(NamedTuple):
    address: str
    start: int
    end: int
    cells: list[str]
    where: str


class _Annotation(NamedTuple):
    layer: _Layer
    tokens: list[_Token]
    values: dict[str, str]


def corpus_files(sources: list[Source]) -> list[Source]:
    return [source for source in sources if source.suffix == ".tsv" and _is_webanno(source)]


def detect(given: DataInput) -> bool:
    return bool(given.sources) and all(map(_is_webanno, given.sources))


def _is_webanno(source: Source) -> bool:
    return source.head.startswith("#FORMAT=WebAnno TSV 3")


def read(given: DataInput) -> Data:
    return Data("tagging", _examples(given), columns=given.named_columns())


def _examples(given: DataInput) -> Iterator[Example]:
    sources = given.sources if given.labelled else []
    wanted = next(
        iter(given.options.label_columns or given.remembered.get("label_columns", ())), None
    )
    layers = [layer for source in sources for layer in _layers(source) if layer.kind == "SP"]
    names = [name for layer in layers for name in (layer.short_name, *layer.features)]
    if given.labelled and given.options.label_columns and wanted not in names:
        raise unknown("layer or feature", str(wanted), names, given.name)
    wanted = wanted if wanted in names else None
    used = yes_no_statuses(
        one.values
        for source in sources
        for one in _annotations(source, _tokens(source)[1], wanted).values()
    )
    for source in given.sources:
        text, tokens = _tokens(source)
        example = Example(source.title, (text,), where=str(source))
        if given.labelled:
            annotations = _annotations(source, tokens, wanted)
            by_key = {key: _span(one, wanted, used) for key, one in annotations.items()}
            example.label = spans.deduplicate(by_key.values(), given.notes)
            stated = [*_relation_rows(source, tokens)]
            example.relations = spans.build_relations(stated, by_key, given.notes)
        yield example


def _layers(source: Source) -> Iterator[_Layer]:
    column = 0
    for kind, line in re.findall(r"[\r\n]#T_(SP|CH|RL)=([^\r\n]*)", source.head):
        name, *listed = line.strip().split("|")
        features = [*filter(None, listed)] or [""]  # a layer with no feature has one column
        yield _Layer(kind, name, {feature: column + n for n, feature in enumerate(features)})
        column += len(features)


def _tokens(source: Source) -> tuple[str, list[_Token]]:
    """Return the text, and the tokens with their places in it.

    A token is found by its spelling. Its offsets, in UTF-16 units, give only the space between
    sentences and the place of a part of a token.
    """
    text, tokens, lines = "", list[_Token](), list[str]()
    begun = done = offset = end_offset = 0  # the last whole token in the text, and in the file
    for number, line in source.numbered():
        where = source.at(number)
        if line.startswith("#"):
            if line.startswith("#Text="):
                lines.append(line.removeprefix("#Text=").rstrip("\t"))
            continue
        if not (row := _ROW.fullmatch(line)):
            raise KnowgraftError(f"{where}: expected a token, as in `1-1<tab>0-3<tab>The`.")
        first, last, word = int(row[3]), int(row[4]), _unescaped(row[5])
        if lines:
            text += spans.gap(first - end_offset, not text, "\n")
            done, text, lines = len(text), text + _unescaped("\n".join(lines)), []
        if row[2] and first == last:
            continue
        if row[2]:
            part = spans.locate(
                text[begun:done], first - offset, last - offset, word, where, Counter()
            )
            start, end = begun + part[0], begun + part[1]
        elif not word.strip() or (start := text.find(word, done)) < 0:
            raise KnowgraftError(f"{where}: the token {word!r} is not in its sentence's #Text.")
        else:
            done = end = start + len(word)
            begun, offset, end_offset = start, first, last
        tokens.append(_Token(row[1], start, end, row[6].split("\t"), where))
    return text, tokens


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: _CONTROLS.get(found[1], found[1]), text)


def _stacked(layer: _Layer, token: _Token) -> Iterator[dict[str, tuple[str, str, str]]]:
    """Yield each of a layer's annotations on a token: a value and two numbers for each feature."""
    columns = {}
    for feature, column in layer.features.items():
        cell = "".join(token.cells[column : column + 1]).strip()
        if cell not in ("", "_") and not feature.startswith("ROLE_") and not _is_slot(feature):
            columns[feature] = _STACKED.findall(cell)[:-1]
    for items in zip_longest(*columns.values(), fillvalue=("*", "", "")):
        yield {
            feature: ("" if value == "*" else _unescaped(value), first, second)
            for feature, (value, first, second) in zip(columns, items, strict=True)
        }


def _is_slot(feature: str) -> bool:
    """Tell whether a column links to other spans. It is then named after their layer."""
    return "." in feature and not feature.startswith("BT_")


def _annotations(
    source: Source, tokens: list[_Token], wanted: str | None
) -> dict[tuple[str, str], _Annotation]:
    """Return the spans by their layer and their number or, if they have none, their token."""
    found: dict[tuple[str, str], _Annotation] = {}
    for layer in _layers(source):
        is_wanted = (
            wanted in (layer.short_name, *layer.features) if wanted else not layer.is_grammar
        )
        for token in tokens if layer.kind == "SP" and is_wanted else ():
            for place, item in enumerate(_stacked(layer, token)):
                number = max(number for _, number, _ in item.values())
                key = layer.name, number or token.address + "|" * place
                values = {feature: value for feature, (value, _, _) in item.items()}
                found.setdefault(key, _Annotation(layer, [], values)).tokens.append(token)
    return found


def _span(annotation: _Annotation, wanted: str | None, used: list[str]) -> Span:
    layer, tokens, values = annotation
    ids = {
        name: value
        for name, value in values.items()
        if plain_name(name) in _ID_FEATURES or "://" in value
    }
    others = [name for name in values if name not in ids and not status_named(name)]
    others.sort(key=lambda name: plain_name(name) not in _LABEL_FEATURES)
    label = values.get(wanted if wanted in values else next(iter(others), ""))
    untyped = spans.UNTYPED if ".dkpro." in layer.name else layer.short_name
    start, end = min(token.start for token in tokens), max(token.end for token in tokens)
    statuses = statuses_in(values, used, tokens[0].where)
    return Span(start, end, label or untyped, [*filter(None, ids.values())], statuses)


def _relation_rows(source: Source, tokens: list[_Token]) -> Iterator[tuple[str, object, object]]:
    """Yield each relation's label and the keys of its ends. It stands in the row of its tail."""
    for layer in _layers(source):
        for token in tokens if layer.kind == "RL" and not layer.is_grammar else ():
            for item in _stacked(layer, token):
                *features, link = item
                address, *numbers = item[link]
                head, tail = (number.lstrip("0") for number in numbers)
                label = next(filter(None, (item[name][0] for name in features)), layer.short_name)
                base = link.removeprefix("BT_")
                yield label, (base, head or address), (base, tail or token.address)
