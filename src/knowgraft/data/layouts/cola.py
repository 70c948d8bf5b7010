"""CoLA: source, label, the linguist's mark and sentence, with no header."""

import re

from knowgraft.data import Data, DataInput


def detect(given: DataInput) -> bool:
    lines = given.head.splitlines()[:5]
    return bool(lines) and all(re.fullmatch(r"[\w-]+\t[01]\t[*?]*\t[^\t]+", line) for line in lines)


def read(given: DataInput) -> Data:
    examples = (row.example(row.cells[3], label=row.cells[1]) for row in given.records())
    return Data("classification", examples, metric="mcc")
