"""TREC's question classes: a label such as NUM:dist, a space, and the question."""

import re
from collections.abc import Iterator

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft.data import Data, DataInput, Example

_CLASSES = ("ABBR:", "DESC:", "ENTY:", "HUM:", "LOC:", "NUM:")
_LINE = re.compile(r"\s*([A-Z]+:[a-z]+)[ \xa0]+(\S.*)")


def detect(given: DataInput) -> bool:
    lines = [line for line in given.head.splitlines()[:5] if line.strip()]
    # The lines of a log look like these too, so unlabelled data must start with a TREC class.
    is_trec = given.labelled or given.head.startswith(_CLASSES)
    return bool(lines) and is_trec and all(map(_LINE.fullmatch, lines))


def read(given: DataInput) -> Data:
    return Data("classification", _questions(given.sources[0]))


def _questions(source: Source) -> Iterator[Example]:
    for index, (number, line) in enumerate(source.numbered()):
        if not (parts := _LINE.fullmatch(line)):
            raise KnowgraftError(f"{source.at(number)}: expected a label, a space and a question.")
        yield Example(index, (parts[2].strip(),), parts[1], where=source.at(number))
