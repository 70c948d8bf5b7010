"""An input file, read in the same way whatever its compression and encoding."""

import io
import itertools
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TextIO

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files import limits
from knowgraft._support.files.encoding import declared_encoding, detect_encoding
from knowgraft._support.files.streams import GuardedStream

_COMPRESSED = (".gz", ".bz2", ".xz")
_CHUNK = 1 << 20
_CHARACTERS_AT_ONCE = 1 << 13


@dataclass(frozen=True)
class Source:
    path: Path
    member: str | None = None
    """The file's name inside `path`, when that is a zip."""
    encoding: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    def at(self, line: int) -> str:
        return f"{self}, line {line}"

    @cached_property
    def name(self) -> str:
        """The lower-case file name, without a compression suffix."""
        name = PurePosixPath(self.member or self.path.name.lower())
        return (name.stem if name.suffix.lower() in _COMPRESSED else name.name).lower()

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def title(self) -> str:
        """The stem in its original case, which serves as the name of the document in the file."""
        return PurePosixPath(self.member or self.path.name).name[: len(self.stem)]

    @cached_property
    def magic(self) -> bytes:
        """The first bytes of the content."""
        with self.open(by_line=False) as stream:
            return stream.read(1 << 16)

    @cached_property
    def head(self) -> str:
        """The start of the text, decoded well enough to tell formats apart."""
        return self.magic.decode(declared_encoding(self.magic) or "utf-8", "replace").lstrip()

    def open(self, *, by_line: bool = True) -> io.BufferedReader:
        stream = GuardedStream(self.path, self.member, str(self), by_line=by_line)
        return io.BufferedReader(stream, _CHUNK)

    def chunks(self, *, by_line: bool = False) -> Iterator[bytes]:
        with self.open(by_line=by_line) as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk

    def read(self) -> bytes:
        content = io.BytesIO()
        for chunk in self.chunks():
            content.write(chunk)
            limits.DOCUMENT_BYTES.check(content.tell(), self)
        return content.getvalue()

    def text(self) -> str:
        """Return the whole text, with its line ends unchanged."""
        content = self.read()
        encoding = self.encoding or detect_encoding([content], str(self))
        with self._decoded(io.BytesIO(content), encoding) as stream:
            return stream.read()

    def open_text(self, assume: str | None = None) -> AbstractContextManager[TextIO]:
        assumed = assume and (declared_encoding(self.magic) or assume)
        encoding = self.encoding or assumed or self._detected_encoding
        return self._decoded(self.open(), encoding)

    def lines(self, *, assume: str | None = None) -> Iterator[str]:
        """Yield the lines with their ends.

        `assume` is the encoding to use if the file declares none. It spares a huge dump the
        detection.
        """
        return itertools.chain.from_iterable(self._line_batches(assume))

    def _line_batches(self, assume: str | None) -> Iterator[list[str]]:
        with self.open_text(assume) as stream:
            while lines := stream.readlines(_CHARACTERS_AT_ONCE):
                if "\ufeff" in "".join(lines):  # concatenated files each have a byte-order mark
                    lines = [line.removeprefix("\ufeff") or "\n" for line in lines]
                yield lines

    def numbered(self, *, assume: str | None = None) -> Iterator[tuple[int, str]]:
        """Yield the lines that are not blank, numbered from 1, without their ends."""
        for number, line in enumerate(self.lines(assume=assume), 1):
            if not line.isspace():
                yield number, line.rstrip("\r\n")

    def neighbours(self) -> list["Source"]:
        """Return the files in the same folder as this one, on disk or in its zip."""
        if self.member is None:
            return expand(self.path.parent, self.encoding)
        folder = PurePosixPath(self.member).parent
        members = expand(self.path, self.encoding)
        return [other for other in members if PurePosixPath(other.member or "").parent == folder]

    @contextmanager
    def _decoded(self, content: BinaryIO, encoding: str) -> Iterator[TextIO]:
        with content:
            try:
                bom = "\ufeff".encode(encoding, "ignore")
            except LookupError:
                problem = f"Unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252."
                raise KnowgraftError(problem) from None
            content.read(len(bom) if self.magic.startswith(bom) else 0)
            try:
                yield io.TextIOWrapper(content, encoding, newline="")
            except UnicodeError:
                problem = f"{self}: not valid {encoding}. Name its encoding with --encoding."
                raise KnowgraftError(problem) from None

    @cached_property
    def _detected_encoding(self) -> str:
        return detect_encoding(self.chunks(by_line=True), str(self))


def expand(location: str | Path, encoding: str | None = None) -> list[Source]:
    """Return the files that a path stands for: itself, a folder's files or a zip's members."""
    path = Path(location).expanduser()
    if path.is_dir():
        files = sorted(p for p in path.iterdir() if p.is_file() and not p.name.startswith("."))
        return [Source(file, None, encoding) for file in files]
    if not path.exists():
        raise KnowgraftError(f"{path}: no such file or folder.")
    if not path.is_file():
        raise KnowgraftError(f"{path}: not a regular file. Save the input to a file first.")
    source = Source(path, None, encoding)
    if source.magic[257:262] == b"ustar":
        raise KnowgraftError(f"{path}: a tar archive. Unpack it and give the folder.")
    if not source.magic.startswith(b"PK\x03\x04"):
        return [source]
    try:
        with zipfile.ZipFile(path) as archive:
            members = sorted(info.filename for info in archive.infolist() if not info.is_dir())
    except zipfile.BadZipFile:
        raise KnowgraftError(f"{path}: the zip is damaged or cut short.") from None
    if "[Content_Types].xml" in members or "mimetype" in members:  # a spreadsheet
        return [source]
    visible = [name for name in members if not PurePosixPath(name).name.startswith(".")]
    return [Source(path, name, encoding) for name in visible]


def single(location: str | Path, encoding: str | None = None) -> Source:
    """Return the one file that a path stands for, or raise an error."""
    sources = expand(location, encoding)
    if len(sources) != 1:
        found = listing(source.name for source in sources) or "nothing"
        raise KnowgraftError(f"{location}: expected one file, but it holds {found}. Give one.")
    return sources[0]
