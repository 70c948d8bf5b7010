"""Look-up tables that are slow to make, kept in the cache if that can be written."""

import mmap
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import new_file
from knowgraft._support.files.cache_home import cache_home

_SEAL = 4  # bytes


def table_path(name: str) -> Path:
    return cache_home() / "tables" / name


def stored(name: str, make: Callable[[], bytes]) -> bytes | memoryview:
    """The name must change whenever the content would. A damaged file is made again."""
    path = table_path(name)
    with suppress(OSError, ValueError), path.open("rb") as stream:
        whole = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        if whole[-_SEAL:] == _seal(whole[:-_SEAL]):
            return whole[:-_SEAL]
    content = make()
    with suppress(OSError, KnowgraftError), new_file(path, force=True) as draft:
        draft.write_bytes(content + _seal(content))
    return content


def _seal(content: bytes | memoryview) -> bytes:
    return crc32(content, _SEAL).to_bytes(_SEAL)  # not from 0, or a file of zeros could pass
