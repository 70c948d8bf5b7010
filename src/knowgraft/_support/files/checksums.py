"""SHA-256 checksums of the binary files in knowgraft's folders, to detect damage."""

import hashlib
import json
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cache_home import cache_folder

FILE = "knowgraft-checksums.json"
"""Maps the names of the binary files beside it to their SHA-256."""
_BINARY = (".safetensors", ".npy", ".npz", ".arrow", ".trie", ".onnx", ".data", ".bin")
_WORTH_REMEMBERING = 1 << 22  # bytes
_SETTLED_SECONDS = 2
"""Timestamps are coarse, so a file that has just changed can change again with the same one."""


class Stamp(NamedTuple):
    """Values that change whenever a file does."""

    device: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        stat = path.stat()
        return cls(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    def is_settled_at(self, seconds: float) -> bool:
        """Tell whether any change from this time on would give another stamp."""
        return seconds - max(self.modified_ns, self.changed_ns) / 1e9 > _SETTLED_SECONDS


def checksum(path: Path) -> str:
    """Return a file's SHA-256. That of a large file is cached until the file changes."""
    try:
        return _cached_checksum(path)
    except OSError as error:
        raise KnowgraftError(f"{path}: cannot be read: {error.strerror}.") from None


def _cached_checksum(path: Path) -> str:
    stamp, memo = Stamp.of(path), None
    if stamp.size >= _WORTH_REMEMBERING and stamp.is_settled_at(time.time()):
        with suppress(KnowgraftError, OSError):  # a read-only machine has no cache
            memo = cache_folder("checksums") / "-".join(map(str, stamp))
            if len(known := memo.read_text("ascii", "replace")) == 64:
                return known
    with path.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    with suppress(OSError):
        if memo:
            memo.write_text(found)
    return found


def verify(folder: Path) -> None:
    """Raise an error that names the first damaged file. A folder without checksums passes."""
    for name, expected in _read_checksums(folder).items():
        if (folder / name).is_file() and checksum(folder / name) != expected:
            raise KnowgraftError(
                f"{folder / name} is damaged or incomplete: its checksum has changed. "
                "Copy or build the folder again. If you changed the file on purpose, delete "
                f"{FILE} beside it."
            )


def is_intact(folder: Path) -> bool:
    """Tell whether a folder has its checksums, and each file that they list, unchanged."""
    try:
        sums = _read_checksums(folder).items()
        return (folder / FILE).is_file() and all(checksum(folder / n) == value for n, value in sums)
    except KnowgraftError:
        return False


def record_every_file(folder: Path) -> None:
    """Record the text files of a cache entry too, since nobody edits those."""
    (folder / FILE).write_text("{}", "utf-8")
    _record(path for path in folder.iterdir() if path.is_file() and path.name != FILE)


def verify_all(folder: Path) -> None:
    """Verify a folder and all its subfolders."""
    for path in sorted(folder.rglob(FILE)):
        verify(path.parent)


def record_all(folder: Path) -> None:
    """Record the checksums of all the binary files in a new folder and its subfolders."""
    _record(_binary_files(folder, "**/*"))


@contextmanager
def refreshing(folder: Path) -> Iterator[None]:
    """Record checksums of only the files that the block writes, so damage to others still shows.

    Subfolders are left out.
    """
    before = {path: Stamp.of(path) for path in _binary_files(folder, "*")}
    yield
    _record(path for path in _binary_files(folder, "*") if before.get(path) != Stamp.of(path))


def _record(paths: Iterable[Path]) -> None:
    by_folder: dict[Path, list[Path]] = {}
    for path in paths:
        by_folder.setdefault(path.parent, []).append(path)
    for folder, written in by_folder.items():
        sums = {
            name: value
            for name, value in _read_checksums(folder).items()
            if (folder / name).exists()
        }
        sums |= {path.name: checksum(path) for path in written}
        (folder / FILE).unlink(missing_ok=True)
        (folder / FILE).write_text(json.dumps(sums, indent=1, sort_keys=True) + "\n", "utf-8")
        # safetensors makes its files private, whatever the umask. Files with the right mode are
        # left alone, because setting a mode invalidates the file's cached checksum.
        for path in written:
            with suppress(OSError):
                if path.stat().st_mode != (folder / FILE).stat().st_mode:
                    shutil.copymode(folder / FILE, path)


def _read_checksums(folder: Path) -> dict[str, str]:
    try:
        recorded = json.loads((folder / FILE).read_bytes())
        return {Path(name).name: value for name, value in recorded.items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, AttributeError) as error:
        raise KnowgraftError(f"{folder / FILE} is damaged ({error}). Copy it again.") from None


def _binary_files(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.glob(pattern) if path.suffix in _BINARY and path.is_file()]
