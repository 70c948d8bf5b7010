"""Detecting an RDF file's syntax, and parsing it into statements."""

import io
import itertools
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any

import pyoxigraph as ox

from knowgraft._support.batching import batched
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import limits
from knowgraft._support.files.json_files import check_json_nesting
from knowgraft._support.files.source import Source
from knowgraft._support.files.streams import ChunkStream
from knowgraft._support.files.xml_files import check_xml, xml_root

_BASE = "http://knowgraft.invalid/"
_IMPORTS = "http://www.w3.org/2002/07/owl#imports"
_BATCH_LINES = 10_000
_STATEMENT = re.compile(r"(?m)(#.*+\s++)*+(<[^>]*>|_:\S+)\s+(<\w+:[^>]*>|a)\s++.*[.;,]\s*$")
_LOCALE = re.compile(r"""["']@[A-Za-z]{2,3}(?:_[A-Za-z0-9]{2,8})+(?=\s|[,;.\])]\s|[,;.]?$)""")
# The brackets of quoted triples, and the IRIs, comments and strings in which they are only text.
_TOKEN = re.compile(
    r"(?s)<<|>>|<[^<>\n]*>|\\.|#[^\r\n]*"
    r"|(\"\"\"|''')(?:\\.|(?!\1).)*+(?:\1)?|([\"'])(?:\\.|(?!\2)[^\n])*+(?:\2)?"
)
_TURTLE_START = re.compile(r"(?mi)^[ \t]*@?(prefix\s+[\w.-]*:|base)\s*<")


def detect_syntax(source: Source) -> ox.RdfFormat | None:
    if xml_root(source) == "RDF":
        return ox.RdfFormat.RDF_XML
    if source.suffix == ".jsonld" or re.match(r'(?s)[\[{].*"@(context|graph|id)"', source.head):
        return ox.RdfFormat.JSON_LD
    if source.suffix in (".nt", ".nq"):
        return ox.RdfFormat.N_QUADS
    if source.suffix in (".ttl", ".trig", ".n3") or _TURTLE_START.search(source.head):
        return ox.RdfFormat.TRIG
    if not _STATEMENT.match(source.head):
        return None
    abbreviates = re.search(r"(?m)[;,]\s*$|> a <", source.head)
    return ox.RdfFormat.TRIG if abbreviates else ox.RdfFormat.N_QUADS


def parse_statements(
    source: Source, skip: Callable[[str, str], None] | None = None, base: str = _BASE
) -> Iterator[ox.Quad]:
    """Yield the file's statements.

    Irregular IRIs and language tags are kept. In N-Triples, a broken line is skipped, and
    `skip` is told its place and its problem.
    """
    format = detect_syntax(source)
    if format is None:
        raise KnowgraftError(
            f"{source}: expected Turtle, N-Triples, RDF/XML or JSON-LD. Convert OWL/XML, "
            "functional or Manchester syntax first, for example with `robot convert`."
        )
    if format == ox.RdfFormat.N_QUADS:
        yield from _parse_lines(source, skip)
        return
    try:
        with _open(source, format) as stream:
            yield from ox.parse(stream, format, base_iri=base, lenient=True)
    except (SyntaxError, ValueError) as error:
        problem = str(error)
        if "remote" in problem.lower() or "LoadDocument" in problem:
            problem = "remote contexts are never loaded; copy the @context into the file"
        raise KnowgraftError(f"{source}: not valid {format.name} ({problem}).") from None


def imports(source: Source) -> list[str]:
    """Return the addresses of the file's owl:imports. A relative one stays relative."""
    chunks = (chunk.replace(b"\0", b"") for chunk in source.chunks())  # the zeros of UTF-16
    pairs = itertools.pairwise(itertools.chain([b""], chunks))
    if not any(b"imports" in before[-6:] + chunk for before, chunk in pairs):
        return []
    base = _BASE + "folder/" * 8  # deep enough to keep the steps up in "../base.ttl"
    addresses = [
        quad.object.value
        for quad in parse_statements(source, base=base)
        if quad.predicate.value == _IMPORTS and isinstance(quad.object, ox.NamedNode | ox.Literal)
    ]
    start = "/" + relative_iri(base)
    return [
        posixpath.relpath("/" + relative_iri(iri), start) if iri.startswith(_BASE) else iri
        for iri in addresses
    ]


def relative_iri(iri: str) -> str:
    """Return an IRI as it was written, without the base that the parser adds to relative ones."""
    return iri.removeprefix(_BASE)


def _open(source: Source, format: ox.RdfFormat) -> AbstractContextManager[IO[Any]]:
    if format == ox.RdfFormat.JSON_LD:
        text = source.text()
        check_json_nesting(text, source)
        return io.BytesIO(text.encode())
    if format == ox.RdfFormat.RDF_XML:
        check_xml(source)
        declares_other_encoding = re.match(r"(?i)<\?xml[^>]*encoding=.(?!utf-8)", source.head)
        is_utf8 = source.magic.startswith(b"<") and source.magic[1]  # in UTF-16, a zero follows
        if is_utf8 and not declares_other_encoding:
            return source.open(by_line=False)
        return io.BytesIO(re.sub(r"^\s*<\?xml[^>]*>", "", source.text()).encode())
    if _holds_many_quoted_triples(source):
        _check_nesting(source.text(), source)
    return io.BufferedReader(ChunkStream(_utf8_chunks(source)))


def _utf8_chunks(source: Source) -> Iterator[bytes]:
    with source.open_text() as stream:
        while lines := stream.readlines(1 << 20):
            yield _fix_language_tags("".join(lines)).encode(errors="replace")


def _fix_language_tags(text: str) -> str:
    """Rewrite @en_US as @en-US, because the parser stops at the underscore."""
    return _LOCALE.sub(lambda tag: tag[0].replace("_", "-"), text)


def _holds_many_quoted_triples(source: Source) -> bool:
    counts = itertools.accumulate(line.count("<<") for line in source.lines())
    max_depth = limits.NESTING.value
    return any(count > max_depth for count in counts)


def _check_nesting(text: str, where: object) -> None:
    """Refuse deeply nested quoted triples. The parser recurses into them, and would crash."""
    depth, max_depth = 0, limits.NESTING.value
    for token in _TOKEN.finditer(text):
        depth = max(0, depth + (token[0] == "<<") - (token[0] == ">>"))
        if depth > max_depth:
            limits.NESTING.check(depth, where)


def _parse_lines(source: Source, skip: Callable[[str, str], None] | None) -> Iterator[ox.Quad]:
    """Parse N-Triples in batches, and retry a batch that fails line by line."""

    def parse(text: str) -> list[ox.Quad]:
        if "<<" in text:
            _check_nesting(text, source)
        return list(ox.parse(_fix_language_tags(text) + "\n", ox.RdfFormat.N_QUADS, lenient=True))

    for batch in batched(source.numbered(assume="utf-8"), _BATCH_LINES):
        try:
            yield from parse("\n".join(line for _, line in batch))
        except SyntaxError:
            for number, line in batch:
                try:
                    yield from parse(line)
                except SyntaxError:
                    if skip:
                        skip(source.at(number), "not a valid N-Triples statement")
