"""Cached look-ups of an entity's edges and ancestors. The same entities recur in a corpus."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.relations import INVERSE, direction
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.retrieval import sentences
from knowgraft.text import names
from knowgraft.text.stop_words import stop_words

_CACHE_SIZE = 20_000
_MAX_NEIGHBOURS, _MAX_EDGES = 256, 24  # of each edge type
_ANCESTOR_DEPTH, _DECAY_PER_LEVEL = 12, 0.9
_STEM_CHARS = 5
_TYPICAL_DEGREE = 25
_INCOMING_WEIGHT = 0.3
_VERB_WEIGHTS = {sentences.IS_RELATED_TO: 0.6, sentences.DERIVES_FROM: 0.2}


class EdgePhrase(NamedTuple):
    """The wording and the weight of an edge type."""

    verb: str
    is_backwards: bool
    """Whether the edge's source is the object of the sentence, and its target the subject."""
    weight: float

    def clause(self, name: str, other: str) -> tuple[str, str]:
        """Return the subject and the predicate, given the names of the edge's source and target."""
        subject, target = (other, name) if self.is_backwards else (name, other)
        return subject, f"{self.verb} {target}"


class Edge(NamedTuple):
    """One edge of an entity."""

    phrase: EdgePhrase
    other: int
    label: str
    stems: frozenset[str]
    weight: float


class Neighbourhood:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self.graph, self._stop_words = graph, stop_words(graph.about.language)
        phrases = {name: _edge_phrase(graph, name) for name in _edge_types(graph)}
        # Where several edges join two entities, the one whose type sorts first is used.
        self._edge_types = sorted(
            phrases, key=lambda name: (-phrases[name].weight, phrases[name].is_backwards)
        )
        self._phrases = [phrases[name] for name in self._edge_types]
        cached = lru_cache(_CACHE_SIZE)
        self.entity = cached(graph.entity)
        self.rarity = cached(self._rarity)
        self.neighbours = cached(self._neighbours)
        self.ancestors = cached(self._ancestors)
        self.edges = cached(self._edges)
        self.name = cached(self._name)
        self.name_stems = cached(self.stems)

    def stems(self, text: str) -> frozenset[str]:
        """Return the first letters of each of the text's content words."""
        words = names.key(text).split()
        return frozenset(w[:_STEM_CHARS] for w in words if len(w) > 2 and w not in self._stop_words)

    def _name(self, entity: int, words: str) -> str:
        return sentences.closest_name(self.entity(entity), words)

    def _rarity(self, entity: int) -> float:
        """Return a weight that falls from 1 as the entity's degree rises.

        A hub is connected to many nodes by chance, and a reader already knows it.
        """
        return float(1 + self.graph.degrees(np.array([entity]))[0] / _TYPICAL_DEGREE) ** -0.5

    def _neighbours(self, entity: int) -> dict[int, EdgePhrase]:
        """Map each neighbour to the phrase of the best edge that leads to it."""
        _, kinds, others = self.graph.edges(np.array([entity]), self._edge_types, _MAX_NEIGHBOURS)
        best_last = np.argsort(-kinds, kind="stable")
        pairs = zip(others[best_last].tolist(), kinds[best_last].tolist(), strict=True)
        return {other: self._phrases[kind] for other, kind in pairs if other != entity}

    def _ancestors(self, entity: int) -> dict[int, float]:
        """Map each ancestor to a confidence, which is low where the hierarchy fans out."""
        _, found, distances = ancestors(self.graph, np.array([entity]), _ANCESTOR_DEPTH)
        as_near = np.bincount(distances).cumsum()[distances]  # how many are at most as far
        confidence = _DECAY_PER_LEVEL ** (distances - 1) / as_near
        return dict(zip(found.tolist(), (confidence * distances).tolist(), strict=True))

    def _edges(self, entity: int) -> list[Edge]:
        """Return the entity's edges. An edge weighs less if the entity has many of its type."""
        _, kinds, others = self.graph.edges(np.array([entity]), self._edge_types, _MAX_EDGES)
        sizes, labels = np.bincount(kinds).tolist(), self.graph.column("label", others)
        name = self.entity(entity).label.casefold()
        found = []
        for kind, other, label in zip(kinds.tolist(), others.tolist(), labels, strict=True):
            phrase = self._phrases[kind]
            weight = phrase.weight * sizes[kind] ** -0.25
            if phrase.is_backwards:
                weight *= _INCOMING_WEIGHT
            if label.casefold() != name:
                found.append(Edge(phrase, other, label, self.name_stems(label), weight))
        return found


def _edge_types(graph: KnowledgeGraph) -> list[str]:
    """Return both directions of each relation.

    A relation from parent to child is left out if the graph has its mirror from child to parent.
    """
    mirrors = graph.about.mirrors
    return graph.both_ways(
        [r for r in graph.about.relations if direction(r) >= 0 or direction(mirrors.get(r, r)) <= 0]
    )


def _edge_phrase(graph: KnowledgeGraph, edge_type: str) -> EdgePhrase:
    relation = edge_type.removeprefix(INVERSE)
    verb = sentences.verb(graph.relation_label(relation))
    weight = _VERB_WEIGHTS.get(verb, 1.0 if direction(relation) else 0.9)
    return EdgePhrase(verb, edge_type.startswith(INVERSE), weight)
