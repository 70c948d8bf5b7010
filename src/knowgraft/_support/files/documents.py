"""Reading the text of Word documents, web pages and PDF files."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.files import limits
from knowgraft._support.files.source import Source

BULLET = "• "
_KINDS = {".docx": "Word", ".html": "HTML", ".htm": "HTML", ".xhtml": "HTML", ".pdf": "PDF"}
_UNREAD = {
    ".doc": "Word 97",
    ".rtf": "RTF",
    ".odt": "OpenDocument",
    ".pages": "Pages",
    ".pptx": "PowerPoint",
    ".ppt": "PowerPoint",
    ".epub": "EPUB",
}
SUFFIXES = (*_KINDS, *_UNREAD)

_HTML_BLOCKS = """
    address article aside blockquote button caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend main nav option p pre section
    summary table textarea title
""".split()
_HTML_ROLES = dict.fromkeys(_HTML_BLOCKS, "block") | {"td": "cell", "th": "cell", "tr": "row"}
_HTML_ROLES |= {"li": "item", "ul": "list", "ol": "list"}
_HTML_UNSEEN = ("script", "style", "template", "noscript", "svg", "iframe", "rt", "rp")
_WORD_ROLES = {"p": "block", "tc": "cell", "tr": "row"}
_WORD_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WORD_UNSEEN = ("del", "moveFrom", "pPr", "Fallback", "rt")
"""Tracked deletions, tab stops, the second copy of a text box, and ruby text."""
_WORD_PARTS = ("footnotes", "endnotes", "header", "footer")

_Contents = Callable[[Any], tuple[str, list[Any]]]
"""Returns an element's role in the layout, and its children: elements and strings."""


def document_kind(source: Source) -> str | None:
    """Return the name of a document's format, or None if the file is no document."""
    if source.magic.startswith(b"%PDF-"):
        return "PDF"
    if source.magic.startswith(b"{\\rtf"):
        return "RTF"
    if source.magic.startswith(b"PK") and b"word/document" in source.magic:
        return "Word"
    is_page = re.match(rb"(?i)(\xef\xbb\xbf)?\s*(<!doctype html|<html[\s>])", source.magic)
    if is_page and source.suffix not in (".csv", ".tsv"):
        return "HTML"
    return (_KINDS | _UNREAD).get(source.suffix)


def document_text(source: Source) -> str:
    """Return the text that a reader of the file sees. A plain text file is returned unchanged."""
    kind = document_kind(source)
    if kind is None:
        return source.text()
    if kind == "HTML":
        parser = require("selectolax.lexbor", "documents").LexborHTMLParser(source.text())
        return _laid_out([parser.root], _html_contents)
    if kind in _UNREAD.values():
        raise KnowgraftError(f"{source}: {kind} files are not read. Save it as .docx or .txt.")
    try:
        return _word_text(source) if kind == "Word" else _pdf_text(source)
    except (KnowgraftError, MemoryError):
        raise
    except Exception as error:  # on a damaged file, both libraries raise errors of many kinds
        raise KnowgraftError(
            f"{source}: not a readable {kind} file. It is damaged, or has a password ({error})."
        ) from None


def _pdf_text(source: Source) -> str:
    pages = require("pypdf", "documents").PdfReader(io.BytesIO(source.read())).pages
    if text := "\n\n".join(page.extract_text().strip() for page in pages).strip():
        return text
    raise KnowgraftError(f"{source}: this PDF holds no text. If it is a scan, run OCR on it first.")


def _word_text(source: Source) -> str:
    docx, content = require("docx", "documents"), io.BytesIO(source.read())
    size = sum(info.file_size for info in zipfile.ZipFile(content).infolist())
    limits.check_expansion(size, len(content.getbuffer()), source)
    document = docx.Document(content)
    others = [
        docx.oxml.parse_xml(link.target_part.blob)
        for name in _WORD_PARTS
        for link in document.part.rels.values()
        if link.reltype.endswith(f"/{name}")
    ]
    return _laid_out([document.element.body, *others], _word_contents)


def _word_contents(element: Any) -> tuple[str, list[Any]]:
    """Read Word's XML, since python-docx's own text lacks tracked insertions and form fields."""
    name = str(element.tag).rpartition("}")[2]
    if name in _WORD_UNSEEN or _is_switched_on(element.find("{*}rPr/{*}vanish")):
        return "", []
    if name == "t" or name in _WORD_SIGNS:
        return "", [_WORD_SIGNS.get(name, element.text or "")]
    if _word_value(element.find("{*}rPr/{*}vertAlign")) == "superscript" and name == "r":
        return "", [" ", *element]  # it is often a footnote's number
    is_listed = element.find("{*}pPr/{*}numPr") is not None
    is_listed |= _word_value(element.find("{*}pPr/{*}pStyle")).startswith(("ListB", "ListN"))
    return "item" if is_listed else _WORD_ROLES.get(name, ""), list(element)


def _word_value(setting: Any) -> str:
    return "" if setting is None else next(iter(setting.values()), "")


def _is_switched_on(setting: Any) -> bool:
    return setting is not None and _word_value(setting) not in ("0", "false", "off")


def _html_contents(node: Any) -> tuple[str, list[Any]]:
    if node.is_text_node:
        return "", [re.sub(r"[ \t\r\n\f]+", " ", node.text_content)]
    if not node.is_element_node or node.tag in _HTML_UNSEEN or _is_hidden(node.attributes):
        return "", []
    if node.tag == "pre":
        return "block", [node.text()]
    opening = {"br": ["\n"], "sup": [" "]}.get(node.tag, [])
    return _HTML_ROLES.get(node.tag, ""), [*opening, *node.iter(include_text=True)]


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    style = (attributes.get("style") or "").replace(" ", "").lower()
    return "hidden" in attributes or "display:none" in style


def _laid_out(roots: list[Any], contents: _Contents) -> str:
    """Join the strings of some trees, so that no name crosses from one part into the next.

    A blank line divides blocks and rows, a tab divides cells, and a bullet begins a list item.
    """
    pieces: list[str] = []
    gap, opened = "", ""  # the space before the next words, and a cell or an item that awaits them
    in_row = False
    for event, value in _events(roots, contents):
        if event == "text" and value.strip():
            gap += value[: len(value) - len(value.lstrip())] if gap in ("", "\n") else ""
            gap = {"cell": "\t", "item": f"\n{BULLET}"}.get(opened, gap.strip(" ") or gap[:1])
            pieces += [gap, value.strip()]
            gap, opened, in_row = value[len(value.rstrip()) :], "", True
        elif event == "text":
            gap = (gap.strip(" ") + value)[:2] if value == "\n" else gap or value
        elif value == "row":
            gap, opened, in_row = "\n\n", "", False
        elif value:
            gap = "\n\n"
            if event == "open" and (value == "item" or (value == "cell" and in_row)):
                opened = value
            elif value == opened:
                opened = ""
    return "".join(pieces).lstrip()


def _events(roots: list[Any], contents: _Contents) -> Iterator[tuple[str, str]]:
    """Yield each string, and each element's role as it opens and closes. Depth has no limit."""
    stack = roots[::-1]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            yield "text", item
        elif isinstance(item, tuple):
            yield item
        else:
            role, children = contents(item)
            yield "open", role
            stack += [("close", role), *reversed(children)]
