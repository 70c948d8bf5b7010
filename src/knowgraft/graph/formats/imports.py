"""Find the ontologies that an OBO or OWL file imports. Only local files are ever read."""

import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname
from xml.etree import ElementTree

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cache import cached_bytes, digest
from knowgraft._support.files.cache_home import cache_home
from knowgraft._support.files.checksums import checksum
from knowgraft._support.files.source import Source, expand
from knowgraft._support.files.xml_files import check_xml
from knowgraft.graph.formats import obo, rdf_syntax

_CATALOGUE = "catalog-v001.xml"
"""Protégé and ROBOT keep the local place of each import in this file."""
_SUFFIXES = (".obo", ".owl", ".ttl", ".rdf", ".nt", ".jsonld", ".xml", ".json")


def follow(sources: Sequence[Source]) -> tuple[list[Source], list[str]]:
    """Return the further files that the sources import, and the imports that were not found."""
    files, missing = list(sources), []
    seen = {(source.path.resolve(), source.member) for source in sources}
    for source in files:  # the list grows
        for address in _addresses(source):
            found = _locate(address, source) or _named(address, sources, source)
            if found is None:
                missing.append(address)
            elif (place := (found.path.resolve(), found.member)) not in seen:
                seen.add(place)
                files.append(found)
    return files[len(sources) :], list(dict.fromkeys(missing))


def _addresses(source: Source) -> list[str]:
    """Return what a file imports. Each content is searched once, as RDF must be read whole."""
    if not _is_ontology(source):
        return []
    search = obo.imports if obo.detect(source) else rdf_syntax.imports
    key = digest(source.member, source.name, checksum(source.path))
    found = cached_bytes("imports", key, lambda: json.dumps(search(source)).encode())
    return json.loads(bytes(found))


def _locate(address: str, source: Source) -> Source | None:
    """Look where the catalogue says, at the address if it is a path, and then beside the source."""
    if source.path.is_relative_to(cache_home() / "downloads") and source.member is None:
        return None  # a file from elsewhere may not name the user's files
    neighbours = source.neighbours()
    for place in filter(None, [_catalogued(address, neighbours), address]):
        if source.member is None and (path := _local_path(place)):
            try:
                found = expand(source.path.parent / path, source.encoding)
            except (KnowgraftError, OSError):
                continue
            if len(found) == 1 and _is_ontology(found[0]):
                return found[0]
    return _named(address, neighbours, source)


def _catalogued(address: str, neighbours: Sequence[Source]) -> str | None:
    for file in neighbours:
        if file.name == _CATALOGUE:
            check_xml(file)
            try:
                entries = ElementTree.fromstring(file.read()).iterfind(".//{*}uri")
            except ElementTree.ParseError as error:
                raise KnowgraftError(f"{file}: not valid XML ({error}).") from None
            return next((e.get("uri") for e in entries if e.get("name") == address), None)
    return None


def _local_path(address: str) -> Path | None:
    """Return the path that an address gives. One with a host, such as a shared drive, has none."""
    try:
        parts = urlsplit(address.replace("\\", "/"))
    except ValueError:
        return None
    path = unquote(parts.path)
    if parts.scheme not in ("", "file") or parts.netloc or path.startswith("//") or "\0" in path:
        return None
    return Path(url2pathname(parts.path))


def _named(address: str, files: Sequence[Source], importer: Source) -> Source | None:
    """Return the file that has the address's name, in the same or else in another syntax."""
    name = unquote(re.split(r"[/\\]", address.rstrip("/#"))[-1]).lower()
    stem = PurePosixPath(name).stem if name.endswith(_SUFFIXES) else name
    others = [file for file in files if file != importer]
    same = [file for file in others if file.name == name]
    similar = [file for file in others if file.stem == stem and file.suffix in _SUFFIXES]
    return next(filter(_is_ontology, [*same, *similar]), None)


def _is_ontology(source: Source) -> bool:
    return obo.detect(source) or rdf_syntax.detect_syntax(source) is not None
