"""Finding a graph's names in many texts at once: all matches advance together, a word at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.automaton import Automaton
from knowgraft.linking.chunks import END, Chunks
from knowgraft.linking.memo import Pool, in_blocks
from knowgraft.linking.mentions import LinkOptions
from knowgraft.linking.protocol import Linked

_CHARACTERS_AT_ONCE = 400_000


class Matcher:
    def __init__(self, graph: KnowledgeGraph, options: LinkOptions) -> None:
        self.graph, self.options = graph, options
        self._scanners = Pool(partial(_Scanner, graph, options))

    def __reduce__(self) -> tuple[Any, ...]:
        return Matcher, (self.graph, self.options)

    def find(self, texts: Sequence[str], overlapping: bool = False) -> Linked:
        """Find the leftmost longest names, or with `overlapping` all, ordered by start and end."""
        found = []
        for block in in_blocks(texts, _CHARACTERS_AT_ONCE):
            with self._scanners.borrowed() as scanner:
                found.append(scanner.scan(block, overlapping))
        return Linked.joined(found)


def leftmost_longest(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Tell which matches to keep so that none overlap. They are ordered by start and end."""
    is_kept = np.ones(len(starts), bool)
    is_kept[:-1] = starts[:-1] != starts[1:]
    # Only a match that reaches past the next start can hide another, and those are few.
    (phrases,) = (is_kept[:-1] & (ends[:-1] > starts[1:])).nonzero()
    next_free = starts.searchsorted(ends[phrases])
    for phrase, end in zip(phrases.tolist(), next_free.tolist(), strict=True):
        if is_kept[phrase]:
            is_kept[phrase + 1 : end] = False
    return is_kept


class _Scanner:
    """One thread's matching state, which caches the chunks, words and phrases that it has met."""

    def __init__(self, graph: KnowledgeGraph, options: LinkOptions) -> None:
        self._automaton = Automaton(graph, options)
        self._chunks = Chunks(self._automaton.reader.numbers)

    @property
    def size(self) -> int:
        return self._chunks.size + self._automaton.size

    def scan(self, texts: Sequence[str], overlapping: bool) -> Linked:
        tokens, origins = self._chunks.tokens(texts)
        words, starts, ends, may_begin, may_end = tokens.T
        firsts, lasts, states = self._walk(words, may_begin)
        candidates = self._automaton.candidates()
        (chosen,) = (candidates.counts(states) * may_end[lasts]).nonzero()
        chosen = chosen[firsts[chosen].argsort(kind="stable")]
        if not overlapping:
            chosen = chosen[leftmost_longest(firsts[chosen], lasts[chosen] + 1)]
        firsts, lasts = firsts[chosen], lasts[chosen]

        (text_ends,) = (words == END).nonzero()
        first_mentions = np.concatenate([[0], firsts.searchsorted(text_ends)])
        text_origins = np.concatenate([[0], origins[text_ends]])[text_ends.searchsorted(firsts)]
        offsets = np.empty((len(chosen), 2), np.int64)
        offsets[:, 0] = origins[firsts] + starts[firsts] - text_origins
        offsets[:, 1] = origins[lasts] + ends[lasts] - text_origins
        first_candidates, entities, priors = candidates.gather(states[chosen])
        confidence = priors[first_candidates[:-1]]
        return Linked(first_mentions, offsets, confidence, first_candidates, entities, priors)

    def _walk(self, words: np.ndarray, may_begin: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the first token, last token and state of each live phrase, shortest first."""
        automaton, found = self._automaton, []
        firsts = lasts = may_begin.nonzero()[0]
        states = automaton.begin(words[firsts])
        while True:
            (live,) = states.nonzero()
            firsts, lasts, states = firsts[live], lasts[live], states[live]
            found.append((firsts, lasts, states))
            (unfinished,) = (automaton.goes_on(states) & (words[lasts + 1] != END)).nonzero()
            if not len(unfinished):
                return tuple(map(np.concatenate, zip(*found, strict=True)))
            firsts, lasts = firsts[unfinished], lasts[unfinished] + 1
            states = automaton.advance(states[unfinished], words[lasts])
