"""Lists with one entity on each line: a code before a name, fixed columns, or an outline."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import SAMPLE_ROWS, NumberedCells, Table
from knowgraft._support.report import log
from knowgraft.graph.formats import headings, paths, term_columns, trees
from knowgraft.graph.formats.column_values import are_letter_codes, is_code, is_letter_code

_CODE_AND_NAME = re.compile(r"([^\s,;|]+?)( +[-–—:=] +|[.):]? +)([\w(\[\"'«„].*)")
_MARGIN = re.compile(r"[-–—*•│├└─\s]*\s|")
"""What indents a line: spaces, and the dashes, bullets or branches that stand among them."""
_QUALIFIED = re.compile(r"\D[^\d,;|\t][^,;|\t]*(, [^A-Z,;|\t][^,;|\t]*)+")
_TITLE_LINES = 3

_Splitter = Callable[[str], re.Match[str] | None]


def line_table(source: Source) -> Table | None:
    """Open a list as one column of whole lines, so that the commas in its names divide nothing."""
    if "\0" in source.head or source.magic.startswith((b"PAR1", b"PK\x03\x04")):
        return None

    def read() -> Iterator[NumberedCells]:
        for number, line in source.numbered():
            text = _as_outline(line) if source.suffix == ".md" else line.rstrip()
            text = text.replace("\u00a0", " ")
            if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', text):
                text = quoted[1].replace('""', '"')
            if text.strip() and not re.match("#|```", text):
                yield number, [text]

    table = Table(str(source), ["1"], read, named=False)
    lines = [cells[0] for cells in table.sample]
    if mark := _ragged_separator(lines):
        return replace(
            table.view({"1": lambda cells: cells[0].replace(mark, trees.SEPARATOR)}), named=False
        )
    if not lines or (_are_delimited(lines) and not _are_qualified_names(lines)):
        return None
    texts = [line.strip() for line in lines]
    if _is_outline(lines) or _cuts(lines) or _code_splitter(texts):
        return table
    if not paths.separator(texts) and not _are_phrases(texts) and not _are_qualified_names(texts):
        return None
    has_header = term_columns.is_heading(texts[0]) or "path" in headings.words(texts[0])[-1:]
    if has_header and not any(text.startswith(texts[0]) for text in texts[1:]):
        return Table(table.name, ["name"], lambda: itertools.islice(read(), 1, None))
    return table


def _ragged_separator(lines: Sequence[str]) -> str | None:
    """Return what divides the levels, if the lines are paths whose short rows are not filled up."""
    known = set(lines)
    for mark in "\t;,":
        parents = [line.rpartition(mark)[0] for line in lines if mark in line]
        is_bare = bool(lines) and mark not in lines[0] and not any('"' in line for line in lines)
        if is_bare and len(parents) > max(1, len(lines) / 2) and known.issuperset(parents):
            return None if any(f"{mark} " in line for line in lines) else mark
    return None


def _are_qualified_names(lines: Sequence[str]) -> bool:
    """Recognise a list in which only some names have a comma, as "Gout, chronic" does."""
    divided = [line for line in lines if re.search("[,;|\t]", line)]
    qualified = [line for line in divided if line[0].isupper() and _QUALIFIED.fullmatch(line)]
    has_header = "," in lines[0] and any(map(term_columns.is_heading, lines[0].split(", ")))
    return (
        not has_header
        and len(lines) > len(divided) >= len(lines) / 2
        and len(qualified) > 0.9 * len(divided)
    )


def _as_outline(line: str) -> str:
    """Indent a line of Markdown, so that what follows a heading is below it."""
    heading = re.match("(#{1,6}) (.*)", line)
    if line.startswith(("|", "```")):
        return line.rstrip()
    return ("  " * len(heading[1]) + heading[2] if heading else " " * 14 + line).rstrip()


def _are_phrases(texts: Sequence[str]) -> bool:
    """Recognise names such as "Acute renal failure", whose three words are no fact."""
    rows = [text.split() for text in texts]
    if any(len(row) != 3 or re.search("[_,;]", row[1]) for row in rows):
        return False
    are_phrases = sum(row[0][0].isupper() and row[2].islower() for row in rows) > len(rows) / 2
    are_phrases |= sum(row[1].istitle() and not is_code(row[1]) for row in rows) > len(rows) / 2
    are_phrases |= all(row[0].isdigit() and row[2].isalpha() for row in rows)
    return are_phrases and {row[0] for row in rows}.isdisjoint(row[2] for row in rows)


def _are_delimited(lines: Sequence[str]) -> bool:
    """Return whether the lines are a table's rows. In a name, a space follows a comma."""
    if sum("\t" in line.strip() for line in lines) > 0.1 * len(lines):
        return True
    tight = sum(re.search(r"[,;](?! )|^\S*\d[,;]|\|", line) is not None for line in lines)
    if all(re.match(r"\S+(  | - )", line) for line in lines):  # a code, set apart from its name
        return False
    counts = [{line.count(mark) for line in lines} for mark in ",;"]
    is_regular = len(lines) > 3 and any(len(found) == 1 and 0 not in found for found in counts)
    return tight > len(lines) / 2 or is_regular


