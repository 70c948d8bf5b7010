"""SemEval-2010 task 8: a numbered sentence in quotes, its relation, and a comment."""

import re
from collections.abc import Iterator

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft.data import Data, DataInput, Example, target_spans

_SENTENCE = re.compile(r'\s*(\d+)[\t ]+"([^\t]*)"\s*')
_COMMENT = re.compile(r"(?i)(?<![^\r\n])[ \t]*comment[ \t]*:")


def detect(given: DataInput) -> bool:
    first = re.split(r"[\r\n]", given.head, maxsplit=1)[0]
    if not (_SENTENCE.fullmatch(first) and target_spans.has_tags(given.head)):
        return False
    # The test file, which has sentences alone, is a table too.
    task = given.options.task
    return task == "relation" or (task is None and _COMMENT.search(given.head) is not None)


def read(given: DataInput) -> Data:
    return Data("relation", _sentences(given.sources[0], given.labelled), "macro_f1")


def _sentences(source: Source, labelled: bool) -> Iterator[Example]:
    example = None
    for number, line in source.numbered():
        where = source.at(number)
        if sentence := _SENTENCE.fullmatch(line):
            if example:
                yield example
            text, marked = target_spans.parse_tags(sentence[2], 2, where)
            example = Example(int(sentence[1]), (text,), marked=marked, where=where)
        elif _COMMENT.match(line):
            continue
        elif example is None or example.label is not None or target_spans.has_tags(line):
            raise KnowgraftError(f"{where}: expected a number, a tab and a sentence in quotes.")
        elif labelled:
            example.label = line.strip()
    if example:
        yield example
