"""The cache: results that are slow to make, stored by kind and key.

Use `cached_folder` for files, and `cached_bytes` for a table that must also work where nothing can
be written. An entry is built once, under the lock of `locks.py`, and appears whole or not at all.
It records all its files' SHA-256, and is built again if one is damaged or missing. `cache_size.py`
deletes the entries that have long been unused.
"""

import functools
import hashlib
import json
import mmap
from collections.abc import Callable
from pathlib import Path

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic, cache_size, checksums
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
    """Return the folder of an entry. If it is missing or damaged, `write` fills an empty folder.

    The key must change whenever the content would.
    """
    folder = cache_folder(kind) / key
    cache_size.use(folder)
    if not checksums.is_intact(folder):
        with write_lock(folder):
            if not checksums.is_intact(folder):  # another process may have built it meanwhile
                atomic.remove_abandoned(folder.parent)
                _build(folder, write)
        cache_size.trim()
    return folder


def _build(folder: Path, write: Callable[[Path], object]) -> None:
    """Build an entry. In a damaged one, what was added later, such as a graph's vectors, stays."""
    is_repair = folder.is_dir()
    built = folder.with_name(f"{folder.name}.repair") if is_repair else folder
    atomic.remove(built)
    with atomic.new_folder(built, checksums.FILE) as draft:
        write(draft)
        checksums.record_every_file(draft)
    if is_repair:
        for path in sorted(filter(Path.is_file, built.rglob("*")), key=_is_record):
            place = folder / path.relative_to(built)
            place.parent.mkdir(parents=True, exist_ok=True)
            path.replace(place)
        atomic.remove(built)


def _is_record(path: Path) -> bool:
    return path.name == checksums.FILE


def cached_bytes(kind: str, key: str, make: Callable[[], bytes]) -> bytes | memoryview:
    """Return the bytes of an entry, memory-mapped. A missing or damaged entry is made again.

    If the cache cannot be written, the result of `make` is returned without being stored.
    """
    make = functools.cache(make)  # a write may fail after the bytes have been made
    try:
        folder = cached_folder(kind, key, lambda draft: (draft / BYTES_FILE).write_bytes(make()))
        with (folder / BYTES_FILE).open("rb") as stream:
            return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, KnowgraftError):
        return make()


def build_once(path: Path, build: Callable[[], object], is_derived: bool = False) -> None:
    """Call `build` unless `path` exists. Of several processes, one builds and the others wait.

    This is for a result that may be kept outside the cache, as in a graph's folder. A folder that
    `is_derived` holds nothing of the user's, and so is built again if it is damaged.
    """

    def is_ready() -> bool:
        return checksums.is_intact(path) if is_derived else path.exists()

    if is_derived:
        cache_size.use(path)
    if not is_ready():
        with write_lock(path, wait=True):
            if not is_ready():
                atomic.remove(path)
                atomic.remove_abandoned(path.parent)
                build()
