"""The rules by which the exact linker treats a graph."""

from knowgraft.graph.store import KnowledgeGraph, LinkRules


def link_rules(graph: KnowledgeGraph) -> LinkRules:
    """Return the rules that a graph was built with."""
    return graph.about.link_rules
