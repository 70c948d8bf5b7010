"""The linkers that `--linker` can name."""

from collections.abc import Callable

from knowgraft._support.registry import Registry
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate import ApproximateLinker
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions
from knowgraft.linking.protocol import LinkerProtocol

LINKERS: Registry[Callable[[KnowledgeGraph, LinkOptions], LinkerProtocol]] = Registry(
    "linker", {"exact": Linker, "approximate": ApproximateLinker}
)
