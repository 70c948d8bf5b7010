"""WiC: does a word have the same sense in two sentences? The word is put in quotes in each."""

from collections.abc import Iterator

from knowgraft._support.files.cells import as_text
from knowgraft.data import Data, DataInput, Example


def detect(given: DataInput) -> bool:
    return given.has("word", "sentence1", "sentence2", "start1", "end1", "start2", "end2")


def read(given: DataInput) -> Data:
    return Data("classification", _pairs(given))


def _pairs(given: DataInput) -> Iterator[Example]:
    for record in given.records():
        texts = []
        for side in "12":
            text = record.get(f"sentence{side}")
            start, end = int(record.get(f"start{side}")), int(record.get(f"end{side}"))
            texts.append(f'{text[:start]}"{text[start:end]}"{text[end:]}')
        yield record.example(*texts, label=as_text(record.get("label")) or None)
