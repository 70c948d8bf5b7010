"""The linkers' look-up tables in the cache."""

from collections.abc import Callable
from pathlib import Path

from knowgraft._support.files.cache import BYTES_FILE, cache_path, cached_bytes


def table_path(name: str) -> Path:
    return cache_path("tables", name) / BYTES_FILE


def stored(name: str, make: Callable[[], bytes]) -> bytes | memoryview:
    return cached_bytes("tables", name, make)
