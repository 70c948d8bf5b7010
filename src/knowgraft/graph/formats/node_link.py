"""Node-link JSON, as NetworkX, D3, vis.js and Cytoscape write it."""

from typing import Any

from knowgraft._support.files.json_files import has_list, parse_json
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import nested, property_graph, tabular

_END_SYNONYMS = {"source": "from", "target": "to"}


def detect(source: Source) -> bool:
    return has_list(source, "nodes", "links", "edges")


def read(source: Source, builder: GraphBuilder) -> None:
    content = parse_json(source.text(), source)
    for wrapper in ("graph", "elements"):
        if isinstance(content.get(wrapper), dict) and "nodes" in content[wrapper]:
            content = content[wrapper]
    has_edges = "links" in content or "edges" in content
    if not isinstance(content.get("nodes"), list) or (
        not has_edges and nested.holds_children(nested.records_in(content))
    ):
        tabular.read(source, builder)  # a list of edges, a tree, or records with a field `links`
        return
    # In D3, an edge may refer to a node by its position in the list, so a node needs no id.
    nodes = [{"id": position} | _fields(node) for position, node in enumerate(content["nodes"])]
    ids = {str(node["id"]) for node in nodes}
    edges = [_fields(edge) for edge in content.get("links") or content.get("edges") or ()]
    for edge in edges:
        for end, synonym in _END_SYNONYMS.items():
            if end not in edge and synonym in edge:
                edge[end] = edge.pop(synonym)
            node = edge[end]
            is_position = type(node) is int and str(node) not in ids and 0 <= node < len(nodes)
            edge[end] = nodes[node]["id"] if is_position else node
    property_graph.add(nodes, edges, str(source), builder)


def _fields(item: Any) -> dict[str, Any]:
    """Return an item's fields, with nested ones. A node may be a bare id, and an edge a list."""
    if isinstance(item, list):
        return dict(zip((*_END_SYNONYMS, "relation"), item, strict=False))
    if not isinstance(item, dict):
        return {"id": item}
    wrappers = [
        key for key in ("data", "attributes", "properties") if isinstance(item.get(key), dict)
    ]
    fields = {key: value for wrapper in wrappers for key, value in item[wrapper].items()}
    return fields | {key: value for key, value in item.items() if key not in wrappers}
