"""Unlabelled text: a .txt file with one text on each line, or a folder with one in each file."""

from collections.abc import Iterator

from knowgraft._support.files.documents import SUFFIXES, document_text
from knowgraft._support.files.source import Source
from knowgraft.data import Data, DataInput, Example
from knowgraft.data.layouts import conll, pubtator


def detect(given: DataInput) -> bool:
    if len(given.sources) > 1:
        return not given.labelled
    is_text = len(given.sources) == 1 and given.sources[0].suffix == ".txt"
    is_table = "\t" in given.head or given.head.startswith(('{"', "[{")) or given.options.separator
    return is_text and not (given.labelled or is_table or given.options.text_columns)


def read(given: DataInput) -> Data:
    examples = files(given) if len(given.sources) > 1 else _lines(given.sources[0])
    return Data(given.options.task or "classification", examples)


def _lines(source: Source) -> Iterator[Example]:
    for index, (number, line) in enumerate(source.numbered()):
        yield Example(index, (line,), where=source.at(number))


def is_text(source: Source) -> bool:
    """Tell whether a folder's file is a text. Word keeps a lock, ~$NAME, beside an open one."""
    return source.suffix in (".txt", *SUFFIXES) and not source.name.startswith("~$")


def files(given: DataInput) -> Iterator[Example]:
    """Yield the text of each file."""
    for source in given.sources:
        alone = DataInput([source], given.options, labelled=False)
        if len(given.sources) > 1 and not is_text(source):
            given.notes["files that are not texts or documents left out"] += source.suffix != ".ann"
        elif source.suffix == ".txt" and pubtator.detect(alone):
            yield from pubtator.read(alone).examples
        elif source.suffix == ".txt" and conll.detect(alone):
            yield from conll.read(alone).examples
        else:
            yield Example(source.title, (document_text(source),), where=str(source))
