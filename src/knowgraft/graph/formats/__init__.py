"""The graph formats. Each is a module with `detect` and `read`, tried in this order."""

from importlib import import_module
from typing import Any, Protocol

from knowgraft._support.files.source import Source
from knowgraft._support.registry import Registry
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import tabular


class GraphFormat(Protocol):
    def detect(self, source: Source) -> bool:
        """Return whether the file is in this format, judged by its name and `source.head`."""

    def read(self, source: Source, builder: GraphBuilder) -> None:
        """Add the file's entities and triples."""


_DETECTION_ORDER = """
    wndb fhir lmf obo obographs stix wikidata graphml rdf rrf rf2 ncit conceptnet nell node_link
    pid2name synonym_map
""".split()
_MODULES: dict[str, Any] = {name: import_module(f"{__name__}.{name}") for name in _DETECTION_ORDER}
_TABLE_FORMATS = dict.fromkeys(["table", "triples", "terms", *tabular.DIALECTS], tabular)
FORMATS: Registry[GraphFormat] = Registry("graph format", _MODULES | _TABLE_FORMATS)


def detect_format(source: Source) -> str:
    """Return the name of the first format that accepts the file. "table" accepts any file."""
    return next(name for name in FORMATS if FORMATS[name].detect(source))
