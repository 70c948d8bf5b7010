"""Byte streams that decompress as they are read, and enforce the limits on input."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import limits

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
# zipfile raises RuntimeError for an encrypted member and for an unknown compression method.
_READ_ERRORS = (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
_CHUNK_BYTES = 1 << 16
"""Small enough that a chunk is counted and copied while it is in the processor's cache."""


class GuardedStream(io.RawIOBase):
    """The content of a file or a zip's member. Compression is detected by content, not by name."""

    def __init__(self, path: Path, member: str | None, where: str, *, by_line: bool) -> None:
        self._where, self._by_line = where, by_line
        self._size = self._line_bytes = self._line_count = 0
        self._stack = ExitStack()
        try:
            self._stored = path.stat().st_size
            stream: Any = self._stack.enter_context(path.open("rb"))
            if member is not None:
                archive = self._stack.enter_context(zipfile.ZipFile(stream))
                stream = self._stack.enter_context(archive.open(member))
            start = stream.peek(10)
            for magic, decompress in _DECOMPRESSORS.items():
                if start.startswith(magic):
                    stream = self._stack.enter_context(decompress(stream))
        except _READ_ERRORS as error:
            raise self._unreadable(error) from None
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._stream.read(min(len(buffer), _CHUNK_BYTES))
        except _READ_ERRORS as error:
            raise self._unreadable(error) from None
        self._size += len(chunk)
        self._line_count += chunk.count(b"\n") or chunk.count(b"\r")
        limits.check_expansion(self._size, self._stored, self._where, self._line_count)
        if self._by_line:
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            self._line_bytes = self._line_bytes + len(chunk) if end < 0 else len(chunk) - end
            limits.LINE_BYTES.check(self._line_bytes, self._where)
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        self._stack.close()
        super().close()

    def _unreadable(self, error: Exception) -> KnowgraftError:
        self._stack.close()
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        return KnowgraftError(f"{self._where}: cannot be read: {reason}.")


class ChunkStream(io.RawIOBase):
    """Chunks of bytes as a stream, for a library that reads from one."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
