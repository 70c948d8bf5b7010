"""Normalise labels: the forms in which other tools write them, and differences of spelling."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from knowgraft._support.files.cells import as_number, as_structure
from knowgraft._support.files.table import NumberedCells, Table
from knowgraft._support.report import log
from knowgraft.data.columns import FLAGS
from knowgraft.data.examples import Example


def with_plain_labels(table: Table, column: int, task: str | None) -> Table:
    """Return the table with a label, or a list of labels, in each cell of the column."""
    convert = _converter(table, column, task)
    if convert is None:
        return table

    def read() -> Iterator[NumberedCells]:
        for number, cells in table:
            label = convert(as_structure(cells[column]))
            yield number, [*cells[:column], label, *cells[column + 1 :]]

    return replace(table, read=read)


def _converter(table: Table, column: int, task: str | None) -> Callable[[Any], Any] | None:
    cells = [*map(as_structure, table.values(column))]
    objects = [cell for cell in cells if isinstance(cell, dict)]
    if objects and all("choices" in cell for cell in objects):  # Label Studio's CSV
        return lambda cell: cell["choices"] if isinstance(cell, dict) else cell
    if objects and all(_is_score(score) for cell in objects for score in cell.values()):  # spaCy's
        is_single = all(len(_positive_labels(cell)) == 1 for cell in objects)
        return _single_label if is_single and task != "multilabel" else _positive_labels
    if _are_vectors(cells) and table.columns[column] not in table.classes:
        log.warning(
            f"{table.name}: {table.columns[column]} holds vectors of 0 and 1 with no names, so the "
            f"labels are their positions, 0 to {len(cells[0]) - 1}."
        )
        select = _single_label if task == "classification" else _positive_labels
        return lambda cell: select(dict(enumerate(cell or ())))
    return None


def _is_score(value: Any) -> bool:
    return value is None or isinstance(value, bool) or as_number(value) is not None


def _positive_labels(scores: Mapping[Any, Any] | None) -> list[str]:
    return [str(name) for name, score in (scores or {}).items() if float(score or 0) >= 0.5]


def _single_label(scores: Mapping[Any, Any] | None) -> str | list[str] | None:
    labels = _positive_labels(scores)
    return labels[0] if len(labels) == 1 else labels or None


def _are_vectors(cells: list[Any]) -> bool:
    """Return whether the cells are indicator vectors, and not lists of the labels 0 and 1."""
    if not cells or not all(isinstance(cell, list) for cell in cells):
        return False
    width = len(cells[0])
    if not all(len(cell) == width and all(item in (0, 1) for item in cell) for cell in cells):
        return False
    # If every cell is [0, 1], these may be two labels. A cell that differs settles it.
    return width > 2 or (width == 2 and len({*map(tuple, cells)}) > 1)


def merge_spellings(examples: list[Example], name: str, known: Sequence[str] = ()) -> list[Example]:
    """Merge labels that differ only in their spaces or their case, and "1" with "1.0".

    Beside a label that is no number, such as V10, 250 and 250.0 are codes, and stay apart. The
    spellings that a model already knows are kept, and otherwise the commonest case is.
    """

    def labels(example: Example) -> tuple[str, ...]:
        return (*example.label,) if isinstance(example.label, tuple | list) else (example.label,)

    uses = Counter(label for example in examples for label in labels(example))
    plain = {label: " ".join(str(label).split()) for label in uses}
    if all(as_number(label) is not None for label in uses):
        plain = {label: re.sub(r"^(-?\d+)\.0+$", r"\1", text) for label, text in plain.items()}
    counts = Counter(plain.values())
    spelt = {old: new if counts[new] > 1 else old for old, new in plain.items()}
    preferred = [*known, *(spelt[label] for label, _ in uses.most_common())]
    usual = {_folded(label): label for label in reversed(preferred)}
    spelt = {old: new if new in known else usual[_folded(new)] for old, new in spelt.items()}
    changed = {old: new for old, new in spelt.items() if old != new}
    for old, new in sorted(changed.items()):
        log.warning(f"{name}: the labels {old!r} and {new!r} are one class, {new!r}.")

    def merged(example: Example) -> Example:
        own = tuple(dict.fromkeys(spelt[label] for label in labels(example)))
        return replace(example, label=own if isinstance(example.label, tuple | list) else own[0])

    return list(map(merged, examples)) if changed else examples


def _folded(label: str) -> str:
    """Drop a word's case and its full stop. Symbols and codes, such as Mg and 1a, keep theirs."""
    folded = normalize("NFKC", str(label)).lower().removesuffix(".")
    is_symbol = len(folded) < 4 and folded not in FLAGS
    return label if is_symbol or re.search(r"[\d:.]", folded) else folded