def outline(table: Table) -> Table | None:
    """Return the tree of a list whose lines are indented below their parents."""
    if not _is_outline([_line(cells[0]) for cells in table.sample]):
        return None
    rows = [(number, _line(cells[0])) for number, cells in table]
    texts = [as_key(_MARGIN.sub("", line, 1)).removesuffix(":") for _, line in rows]
    has_codes = _start_with_codes(texts[:SAMPLE_ROWS])

    def branches() -> Iterator[trees.Branch]:
        above: list[tuple[int, trees.Step]] = []
        for (number, line), text in zip(rows, texts, strict=True):
            match = _split(text) if has_codes else None
            step = trees.Step(match[3], match[1]) if match else trees.Step(text)
            above = [*(pair for pair in above if pair[0] < _indent(line)), (_indent(line), step)]
            if text:
                yield trees.Branch(number, [step for _, step in above if any(step)])

    return trees.term_table(table.name, table.unit, branches())


def with_codes(table: Table) -> Table | None:
    """Return ids and names, if each line has a code before its name."""
    lines = [_line(cells[0]) for cells in table.sample]
    if cuts := _cuts(lines):
        return _fixed_columns(table, lines, cuts)
    texts = [line.strip() for line in lines]
    if not (split := _code_splitter(texts)):
        return None
    titles = _titles(texts, split)
    log.info(f"{table.name}: each line is read as a code and a name.")

    def read() -> Iterator[NumberedCells]:
        for number, cells in itertools.islice(table, titles, None):
            text = as_key(cells[0])
            match = split(text)
            yield number, [match[1], match[3]] if match else [text, text]

    return Table(table.name, ["id", "name"], read, table.unit)


def _line(cell: object) -> str:
    """Return a cell's text with its indentation."""
    return getattr(cell, "whole", cell) if isinstance(cell, str) else as_key(cell)


def _indent(line: str) -> int:
    return len(_MARGIN.findall(line)[0].expandtabs(4))


def _is_outline(lines: Sequence[str]) -> bool:
    indents = [_indent(line) for line in lines]
    if not indents or indents[0] > min(indents):
        return False
    deeper = [indent - indents[0] for indent in indents if indent > indents[0]]
    # A stray space or two is no hierarchy.
    return len(deeper) >= max(2, len(lines) / 3) and min(deeper) > 1


def _split(text: str) -> re.Match[str] | None:
    match = _CODE_AND_NAME.fullmatch(text)
    if not match:
        return None
    is_set_apart = len(match[2]) > 1 and (match[1].isupper() or "://" in match[1])
    return match if is_code(match[1]) or is_set_apart else None


def _split_letter_code(text: str) -> re.Match[str] | None:
    match = _CODE_AND_NAME.fullmatch(text)
    return match if match and is_letter_code(match[1]) and match[3][0].isupper() else None


def _code_splitter(texts: Sequence[str]) -> _Splitter | None:
    """Return what divides each line into its code and its name, if the lines start with codes."""
    if _start_with_codes(texts):
        return _split
    return _split_letter_code if texts and texts[0] and _start_with_letter_codes(texts) else None


