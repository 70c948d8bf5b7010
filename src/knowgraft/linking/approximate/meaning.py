"""Features from a sentence encoder, which say whether a phrase is meant as an entity at all.

The encoder reads the phrase alone, so its vector can be cached. Each similarity is put on a scale
that suits any graph: it is 0 for the graph's typical label or better, and -1 for everyday words.
It reads the context only of namesakes and of words that look like a person's name.
"""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from knowgraft._support.batching import batched
from knowgraft._support.numeric import unit
from knowgraft._support.report import log
from knowgraft.linking.approximate.hierarchy import Hierarchy, sample_of
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import TextRole
from knowgraft.scoring.linear import Features
from knowgraft.scoring.vector_cache import cached_vectors

Pair = tuple[str, int]
"""A phrase, and an entity that it may name."""

_EVERYDAY_WORDS = """
    thing way part use make good other said first time number case show group form work general
    level result see
""".split()
_SYNONYMS = {
    "doctor": "physician",
    "car": "automobile",
    "quick": "fast",
    "buy": "purchase",
    "child": "kid",
    "sea": "ocean",
    "ill": "sick",
    "begin": "start",
}
"""An encoder must match half of these, or its similarities are noise."""
_GIVEN_NAMES = "anna maria emma sofia laura james david peter carlos omar".split()
_PEOPLE = ["a person", "a girl", "a boy", "a man", "a woman"]
_MIN_LIKENESS_TO_GIVEN_NAMES = 0.1
"""On a scale from 0 for unrelated words to 1 for the same word."""
_SAMPLED_LABELS = 1000
_NEAREST_LABELS = 10
_MAX_PARENTS = 4
_MIN_SPREAD = 0.05
_PAIRS_PER_BATCH = 2000
_MOST_REMEMBERED = 50_000
_GRID = 2048
"""Vectors are rounded to multiples of its inverse. Their dot products are then exact in float32,
whatever the order of the sum, so that no answer depends on the batch."""


