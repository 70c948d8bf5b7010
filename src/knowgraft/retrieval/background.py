"""Facts about one mention. Those that share words with the rest of the input count for more."""

import heapq
from collections.abc import Iterator

from knowgraft.retrieval import sentences
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import Anchor, Fact, FactOptions

_GAIN = 0.5
_DEFINITION_WORTH = 0.95
_PER_SHARED_WORD, _MOST_SHARED = 1.5, 2


def background(
    around: Neighbourhood, anchor: Anchor, context: frozenset[str], options: FactOptions
) -> Iterator[Fact]:
    """`context` holds the stems of the whole input."""
    entity, name = anchor.entity, around.name(anchor.entity, anchor.words)
    context -= around.name_stems(anchor.words)

    def score(worth: float, stems: frozenset[str]) -> float:
        shared = min(len(stems & context), _MOST_SHARED)
        return _GAIN * anchor.weight * worth * (1 + _PER_SHARED_WORD * shared)

    if options.definitions and (meaning := sentences.meaning(around.entity(entity), name)):
        worth = score(_DEFINITION_WORTH, around.stems(meaning))
        yield Fact(name, meaning, "definition", worth, (anchor,), frozenset([entity]))
    scored = [(score(edge.worth, edge.stems), edge) for edge in around.statements(entity)]
    for worth, edge in heapq.nlargest(options.count, scored, key=lambda pair: pair[0]):
        subject, predicate = edge.step.clause(name, edge.label)
        yield Fact(subject, predicate, "edge", worth, (anchor,), frozenset([entity, edge.other]))
