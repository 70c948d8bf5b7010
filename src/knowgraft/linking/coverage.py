"""How well a graph covers some texts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from knowgraft.linking.linker import Linker
from knowgraft.linking.protocol import in_batches
from knowgraft.text.stop_words import stop_words

_TERMS_LISTED = 20


def coverage(linker: Linker, examples: Iterable[Sequence[str]]) -> dict[str, Any]:
    """Measure coverage as shares from 0 to 1. Stop words and numbers do not count as words."""
    skipped = stop_words(linker.graph.about.language)
    counts: Counter[str] = Counter()
    unlinked: Counter[str] = Counter()
    entities: set[int] = set()
    for texts in in_batches(linker, examples):
        before = counts["mentions"]
        for text, mentions in texts:
            covered = bytearray(len(text))
            for mention in mentions:
                covered[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
                entities.update(mention.entities)
                candidates = len(mention.entities)
                counts.update(mentions=1, candidates=candidates, ambiguous=candidates > 1)
            for word in re.finditer(r"[^\W\d_][\w'’-]+", text):
                if word[0].lower() not in skipped:
                    counts["words"] += 1
                    if not any(covered[word.start() : word.end()]):
                        unlinked[word[0].lower()] += 1
        counts.update(examples=1, linked_examples=counts["mentions"] > before)

    def ratio(part: int, whole: str) -> float:
        return round(part / max(counts[whole], 1), 4)

    return {
        "graph": linker.graph.name,
        "coverage": ratio(counts["linked_examples"], "examples"),
        "word_coverage": ratio(counts["words"] - unlinked.total(), "words"),
        "mentions_per_example": ratio(counts["mentions"], "examples"),
        "ambiguity": ratio(counts["ambiguous"], "mentions"),
        "candidates_per_mention": ratio(counts["candidates"], "mentions"),
        "entities": len(entities),
        "unlinked": dict(unlinked.most_common(_TERMS_LISTED)),
    }
