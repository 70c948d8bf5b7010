"""Reading published vectors: word2vec's text and binary formats, and GloVe's."""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import limits
from knowgraft._support.files.source import Source

_HEADER = re.compile(rb"(\d+) (\d+)\s*?\n")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|-?inf")


def read_vectors(source: Source) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each key with its vector."""
    header = _HEADER.match(source.magic)
    # Text has no control characters; a few dozen raw floats are certain to hold one.
    if header and re.search(rb"[\x00-\x08\x0e-\x1f]", source.magic[:8192]):
        return _read_binary(source, int(header[1]), int(header[2]))
    return _read_text(source)


def _read_text(source: Source) -> Iterator[tuple[str, np.ndarray]]:
    width = expected = count = 0
    for number, line in source.numbered():
        # Only spaces and tabs divide: a key may hold a no-break space, or begin with #.
        fields = list(filter(None, line.replace("\t", " ").split(" ")))
        if not width:
            if len(fields) == 2 and all(map(str.isdigit, fields)):
                expected, width = map(int, fields)
                continue
            # The vector is the run of numbers at the end of the line, after at least one field.
            width = len(list(takewhile(_NUMBER.fullmatch, reversed(fields[1:]))))
        try:
            vector = np.array(fields[-width:], np.float32)
        except ValueError:
            vector = np.array([np.nan])
        # A key may have several words, but a fraction at its end is one value too many.
        key_end = fields[-width - 1] if len(fields) > width + 1 else ""
        too_long = "." in key_end and _NUMBER.fullmatch(key_end)
        if not width or len(fields) <= width or too_long or not np.isfinite(vector).all():
            raise KnowgraftError(
                f"{source.at(number)}: expected a key and {width or 'some'} finite numbers."
            )
        count += 1
        yield " ".join(fields[:-width]), vector
    if count < expected or not count:
        raise KnowgraftError(f"{source}: expected {expected or 'some'} vectors, found {count}.")


def _read_binary(source: Source, count: int, width: int) -> Iterator[tuple[str, np.ndarray]]:
    limits.LINE_BYTES.check(4 * width, source)
    with source.open(by_line=False) as stream:
        stream.readline()
        for index in range(count):
            key = bytearray()
            while (byte := stream.read(1)) not in (b" ", b"") and len(key) < 10_000:
                key += byte
            values = stream.read(4 * width)
            if byte != b" " or len(values) < 4 * width:
                raise KnowgraftError(f"{source}: expected {count} vectors, found {index}.")
            vector = np.frombuffer(values, "<f4")
            if not np.isfinite(vector).all():
                raise KnowgraftError(f"{source}: a value of vector {index + 1} is not finite.")
            # Some writers end each vector with a newline, and some do not.
            yield key.lstrip(b"\n").decode("utf-8", "replace"), vector
