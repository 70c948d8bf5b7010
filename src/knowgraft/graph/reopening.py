"""Give the same graph object for the same files, so that what is made from it can be reused."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from knowgraft._support.files.checksums import Stamp
from knowgraft._support.reuse import Recent, with_contents
from knowgraft.graph.opening import open_graph
from knowgraft.graph.store import KnowledgeGraph

_by_location = Recent[KnowledgeGraph]()
_by_folder = Recent[KnowledgeGraph]()


def reopen_graph(graph: Any, language: Any = None) -> KnowledgeGraph:
    """Open a graph, or return the one that a recent call opened if its files have not changed.

    A URL is checked, and a table in memory is read, at every call.
    """
    if isinstance(graph, KnowledgeGraph):
        return graph
    if not isinstance(graph, str | Path) or "://" in str(graph):
        return _shared(open_graph(graph, language=language))
    return _by_location.get(
        (graph, language, os.environ.get("KNOWGRAFT_CACHE")),
        lambda: _shared(open_graph(graph, language=language)),
        lambda opened: _watched_files(graph, opened),
    )


def _shared(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Return an earlier object for the same built folder, if there is one."""
    stamps = [Stamp.of(path) for path in _stored_files(graph)]
    key = graph.path, graph.about.fingerprint, stamps, graph.source_files
    return _by_folder.get(key, lambda: graph)


def _watched_files(location: str | Path, graph: KnowledgeGraph) -> Iterator[Path]:
    yield from _stored_files(graph)
    yield from with_contents([location]) if graph.source_files else [Path(location)]
    for path in graph.source_files:
        yield from (path, path.parent)  # a side file or an import may appear beside it


def _stored_files(graph: KnowledgeGraph) -> list[Path]:
    return sorted(path for path in graph.path.iterdir() if path.is_file())
