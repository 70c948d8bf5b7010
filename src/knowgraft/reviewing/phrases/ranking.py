"""Ranking a corpus's phrases by the number of mentions that a decision is expected to correct."""

import heapq
import itertools
import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from knowgraft._support import ragged
from knowgraft.graph.decisions import Decisions
from knowgraft.reviewing.phrases.candidates import Candidates
from knowgraft.reviewing.phrases.features import Usage, meaning_features, quick_features
from knowgraft.reviewing.phrases.links import Links
from knowgraft.reviewing.phrases.nearest import Nearest, NodeFinder
from knowgraft.reviewing.phrases.sample import Sample
from knowgraft.reviewing.phrases.words import Words
from knowgraft.scoring.linear import Columns, LinearModel
from knowgraft.text.analyzer import Analyzer

_LEAST_SHORTLIST, _SHORTLIST_PER_ROW = 2000, 3
_SMALL_GRAPH = 500
"""Encoding all the nodes of a larger graph, as `lookup` does, would take longer than linking."""
_LEAST_GAIN = 0.002
"""For each occurrence, so that sure links come last, the commonest first."""
_FRAGMENT_SHARE = 0.9
_REPEATS_POWER = 0.5
"""Repeats within a text count for less, as other texts are less likely to have the phrase."""


class Ranked(NamedTuple):
    """A phrase that is worth deciding."""

    phrase: str
    occurrences: int
    """How often the sample has it."""
    nearest: Nearest
    spans: list[list[int]]
    """The places in the sample's text to show."""


class Weights(NamedTuple):
    """Logistic models of whether a phrase names a concept, without and with the encoder."""

    quick: LinearModel
    full: LinearModel


@cache
def default_weights() -> Weights:
    """Return the weights that `benchmarks/phrases_fit.py` fitted."""
    stored = json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
    return Weights(**{name: LinearModel.from_dict(model) for name, model in stored.items()})


class Shortlist(NamedTuple):
    """The undecided candidates that are worth looking up, with an item for each."""

    phrases: np.ndarray
    spellings: list[str]
    nearest: list[Nearest]
    columns: Columns


class PhraseRanker:
    def __init__(
        self, sample: Sample, links: Links, finder: NodeFinder, decisions: Decisions
    ) -> None:
        self.finder, self._decisions = finder, decisions
        words = Words(sample.text, decisions.keys)
        self.candidates = Candidates(words, links, Analyzer(finder.graph.about.language))
        self.usage = Usage(self.candidates, sample.starts)
        self.columns = quick_features(self.usage, finder.graph)

    def rank(self, count: int, weights: Weights | None = None) -> list[Ranked]:
        """Return at most `count` phrases, the most valuable first."""
        quick, full = weights or default_weights()
        listed = self.shortlist(max(_LEAST_SHORTLIST, _SHORTLIST_PER_ROW * count), quick)
        chances = expit((full if self.finder.meanings else quick).logits(listed.columns))
        places = list(itertools.islice(self._best_first(listed.phrases, chances), count))
        spellings = [listed.spellings[place] for place in places]
        nearest = self.finder(spellings, quick=len(self.finder.graph) > _SMALL_GRAPH)
        return list(map(self._ranked, listed.phrases[places], spellings, nearest))

    def shortlist(self, size: int, model: LinearModel) -> Shortlist:
        """Choose candidates without the encoder, and describe them with it."""
        everything = np.arange(len(self.candidates))
        gains = self._gains(everything, expit(model.logits(self.columns)))
        trust = self.usage.linked * self.usage.confidence
        chosen: dict[int, str] = {}
        for phrase in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)].tolist():
            if (spelling := self.candidates.spelling(phrase)) not in self._decisions:
                chosen[phrase] = spelling
            if len(chosen) == size:
                break
        phrases, spellings = np.array(list(chosen), np.int64), list(chosen.values())
        nearest = self.finder(spellings)
        columns = {name: values[phrases] for name, values in self.columns.items()}
        if self.finder.meanings and chosen:
            columns |= meaning_features(spellings, nearest, trust[phrases], self.finder.meanings)
        return Shortlist(phrases, spellings, nearest, columns)

    def _gains(self, phrases: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """Return the expected gains, given the probability that each phrase names a concept."""
        usage = self.usage
        linked, unlinked = usage.linked[phrases], usage.unlinked[phrases]
        # One id mends the links that are in doubt, but spoils those that rightly go elsewhere.
        mended = linked * (1 - usage.prior[phrases]) - 2 * (linked - usage.agreeing[phrases])
        gains = chances * (unlinked + mended) + (1 - chances) * linked
        repeats = self.candidates.counts[phrases] / usage.passages[phrases]
        return gains.clip(min=_LEAST_GAIN * (linked + unlinked)) * repeats ** (_REPEATS_POWER - 1)

    def _best_first(self, phrases: np.ndarray, chances: np.ndarray) -> Iterator[int]:
        """Yield positions in `phrases`. A phrase loses what the longer ones before it may gain.

        One that hardly occurs outside a single longer phrase is left out once that is listed.
        """
        c, gains = self.candidates, self._gains(phrases, chances)
        taken, listed_at = np.zeros(len(c.words)), np.full(len(c.words), -1)
        # A gain only falls, so it need not be updated until it comes to the top of the heap.
        heap = sorted(zip((-gains).tolist(), range(len(gains)), strict=True))
        while heap:
            stored, place = heapq.heappop(heap)
            rows = c.rows(phrases[place])
            firsts, lasts = c.firsts[rows], c.lasts[rows]
            current = -gains[place] * (1 - np.minimum(taken[firsts], taken[lasts]).mean())
            if current > stored:
                heapq.heappush(heap, (current, place))
                continue
            around = listed_at[firsts][listed_at[firsts] == listed_at[lasts]]
            around = around[around >= 0]
            is_fragment = np.bincount(around).max(initial=0) > _FRAGMENT_SHARE * len(firsts)
            if is_fragment and not self.usage.linked[phrases[place]]:
                continue
            tokens = ragged.ranges(firsts, lasts - firsts + 1)[1]
            taken[tokens] = np.maximum(taken[tokens], chances[place])
            listed_at[tokens] = place
            yield place

    def _ranked(self, phrase: int, spelling: str, nearest: Nearest) -> Ranked:
        c, rows = self.candidates, self.candidates.rows(phrase)
        if len(links := c.link[rows][c.link[rows] >= 0]):
            nearest = _with_links(nearest, c.links, links)
        spans = c.spans(phrase)[~c.is_inside[rows]].tolist()
        return Ranked(spelling, int(c.counts[phrase]), nearest, spans)


def _with_links(nearest: Nearest, links: Links, rows: np.ndarray) -> Nearest:
    """Put first the node that the phrase is most often linked to, and then its namesakes."""
    nodes, is_there = links.nodes[rows], links.nodes[rows] >= 0
    votes = links.priors[rows] + (np.arange(nodes.shape[1]) == 0)
    distinct, places = np.unique(nodes[is_there], return_inverse=True)
    linked = distinct[np.argsort(-np.bincount(places, votes[is_there]), kind="stable")].tolist()
    ordered = list(dict.fromkeys(linked + nearest.nodes))
    is_broader = nearest.is_broader and nearest.nodes[0] == linked[0]
    return Nearest(ordered, [1.0] * len(ordered), 1.0, fits=True, is_broader=is_broader)
