"""The nodes that an example's marked spans stand for, and whether a graph already joins them."""

from collections.abc import Sequence

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions, Mention
from knowgraft.linking.registry import LINKERS


def with_given_ids(linker: Linker, example: Example, found: list[Mention]) -> list[Mention]:
    """Link each marked span whose id the graph has to that id, whatever was found there."""
    if not example.marked_ids:
        return found
    given = [
        mention
        for span, ids in zip(example.marked, example.marked_ids, strict=True)
        if (mention := linker.by_ids(*span, ids))
    ]
    apart = [m for m in found if all(m.end <= span.start or span.end <= m.start for span in given)]
    return apart + sorted(given, key=lambda mention: mention.end - mention.start)


def marked_nodes(
    graph: KnowledgeGraph, examples: Sequence[Example], linker: str = "exact"
) -> list[list[set[int]]]:
    """Return, for each span of each example, the candidates of the mentions that touch it."""
    options = LinkOptions(max_candidates=None, categories=False)
    exact, texts = Linker(graph, options), list(dict.fromkeys(e.texts[0] for e in examples))
    linked = LINKERS[linker](graph, options).link_many(texts).by_text()
    by_text, nodes = dict(zip(texts, linked, strict=True)), []
    for example in examples:
        if example.mentions is None:
            found = with_given_ids(exact, example, by_text[example.texts[0]])
        else:
            found = exact.adopt(example.texts[0], example.mentions)
        nodes.append(
            [
                {node for m in found if m.start < end and start < m.end for node in m.entities}
                for start, end in example.marked
            ]
        )
    return nodes


def stated_pairs(
    graphs: Sequence[KnowledgeGraph], examples: Sequence[Example], linker: str = "exact"
) -> np.ndarray:
    """Tell whether any edge, either way, joins each head to its tail.

    A graph may name a relation otherwise than the labels do, so its kind is not compared.
    """
    stated = np.zeros(len(examples), bool)
    for graph in (graph for graph in graphs if graph.about.triples):
        stated |= [are_joined(graph, *ends) for ends in marked_nodes(graph, examples, linker)]
    return stated


def are_joined(graph: KnowledgeGraph, heads: set[int], tails: set[int]) -> bool:
    ends = [np.array(list(nodes), np.int64) for nodes in (heads, tails)]
    fewer_edges, other = sorted(ends, key=lambda nodes: graph.degrees(nodes).sum())
    return bool(np.isin(graph.edges(fewer_edges).neighbours, other).any())
