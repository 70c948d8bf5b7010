"""Pack a folder into bytes, so that a pickle needs neither the cache nor the user's files."""

import io
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def pack_folder(write: Callable[[Path], object]) -> bytes:
    """Return the folder that `write` makes at the path it is given, as a zip archive."""
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as parent, zipfile.ZipFile(content, "w") as archive:
        write(folder := Path(parent, "packed"))
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


def open_packed(content: bytes, read: Callable[[Path], T]) -> T:
    """Call `read` on a temporary copy of a packed folder, which lasts as long as the result."""
    folder = tempfile.mkdtemp(prefix="knowgraft-")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            archive.extractall(folder)
        opened = read(Path(folder))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(opened, shutil.rmtree, folder, ignore_errors=True)
    return opened
