"""Changes that stay within a thread, or that are undone however many threads make them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Change = Callable[[], AbstractContextManager[None]]
_off: ContextVar[tuple[int, ...]] = ContextVar("knowgraft_off", default=())


@contextmanager
def switched_off(thing: object) -> Iterator[None]:
    """Within this context, and in this thread or task alone, `is_off(thing)` holds."""
    before = _off.set((*_off.get(), id(thing)))
    try:
        yield
    finally:
        _off.reset(before)


def is_off(thing: object) -> bool:
    return id(thing) in _off.get()


def shared(change: Change) -> Change:
    """For a setting of the process: the first thread in changes it, the last out restores it."""
    lock, undo, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def held() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                undo.enter_context(change())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    undo.close()

    return held
