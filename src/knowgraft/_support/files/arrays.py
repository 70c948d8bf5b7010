"""Reading numpy's files, from any thread."""

from pathlib import Path

import numpy as np

from knowgraft._support.thread_state import parsing_python


def load_array(path: Path, mapped: bool) -> np.ndarray:
    """Read a .npy file into memory, or map it."""
    with parsing_python():
        array = np.load(path, mmap_mode="r" if mapped else None)
    # A plain view of the mapping: indexing np.memmap itself is several times slower.
    return np.asarray(array)


def load_archive(path: Path) -> dict[str, np.ndarray]:
    """Read all the arrays of a .npz file into memory."""
    with parsing_python(), np.load(path) as archive:
        return dict(archive)
