"""From what the user names as a graph (a folder, files, a URL, a table) to a KnowledgeGraph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from knowgraft._support.files.atomic import recover
from knowgraft._support.options import build
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import MANIFEST, KnowledgeGraph


def open_graph(graph: Any, options: GraphOptions | None = None, **building: Any) -> KnowledgeGraph:
    """Open `"wordnet"`, a graph folder, a source file, a URL or a table in memory.

    Sources are built on first use, and cached by their content. `building` takes the fields of
    `GraphOptions`.
    """
    options = options or build(GraphOptions, building)
    if isinstance(graph, KnowledgeGraph):
        return graph
    if isinstance(graph, str | Path):
        recover(Path(graph))
        if (Path(graph) / MANIFEST).is_file() and (Path(graph) / "entities.arrow").exists():
            return KnowledgeGraph(graph)
    from knowgraft.graph import sources as source_files

    return source_files.built_in_cache(graph, options)


def build_graph(
    source: Any, out: str | Path, *, force: bool = False, **building: Any
) -> KnowledgeGraph:
    """Merge one source, or a list of them, into a graph folder."""
    chosen = build(GraphOptions, building)
    return merge_sources(as_graph_list(source), Path(out), chosen, force)


def merge_sources(
    sources: Sequence[Any], out: Path, options: GraphOptions, force: bool = False
) -> KnowledgeGraph:
    from knowgraft.graph import sources as source_files

    return source_files.built_in(out, sources, options, force)


def as_graph_list(graphs: Any) -> list[Any]:
    """One graph or a list of them, as a list. A list of records or triples is one graph."""
    if not isinstance(graphs, list | tuple):
        return [] if graphs is None else [graphs]

    def is_row(item: Any) -> bool:
        values = list(item.values()) if isinstance(item, dict) else item
        return isinstance(values, list | tuple) and any(isinstance(v, str | int) for v in values)

    return [graphs] if graphs and is_row(graphs[0]) else list(graphs)
