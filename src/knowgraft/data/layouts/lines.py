"""Unlabelled text: a .txt file with one text on each line, or a folder with one in each file."""

from collections.abc import Iterator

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
    examples = _files(given) if len(given.sources) > 1 else _lines(given.sources[0])
    return Data(given.options.task or "classification", examples)


def _lines(source: Source) -> Iterator[Example]:
    for index, (number, line) in enumerate(source.numbered()):
        yield Example(index, (line,), where=source.at(number))


def _files(given: DataInput) -> Iterator[Example]:
    for source in given.sources:
        alone = DataInput([source], given.options, labelled=False)
        if source.suffix != ".txt":
            given.notes["files that are not .txt left out"] += source.suffix != ".ann"
        elif pubtator.detect(alone):
            yield from pubtator.read(alone).examples
        elif conll.detect(alone):
            yield from conll.read(alone).examples
        else:
            yield Example(source.title, (source.text(),), where=str(source))
