"""Layers of BIO tags, and their decoding into spans.

Tag 0 is O. For label k, tag 2k + 1 is B and tag 2k + 2 is I.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from knowgraft.data.examples import Span

OUTSIDE = 0
_BEGINS, _INSIDES = slice(1, None, 2), slice(2, None, 2)


def begin(label: int) -> int:
    return 2 * label + 1


def inside(label: int) -> int:
    return 2 * label + 2


def layers(spans: Iterable[Span]) -> list[list[Span]]:
    """Sort spans into layers without overlap: the outermost, then those inside them, and so on."""
    found: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        free = next((layer for layer in found if layer[-1][1] <= span[0]), None)
        if free is None:
            found.append([span])
        else:
            free.append(span)
    return found


class Run(NamedTuple):
    """A span that is decoded from a run of tags."""

    start: int
    end: int
    label: int
    score: float
    """The lowest probability among its tags."""


class WordTags(NamedTuple):
    """A network's scores for the tags of each word of a text."""

    offsets: np.ndarray
    """(words, 2) character offsets."""
    scores: np.ndarray
    """(layers, words, tags) log-probabilities."""

    def runs(self) -> list[Run]:
        """Return the spans of the likeliest tags, in the text's order and the longer first."""
        found = {run[:3]: run for layer in self.scores[::-1] for run in self._runs(layer)}
        return sorted(found.values(), key=lambda run: (run.start, -run.end))

    def span_probabilities(self, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Score any (spans, 2) character offsets.

        Return the probability that each span is a mention, and the (spans, labels) probabilities of
        its type.
        """
        probabilities = np.exp(self.scores)
        begins, insides = probabilities[..., _BEGINS], probabilities[..., _INSIDES]
        if not len(self.offsets):
            return np.zeros(len(spans)), np.ones((len(spans), begins.shape[-1]))
        first = np.searchsorted(self.offsets[:, 1], spans[:, 0], "right")
        first = first.clip(max=len(self.offsets) - 1)
        end = np.maximum(np.searchsorted(self.offsets[:, 0], spans[:, 1]), first + 1)
        continues = np.pad(insides.sum(-1), [(0, 0), (0, 1)])
        cumulative = np.cumsum(np.log(continues + 1e-9), axis=1)
        middle = np.exp(cumulative[:, end - 1] - cumulative[:, first])
        by_layer = begins.sum(-1)[:, first] * middle * (1 - continues[:, end])
        by_type = np.cumsum(np.pad((begins + insides).sum(0), [(1, 0), (0, 0)]), axis=0)
        types = by_type[end] - by_type[first] + 1e-9
        return by_layer.sum(0).clip(0, 1), types / types.sum(1, keepdims=True)

    def _runs(self, scores: np.ndarray) -> Iterator[Run]:
        tags = np.array(_best_tags(scores), int)
        is_inside = np.append((tags != OUTSIDE) & (tags % 2 == 0), False)
        stops = np.flatnonzero(~is_inside)
        for first in np.flatnonzero(tags % 2).tolist():
            end = int(stops[np.searchsorted(stops, first, "right")])
            least = scores[np.arange(first, end), tags[first:end]].min()
            edges = int(self.offsets[first, 0]), int(self.offsets[end - 1, 1])
            yield Run(*edges, int(tags[first]) // 2, float(np.exp(least)))


def _best_tags(scores: np.ndarray) -> list[int]:
    """Find by Viterbi the likeliest tags in which each I follows a B or an I of its label."""
    if not len(scores):
        return []
    tags = np.arange(scores.shape[1])
    continues = (tags > 0) & (tags % 2 == 0)
    previous = tags[:, None]
    transitions = np.where(~continues | (previous == tags) | (previous == tags - 1), 0, -np.inf)
    best, backpointers = np.where(continues, -np.inf, scores[0]), []
    for row in scores[1:]:
        options = best[:, None] + transitions
        backpointers.append(options.argmax(0))
        best = options.max(0) + row
    path = [int(best.argmax())]
    for step in reversed(backpointers):
        path.append(int(step[path[-1]]))
    return path[::-1]
