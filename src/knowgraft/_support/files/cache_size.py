"""Keep the cache within its size, by deleting the entries that have been unused for longest.

Only an entry that has a stamp in `used/` is ever deleted, so a user's own files are safe wherever
KNOWGRAFT_CACHE points. Each process lists its entries in `in-use/`, and holds a lock beside that
list, which the system releases when the process ends.
"""

import atexit
import os
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic, limits
from knowgraft._support.files.cache_home import cache_folder, cache_home
from knowgraft._support.files.locks import write_lock

_STAMPS, _USERS = "used", "in-use"
_KEPT = "kept"
_SECONDS_BETWEEN_TRIMS = 60


@dataclass
class _User:
    """This process, as a user of one cache."""

    file: Path
    lock: BaseFileLock
    entries: set[Path] = field(default_factory=set)
    next_trim: float = 0


_users: dict[tuple[int, Path], _User] = {}


def use(entry: Path) -> None:
    """Protect an entry for as long as this process runs. Call it before looking for the entry."""
    if (name := _name(entry)) is None:
        return
    with suppress(OSError, KnowgraftError):  # nothing is deleted from a read-only cache
        if name not in (user := _user()).entries:
            with _registry_lock(), user.file.open("a", encoding="utf-8") as stream:
                print(name.as_posix(), file=stream)
                (cache_folder(f"{_STAMPS}/{name.parent}") / name.name).touch()
            user.entries.add(name)


def keep(entry: Path) -> None:
    """Protect an entry for good, because it holds the user's work, which cannot be built again."""
    if (name := _name(entry)) and (stamp := cache_home() / _STAMPS / name).exists():
        stamp.write_text(_KEPT, "utf-8")


def trim() -> None:
    """Delete entries until the cache fits its limit, or until only protected ones are left."""
    limit, home = limits.CACHE_BYTES.value, cache_home()
    with suppress(OSError, KnowgraftError):
        if time.monotonic() < (user := _user()).next_trim:
            return
        user.next_trim = time.monotonic() + _SECONDS_BETWEEN_TRIMS
        stamps = sorted((home / _STAMPS).glob("*/*"), key=lambda stamp: stamp.stat().st_mtime_ns)
        names = (s.relative_to(home / _STAMPS) for s in stamps if s.read_text("utf-8") != _KEPT)
        sizes = {name: _size(home / name) for name in names}
        excess = sum(sizes.values()) - limit
        with _registry_lock():
            in_use = _entries_in_use(user)
            for name, size in sizes.items():
                if excess > 0 and name not in in_use:
                    _evict(name)
                    excess -= size


def _evict(name: Path) -> None:
    entry, stamp = cache_home() / name, cache_home() / _STAMPS / name
    if stamp.read_text("utf-8") == _KEPT:  # since the sizes were measured
        return
    with suppress(OSError, KnowgraftError), write_lock(entry, wait=False):
        if entry.exists():  # renamed first, so that an interrupted deletion leaves no half of it
            atomic.remove(entry.rename(entry.with_name(f".{uuid.uuid4().hex[:8]}.{entry.name}")))
        stamp.unlink()


def _entries_in_use(user: _User) -> set[Path]:
    """Return the entries of all running processes, and clear the lists of ended ones."""
    found = set(user.entries)
    for file in {*cache_folder(_USERS).glob("*.txt")} - {user.file}:
        try:
            with FileLock(file.with_suffix(".lock"), timeout=0):
                file.unlink()
            file.with_suffix(".lock").unlink(missing_ok=True)
        except Timeout:
            found.update(map(Path, file.read_text("utf-8").splitlines()))
    return found


def _user() -> _User:
    key = os.getpid(), cache_home()
    if key not in _users:
        file = cache_folder(_USERS) / f"{uuid.uuid4().hex}.txt"
        lock = FileLock(file.with_suffix(".lock"), thread_local=False)
        lock.acquire()
        _users.setdefault(key, _User(file, lock))
        atexit.register(_leave, key)
    return _users[key]


def _leave(key: tuple[int, Path]) -> None:
    if key[0] == os.getpid():  # a forked worker leaves its parent's list alone
        user = _users[key]
        with suppress(OSError):
            user.lock.release()
            user.file.unlink(missing_ok=True)
            user.file.with_suffix(".lock").unlink(missing_ok=True)


def _registry_lock() -> BaseFileLock:
    return FileLock(cache_folder("locks") / _USERS)


def _name(entry: Path) -> Path | None:
    """Return an entry's kind and key, or None for a path that is no entry."""
    home = cache_home().absolute()
    return Path(*entry.parts[-2:]) if entry.absolute().parent.parent == home else None


def _size(entry: Path) -> int:
    size = 0
    for path in (entry, *entry.rglob("*")):
        with suppress(OSError):  # another process may be writing there
            size += path.stat().st_size * path.is_file()
    return size
