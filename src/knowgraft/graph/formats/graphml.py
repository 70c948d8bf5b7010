"""GraphML, as Gephi, yEd, NetworkX and Neo4j write it.

An edge leads from its source to its target, whether or not the file calls it directed. The nodes
and edges of a nested graph belong to the graph around it.
"""

from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft._support.files.xml_files import xml_elements, xml_root
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import property_graph

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _BOOLEANS.get(text.strip().lower(), text),
    "int": int,
    "integer": int,  # Gephi's spelling
    "long": int,
    "float": float,
    "double": float,
}

_Keys = dict[str, Element]
"""The <key> elements, which declare the properties' names, types and defaults, by id."""


def detect(source: Source) -> bool:
    return xml_root(source) == "graphml"


def read(source: Source, builder: GraphBuilder) -> None:
    for root in xml_elements(source, "graphml"):
        graph = root.find("{*}graph")
        if graph is None:
            raise KnowgraftError(f"{source}: the GraphML file holds no graph.")
        if graph.find(".//{*}hyperedge") is not None:
            raise KnowgraftError(f"{source}: hyperedges cannot be read. Write them as edges.")
        keys = {key.attrib["id"]: key for key in root.iterfind("{*}key")}
        edges = _edges(graph, keys)
        property_graph.add(_nodes(graph, keys, edges), edges, str(source), builder)


def _edges(graph: Element, keys: _Keys) -> list[dict[str, Any]]:
    defaults, edges = _defaults(keys, "edge"), []
    for edge in graph.iterfind(".//{*}edge"):
        ends = {"source": edge.attrib["source"], "target": edge.attrib["target"]}
        edges.append(defaults | _properties(edge, keys) | ends)
    return edges


def _nodes(graph: Element, keys: _Keys, edges: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the declared nodes, followed by those that only an edge mentions."""
    nodes: dict[str, dict[str, Any]] = {}
    for node in graph.iterfind(".//{*}node"):
        nodes.setdefault(node.attrib["id"], {}).update(_properties(node, keys))
    for edge in edges:
        nodes.setdefault(edge["source"], {})
        nodes.setdefault(edge["target"], {})
    defaults = _defaults(keys, "node")
    return [defaults | properties | {"id": id} for id, properties in nodes.items()]


def _defaults(keys: _Keys, domain: str) -> dict[str, Any]:
    """Return the default properties of each "node" or of each "edge"."""
    return {
        _name(key): _value(key, text)
        for key in keys.values()
        if key.get("for") == domain and (text := key.findtext("{*}default"))
    }


def _properties(element: Element, keys: _Keys) -> dict[str, Any]:
    properties = {}
    for data in element.iterfind("{*}data"):
        key = keys[data.attrib["key"]]
        if len(data) == 0:
            properties[_name(key)] = _value(key, data.text)
        # Child elements describe a drawing in yEd, of which only the first label is used.
        elif labels := data.findall("*/{*}NodeLabel") or data.findall("*/{*}EdgeLabel"):
            properties["label"] = labels[0].text
    return properties


def _name(key: Element) -> str:
    return key.get("yfiles.type") or key.get("attr.name") or key.attrib["id"]


def _value(key: Element, text: str | None) -> Any:
    parse = _PARSERS.get(key.get("attr.type", "string"), str)
    return parse(text) if text else ""
