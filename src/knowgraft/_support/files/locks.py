"""One writer for each output. The system takes a claim back from a process that dies."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cache_home import cache_folder, cache_home

_held: ContextVar[frozenset[Path]] = ContextVar("knowgraft_claims", default=frozenset())


@contextmanager
def claim(path: Path, wait: bool = True) -> Iterator[None]:
    """Refuse a second run with this output. In the cache, writers take turns instead."""
    path = path.resolve()
    if path in _held.get():
        yield
        return
    # A lock that others wait for must keep its file. Beside a user's output, none may be left.
    is_cached = path.is_relative_to(cache_home().resolve())
    beside = path.with_name(f".{path.name}.lock")
    file = cache_folder("claims") / hashlib.sha256(bytes(path)).hexdigest() if is_cached else beside
    lock = FileLock(file, timeout=-1 if is_cached and wait else 0)
    try:
        new_folders = [] if is_cached else [p for p in path.parents if not p.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise KnowgraftError(
            f"Another run is writing {path}. Wait for it to end, or choose another name."
        ) from None
    except OSError as error:
        raise KnowgraftError(f"{path}: cannot be written ({error.strerror}).") from None
    before = _held.set(_held.get() | {path})
    try:
        yield
    finally:
        _held.reset(before)
        with suppress(OSError):  # Windows removes it on release
            beside.unlink()
        lock.release()
        with suppress(OSError):
            for folder in new_folders:  # left empty by a run that failed
                folder.rmdir()
