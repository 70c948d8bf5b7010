"""Encode a text with a marker token on both sides of each marked span."""

from collections.abc import Sequence

import numpy as np

from knowgraft.tasks.encoding.rows import Row, RowEncoder


def marked_row(
    tokens: RowEncoder, text: str, spans: Sequence[tuple[int, int]], markers: Sequence[str]
) -> Row:
    """Return a row with markers around the spans.

    The text is unchanged: like a special token, a marker has no characters.
    """
    starts, ends = tokens.pieces(text).offsets.T
    inside = np.array([(ends > start) & (starts < end) & (ends > starts) for start, end in spans])
    # A span of characters that the tokenizer drops has no tokens, but still has a place.
    firsts = np.searchsorted(np.maximum.accumulate(ends), [span[0] for span in spans], "right")
    firsts = np.where(inside.any(1), (inside.cumsum(1) == 0).sum(1), firsts)
    lasts = np.maximum((inside * np.arange(1, len(starts) + 1)).max(1, initial=0), firsts)

    kept = _tokens_to_keep(firsts, lasts, len(starts), tokens.room(1) - 2 * len(spans))
    row = tokens.assemble((text,), [kept])
    row.truncated = len(kept) < len(starts)
    edges = tokens.first_place + np.searchsorted(kept, np.stack([firsts, lasts], 1))
    marker_ids = [tokens.pieces(f" {marker}").ids[-1] for marker in markers[: len(spans)]]
    _insert_markers(row, edges, marker_ids)
    return row


def _tokens_to_keep(firsts: np.ndarray, lasts: np.ndarray, length: int, room: int) -> np.ndarray:
    """Choose the spans' tokens, and then the nearest others, favouring those between the spans."""
    places = np.arange(length)
    before, after = firsts[:, None] - places, places - lasts[:, None] + 1
    outside = np.maximum(before, after)
    distances = np.where(outside > 0, outside, -before - length).min(0).astype(float)
    distances[lasts.min() : firsts.max()] /= 2
    return np.sort(np.argsort(distances, kind="stable")[:room])


def _insert_markers(row: Row, edges: np.ndarray, ids: Sequence[int]) -> None:
    """Insert each span's marker before the two token positions in `edges`, (spans, 2)."""
    events = []
    for number, (first, end) in enumerate(edges.tolist()):
        # Where markers meet, spans close before others open, and the inner within the outer.
        events.append((first, 1, -end, number, 0))
        events.append((end, int(first == end) * 2, -first, -number, 1))
    events.sort()
    places, span_numbers = [event[0] for event in events], [abs(event[3]) for event in events]
    row.ids = np.insert(row.ids, places, [ids[number] for number in span_numbers])
    row.type_ids = np.insert(row.type_ids, places, row.type_ids[0])
    row.segments = np.insert(row.segments, places, 0)
    row.offsets = np.insert(row.offsets, places, 0, axis=0)
    row.spans = np.zeros_like(edges)
    for earlier, (place, *_, number, closes) in enumerate(events):
        row.spans[abs(number), closes] = place + earlier + (not closes)
