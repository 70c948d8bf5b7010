"""Facts about one mention. Those that share words with the rest of the input score higher."""

import heapq
from collections.abc import Iterator

from knowgraft.retrieval import sentences
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import Candidate, Fact, FactOptions

_SCALE = 0.5
_DEFINITION_WEIGHT = 0.95
_SHARED_WORD_BONUS, _MAX_SHARED_WORDS = 1.5, 2


def background_facts(
    neighbourhood: Neighbourhood,
    candidate: Candidate,
    context: frozenset[str],
    options: FactOptions,
) -> Iterator[Fact]:
    """Yield a candidate's definition and best edges. `context` has the whole input's stems."""
    entity = candidate.entity
    name = neighbourhood.name(entity, candidate.words)
    context -= neighbourhood.name_stems(candidate.words)

    def score(weight: float, stems: frozenset[str]) -> float:
        shared = min(len(stems & context), _MAX_SHARED_WORDS)
        return _SCALE * candidate.weight * weight * (1 + _SHARED_WORD_BONUS * shared)

    if options.definitions and (gloss := sentences.gloss(neighbourhood.entity(entity), name)):
        gloss_score = score(_DEFINITION_WEIGHT, neighbourhood.stems(gloss))
        yield Fact(name, gloss, "definition", gloss_score, (candidate,), frozenset([entity]))
    scored = [(score(edge.weight, edge.stems), edge) for edge in neighbourhood.edges(entity)]
    for edge_score, edge in heapq.nlargest(options.count, scored, key=lambda pair: pair[0]):
        subject, predicate = edge.phrase.clause(name, edge.label)
        ends = frozenset([entity, edge.other])
        yield Fact(subject, predicate, "edge", edge_score, (candidate,), ends)
