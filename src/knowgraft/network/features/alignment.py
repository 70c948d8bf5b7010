"""Align mentions, which have character offsets, to the tokens of rows."""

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

_MIN_MENTIONS = 3
_STRIDE = np.int64(2**32)
"""Larger than any offset, so that `text * _STRIDE + offset` holds both in one sortable number."""


class AlignedMentions(NamedTuple):
    """The mentions that have tokens in a row."""

    tokens: np.ndarray
    """(mentions, 2) the first token of each mention, and the one after its last."""
    places: np.ndarray
    """(mentions, 3) the segment, and the start and end in that segment's text."""
    entities: np.ndarray
    """(mentions, candidates), padded with -1."""
    priors: np.ndarray
    """(mentions, candidates), padded with 0."""


@dataclass(slots=True)
class Links:
    """One channel's mentions in one row, and their (4, F) fact tokens if those were requested."""

    mentions: AlignedMentions
    facts: np.ndarray | None = None


def align_row(row: Row, by_segment: Sequence[Sequence[Mention]]) -> AlignedMentions:
    """Align the mentions in each of a row's texts to the row's tokens."""
    return align_rows([row], Linked.of(by_segment), np.arange(len(by_segment)))[0]


def align_rows(rows: Sequence[Row], linked: Linked, texts: np.ndarray) -> list[AlignedMentions]:
    """Align the mentions of many rows. A token belongs to a mention if their characters overlap.

    Each text of each row is a *part*, and `texts` has each part's index in `linked`.
    """
    row_of, segment_of = ragged.spread(np.array([len(row.texts) for row in rows]))
    words = _TextTokens.of(rows, np.flatnonzero(segment_of == 0))
    part, mention = _mentions_in_window(words, linked, texts)
    starts, ends = linked.offsets[mention].T
    first = np.searchsorted(words.ends, part * _STRIDE + starts, "right")
    last = np.searchsorted(words.starts, part * _STRIDE + ends, "left")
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
        AlignedMentions(tokens[a:b], places[a:b], entities[a:b, :width], priors[a:b, :width])
        for (a, b), width in zip(bounds, widths.tolist(), strict=True)
    ]


class _TextTokens(NamedTuple):
    """The tokens that stand for some text. Offsets are shifted by `_STRIDE` for each part."""

    positions: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Row], first_parts: np.ndarray) -> Self:
        owners, positions = ragged.spread(np.array([len(row.ids) for row in rows]))
        segments = np.concatenate([row.segments for row in rows])
        starts, ends = np.concatenate([row.offsets for row in rows]).T
        kept = (segments > 0) & (ends > starts)
        shift = (first_parts[owners] + segments - 1) * _STRIDE
        return cls(positions[kept], (shift + starts)[kept], (shift + ends)[kept])


def _mentions_in_window(
    words: _TextTokens, linked: Linked, texts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return sorted (part, mention) pairs, for the mentions within the window that a part holds."""
    bounds = np.searchsorted(words.starts, np.arange(len(texts) + 1) * _STRIDE)
    parts = np.flatnonzero(np.diff(bounds))
    shift = (texts[parts] - parts) * _STRIDE
    owners, _ = ragged.spread(np.diff(linked.first_mentions))
    starts, ends = owners * _STRIDE + linked.offsets.T
    order = np.argsort(starts, kind="stable")
    furthest = np.maximum.accumulate(ends[order])
    first = np.searchsorted(furthest, shift + words.starts[bounds[parts]], "right")
    last = np.searchsorted(starts[order], shift + words.ends[bounds[parts + 1] - 1], "left")
    owner, step = ragged.spread((last - first).clip(0))
    return np.divmod(np.sort(parts[owner] * _STRIDE + order[first[owner] + step]), _STRIDE)


def _candidate_tables(linked: Linked, mentions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mentions' entities and priors, as the padded tables of `AlignedMentions`."""
    counts = np.diff(linked.first_candidates)[mentions]
    owner, rank = ragged.spread(counts)
    shape = len(counts), counts.max(initial=1)
    taken = linked.first_candidates[mentions][owner] + rank
    entities, priors = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    entities[owner, rank], priors[owner, rank] = linked.entities[taken], linked.priors[taken]
    return entities, priors


def limit_mentions(
    placed: AlignedMentions, row: Row, spacing: int, marked: Sequence[Offsets]
) -> AlignedMentions:
    """Keep one mention per `spacing` tokens: marked ones, then long names, which are rarer."""
    segments, starts, ends = placed.places.T
    is_marked = np.zeros(len(starts), bool)
    for start, end in marked:
        is_marked |= (segments == len(row.texts)) & (starts < end) & (start < ends)
    best_first = np.lexsort((starts - ends, ~is_marked))
    kept = np.sort(best_first[: max(_MIN_MENTIONS, len(row.ids) // spacing)])
    return AlignedMentions(*(part[kept] for part in placed))