class Meanings:
    """Compares phrases with one graph's names."""

    def __init__(self, hierarchy: Hierarchy, encoder: SentenceEncoder) -> None:
        self._hierarchy, self._graph, self.encoder = hierarchy, hierarchy.graph, encoder
        self.is_given_name = lru_cache(_MOST_REMEMBERED)(self._is_given_name)

    @cached_property
    def is_informative(self) -> bool:
        """Whether the encoder knows anything of language.

        Look-up's test is too mild here, where noise would drop exact names: an untrained encoder
        with wide vectors passes it.
        """
        words, synonyms = self._vectors([*_SYNONYMS]), self._vectors([*_SYNONYMS.values()])
        matched = (words @ synonyms.T).argmax(1) == np.arange(len(words))
        if matched.mean() <= 0.5:
            log.debug(f"Linking does not use {self.encoder.source}, which matches no synonyms.")
        return bool(matched.mean() > 0.5)

    def similarities(self, pairs: Iterable[Pair]) -> dict[Pair, Features]:
        """Compare each phrase with its entity's label and parents, and with the whole graph."""
        found = {}
        for batch in batched(pairs, _PAIRS_PER_BATCH):
            phrases, entities = zip(*batch, strict=True)
            similarities = self._similarities(self._vectors(phrases, "query"), entities)
            differences = (np.nan_to_num(similarities - self._typical) / self._spread).clip(-1, 0)
            for pair, row in zip(batch, differences.tolist(), strict=True):
                found[pair] = dict(zip(("name", "parents", "graph"), row, strict=True))
        return found

    def fit_to_contexts(self, pairs: Sequence[Pair]) -> list[float]:
        """Compare each passage with the definition of its entity."""
        passages, entities = zip(*pairs, strict=True)
        distinct = {passage: row for row, passage in enumerate(dict.fromkeys(passages))}
        vectors = _rounded(self.encoder([*distinct], role="query"))  # passages seldom recur
        labels, definitions = (
            self._graph.column(name, entities) for name in ("label", "definition")
        )
        described = self._vectors([*map("{}: {:.200}".format, labels, definitions)])
        products = vectors[[distinct[passage] for passage in passages]] * described
        return (products.sum(1) / self._range).tolist()

    def is_about_a_person(self, sentences: Sequence[str], entities: Sequence[int]) -> bool:
        """Tell whether sentences fit a person, and are unrelated to the entities' definitions."""
        definitions = self._graph.column("definition", entities)
        if not all(definitions):
            return False
        vectors = _rounded(self.encoder(sentences, role="query"))
        described = self._vectors([definition[:200] for definition in definitions])
        to_entity = (vectors @ described.T).max(1).mean(dtype=float)
        to_person = (vectors @ self._vectors(_PEOPLE).T).max(1).mean(dtype=float)
        return bool(to_entity < min(to_person, 1 - self._range))

    def _is_given_name(self, word: str) -> bool:
        cosine = (self._given_names @ self._vectors([word.lower()], "query")[0]).max()
        return bool(1 - (1 - cosine) / self._range > _MIN_LIKENESS_TO_GIVEN_NAMES)

    @cached_property
    def _given_names(self) -> np.ndarray:
        return self._vectors(_GIVEN_NAMES)

    def _similarities(self, vectors: np.ndarray, entities: Sequence[int]) -> np.ndarray:
        """Return a row of cosines for each vector. Where an entity has no parents, that is NaN."""
        parents = [self._hierarchy.parents(entity)[:_MAX_PARENTS] for entity in entities]
        nodes = [*{*entities, *itertools.chain(*parents)}]
        labels = dict(zip(nodes, self._labels(nodes), strict=True))
        missing = np.full(vectors.shape[1], np.nan, np.float32)
        above = [sum(map(labels.__getitem__, group)) if group else missing for group in parents]
        # The very nearest label is left out, as it may be the entity's own.
        nearest = np.sort(vectors @ self._sample.T)[:, -_NEAREST_LABELS - 1 : -1]
        columns = [
            (vectors * np.array([labels[entity] for entity in entities])).sum(1),
            (vectors * _rounded(unit(np.array(above)))).sum(1),
            nearest.sum(1, float) / max(nearest.shape[1], 1),
        ]
        return np.column_stack(columns)

    @cached_property
    def _sample(self) -> np.ndarray:
        return self._labels(sample_of(self._graph, _SAMPLED_LABELS))

    @cached_property
    def _typical(self) -> np.ndarray:
        """The median similarities of the graph's own labels."""
        entities = sample_of(self._graph, _SAMPLED_LABELS // 5)
        return _medians(self._similarities(self._labels(entities), entities))

    @cached_property
    def _spread(self) -> np.ndarray:
        """How much lower the similarities of everyday words are than those of the labels."""
        entities = sample_of(self._graph, _SAMPLED_LABELS // 5)
        words = list(itertools.islice(itertools.cycle(_EVERYDAY_WORDS), len(entities)))
        gaps = self._typical - _medians(self._similarities(self._vectors(words), entities))
        return np.fmax(gaps, _MIN_SPREAD * self._range)

    @cached_property
    def _range(self) -> float:
        """How far below 1 the cosine of unrelated words is. It differs by encoder."""
        words = self._vectors([*_SYNONYMS])
        return 1 - float(np.median(words @ words.T))

    def _labels(self, entities: Sequence[int]) -> np.ndarray:
        return self._vectors([label.lower() for label in self._graph.column("label", entities)])

    def _vectors(self, texts: Sequence[str], role: TextRole = "document") -> np.ndarray:
        return _rounded(cached_vectors(self.encoder, texts, role=role))


def _medians(rows: np.ndarray) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(np.nan)


def _rounded(vectors: np.ndarray) -> np.ndarray:
    return np.round(vectors * _GRID) / _GRID
