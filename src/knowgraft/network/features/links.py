"""Mentions, aligned to the tokens of a row."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from knowgraft._support import ragged
from knowgraft.linking.mentions import Mention
from knowgraft.linking.protocol import Linked
from knowgraft.tasks.encoding.rows import Row
from knowgraft.text.tokens import Offsets

_FEWEST_KEPT = 3
_APART = np.int64(2**32)
"""More than any offset in a text, so that one number holds both a text and a place in it."""


class Placed(NamedTuple):
    """The mentions that have tokens in a row."""

    tokens: np.ndarray
    """(mentions, 2) the first token of each, and the one after its last."""
    places: np.ndarray
    """(mentions, 3) the segment, and the start and end in that segment's text."""
    entities: np.ndarray
    """(mentions, candidates), padded with -1."""
    priors: np.ndarray
    """The same shape, padded with 0."""


@dataclass(slots=True)
class Links:
    """What one channel knows about one row."""

    mentions: Placed
    facts: np.ndarray | None = None


def place(row: Row, by_segment: Sequence[Sequence[Mention]]) -> Placed:
    return place_all([row], Linked.of(by_segment), np.arange(len(by_segment)))[0]


def place_all(rows: Sequence[Row], linked: Linked, texts: np.ndarray) -> list[Placed]:
    """A token belongs to a mention if their characters overlap.

    Each text of each row is a *part*, and `texts` has each part's number in `linked`.
    """
    row_of, segment_of = ragged.spread(np.array([len(row.texts) for row in rows]))
    words = _Words.of(rows, np.flatnonzero(segment_of == 0))
    part, mention = _within_reach(words, linked, texts)
    starts, ends = linked.offsets[mention].T
    first = np.searchsorted(words.ends, part * _APART + starts, "right")
    last = np.searchsorted(words.starts, part * _APART + ends, "left")
    has_tokens = first < last
    part, mention, first, last = (column[has_tokens] for column in (part, mention, first, last))

    tokens = np.column_stack([words.positions[first], words.positions[last - 1] + 1])
    places = np.column_stack([segment_of[part] + 1, linked.offsets[mention]])
    tokens, places = tokens.astype(np.int32), places.astype(np.int32)
    entities, priors = _candidate_tables(linked, mention)
    widths = np.ones(len(rows), int)
    np.maximum.at(widths, row_of[part], np.diff(linked.first_candidates)[mention])
    bounds = itertools.pairwise(ragged.offsets(row_of[part], len(rows)).tolist())
    return [
        Placed(tokens[a:b], places[a:b], entities[a:b, :width], priors[a:b, :width])
        for (a, b), width in zip(bounds, widths.tolist(), strict=True)
    ]


class _Words(NamedTuple):
    """The tokens that stand for some text. Their offsets count on through the parts."""

    positions: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Row], first_parts: np.ndarray) -> Self:
        owners, positions = ragged.spread(np.array([len(row.ids) for row in rows]))
        segments = np.concatenate([row.segments for row in rows])
        starts, ends = np.concatenate([row.offsets for row in rows]).T
        kept = (segments > 0) & (ends > starts)
        shift = (first_parts[owners] + segments - 1) * _APART
        return cls(positions[kept], (shift + starts)[kept], (shift + ends)[kept])


def _within_reach(
    words: _Words, linked: Linked, texts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a part and a mention, in order. A window gets few of a long text's mentions."""
    bounds = np.searchsorted(words.starts, np.arange(len(texts) + 1) * _APART)
    parts = np.flatnonzero(np.diff(bounds))
    shift = (texts[parts] - parts) * _APART
    owners, _ = ragged.spread(np.diff(linked.first_mentions))
    starts, ends = owners * _APART + linked.offsets.T
    order = np.argsort(starts, kind="stable")
    furthest = np.maximum.accumulate(ends[order])
    first = np.searchsorted(furthest, shift + words.starts[bounds[parts]], "right")
    last = np.searchsorted(starts[order], shift + words.ends[bounds[parts + 1] - 1], "left")
    owner, step = ragged.spread((last - first).clip(0))
    return np.divmod(np.sort(parts[owner] * _APART + order[first[owner] + step]), _APART)


def _candidate_tables(linked: Linked, mentions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = np.diff(linked.first_candidates)[mentions]
    owner, rank = ragged.spread(counts)
    shape = len(counts), counts.max(initial=1)
    taken = linked.first_candidates[mentions][owner] + rank
    entities, priors = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    entities[owner, rank], priors[owner, rank] = linked.entities[taken], linked.priors[taken]
    return entities, priors


def thinned(placed: Placed, row: Row, spacing: int, marked: Sequence[Offsets]) -> Placed:
    """One mention for each `spacing` tokens. Long names come first, as they tend to be rare."""
    segments, starts, ends = placed.places.T
    is_marked = np.zeros(len(starts), bool)
    for start, end in marked:
        is_marked |= (segments == len(row.texts)) & (starts < end) & (start < ends)
    best_first = np.lexsort((starts - ends, ~is_marked))
    kept = np.sort(best_first[: max(_FEWEST_KEPT, len(row.ids) // spacing)])
    return Placed(*(part[kept] for part in placed))
