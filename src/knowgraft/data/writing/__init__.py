"""Write texts with their spans or classes, for annotation tools and for people to read."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.registry import Registry
from knowgraft.data.writing import brat, label_studio, mentions, pubtator
from knowgraft.data.writing.marked_text import LabelForm, Mark, MarkedText, TextLabel

__all__ = ["WRITERS", "LabelForm", "Mark", "MarkedText", "TextLabel"]


class Writer(Protocol):
    """An output format. If it takes more than spans, `KINDS` lists the kinds of `LabelForm`."""

    def check(self, path: Path, force: bool, *, inputs: Iterable[object]) -> None:
        """Refuse, before any slow work, a path that cannot or may not be written."""

    def write(self, texts: Iterable[MarkedText], path: Path, force: bool) -> None:
        """Write the texts one by one. `path` changes only once all are written."""


WRITERS: Registry[Writer] = Registry(
    "output format",
    {"label-studio": label_studio, "brat": brat, "pubtator": pubtator, "mentions": mentions},
)


def format_for(path: Path, to: str | None) -> str | None:
    """Return the output format for spans.

    A workbook gets a row for each mention, because it is for people, and a list of mentions may not
    fit in a cell.
    """
    return to or ("mentions" if path.suffix.lower() == ".xlsx" else None)


def check_form(to: str, form: LabelForm) -> None:
    """Refuse an output format that cannot hold this kind of label."""

    def takes(name: str) -> bool:
        return form.kind in getattr(WRITERS[name], "KINDS", ("spans",))

    if to in WRITERS and not takes(to):
        raise KnowgraftError(
            f"--to {to} is for a tagging model's spans, and has no place for this model's "
            f"{form.kind}. Use --to {' or '.join(filter(takes, WRITERS))}."
        )
