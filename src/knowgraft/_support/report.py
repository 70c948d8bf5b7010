"""Logging and progress bars. Both go to standard error, through the `knowgraft` logger.

The host program decides that logger's level. If it sets none, notes (INFO messages) are shown.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from knowgraft._support import thread_state

_SECONDS_BETWEEN_LINES = 30
_root = logging.getLogger("knowgraft")
log, _progress_log = _root.getChild("notes"), _root.getChild("progress")


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def _is_wanted(record: logging.LogRecord) -> bool:
    is_suppressed = thread_state.is_off(log) and record.levelno < logging.WARNING
    return record.levelno >= _root.level and not is_suppressed and not thread_state.is_off(_root)


_root.addHandler(_StandardError())
_root.propagate = False
log.addFilter(_is_wanted)
log.setLevel(logging.INFO)
_progress_log.setLevel(_progress_log.level or logging.INFO)


def without_notes() -> AbstractContextManager[None]:
    """Suppress this thread's notes. Warnings and progress are still shown."""
    return thread_state.switched_off(log)


def without_warnings() -> AbstractContextManager[None]:
    """Suppress this thread's notes and warnings, for work that is about to be done again."""
    return thread_state.switched_off(_root)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Without a terminal, it logs a line now and then."""
    shown = max(_root.level, log.level, _progress_log.level) <= logging.INFO
    if shown and sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(title), total=total)
            yield lambda steps: bar.advance(task, steps)
        return

    done = 0
    started = last = time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last
        done += steps
        if shown and done and time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            left = (last - started) * max(total - done, 0) / done
            _progress_log.info(f"{title}: {done:,} of {total:,}, about {left:,.0f} s left")

    yield advance


def shorten(text: str, width: int = 200) -> str:
    """Cut a text to `width` characters. Some graphs define an entity with a whole article."""
    return text if len(text) <= width else text[: width - 3].rstrip() + "..."
