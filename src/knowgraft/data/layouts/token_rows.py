"""A table with a token in each row. A column numbers the sentences, or blank rows divide them."""

import itertools
from collections.abc import Iterator

from knowgraft._support.files.cells import as_text
from knowgraft.data import Data, DataInput, Example, Record, spans, tag_schemes

SENTENCES = "sentenceid sentid sentence sent sentenceidx sentenceno sentencenumber docid".split()
TAGS = "tag tags ner nertag nertags label labels iob bio entity".split()
_WORDS = ("word", "token", "words", "tokens", "form")


def detect(given: DataInput) -> bool:
    word, tag = _columns(given)
    if given.options.task not in (None, "tagging") or word is None:
        return False
    words = given.table.values(word)
    if any(isinstance(cell, list) or as_text(cell).startswith(("['", '["')) for cell in words):
        return False
    if given.options.task == "tagging" and given.table.find(*SENTENCES) not in (None, word):
        return sum(" " in as_text(cell) for cell in words) <= len(words) / 5
    cells = [] if tag is None else [*map(as_text, given.table.values(tag))]
    return tag_schemes.share_of_tags(cells) > 0.8 and any(
        cell in tag_schemes.OUTSIDE for cell in cells
    )


def read(given: DataInput) -> Data:
    return Data("tagging", _sentences(given), columns=given.named_columns())


def _columns(given: DataInput) -> tuple[int | None, int | None]:
    options, table = given.options, given.table
    return table.find(*options.text_columns or _WORDS), table.find(*options.label_columns or TAGS)


def _sentences(given: DataInput) -> Iterator[Example]:
    word, tag = _columns(given)
    normalize = tag_schemes.normalizer(
        [] if tag is None else {*map(as_text, given.table.values(tag))}
    )
    sentences = itertools.groupby(_with_sentence_keys(given), lambda pair: pair[0])
    for index, (_, group) in enumerate(sentences):
        records = [record for _, record in group]
        words = [as_text(record.cells[word or 0]) for record in records]
        where = records[0].where
        if tag is None or not given.labelled:
            yield Example(index, (" ".join(words),), where=where)
        else:
            row_tags = [normalize(as_text(record.cells[tag])) or "O" for record in records]
            text, label = spans.from_tags(words, row_tags, where)
            yield Example(index, (text,), label, where=where)


def _with_sentence_keys(given: DataInput) -> Iterator[tuple[object, Record]]:
    """Yield each row with its sentence's key, which a file may give in the first row only."""
    column = given.table.find(*SENTENCES)
    key: object = None
    for record, (number, _) in zip(given.records(), given.table, strict=True):
        blank_rows = number - record.index
        key = blank_rows if column is None else as_text(record.cells[column]) or key
        yield key, record
