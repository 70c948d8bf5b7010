"""Reading CSV and its relatives: finding the separator, the comments and the use of quotes."""

import importlib.util
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import limits
from knowgraft._support.files.cells import trimmed
from knowgraft._support.files.grid import Grid, HeaderTest, Page, PageReader, in_pages
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import BATCH_ROWS, SAMPLE_ROWS, NumberedCells
from knowgraft._support.report import log

_SEPARATORS = "\t,;|"
_NO_SEPARATOR = "\x1f"


def _private_csv_module() -> Any:
    """Load a second instance of `_csv`, so that raising its limit on a cell's size is private.

    `csv.field_size_limit` would change the limit for the host program and all its threads. Each
    instance has had its own state since CPython 3.10, and a test checks that it still does.
    """
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


csv = _private_csv_module()


def dialect(source: Source, chosen: str | None, is_header: HeaderTest) -> tuple[str, bool]:
    """Return a text file's separator, and whether quotes enclose its cells."""
    if _is_binary(source.head):
        raise KnowgraftError(f"{source}: expected text, but the file holds binary data.")
    csv.field_size_limit(min(limits.LINE_BYTES.value, 2**31 - 1))
    preamble, body = _first_lines(source)
    stated = re.match(r'"?sep=(.)', preamble[0]) if preamble else None
    chosen = {"tab": "\t", "\\t": "\t"}.get(chosen or "", chosen)
    if chosen is not None and len(chosen) != 1:
        raise KnowgraftError(f"The separator must be one character or 'tab', not {chosen!r}.")
    separator = chosen or (stated[1] if stated else _guess_separator(body, source.suffix))
    rows = [line.strip().split(separator) for line in body]
    # Under a header of one name, commas and semicolons are part of the texts.
    top = [row for row in rows if row != [""]][:3]
    is_one_column = bool(top) and len(top[0]) == 1 and is_header(top[0], []) and not chosen
    if is_one_column and not any(len(row) > 1 and is_header(row, []) for row in top[1:]):
        separator = _NO_SEPARATOR
    quoted = separator != "\t" or (
        any(b'"' in chunk for chunk in source.chunks())
        and _quotes_are_balanced(itertools.islice(source.lines(), len(preamble), None))
    )
    return separator, quoted


def _first_lines(source: Source) -> tuple[list[str], list[str]]:
    """Return the comments and blank lines at the top, and a sample of the lines after them."""
    start = list(itertools.islice(source.lines(), SAMPLE_ROWS))
    skip = next((i for i, line in enumerate(start) if not _is_preamble(line)), len(start))
    return start[:skip], start[skip:]


def delimited_grid(source: Source, chosen: str | None, is_header: HeaderTest) -> Grid:
    """Return the grid of a text file. `chosen` is the user's separator, or None to detect it."""
    separator, quoted = dialect(source, chosen, is_header)
    preamble, body = _first_lines(source)
    skip, rows = len(preamble), [line.strip().split(separator) for line in body]

    # A commented line as wide as the table is its header or, if there are several, its rows.
    width = _usual_width(_sample_widths(body, separator))[0]
    preamble_widths = [line.count(separator) + 1 for line in preamble]
    wide = [i for i, count in enumerate(preamble_widths) if count == width > 1]
    last = preamble[wide[-1]] if wide else ""
    names = [name.strip() for name in last.removeprefix("# ").split(separator)]
    has_header = bool(re.match(r"#[ \t,;]", last)) and is_header(names, rows)
    if last.startswith("#") and not has_header:
        skip = next(i for i in wide if preamble[i].startswith("#"))
    if width == 1:  # in a single column, "#help" is a text and not a comment
        skip = next((i for i, line in enumerate(preamble) if re.match(r"#\w", line)), skip)
    if comments := sum(line.startswith("#") for line in preamble[:skip]) - has_header:
        log.info(f"{source}: {comments} lines that begin with # are left out as comments.")

    def pages() -> Iterator[Page]:
        if has_header:
            yield Page([wide[-1] + 1], [len(names)], names)
        number, rest = skip + 1, itertools.islice(source.lines(), skip, None)
        while lines := list(itertools.islice(rest, BATCH_ROWS)):
            if quoted and '"' in "".join(lines):
                yield from in_pages(_records(lines, rest, separator, source, number))
            else:
                yield _split(lines, separator, number)
            number += len(lines)

    return PageReader(pages)


def _is_binary(head: str) -> bool:
    """Tell binary data from a table that has a stray NUL in one of its texts."""
    signs = "\0" in head.partition("\n")[0] or "\0" * 8 in head or "\ufffd" in head[:-1]
    return "\0" in head and signs


