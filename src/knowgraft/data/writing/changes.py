"""Change what an output format cannot hold, and report those changes."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knowgraft._support.report import log
from knowgraft.data.notes import format_counts

BREAK = re.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
"""The characters that some reader takes for the end of a line or of a field."""


def on_one_line(text: str) -> str:
    """Replace each line break and tab with one space, so that offsets hold."""
    return BREAK.sub(" ", text)


@contextmanager
def reporting_changes(path: Path) -> Iterator[Counter[str]]:
    changes: Counter[str] = Counter()
    yield changes
    if counts := format_counts(changes):
        log.warning(f"{path}: to suit the format, {counts}.")
