"""The lock that gives each output one writer. The system releases it if its process dies."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cache_home import cache_folder, cache_home
from knowgraft._support.report import log

_locked: ContextVar[frozenset[Path]] = ContextVar("knowgraft_locked", default=frozenset())


@contextmanager
def write_lock(path: Path, wait: bool | None = None) -> Iterator[None]:
    """Lock `path` against other threads and processes. The holder may lock it again.

    By default, a second writer waits if the path is in the cache, and is refused elsewhere.
    """
    path = path.resolve()
    if path in _locked.get():
        yield
        return
    # No lock file may be left beside a user's output. In the cache, where writers queue up, the
    # file is kept, so that they all wait for the same one.
    in_cache = path.is_relative_to(cache_home().resolve())
    beside = path.with_name(f".{path.name}.lock")
    file = cache_folder("locks") / hashlib.sha256(bytes(path)).hexdigest() if in_cache else beside
    lock = FileLock(file)
    try:
        new_folders = [] if in_cache else [p for p in path.parents if not p.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        _acquire(lock, path, in_cache if wait is None else wait)
    except OSError as error:
        raise KnowgraftError(f"{path}: cannot be written ({error.strerror}).") from None
    token = _locked.set(_locked.get() | {path})
    try:
        yield
    finally:
        _locked.reset(token)
        with suppress(OSError):  # Windows removes it on release
            beside.unlink()
        lock.release()
        with suppress(OSError):
            for folder in new_folders:  # left empty by a run that failed
                folder.rmdir()


def _acquire(lock: FileLock, path: Path, wait: bool) -> None:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if not wait:
            raise KnowgraftError(
                f"Another run is writing {path}. Wait for it to end, or choose another name."
            ) from None
        log.info(f"Waiting for another process, which is building {path}.")
        lock.acquire()
