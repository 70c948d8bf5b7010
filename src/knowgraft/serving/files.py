"""Receive an uploaded file, read it within the limits, and word its messages for the page."""

import logging
import os
import re
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from fastapi import Request

from knowgraft._support.errors import KnowgraftError, LimitError
from knowgraft._support.files import limits
from knowgraft._support.files.source import expand
from knowgraft._support.report import log
from knowgraft.serving.middleware import file_too_large

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
ANY_FILE: dict[str, Any] = {"requestBody": {"required": True, "content": _BYTES}}
"""The OpenAPI description of a route whose body is a file."""

_MAX_NAME_LENGTH = 60
_CONTROLS = {
    "text-column": "the menu beside a column",
    "pair-column": "the menu beside a column",
    "id-column": "the menu beside a column",
    "label-column": "“Answer” in the menu beside a column",
    "sheet": "the box “Sheet”",
    "separator": "the box “Separator”",
    "encoding": "the box “Encoding”",
}
_FLAG = re.compile(r"(?<!\S)--([a-z][a-z-]+)")


@asynccontextmanager
async def received(request: Request, name: str) -> AsyncIterator[Path]:
    """Save a request's body in a temporary folder, under a name that cannot point outside it."""
    safe_name = re.sub(r"[^\w.-]+", "_", name)[-_MAX_NAME_LENGTH:].strip(".") or "upload"
    with tempfile.TemporaryDirectory(prefix="knowgraft-") as folder:
        path = Path(folder, safe_name)
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        yield path


@contextmanager
def reading(path: Path, limit: int) -> Iterator[list[str]]:
    """Read a file within a limit on its size. Yield a list that gets the readers' notes."""
    try:
        with captured_log() as notes, limits.expansion_limit(limit, file_too_large(limit)):
            _check_unpacked_size(path, limit)
            yield notes
    except KnowgraftError as error:
        raise type(error)(_for_the_page(str(error), path)) from None
    notes[:] = filter(None, dict.fromkeys(_for_the_page(note, path) for note in notes))


@contextmanager
def captured_log() -> Iterator[list[str]]:
    """Collect this thread's log messages in place of logging them, as they may quote the input."""
    notes, thread = list[str](), threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if is_this_thread := threading.get_ident() == thread:
            notes.append(record.getMessage())
        return not is_this_thread

    log.addFilter(keep)
    try:
        yield notes
    finally:
        log.removeFilter(keep)


def _check_unpacked_size(path: Path, limit: int) -> None:
    size = 0
    for source in expand(path):
        for chunk in source.chunks():
            if (size := size + len(chunk)) > limit:
                raise LimitError(file_too_large(limit))


def _for_the_page(message: str, path: Path) -> str:
    """Name the page's controls in place of flags. Drop advice on a flag that it has none for."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", message.replace(f"{path.parent}{os.sep}", ""))
    kept = [one for one in rest if _CONTROLS.keys() >= set(_FLAG.findall(one))]
    return _FLAG.sub(lambda flag: _CONTROLS.get(flag[1], flag[0]), " ".join([first, *kept]))
