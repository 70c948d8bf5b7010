"""Index arithmetic for ragged arrays: rows of different lengths, stored end to end."""

import numpy as np


def spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's row and its position in it: [2, 0, 1] gives [0, 0, 2] and [0, 1, 0]."""
    counts = np.asarray(counts)
    row = np.arange(len(counts)).repeat(counts)
    return row, np.arange(len(row)) - (counts.cumsum() - counts)[row]


def starts(counts: np.ndarray) -> np.ndarray:
    """Return where each row starts, and where the last ends: [2, 0, 1] gives [0, 2, 2, 3]."""
    bounds = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=bounds[1:])
    return bounds


def ranges(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `starts` of some ranges, and their concatenated members.

    Firsts [7, 3] and counts [2, 1] give [0, 2, 3] and [7, 8, 3].
    """
    bounds = starts(counts)
    return bounds, np.arange(bounds[-1]) + (firsts - bounds[:-1]).repeat(counts)


def offsets(rows: np.ndarray, size: int) -> np.ndarray:
    """Return the `starts` of `size` rows, given the row of each item."""
    return starts(np.bincount(rows, minlength=size))


def join(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all index pairs (i, j) with left[i] == right[j]."""
    order = np.argsort(right, kind="stable")
    ranked = right[order]
    first = np.searchsorted(ranked, left, "left")
    row, position = spread(np.searchsorted(ranked, left, "right") - first)
    return row, order[first[row] + position]


def expand(left: np.ndarray, right: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the same as `join`, but faster, for integers from 0 to below `size`."""
    bounds = offsets(right, size)
    row, position = spread(np.diff(bounds)[left])
    narrow = right.astype(np.min_scalar_type(size))  # numpy sorts 16 bits by counting
    return row, np.argsort(narrow, kind="stable")[bounds[left][row] + position]


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """Return the rows at which sorted columns differ from the row before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)


def distinct_rows(rows: np.ndarray) -> np.ndarray:
    """Return np.unique(rows, axis=0), several times faster."""
    ordered = rows[np.lexsort(rows.T[::-1])]
    return ordered[run_starts(*ordered.T)]


def among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Return whether each value is in the sorted array `ordered`."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    order = values.argsort()  # a search in order stays in the processor's cache
    positions = np.empty_like(order)
    positions[order] = ordered.searchsorted(values[order])
    return ordered.take(positions, mode="clip") == values
