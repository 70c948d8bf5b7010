"""Rewrite the ids in an xlsx workbook. Only the XML of the cells that change is touched."""

import io
import itertools
import re
import zipfile
import zlib
from html import escape, unescape

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import limits
from knowgraft._support.files.source import Source
from knowgraft.data.migrating.grids import column_fields
from knowgraft.data.migrating.id_fields import IdFields
from knowgraft.data.migrating.json_text import rewrite_cell

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_ROW_START = re.compile(r"(?=<(?:\w+:)?row\b)")
_CELL = re.compile(
    r"<(?P<prefix>\w+:|)c\b(?P<attributes>[^<>]*?)"
    r"(?:/>|>(?P<content>(?:[^<]++|<(?!/?(?P=prefix)c\b))*+)</(?P=prefix)c>)"
)
_STRING_START = re.compile(r"<(?:\w+:)?si\b")
_PHONETIC = re.compile(r"<(?:\w+:)?rPh\b[^<>]*>\s*<[^<>]*>[^<]*")
_TEXT = re.compile(r"<(?:\w+:)?[tv](?:\s[^<>]*)?(?<!/)>([^<]*)")
_TYPE = re.compile(r"""\s+t=["'](\w+)["']""")
_COLUMN = re.compile(r"""\sr=["']([A-Z]{1,3})""")
_FORMULA = re.compile(r"<(?:\w+:)?f\b")


def rewrite_workbook(source: Source, fields: IdFields) -> bytes:
    rewritten = io.BytesIO()
    try:
        with (
            zipfile.ZipFile(io.BytesIO(source.read())) as old,
            zipfile.ZipFile(rewritten, "w") as new,
        ):
            size = sum(member.file_size for member in old.infolist())
            limits.check_expansion(size, source.path.stat().st_size, source)
            if not any(map(_SHEET.fullmatch, old.namelist())):
                raise KnowgraftError(f"{source}: expected an xlsx workbook. Save it as one first.")
            strings = _shared_strings(old)
            for member in old.infolist():
                content = old.read(member)
                if _SHEET.fullmatch(member.filename):
                    content = _rewrite_sheet(content.decode(), strings, fields).encode()
                new.writestr(member, content)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        IndexError,
    ) as error:
        raise KnowgraftError(f"{source}: not a readable workbook ({error}).") from None
    return rewritten.getvalue()


def _shared_strings(archive: zipfile.ZipFile) -> list[str]:
    names = [name for name in archive.namelist() if name.lower().endswith("/sharedstrings.xml")]
    items = _STRING_START.split(archive.read(names[0]).decode())[1:] if names else []
    return [*map(_text, items)]


def _text(xml: str) -> str:
    return unescape("".join(_TEXT.findall(_PHONETIC.sub("", xml))))


def _rewrite_sheet(xml: str, strings: list[str], fields: IdFields) -> str:
    def values(row: str) -> list[str]:
        found = {column: _value(cell, strings) for column, cell in _cells(row)}
        return [found.get(column, "") for column in range(max(found, default=-1) + 1)]

    head, *rows = _ROW_START.split(xml)
    first, columns = column_fields(map(values, rows), fields)
    pieces = [head, *rows[:first]]
    for row in itertools.islice(rows, first, None):
        position = 0
        for column, cell in _cells(row):
            if _FORMULA.search(cell["content"] or ""):
                continue  # its value follows the cells that it refers to
            old = _value(cell, strings)
            if (new := rewrite_cell(old, fields, columns(column))) != old:
                pieces += [row[position : cell.start()], _with_value(cell, new)]
                position = cell.end()
        pieces.append(row[position:])
    return "".join(pieces)


def _cells(row: str) -> list[tuple[int, re.Match[str]]]:
    """Return a row's cells with their columns. One without an address follows the one before."""
    cells, column = [], -1
    for cell in _CELL.finditer(row):
        address = _COLUMN.search(cell["attributes"])
        letters = reversed(address[1]) if address else ()
        number = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters))
        column = number - 1 if address else column + 1
        cells.append((column, cell))
    return cells


def _type(cell: re.Match[str]) -> str:
    found = _TYPE.search(cell["attributes"])
    return found[1] if found else "n"


def _value(cell: re.Match[str], strings: list[str]) -> str:
    text, kind = _text(cell["content"] or ""), _type(cell)
    return strings[int(text)] if text and kind == "s" else "" if kind in ("b", "e") else text


def _with_value(cell: re.Match[str], value: str) -> str:
    """Return a cell with its address and style, and a value that no other cell shares."""
    p, attributes = cell["prefix"], _TYPE.sub("", cell["attributes"])
    if _type(cell) == "n" and re.fullmatch(r"[1-9]\d{0,14}", value):
        return f"<{p}c{attributes}><{p}v>{value}</{p}v></{p}c>"
    text = f'<{p}t xml:space="preserve">{escape(value, quote=False)}</{p}t>'
    return f'<{p}c{attributes} t="inlineStr"><{p}is>{text}</{p}is></{p}c>'
