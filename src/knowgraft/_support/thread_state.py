"""Thread-safe switches: those local to one thread, and those that all threads share."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Change = Callable[[], AbstractContextManager[None]]
_off: ContextVar[tuple[int, ...]] = ContextVar("knowgraft_off", default=())


@contextmanager
def switched_off(thing: object) -> Iterator[None]:
    """Make `is_off(thing)` true within the block, in this thread or task only."""
    token = _off.set((*_off.get(), id(thing)))
    try:
        yield
    finally:
        _off.reset(token)


def is_off(thing: object) -> bool:
    return id(thing) in _off.get()


def shared(change: Change) -> Change:
    """Let threads share a context manager that changes a setting of the whole process.

    The first thread to enter makes the change, and the last to leave undoes it.
    """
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


@shared
@contextmanager
def parsing_python() -> Iterator[None]:
    """Pause the garbage collector while `ast` parses something, such as a .npy file's header.

    Before Python 3.11.8, all threads share the parser's depth counter. A collection in the middle
    of a parse can let another thread parse too, and the first then raises a SystemError.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
