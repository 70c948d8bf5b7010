"""Pad rows into one batch."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from knowgraft.network.features.channel import Channel
from knowgraft.tasks.encoding.rows import Row


class Batch(TypedDict):
    """The network's inputs. The arrays in `knowledge` are named "CHANNEL.NAME"."""

    input_ids: np.ndarray
    attention_mask: np.ndarray
    token_type_ids: np.ndarray
    segments: np.ndarray
    knowledge: dict[str, np.ndarray]
    spans: NotRequired[np.ndarray]
    """(B, spans, 2), for a task that is about marked spans."""
    labels: NotRequired[np.ndarray]
    windows: NotRequired[np.ndarray]
    """(B,) each row's index among the rows of its text, if a labelled text has several."""


def collate(rows: Sequence[Row], channels: Sequence[Channel], pad_id: int) -> Batch:
    """Pad rows to the longest one, and add each channel's arrays."""
    lengths = np.array([len(row.ids) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    segments = pad([row.segments for row in rows], 0)
    batch: Batch = {
        "input_ids": pad([row.ids for row in rows], pad_id),
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": pad([row.type_ids for row in rows], 0),
        "segments": segments,
        "knowledge": {
            f"{index}.{name}": array
            for index, channel in enumerate(channels)
            for name, array in channel.collate([r.links[index] for r in rows], segments).items()
        },
    }
    if spans := [row.spans for row in rows if row.spans is not None]:
        batch["spans"] = np.array(spans, np.int64)
    return batch


def pad(arrays: Sequence[np.ndarray], fill: int) -> np.ndarray:
    """Stack integer arrays, padding their first axes to the longest with `fill`."""
    padded = np.full((len(arrays), max(map(len, arrays)), *np.shape(arrays[0])[1:]), fill, np.int64)
    for row, values in zip(padded, arrays, strict=True):
        row[: len(values)] = values
    return padded
