"""A snapshot of files that are read lazily, when their folder may be gone or replaced."""

import os
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pyarrow as pa


class FileSnapshot:
    """Memory-mapped files of a folder. It is false if the folder has none."""

    def __init__(self, folder: Path, patterns: Sequence[str] = ("*",)) -> None:
        self._folder = folder.absolute()
        paths = [path for name in patterns for path in self._folder.glob(name) if path.is_file()]
        self._stamps = {path: _stamp(path) for path in paths}
        # A mapping outlives its file, and costs no memory. Windows cannot remove a mapped file.
        open_file = pa.OSFile if os.name == "nt" else pa.memory_map
        self._contents = {path.name: open_file(str(path)).read_buffer() for path in paths}

    def __bool__(self) -> bool:
        return bool(self._contents)

    def folder(self) -> Path:
        """Return the original folder if it is unchanged, or else a temporary copy of its files."""
        intact = all(path.exists() and _stamp(path) == was for path, was in self._stamps.items())
        return self._folder if intact else Path(self._copy.name)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self._contents.items():
            (folder / name).write_bytes(content)

    @cached_property
    def _copy(self) -> tempfile.TemporaryDirectory[str]:
        copy = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.write(Path(copy.name))
        return copy


def _stamp(path: Path) -> tuple[int, int]:
    return path.stat().st_ino, path.stat().st_mtime_ns
