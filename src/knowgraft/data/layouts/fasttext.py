"""fastText's lines: a text with its labels, each written as __label__name."""

import re
from collections.abc import Iterator

from knowgraft._support.errors import KnowgraftError
from knowgraft.data import Data, DataInput, Example

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def detect(given: DataInput) -> bool:
    lines = [line for line in given.head.splitlines()[:5] if line.strip()]
    at_an_end = [line.split()[0] + " " + line.split()[-1] for line in lines]
    is_table = "," in "".join(_LABEL.findall(" ".join(lines))).strip(",")
    return bool(lines) and all(map(_LABEL.search, at_an_end)) and not is_table


def read(given: DataInput) -> Data:
    has_several = (len(_LABEL.findall(line)) > 1 for line in given.sources[0].lines())
    task = given.options.task or ("multilabel" if any(has_several) else "classification")
    return Data("multilabel" if task == "multilabel" else "classification", _lines(given, task))


def _lines(given: DataInput, task: str) -> Iterator[Example]:
    source = given.sources[0]
    for index, (number, line) in enumerate(source.numbered()):
        labels, where = tuple(dict.fromkeys(_LABEL.findall(line))), source.at(number)
        if given.labelled and task != "multilabel" and len(labels) > 1:
            raise KnowgraftError(f"{where}: expected one label. Try --task multilabel.")
        label = labels if task == "multilabel" else next(iter(labels), None)
        text = _LABEL.sub("", line).strip().removeprefix(", ")
        yield Example(index, (text,), label if given.labelled else None, where=where)
