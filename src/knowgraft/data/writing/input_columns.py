"""Put the input's columns beside the results, for `--keep`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from knowgraft.data.examples import Example


def whole_row(example: Example) -> Mapping[str, Any]:
    """Return the example's texts and whatever else its row holds."""
    if example.row:
        return example.row.cells
    texts = dict(zip(("text", "pair"), example.texts, strict=False))
    return texts | ({"choices": list(example.choices)} if example.choices else {})


def other_cells(example: Example) -> Mapping[str, Any]:
    """Return the cells of the example's row other than its texts."""
    cells, texts = example.row or ({}, ())
    return {name: cell for name, cell in cells.items() if name not in texts}


def beside(results: Mapping[str, Any], cells: Mapping[str, Any]) -> Mapping[str, Any]:
    """Merge results with input cells: the results' id column, the cells, then the other results."""
    if not cells:
        return results
    first = next(iter(results))
    kept = dict(zip(rename_clashing(cells, results), cells.values(), strict=True))
    return {first: results[first], **kept, **results}


def rename_clashing(names: Collection[str], taken: Iterable[str]) -> list[str]:
    """Rename the input columns that clash with results: `label` becomes `input_label`."""
    reserved = {name.casefold() for name in taken}
    used = reserved | {name.casefold() for name in names}
    renamed = []
    for name in names:
        if name.casefold() in reserved:
            while name.casefold() in used:
                name = f"input_{name}"
            used.add(name.casefold())
        renamed.append(name)
    return renamed
