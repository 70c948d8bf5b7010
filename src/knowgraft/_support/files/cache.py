"""The cache: results that are slow to make, stored by kind and key.

Use `cached_folder` for files, and `cached_bytes` for a table that must also work where nothing can
be written. An entry is built once, under the lock of `locks.py`, and appears whole or not at all.
Like every folder that knowgraft writes, it records its binary files' SHA-256 (`checksums.py`).
"""

import functools
import hashlib
import json
import mmap
from collections.abc import Callable, Sequence
from pathlib import Path

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic, checksums
from knowgraft._support.files.cache_home import cache_folder as cache_folder
from knowgraft._support.files.cache_home import cache_home
from knowgraft._support.files.locks import write_lock

BYTES_FILE = "content.bin"


def digest(*values: object) -> str:
    """Return a short hash of JSON-like values, for use as a key."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def cache_path(kind: str, key: str) -> Path:
    """Return the folder of an entry, whether or not it has been built. Nothing is created."""
    return cache_home() / kind / key


def cached_folder(kind: str, key: str, write: Callable[[Path], object]) -> Path:
    """Return the folder of an entry. If it is missing, `write` first fills an empty folder.

    The key must change whenever the content would. `atomic.read_manifest` verifies the checksums.
    """
    folder = cache_folder(kind) / key

    def build() -> None:
        with atomic.new_folder(folder, checksums.FILE) as draft:
            write(draft)

    build_once(folder, build)
    return folder


def cached_bytes(kind: str, key: str, make: Callable[[], bytes]) -> bytes | memoryview:
    """Return the bytes of an entry, memory-mapped. A missing or damaged entry is made again.

    If the cache cannot be written, the result of `make` is returned without being stored.
    """
    make = functools.cache(make)  # a write may fail after the bytes have been made
    try:
        remove_if_damaged(cache_path(kind, key), [BYTES_FILE, checksums.FILE])
        folder = cached_folder(kind, key, lambda draft: (draft / BYTES_FILE).write_bytes(make()))
        with (folder / BYTES_FILE).open("rb") as stream:
            return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, KnowgraftError):
        return make()


def build_once(path: Path, build: Callable[[], object]) -> None:
    """Call `build` unless `path` exists. Of several processes, one builds and the others wait.

    Call this directly only for a result that is kept outside the cache, as in a graph's folder.
    """
    if path.exists():
        return
    with write_lock(path, wait=True):
        if not path.exists():
            atomic.remove_abandoned(path.parent)
            build()


def remove_if_damaged(folder: Path, files: Sequence[str] = ()) -> None:
    """Remove an entry whose checksums fail, or that lacks one of `files`."""
    if _is_damaged(folder, files):
        with write_lock(folder):
            if _is_damaged(folder, files):  # another process may have repaired it meanwhile
                atomic.remove(folder)


def _is_damaged(folder: Path, files: Sequence[str]) -> bool:
    try:
        checksums.verify(folder)
    except KnowgraftError:
        return True
    return folder.exists() and not all((folder / name).is_file() for name in files)
