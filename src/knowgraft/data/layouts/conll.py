"""CoNLL and CoNLL-U: a token on each line with its tag, and a blank line between sentences."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import plain_name
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput, Example, spans, tag_schemes
from knowgraft.data.layouts.token_rows import SENTENCES, TAGS

_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes")
_SAMPLE_LINES = 2000
_CHUNKS = re.compile(r"[BI]-(NP|VP|PP)")
_NAMED_ENTITY = re.compile(r"(?i)(?:^|\|)(?:ner?|name|entity_?tag)=([^|]*)")
_PART_OF_A_WORD = re.compile(r"\d+[-.]\d+")


class _Columns(NamedTuple):
    word: int
    tag: int
    """It is -1 for the last column, because a token may hold a space."""
    width: int


def detect(given: DataInput) -> bool:
    lines = given.head.splitlines()[:200]
    first = lines[0] if lines else ""
    if not first.startswith("#") and any(plain_name(name) in SENTENCES for name in _fields(first)):
        return False  # a table that numbers its sentences
    rows = _sample(lines)
    if (given.head and given.sources[0].suffix in _SUFFIXES) or _is_conllu(rows):
        return True
    has_breaks = re.search(r"\n[ \t\r]*\n", given.head.rstrip()) is not None
    for column in _tag_columns(rows):
        cells = [row[column] for row in rows]
        words = [row[1 if column == 0 else 0] for row in rows]
        are_words = sum(" " in word for word in words) <= len(words) / 5
        has_shape = has_breaks or any(
            len(cell) > 1 and tag_schemes.has_position(cell) for cell in cells
        )
        if are_words and has_shape and any(cell in tag_schemes.OUTSIDE for cell in cells):
            return len(rows) > 0.8 * len([line for line in lines if _may_be_token(line)])
    return False


def read(given: DataInput) -> Data:
    return Data("tagging", _sentences(given.sources[0], given))


def _fields(line: str) -> list[str]:
    return [field.strip() for field in line.strip().split("\t" if "\t" in line.strip() else None)]


def _may_be_token(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("#", "-DOCSTART-"))


def _sample(lines: Iterable[str]) -> list[list[str]]:
    """Return the rows that have the median width, without any header."""
    rows = [_fields(line) for line in lines if _may_be_token(line)]
    rows = rows[1:] if rows and _is_header(rows[0]) else rows
    width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
    return [row for row in rows if len(row) == width > 1]


def _is_header(fields: list[str]) -> bool:
    names = [*map(plain_name, fields)]
    has_tag = any(
        field in tag_schemes.OUTSIDE or tag_schemes.has_position(field) for field in fields
    )
    return not has_tag and any(name in TAGS for name in names[1:])


def _is_conllu(rows: list[list[str]]) -> bool:
    return bool(rows) and len(rows[0]) == 10 and all(re.fullmatch(r"[\d.-]+", r[0]) for r in rows)


def _tag_columns(rows: list[list[str]]) -> list[int]:
    columns = enumerate(zip(*rows, strict=True))
    return [column for column, cells in columns if tag_schemes.share_of_tags(list(cells)) > 0.8]


def _find_columns(rows: list[list[str]], given: DataInput) -> _Columns:
    width = len(rows[0]) if rows else 2

    def numbered_column(names: tuple[str, ...]) -> int | None:
        if not (names and names[0].isdecimal()):
            return None
        if not 1 <= int(names[0]) <= width:
            raise KnowgraftError(f"{given.sources[0]}: the columns are numbered 1 to {width}.")
        return int(names[0]) - 1

    def preference(column: int) -> tuple[bool, int, int]:
        """Prefer entities to noun chunks, and the outer level of nested tags to the inner."""
        cells = [row[column] for row in rows]
        inside = sum(cell not in tag_schemes.OUTSIDE for cell in cells)
        return not any(map(_CHUNKS.fullmatch, cells)), inside, column

    tag = numbered_column(given.options.label_columns)
    if tag is None:
        tag = max(_tag_columns(rows), key=preference, default=width - 1)
    word = numbered_column(given.options.text_columns)
    if word is None:
        others = [column for column in range(width) if column != tag]
        word = next(
            (c for c in others if not _are_token_numbers([row[c] for row in rows])), others[0]
        )
    return _Columns(word, -1 if tag == width - 1 else tag, width)


def _are_token_numbers(cells: list[str]) -> bool:
    return all(re.fullmatch(r"\d+([-.]\d+)?", cell) for cell in cells)


def _tag_reader(rows: list[list[str]], column: int, given: DataInput) -> Callable[[list[str]], str]:
    is_in_misc = _is_conllu(rows) and column == -1

    def raw_tag(fields: list[str]) -> str:
        if not is_in_misc or tag_schemes.has_position(fields[column]):
            return fields[column]
        return entity[1] if (entity := _NAMED_ENTITY.search(fields[column])) else "O"

    sample = {*map(raw_tag, rows)}
    if is_in_misc and sample == {"O"} and given.labelled:
        raise KnowgraftError(
            f"{given.sources[0]}: this CoNLL-U file has no NER= tags in its last column. To learn "
            "another column, number it: --label-column 4 holds the parts of speech."
        )
    normalize = tag_schemes.normalizer(sample)
    if _is_conllu(rows) and not any(map(tag_schemes.has_position, sample)) and "O" not in sample:
        return lambda fields: f"S-{raw_tag(fields)}"  # two nouns in a row are two spans
    return lambda fields: normalize(raw_tag(fields))


def _sentences(source: Source, given: DataInput) -> Iterator[Example]:
    sample = _sample(itertools.islice(source.lines(), _SAMPLE_LINES))
    columns, is_conllu = _find_columns(sample, given), _is_conllu(sample)
    tag_of = _tag_reader(sample, columns.tag, given)
    known = {row[columns.tag] for row in sample}
    if unused := sorted({*range(columns.width)} - {columns.word, columns.tag % columns.width}):
        log.info(
            f"{source}: words come from column {columns.word + 1} and tags from column "
            f"{columns.tag % columns.width + 1}. Not used: {listing(c + 1 for c in unused)}."
        )

    def is_token(line: tuple[int, str]) -> bool:
        fields = _fields(line[1])
        if line[1].startswith("#") and len(fields) == columns.width:  # a hashtag, or a comment
            tag = fields[columns.tag]
            is_bare = (
                tag.isupper() and tag.isalpha() and not any(map(tag_schemes.has_position, known))
            )
            return tag in known or tag_schemes.has_position(tag) or is_bare
        return _may_be_token(line[1]) and not (line[0] == 1 and _is_header(fields))

    blocks = itertools.groupby(enumerate(source.lines(), 1), is_token)
    sentences = (list(block) for holds_tokens, block in blocks if holds_tokens)
    for index, block in enumerate(sentences):
        rows = [_fields(line) for _, line in block]
        for (number, _), fields in zip(block, rows, strict=True):
            if len(fields) <= max(1, columns.word, columns.tag):
                raise KnowgraftError(f"{source.at(number)}: expected a token and its tag.")
        rows = [row for row in rows if not (is_conllu and _PART_OF_A_WORD.fullmatch(row[0]))]
        where = source.at(block[0][0])
        words = [row[columns.word] for row in rows]
        text, label = spans.from_tags(words, [*map(tag_of, rows)], where)
        yield Example(index, (text,), label, where=where)
