"""Rewrite the ids in a text file. Every other byte stays as it is."""

import codecs
import csv
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import quote, unquote

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.delimited import dialect
from knowgraft._support.files.encoding import detect_encoding
from knowgraft._support.files.json_files import is_json
from knowgraft._support.files.source import Source
from knowgraft.data.migrating.grids import column_fields
from knowgraft.data.migrating.id_fields import Field, IdFields
from knowgraft.data.migrating.json_text import rewrite_cell, rewrite_json
from knowgraft.data.spans import quoted_id, unquoted_id

# These codecs keep the mark in the text, so that it is written again in the same byte order.
_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_PUBTATOR_MENTION = re.compile(r"(?m)^([^\t\r\n|]+\t\d+\t\d+(?:\t[^\t\r\n]*){2}\t)([^\t\r\n]+)")
_PUBTATOR_RELATION = re.compile(
    r"(?m)^([^\t\r\n|]+\t[^\d\t\r\n][^\t\r\n]*\t)([^\t\r\n]+\t[^\t\r\n]+)"
)
_BRAT_REFERENCE = re.compile(r"(?m)^(\ufeff?N\w+\t\S+ \S+ )(\S+)")
_FASTTEXT_LABEL = re.compile(r"(?<![^\s\ufeff])(__label__)(\S+)")
_PREAMBLE = re.compile(r'\ufeff?(?:(?:#|"?sep=."?(?=\s))[^\r\n]*+[\r\n]*+)*+')
_CURIE_PREFIX = re.compile(r"""(?m)^#\s+["']?([\w.-]+)["']?:\s+["']?(\w+://[^\s"']+)""")
_OWN_ADDRESS = "https://example.org/knowgraft/"


def text_rewriter(source: Source) -> Callable[[IdFields], bytes]:
    """Return a function that gives the file's content with its ids rewritten."""
    content = source.read()
    marked = (name for name in _MARKED if content.startswith("\ufeff".encode(name)))
    encoding = next(marked, None) or source.encoding or detect_encoding([content], str(source))
    try:
        encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        text = content.decode(encoding, errors)
    except (LookupError, UnicodeError):
        raise KnowgraftError(f"{source}: not valid {encoding}. Give --encoding.") from None
    rewrite = _format(source)

    def rewritten(fields: IdFields) -> bytes:
        try:
            return rewrite(text, fields).encode(encoding, errors)
        except json.JSONDecodeError as error:
            raise KnowgraftError(f"{source}: not valid JSON ({error}).") from None
        except csv.Error as error:
            raise KnowgraftError(f"{source}, {error}.") from None
        except UnicodeEncodeError:
            problem = f"a new id cannot be written in {encoding}. Save the file as UTF-8 first."
            raise KnowgraftError(f"{source}: {problem}") from None

    return rewritten


def _format(source: Source) -> Callable[[str, IdFields], str]:
    if source.suffix == ".ann":
        return _brat
    if is_json(source):
        return rewrite_json
    if re.match(r"[^|\s]+\|t\|", source.head):
        return _pubtator
    if source.head.startswith("__label__"):
        return lambda text, fields: _replace(
            _FASTTEXT_LABEL, partial(fields.visit, ("label",)), text
        )
    return partial(_delimited, *dialect(source, None, lambda *_: False))


def _replace(pattern: re.Pattern[str], rewrite: Callable[[str], str], text: str) -> str:
    return pattern.sub(lambda found: found[1] + rewrite(found[2]), text)


def _pubtator(text: str, fields: IdFields) -> str:
    def rewrite(cells: str) -> str:
        return "\t".join(_reference(fields, r"[^\t]+", cell) for cell in cells.split("\t"))

    return _replace(_PUBTATOR_RELATION, rewrite, _replace(_PUBTATOR_MENTION, rewrite, text))


def _brat(text: str, fields: IdFields) -> str:
    return _replace(_BRAT_REFERENCE, partial(_reference, fields, r"[^\s:]+:\S+"), text)


def _reference(fields: IdFields, allowed: str, written: str) -> str:
    """Rewrite a span's ids, which are percent-encoded unless they match `allowed`."""
    old = unquoted_id(written)
    new = fields.visit(("ids",), old)
    fits = old == written and re.fullmatch(allowed, new) is not None
    return written if new == old else quoted_id(new, fits)


def _delimited(separator: str, is_quoted: bool, text: str, fields: IdFields) -> str:
    preamble = _PREAMBLE.match(text)
    start = preamble.end() if preamble else 0
    prefixes = dict(_CURIE_PREFIX.findall(text, 0, start))
    rows = partial(_rows, text, start, separator, is_quoted)
    first, columns = column_fields(([value for _, value in row] for row in rows()), fields)
    pieces, position = [], 0
    for number, row in enumerate(rows()):
        for column, (cell, old) in enumerate(row if number >= first else ()):
            field = columns(column)
            if prefixes and field in (("subject_id",), ("object_id",)):
                new = _curie(old, prefixes, fields, field)
            else:
                new = rewrite_cell(old, fields, field)
            if new != old:
                was_quoted = cell["quoted"] is not None
                is_special = is_quoted and (separator in new or new.startswith('"'))
                new = new.replace('"', '""') if was_quoted or is_special else new
                begin, end = cell.span("quoted" if was_quoted else "bare")
                pieces += [text[position:begin], f'"{new}"' if is_special > was_quoted else new]
                position = end
    return "".join([*pieces, text[position:]])


def _rows(
    text: str, start: int, separator: str, is_quoted: bool
) -> Iterator[list[tuple[re.Match[str], str]]]:
    """Yield the rows, each as its cells' places and values."""
    mark = re.escape(separator)
    opening = ' *+"' if is_quoted else "(?!)"
    pattern = re.compile(
        rf'(?:{opening}(?P<quoted>(?:[^"]++|"")*+)" *+|(?P<bare>[^{mark}\r\n]*+))'
        rf"(?P<end>{mark}|\r\n?|\n|\Z)"
    )
    row = []
    for cell in pattern.finditer(text, start):
        if is_quoted and (cell["bare"] or "").startswith('"'):
            line = text.count("\n", 0, cell.start()) + 1
            raise csv.Error(f"line {line}: a quote is not closed, or text follows it")
        row.append((cell, cell["bare"] or (cell["quoted"] or "").replace('""', '"')))
        if cell["end"] != separator:
            yield row
            row = []


def _curie(curie: str, prefixes: dict[str, str], fields: IdFields, field: Field) -> str:
    """Rewrite an id of SSSOM, whose prefix may stand for the start of the graph's URIs."""
    prefix, _, code = curie.partition(":")
    address = prefixes.get(prefix, "")
    if address == f"{_OWN_ADDRESS}node/":  # the graph's ids have no prefix
        new = fields.visit(field, unquote(code))
        return curie if new == unquote(code) else f"{prefix}:{quote(new, safe='')}"
    if address.startswith(_OWN_ADDRESS):  # the number of a row of the input
        return curie
    if not address or not fields.release.is_exact(address + code):
        return fields.visit(field, curie)
    new = fields.visit(field, address + code)
    listed = [(prefix, address), *prefixes.items()]
    return next((f"{p}:{new.removeprefix(a)}" for p, a in listed if new.startswith(a)), new)
