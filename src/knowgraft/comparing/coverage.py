"""Check that each graph links enough of the data for a comparison to show anything."""

from collections.abc import Iterator, Sequence

from knowgraft.comparing.arms import Arm
from knowgraft.comparing.runs import Fold
from knowgraft.data import splitting
from knowgraft.data.examples import Example
from knowgraft.linking.mentions import LinkOptions
from knowgraft.linking.protocol import LinkerProtocol, in_batches
from knowgraft.linking.registry import LINKERS

_SAMPLE = 500  # examples
_MIN_LINKED_SHARE = 0.1


def coverage_warnings(arms: Sequence[Arm], folds: Sequence[Fold]) -> Iterator[str]:
    """Yield a warning for each graph that is a graft's input, and that few examples mention."""
    used = {
        (graph.about.fingerprint, arm.settings.model.linker or "exact"): graph
        for arm in arms
        for graph in (arm.graphs if arm.grafts else ())
    }
    sides = list(folds[0].split.data.examples), [e for fold in folds for e in fold.test]
    for (_, name), graph in used.items():
        linker = LINKERS[name](graph, LinkOptions(linker=name))
        trained, tested = (_linked_share(linker, side) for side in sides)
        if min(trained, tested) < _MIN_LINKED_SHARE:
            yield (
                f"The graph {graph.name} barely links: in {trained:.0%} of the training examples "
                f"and {tested:.0%} of the tested ones. So it can make little difference. See what "
                "it misses with `knowgraft data info DATA --graph GRAPH`."
            )


def _linked_share(linker: LinkerProtocol, examples: Sequence[Example]) -> float:
    sample = splitting.sample(examples, _SAMPLE, 0)
    texts = [e.segments for e in sample if e.mentions is None]
    linked = sum(any(mentions for _, mentions in row) for row in in_batches(linker, texts))
    return (linked + sum(bool(example.mentions) for example in sample)) / len(sample)
