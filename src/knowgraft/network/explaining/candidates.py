"""A mention's candidates, as an explanation shows them."""

import numpy as np

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.explaining import records

_MAX_FACTS = 5


def weighed_candidates(
    graph: KnowledgeGraph, entities: np.ndarray, priors: np.ndarray, weights: list[float] | None
) -> list[records.WeighedCandidate]:
    """Describe the candidates, the heaviest first. `weights[0]` is the sentinel's weight."""
    found: list[records.WeighedCandidate] = []
    for rank, index in enumerate(entities[entities >= 0].tolist()):
        entity = graph.entity(index)
        found.append(
            {
                "id": entity.id,
                "label": entity.label,
                "definition": entity.definition,
                "prior": float(priors[rank]),
                "weight": weights[1 + rank] if weights else None,
                "facts": [list(fact) for fact in graph.facts(index, _MAX_FACTS)],
            }
        )
    return sorted(found, key=lambda candidate: -(candidate["weight"] or 0))
