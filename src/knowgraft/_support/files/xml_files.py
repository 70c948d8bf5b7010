"""Reading XML, within the limits on input."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.parsers import expat

from knowgraft._support.errors import KnowgraftError, LimitError
from knowgraft._support.files import limits
from knowgraft._support.files.source import Source


def xml_root(source: Source) -> str | None:
    """Return the local name of the root element, or None if the file is not XML."""
    if not source.head.startswith("<"):
        return None
    body = re.sub(r"(?s)<!--.*?(-->|$)|<!ENTITY[^>]*>?", "", source.head)
    match = re.search(r"<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)(?:\s|/?>)", body)
    return match[1] if match else None


def check_xml(source: Source) -> None:
    """Refuse malformed XML, external entities, and entities or nesting past their limits."""
    parser = expat.ParserCreate(source.encoding, namespace_separator="}")
    lengths: dict[str, int] = {}
    depth, deepest = 0, limits.NESTING.value

    def declare(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None:
            raise KnowgraftError(
                f"{source.at(parser.CurrentLineNumber)}: the entity {name!r} is external, and "
                "external entities are never loaded. Put its text into the file."
            )
        nested = sum(lengths.get(inner, 0) for inner in re.findall(r"&([^;&\s]+);", value))
        lengths[name] = len(value) + nested
        limits.ENTITY_CHARS.check(lengths[name], source)

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > deepest:
            limits.NESTING.check(depth, source)

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    parser.EntityDeclHandler = declare
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    try:
        for chunk in _xml_chunks(source):  # expat bounds what many small entities expand to
            parser.Parse(chunk, False)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code) or ""
        kind = LimitError if "amplification" in problem else KnowgraftError
        raise kind(f"{source.at(error.lineno)}: not valid XML ({problem}).") from None
    except (ValueError, LookupError) as error:
        raise KnowgraftError(f"{source}: {error}. Save the XML as UTF-8.") from None


def xml_elements(source: Source, *tags: str) -> Iterator[ElementTree.Element]:
    """Stream the elements with these names. Each is emptied once the next is asked for."""
    check_xml(source)
    with source.open(by_line=False) as stream:
        stream.read(_leading_space(source))
        parser = ElementTree.XMLParser(encoding=source.encoding)
        for _, element in ElementTree.iterparse(stream, ["end"], parser):
            if element.tag.rpartition("}")[2] in tags:
                yield element
                element.clear()


def _xml_chunks(source: Source) -> Iterator[bytes]:
    skip, since_tag = _leading_space(source), 0
    for chunk in source.chunks():
        since_tag = 0 if b">" in chunk else since_tag + len(chunk)
        limits.LINE_BYTES.check(since_tag, source)
        yield chunk[skip:]
        skip = 0


def _leading_space(source: Source) -> int:
    return len(source.magic) - len(source.magic.lstrip())
