"""Detecting a text file's encoding, with chardet."""

import itertools
from collections.abc import Iterable

from knowgraft._support.report import log

# The encodings that spreadsheets save. Given more candidates, chardet often misjudges a short file.
# The Baltic code page is left out, because short Western files are mistaken for it.
_CANDIDATES = """
    ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254
    cp1255 cp1256 cp874 cp932 cp949 gb18030 big5
""".split()
_MAX_CHUNKS = 16


def detect_encoding(chunks: Iterable[bytes], where: str) -> str:
    """Return the encoding of the first chunk and the non-ASCII chunks, however late they come."""
    chunks = iter(chunks)
    start, non_ascii = next(chunks, b""), itertools.filterfalse(bytes.isascii, chunks)
    content = b"".join([start, *itertools.islice(non_ascii, _MAX_CHUNKS)])
    encoding = _detect(content)
    if not encoding.startswith("utf") and not content.isascii():
        lines = content.decode(encoding, "replace").splitlines()
        line = next(itertools.filterfalse(str.isascii, lines), "")
        log.warning(
            f"{where} is not UTF-8, and is read as {encoding}: {line[:200]!r}. "
            "If that looks wrong, save it as UTF-8. For data or a graph, --encoding also works."
        )
    return encoding


def declared_encoding(start: bytes) -> str | None:
    """Return the encoding that a byte-order mark, or the zero bytes of UTF-16, show, or None."""
    encoding = _detect(start)
    return encoding if encoding.startswith(("utf-8-sig", "utf-16", "utf-32")) else None


def _detect(content: bytes) -> str:
    import chardet

    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_CANDIDATES, compat_names=False
    )
    return found["encoding"] or "utf-8"  # chardet names none for text with control characters
