"""CoNLL and CoNLL-U: a token on each line with its tag, and a blank line between sentences."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import plain_name
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput, Example, spans, tags
from knowgraft.data.layouts.token_rows import SENTENCES, TAGS

_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes")
_SAMPLE_LINES = 2000
_CHUNKS = re.compile(r"[BI]-(NP|VP|PP)")
_NAMED_ENTITY = re.compile(r"(?i)(?:^|\|)(?:ner?|name|entity_?tag)=([^|]*)")
_PART_OF_A_WORD = re.compile(r"\d+[-.]\d+")


class _Columns(NamedTuple):
    word: int
    tag: int
    """Counted from the end where it is the last, since a token may hold a space."""
    width: int


def detect(given: DataInput) -> bool:
    lines = given.head.splitlines()[:200]
    if (
        lines
        and {*map(plain_name, _fields(lines[0]))}.intersection(SENTENCES)
        and lines[0][0] != "#"
    ):
        return False  # a table that numbers its sentences
    rows = _sample(lines)
    if (given.head and given.sources[0].suffix in _SUFFIXES) or _is_conllu(rows):
        return True
    has_breaks = re.search(r"\n[ \t\r]*\n", given.head.rstrip()) is not None
    for column in _tag_columns(rows):
        cells = [row[column] for row in rows]
        words = [row[1 if column == 0 else 0] for row in rows]
        are_words = sum(" " in word for word in words) <= len(words) / 5
        has_shape = has_breaks or any(len(cell) > 1 and tags.has_place(cell) for cell in cells)
        if are_words and has_shape and any(cell in tags.OUTSIDE for cell in cells):
            return len(rows) > 0.8 * len([line for line in lines if _may_be_token(line)])
    return False


def read(given: DataInput) -> Data:
    return Data("tagging", _sentences(given.sources[0], given))


def _fields(line: str) -> list[str]:
    return [field.strip() for field in line.strip().split("\t" if "\t" in line.strip() else None)]


def _may_be_token(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("#", "-DOCSTART-"))


def _sample(lines: Iterable[str]) -> list[list[str]]:
    """The rows of the usual width, less any header."""
    rows = [_fields(line) for line in lines if _may_be_token(line)]
    rows = rows[1:] if rows and _is_header(rows[0]) else rows
    width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
    return [row for row in rows if len(row) == width > 1]


def _is_header(fields: list[str]) -> bool:
    names = [*map(plain_name, fields)]
    has_tag = any(field in tags.OUTSIDE or tags.has_place(field) for field in fields)
    return not has_tag and any(name in TAGS for name in names[1:])


def _is_conllu(rows: list[list[str]]) -> bool:
    return bool(rows) and len(rows[0]) == 10 and all(re.fullmatch(r"[\d.-]+", r[0]) for r in rows)


def _tag_columns(rows: list[list[str]]) -> list[int]:
    columns = enumerate(zip(*rows, strict=True))
    return [column for column, cells in columns if tags.share_of_tags(list(cells)) > 0.8]


def _find_columns(rows: list[list[str]], given: DataInput) -> _Columns:
    width = len(rows[0]) if rows else 2

    def chosen(names: tuple[str, ...]) -> int | None:
        if names and names[0].isdecimal() and not 1 <= int(names[0]) <= width:
            raise KnowgraftError(f"{given.sources[0]}: the columns are numbered 1 to {width}.")
        return int(names[0]) - 1 if names and names[0].isdecimal() else None

    def merit(column: int) -> tuple[bool, int, int]:
        """Entities before noun chunks, and the outer level of nested tags before the inner."""
        cells = [row[column] for row in rows]
        inside = sum(cell not in tags.OUTSIDE for cell in cells)
        return not any(map(_CHUNKS.fullmatch, cells)), inside, column

    tag = chosen(given.options.label_columns)
    if tag is None:
        tag = max(_tag_columns(rows), key=merit, default=width - 1)
    word = chosen(given.options.text_columns)
    if word is None:
        others = [column for column in range(width) if column != tag]
        word = next((c for c in others if not _counts([row[c] for row in rows])), others[0])
    return _Columns(word, -1 if tag == width - 1 else tag, width)


def _counts(cells: list[str]) -> bool:
    return all(re.fullmatch(r"\d+([-.]\d+)?", cell) for cell in cells)


def _tag_reader(rows: list[list[str]], column: int, given: DataInput) -> Callable[[list[str]], str]:
    is_in_misc = _is_conllu(rows) and column == -1

    def written(fields: list[str]) -> str:
        if not is_in_misc or tags.has_place(fields[column]):
            return fields[column]
        return entity[1] if (entity := _NAMED_ENTITY.search(fields[column])) else "O"

    sample = {*map(written, rows)}
    if is_in_misc and sample == {"O"} and given.labelled:
        raise KnowgraftError(
            f"{given.sources[0]}: this CoNLL-U file has no NER= tags in its last column. To learn "
            "another column, number it: --label-column 4 holds the parts of speech."
        )
    spell = tags.speller(sample)
    if _is_conllu(rows) and not any(map(tags.has_place, sample)) and "O" not in sample:
        return lambda fields: f"S-{written(fields)}"  # two nouns in a row are two spans
    return lambda fields: spell(written(fields))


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
            is_bare = tag.isupper() and tag.isalpha() and not any(map(tags.has_place, known))
            return tag in known or tags.has_place(tag) or is_bare
        return _may_be_token(line[1]) and not (line[0] == 1 and _is_header(fields))

    blocks = itertools.groupby(enumerate(source.lines(), 1), is_token)
    for index, block in enumerate(list(block) for holds_tokens, block in blocks if holds_tokens):
        rows = [_fields(line) for _, line in block]
        for (number, _), fields in zip(block, rows, strict=True):
            if len(fields) <= max(1, columns.word, columns.tag):
                raise KnowgraftError(f"{source.at(number)}: expected a token and its tag.")
        rows = [row for row in rows if not (is_conllu and _PART_OF_A_WORD.fullmatch(row[0]))]
        where = source.at(block[0][0])
        text, label = spans.from_tags(
            [row[columns.word] for row in rows], [*map(tag_of, rows)], where
        )
        yield Example(index, (text,), label, where=where)
