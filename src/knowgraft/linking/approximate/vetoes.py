"""Rules that reject a match whatever its score, as its words say something else."""

import re
from functools import lru_cache

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate.proposals import Match
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.opposites import FIRST, MAYBE_NEGATED, NEGATED, SECOND, word_flags

_NEGATING_PREFIX = re.compile(r"\b(?:non|nicht)[- \u2010\u2011]$", re.I)
_SOURCE = re.compile(r"\b\w+[ -]to[ -]$")
_REACH = 30
_CACHED_PHRASES = 50_000


class Vetoes:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, self._analyzer = graph, Analyzer(graph.about.language)
        self._is_opposite = lru_cache(_CACHED_PHRASES)(self._contradicts)

    def allows(self, text: str, match: Match) -> bool:
        (start, end), entity = match.span, match.entities[0]
        if _NEGATING_PREFIX.search(text, max(0, start - _REACH), start):
            return False  # "Hodgkin lymphoma" in "non-Hodgkin lymphoma"
        if text.startswith("+", end):  # `blood group A-` in "blood group A+"
            return not self._is_opposite(text[start : end + 1], entity)
        is_reworded = match.kind == "reworded"
        if is_reworded and (source := _SOURCE.search(text, max(0, start - _REACH), start)):
            start = source.start()  # "analog conversion" in "digital to analog conversion"
        is_reordered = "turned" in match.features or "shuffled" in match.features
        may_differ = is_reordered or is_reworded
        if not may_differ and match.kind not in ("interrupted", "coordinated"):
            return True
        # A line break may be wrapped prose, but it is likelier to part two findings than to lie
        # inside a name whose words are out of order or apart.
        if "\n" in text[match.start : end]:
            return False
        return not (may_differ and self._is_opposite(text[start:end], entity))

    def _contradicts(self, phrase: str, entity: int) -> bool:
        """Tell whether the entity's nearest names have another sign, negation or direction."""
        found = self._graph.entity(entity)
        flags = self._flags(phrase)
        names = [self._flags(name) for name in (found.label, *found.aliases)]
        distances = [len(name.keys() ^ flags.keys()) for name in names]
        nearest = [
            name for name, far in zip(names, distances, strict=True) if far == min(distances)
        ]
        return all(
            any(_conflict(flags[stem], name[stem]) for stem in name.keys() & flags.keys())
            for name in nearest
        )

    def _flags(self, phrase: str) -> dict[str, int]:
        words = self._analyzer.words(phrase)
        flags = word_flags(phrase, words, self._analyzer.language) or [0] * len(words)
        return dict(zip(map(self._analyzer.stem, words), flags, strict=True))


def _conflict(one: int, other: int) -> bool:
    is_negated_once = (one ^ other) & NEGATED and not (one | other) & MAYBE_NEGATED
    return bool(is_negated_once) or (one ^ other) & (FIRST | SECOND) == FIRST | SECOND
