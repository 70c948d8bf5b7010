"""The entities that phrases name, ranked for many phrases at once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import LOOSE, OWN_LABEL, KnowledgeGraph
from knowgraft.linking.letter_case import prefer_same_case
from knowgraft.linking.memo import GrowingTable


class Hits(NamedTuple):
    """A row for each key that a phrase spells. The last three fields are those of a `Form`."""

    phrases: np.ndarray
    keys: np.ndarray
    labels_only: np.ndarray
    weights: np.ndarray
    parts_of_speech: np.ndarray
    loose: np.ndarray


class _Ranked(GrowingTable):
    DTYPES = np.int64, float
    entities: np.ndarray
    priors: np.ndarray


class _Ranges(GrowingTable):
    DTYPES = np.int64, np.int64
    firsts: np.ndarray
    counts: np.ndarray


class CandidateTable:
    """Phrases are added in the order of their numbers, and `rank` must follow."""

    def __init__(self, graph: KnowledgeGraph, max_candidates: int | None) -> None:
        self._graph, self._max_candidates = graph, max_candidates
        # A lexicon's priors count how words are really used, at the start of a sentence too.
        is_lexicon = graph.about.kind != "general"
        self._prefers_same_case = graph.about.link_rules.prefers_same_case and not is_lexicon
        self._unranked: list[Hits] = []
        self._phrases, self._ranked = _Ranges(), _Ranked()

    def add(self, hits: Hits) -> None:
        self._unranked.append(hits)

    def counts(self, phrases: np.ndarray) -> np.ndarray:
        return self._phrases.counts[phrases]

    def gather(self, phrases: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the phrases' `first_candidates`, `entities` and `priors`, as in `Linked`."""
        firsts, rows = ragged.ranges(self._phrases.firsts[phrases], self.counts(phrases))
        return firsts, self._ranked.entities[rows], self._ranked.priors[rows]

    def rank(self, written: np.ndarray) -> None:
        """Rank the candidates of the new phrases. `written` has the words of all phrases."""
        if not self._unranked:
            return
        hits = Hits(*map(np.concatenate, zip(*self._unranked, strict=True)))
        self._unranked, new = [], len(written) - len(self._phrases)
        hits.phrases[:] -= len(self._phrases)
        phrases, entities, weights = self._weighted_postings(hits, new)
        if self._prefers_same_case and len(phrases):
            prefer_same_case(self._graph, written[-new:], phrases, entities, weights)

        order = np.lexsort((entities, -weights, phrases))
        pairs = (phrases * len(self._graph) + entities)[order]
        by_pair = pairs.argsort(kind="stable")
        order = order[np.sort(by_pair[ragged.run_starts(pairs[by_pair])])]  # each pair's heaviest
        counts = np.bincount(phrases[order], minlength=new)
        if self._max_candidates is not None:
            order = order[ragged.spread(counts)[1] < self._max_candidates]
            counts = np.minimum(counts, self._max_candidates)
        phrases, weights = phrases[order], weights[order]
        self._phrases.extend([len(self._ranked) + counts.cumsum() - counts, counts])
        self._ranked.extend([entities[order], weights / np.bincount(phrases, weights)[phrases]])

    def _weighted_postings(
        self, hits: Hits, size: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the phrase, entity and weight of each posting that counts."""
        arrays = self._graph.arrays
        firsts = arrays.key_postings[hits.keys]
        hit, place = ragged.spread(arrays.key_postings[hits.keys + 1] - firsts)
        postings, phrases = firsts[hit] + place, hits.phrases[hit]
        entities, flags = arrays.posting_entities[postings], arrays.posting_flags[postings]

        is_kept = ~hits.labels_only[hit] | (flags & OWN_LABEL > 0)
        (typed,) = hits.parts_of_speech.astype(bool)[hit].nonzero()
        if len(typed):
            is_kept[typed] &= self._types[entities[typed]] == hits.parts_of_speech[hit[typed]]
        is_guess = hits.loose[hit] | (flags & LOOSE > 0)
        is_sure = np.zeros(size, bool)
        is_sure[phrases[is_kept & ~is_guess]] = True
        is_kept &= ~(is_guess & is_sure[phrases])
        weights = arrays.posting_weights[postings] * hits.weights[hit]
        return phrases[is_kept], entities[is_kept], weights[is_kept]

    @cached_property
    def _types(self) -> np.ndarray:
        return np.array(self._graph.column("type"), object)
