"""Record where a file is, without telling whoever gets the model folder about the user's disk.

The folder holds only the end of the path, as seen from the model. The whole path is in the cache.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import cache_size
from knowgraft._support.files.cache import (
    BYTES_FILE,
    cache_folder,
    cache_path,
    cached_bytes,
    digest,
)

_KIND = "rounds"


class Place(TypedDict):
    path: str
    key: str
    """The cache entry that has the whole path."""


def lasting_path(source: Any) -> Path | None:
    """Return the path of a file or a folder that can be read again, unlike a pipe or a URL."""
    if not isinstance(source, str | Path) or not os.path.exists(os.path.expanduser(source)):  # noqa: PTH110, PTH111 (too long a name is no error)
        return None
    path = Path(source).expanduser().resolve()
    return path if path.is_file() or path.is_dir() else None


def place_of(path: Path, out: Path | None) -> Place:
    """Describe a path from the folder that it shares with the model, or else by its name."""
    shared = next((p for p in (out or Path("model")).resolve().parents if p in path.parents), None)
    is_private = shared is None or shared in Path(os.path.expanduser("~")).resolve().parents  # noqa: PTH111 (there may be no home)
    key = digest(path)
    keep(key, os.fsencode(path))
    return {
        "path": path.name if is_private else path.relative_to(shared or "").as_posix(),
        "key": key,
    }


def candidates(place: Place, near: Iterable[Path]) -> Iterator[Path]:
    """Yield the existing paths that a place may stand for: by the cache, and then around `near`."""
    tail = Path(place["path"])
    folders = dict.fromkeys(p for start in near for p in (start, *start.parents))
    paths = [Path(os.fsdecode(whole))] if (whole := kept(place["key"])) else []
    paths += [folder / end for end in (tail, tail.name) for folder in folders]
    yield from dict.fromkeys(filter(None, map(lasting_path, paths)))


def keep(key: str, content: bytes) -> None:
    """Store bytes in a part of the cache that only this user can read, if it can be written."""
    with suppress(OSError, KnowgraftError):
        cache_folder(_KIND).chmod(0o700)
        cached_bytes(_KIND, key, lambda: content)
        cache_size.keep(entry := cache_path(_KIND, key))  # nothing could make it again
        (entry / BYTES_FILE).chmod(0o600)  # for when it is copied out of that folder


def kept(key: str) -> bytes | None:
    try:
        return (cache_path(_KIND, Path(key).name) / BYTES_FILE).read_bytes()
    except OSError:
        return None
