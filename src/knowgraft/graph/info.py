"""`graph info`: a graph in figures."""

from collections import Counter
from typing import Any

import numpy as np

from knowgraft.graph.conflicts import shared_names
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import OTHER_IDS, XREFS, KnowledgeGraph
from knowgraft.graph.vectors import storage


def graph_info(graph: Any, others: Any = ()) -> dict[str, Any]:
    """Count a graph's entities, relations and triples.

    With `others`, the result has each one's figures under `graphs`, and their `conflicts`.
    """
    graphs = [open_graph(one) for one in (graph, *as_graph_list(others))]
    if len(graphs) == 1:
        return _figures(*graphs)
    shared, conflicts = shared_names(graphs)
    return {"graphs": [*map(_figures, graphs)], "shared_names": shared, "conflicts": conflicts}


def _figures(graph: KnowledgeGraph) -> dict[str, Any]:
    about, arrays = graph.about, graph.arrays
    sizes = np.bincount(arrays.run_types, np.diff(arrays.run_edges), len(about.relations))
    counts = Counter(dict(zip(about.relations, sizes.astype(int).tolist(), strict=False)))
    return {
        "name": about.name,
        "entities": len(graph) - about.values,
        "values": about.values,
        "relations": len(about.relations),
        "triples": about.triples,
        "aliases": _count_items(graph, "aliases"),
        "other_ids": _count_items(graph, OTHER_IDS),
        "xrefs": _count_items(graph, XREFS),
        "language": about.language,
        "licences": about.licences,
        "vectors": list(storage.stored_sets(graph)),
        "left_out": about.left_out,
        "warnings": about.warnings,
        "triples_by_relation": dict(counts.most_common()),
    }


def _count_items(graph: KnowledgeGraph, column: str) -> int:
    chunks = graph.table[column].chunks if column in graph.table.column_names else ()
    return sum(len(chunk.values) for chunk in chunks)