def _start_with_letter_codes(texts: Sequence[str]) -> bool:
    """Tell "NO Norway" from "HIV Infection": most such codes begin as their names do."""
    body = texts[_titles(texts, _split_letter_code) :]
    found = [match for text in body if (match := _split_letter_code(text))]
    alike = sum(match[1][0].upper() == match[3][0] for match in found)
    are_codes = len(found) == len(body) > 2 and are_letter_codes([match[1] for match in found])
    return are_codes and alike > max(1, len(found) / 3)


def _titles(texts: Sequence[str], split: _Splitter = _split) -> int:
    """Count the lines above the first code, which hold a title or a header."""
    is_header = all(headings.role(word) for word in texts[0].split()[-2:])
    first = (
        n for n, line in enumerate(texts[: _TITLE_LINES + 1]) if n >= is_header and split(line)
    )
    return next(first, 0)


def _start_with_codes(texts: Sequence[str]) -> bool:
    body = texts[_titles(texts) :] if texts and texts[0] else []
    found = [match for text in body if (match := _split(text))]
    codes, names = {match[1] for match in found}, [match[3] for match in found]
    if len(codes) < max(2, 0.85 * len(body)) or len(set(names)) <= len(names) / 2:
        return False
    if sum(any(map(str.isalpha, name)) and not is_code(name) for name in names) < 0.8 * len(names):
        return False
    if sum("   " in name for name in names) > len(names) / 2:  # there are further columns
        return False
    if sum(len(match[2]) > 1 for match in found) > len(found) / 2:
        return True
    # After a single space, the code may be part of the name, as in "A4 paper", or a fact's head.
    if all(len(name.split()) == 2 and is_code(name.split()[1]) for name in names):
        return False
    are_plain_codes = all(re.fullmatch(r"[A-Z]?[\d.]{3,}|\d+(\.\d+)*|[A-Z]", c) for c in codes)
    is_long = len(found) > 20 or any("." in code or code[0] == "0" for code in codes)
    if are_plain_codes and is_long:
        return True
    is_word = sum(re.fullmatch(r"\d+[^\W\d]+|\w\d", code) is not None for code in codes)
    is_capital = sum(not name[0].islower() for name in names) > 0.8 * len(names)
    return is_capital and (is_word < len(codes) / 3 or len({*map(_shape, codes)}) == 1)


def _shape(code: str) -> str:
    return re.sub(r"[^\W\d]+", "A", re.sub(r"\d+", "9", code))


def _cuts(lines: Sequence[str]) -> list[int]:
    """Return where the columns start, if the lines have three or more of fixed width."""
    if len(lines) < 2 or not any("  " in line.strip() for line in lines):
        return []
    cuts = [0]
    for place in range(2, min(*map(len, lines), 1000)):
        if all(line[place - 1] == " " != line[place] for line in lines):
            cells = [line[cuts[-1] : place] for line in lines]
            is_padded = any(cell.endswith("  ") for cell in cells)
            if is_padded or all(is_code(cell.strip()) for cell in cells):
                cuts.append(place)
    has_codes = any(all(is_code(line[a:b].strip()) for line in lines) for a, b in _spans(cuts))
    return cuts if len(cuts) > 2 and has_codes else []


def _spans(cuts: Sequence[int]) -> list[tuple[int, int | None]]:
    return list(zip(cuts, [*cuts[1:], None], strict=True))


def _fixed_columns(table: Table, lines: Sequence[str], cuts: Sequence[int]) -> Table:
    """Divide the lines. Of a short and a long form of the name, only the long one is kept."""
    spans = _spans(cuts)
    (start, end), last = spans[-2], cuts[-1]
    if sum(line[start:end].strip() == line[last:].strip() for line in lines) > 0.1 * len(lines):
        del spans[-2]

    def read() -> Iterator[NumberedCells]:
        for number, cells in table:
            line = _line(cells[0])
            if any(line[cut - 1 : cut].strip() for cut in cuts[1:]):
                raise KnowgraftError(
                    f"{table.at(number)}: the lines above have columns of fixed width, but this "
                    "one does not. Put tabs between the columns."
                )
            yield number, [line[start:end].strip() for start, end in spans]

    return Table(table.name, [str(n + 1) for n in range(len(spans))], read, table.unit, named=False)
