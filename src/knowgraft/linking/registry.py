"""The linkers that `--linker` can name."""

from collections.abc import Callable

from knowgraft._support.registry import Registry
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate import ApproximateLinker, FrozenLinker
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions
from knowgraft.linking.protocol import LinkerProtocol

LINKERS: Registry[Callable[[KnowledgeGraph, LinkOptions], LinkerProtocol]] = Registry(
    "linker", {"exact": Linker, "approximate": ApproximateLinker}
)


def network_linker(graph: KnowledgeGraph, options: LinkOptions) -> LinkerProtocol:
    """Make the linker that `options` names, in a form whose mentions never change."""
    make = LINKERS[options.linker]
    return (FrozenLinker if make is ApproximateLinker else make)(graph, options)
