"""What a graph holds around an entity, remembered, since the same entities recur in a corpus."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.relations import INVERSE, direction
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.retrieval import sentences
from knowgraft.text import names
from knowgraft.text.stop_words import stop_words

_REMEMBERED = 20_000
_MOST_NEIGHBOURS, _MOST_STATED = 256, 24  # of each edge type
_DEPTH, _PER_LEVEL = 12, 0.9
_STEM = 5
_USUAL_DEGREE = 25
_INCOMING_WORTH = 0.3
_WORTHS = {sentences.VAGUE: 0.6, sentences.FORM: 0.2}


class EdgeWords(NamedTuple):
    """An edge type, as it reads."""

    verb: str
    is_backwards: bool
    """Whether the entity that it leaves is the sentence's object."""
    worth: float

    def clause(self, own: str, other: str) -> tuple[str, str]:
        """The subject and the predicate, given the names of the edge's ends."""
        subject, target = (other, own) if self.is_backwards else (own, other)
        return subject, f"{self.verb} {target}"


class Statement(NamedTuple):
    """One edge of an entity."""

    step: EdgeWords
    other: int
    label: str
    stems: frozenset[str]
    worth: float


class Neighbourhood:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self.graph, self._stop_words = graph, stop_words(graph.about.language)
        steps = {name: _step(graph, name) for name in _types(graph)}
        # Where several edges join two entities, the first of these is told.
        self._types = sorted(steps, key=lambda name: (-steps[name].worth, steps[name].is_backwards))
        self._steps = [steps[name] for name in self._types]
        remembered = lru_cache(_REMEMBERED)
        self.entity, self.rarity = remembered(graph.entity), remembered(self._rarity)
        self.neighbours, self.above = remembered(self._neighbours), remembered(self._above)
        self.statements, self.name = remembered(self._statements), remembered(self._name)
        self.name_stems = remembered(self.stems)

    def stems(self, text: str) -> frozenset[str]:
        """How the text's content words begin."""
        words = names.key(text).split()
        return frozenset(w[:_STEM] for w in words if len(w) > 2 and w not in self._stop_words)

    def _name(self, entity: int, words: str) -> str:
        return sentences.name_like(self.entity(entity), words)

    def _rarity(self, entity: int) -> float:
        """From 1 down. A hub is tied to much by chance, and a reader knows it already."""
        return float(1 + self.graph.degrees(np.array([entity]))[0] / _USUAL_DEGREE) ** -0.5

    def _neighbours(self, entity: int) -> dict[int, EdgeWords]:
        _, kinds, others = self.graph.edges(np.array([entity]), self._types, _MOST_NEIGHBOURS)
        best_last = np.argsort(-kinds, kind="stable")
        pairs = zip(others[best_last].tolist(), kinds[best_last].tolist(), strict=True)
        return {other: self._steps[kind] for other, kind in pairs if other != entity}

    def _above(self, entity: int) -> dict[int, float]:
        """Its ancestors, and how sure each is. Where the hierarchy fans out, few of them hold."""
        _, found, distances = ancestors(self.graph, np.array([entity]), _DEPTH)
        sureness = _PER_LEVEL ** (distances - 1) / np.bincount(distances).cumsum()[distances]
        return dict(zip(found.tolist(), (sureness * distances).tolist(), strict=True))

    def _statements(self, entity: int) -> list[Statement]:
        """One edge among many of its type says little about the entity."""
        _, kinds, others = self.graph.edges(np.array([entity]), self._types, _MOST_STATED)
        sizes, labels = np.bincount(kinds).tolist(), self.graph.column("label", others)
        own, found = self.entity(entity).label.casefold(), []
        for kind, other, label in zip(kinds.tolist(), others.tolist(), labels, strict=True):
            step = self._steps[kind]
            worth = step.worth * sizes[kind] ** -0.25
            worth *= _INCOMING_WORTH if step.is_backwards else 1
            if label.casefold() != own:
                found.append(Statement(step, other, label, self.name_stems(label), worth))
        return found


def _types(graph: KnowledgeGraph) -> list[str]:
    """Both directions of each relation. A hierarchy is told upwards, if the graph has that too."""
    mirrors = graph.about.mirrors
    return graph.both_ways(
        [r for r in graph.about.relations if direction(r) >= 0 or direction(mirrors.get(r, r)) <= 0]
    )


def _step(graph: KnowledgeGraph, edge_type: str) -> EdgeWords:
    relation = edge_type.removeprefix(INVERSE)
    verb = sentences.verb(graph.relation_label(relation))
    worth = _WORTHS.get(verb, 1.0 if direction(relation) else 0.9)
    return EdgeWords(verb, edge_type.startswith(INVERSE), worth)