def _is_preamble(line: str) -> bool:
    return line.isspace() or re.match(r'#|"?sep=."?\s*$', line) is not None


def _split(lines: list[str], separator: str, number: int) -> Page:
    """Split lines that have no quotes, all in one call."""
    bare = [line.rstrip("\r\n") for line in lines]
    widths = [line.count(separator) + 1 for line in bare]
    cells = separator.join(bare).split(separator)
    return Page(range(number, number + len(lines)), widths, trimmed(cells))


def _records(
    lines: list[str], rest: Iterator[str], separator: str, source: Source, number: int
) -> Iterator[NumberedCells]:
    """Parse the records that begin in `lines`, the first of which is line `number`.

    If the last record continues into `rest`, the lines that it takes are appended to `lines`.
    """
    spaced = re.compile(rf'(^|{re.escape(separator)}) +"')
    padding = re.compile(rf'" +(?={re.escape(separator)}|[\r\n]|$)')

    def lines_from(start: int) -> Iterator[str]:
        yield from map(lines.__getitem__, range(start, len(lines)))
        for line in rest:
            lines.append(line)
            yield line

    def parse(start: int, text: Iterable[str]) -> tuple[list[str], int]:
        """Return a record's cells, and the number of lines that it takes."""
        is_spaced = spaced.search(lines[start]) is not None
        reader = csv.reader(text, delimiter=separator, strict=True, skipinitialspace=is_spaced)
        return next(reader), reader.line_num

    def record(start: int) -> tuple[list[str], int]:
        if '"' not in lines[start]:
            return lines[start].rstrip("\r\n").split(separator), 1
        with suppress(csv.Error):
            return parse(start, lines_from(start))
        # Strict parsing catches an open quote, but also a space after a closed one.
        return parse(start, (padding.sub('"', line) for line in lines_from(start)))

    start = 0
    while start < len(lines):
        try:
            cells, taken = record(start)
        except csv.Error as error:
            raise KnowgraftError(
                f"{source.at(number + start)}: a quote is not closed, or text follows it "
                f'({error}). Inside quoted text, write a quote as "".'
            ) from None
        yield number + start, trimmed(cells)
        start += taken


def _sample_widths(lines: list[str], separator: str) -> list[int]:
    quoted = separator != "\t" or _quotes_are_balanced(lines)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    rows = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True)
    return [len(cells) for cells in rows if any(map(str.strip, cells))]


def _usual_width(widths: list[int]) -> tuple[int, float]:
    """Return the commonest number of cells, and the share of rows that have it."""
    counts = Counter(widths)
    width = max(counts, key=lambda width: (counts[width], width), default=1)
    return width, counts[width] / max(len(widths), 1)


def _guess_separator(lines: list[str], suffix: str) -> str:
    scores = {}
    for separator in _SEPARATORS:
        widths = _sample_widths(lines, separator)
        width, share = _usual_width(widths)
        split = sum(count > 1 for count in widths) / max(len(widths), 1)
        # Commas occur in prose and in decimals, so one of the first rows must be split too.
        if width > 1 and (max(widths[:5]) > 1) and (share > 0.5 or split > 0.9):
            evidence = split + share / 2 + (separator == "\t")
            scores[separator] = (evidence, width, separator != ",")
    if scores:
        return max(scores, key=scores.__getitem__)
    if suffix == ".csv":
        return ","
    rows = [line.split() for line in lines if line.strip()]
    # Triples repeat their middle word, the relation. Names of three words each do not.
    is_triples = {*map(len, rows)} == {3} and (
        len(rows) < 6 or len({r[1] for r in rows}) < len(rows)
    )
    is_edges = {*map(len, rows)} == {2} and all(map(str.isdigit, itertools.chain(*rows)))
    return " " if is_triples or is_edges else _NO_SEPARATOR


def _quotes_are_balanced(lines: Iterable[str]) -> bool:
    """Return whether tab-separated lines use quotes as spreadsheets do. In GLUE, they are text."""
    lines, tabs = iter(lines), None
    for line in lines:
        tabs = line.count("\t") if tabs is None else tabs
        if not line.startswith('"') and '\t"' not in line:
            continue
        reader = csv.reader(itertools.chain([line], lines), delimiter="\t", strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            return False
        # Two stray quotes on different lines would swallow the rows between them.
        inside = max((cell.count("\t") for cell in cells if "\n" in cell), default=0)
        if inside and (inside >= tabs or len(cells) != tabs + 1):
            return False
    return True
