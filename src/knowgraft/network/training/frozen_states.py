"""The frozen encoder's states, computed once for all the epochs of the frozen stage.

The encoder runs without dropout, and its states are kept in half precision. Each process has its
own file, so the cache saves less when there are several.
"""

import os
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cache import cache_folder
from knowgraft._support.files.limits import Limit
from knowgraft._support.report import log
from knowgraft.tasks.encoding.rows import Row

STATE_BYTES = Limit("KNOWGRAFT_MAX_STATE_BYTES", 2**33, "bytes of cached states")


def cached_features(tokens: Sequence[int], width: int) -> int:
    """Return how many of the first features fit in the cache, given each one's token count.

    Every epoch visits each feature once, so evicting one for another would gain nothing. And a
    fixed choice is the same in a resumed run.
    """
    ends = np.cumsum(tokens, dtype=np.int64) * width * np.float16().itemsize
    count = int(np.searchsorted(ends, STATE_BYTES.value, "right"))
    if count < len(tokens):
        log.info(
            f"The encoder's states take {ends[-1] / 2**30:.3g} GiB, so only "
            f"{count / len(tokens):.0%} are cached, and the rest are computed in each epoch. "
            f"See {STATE_BYTES.variable}."
        )
    return count


class FrozenStates:
    """Half-precision states in a temporary file, which the system keeps in memory while it can.

    The frozen encoder runs without dropout, so a row's states are the same in every epoch.
    """

    def __init__(
        self,
        width: int,
        compute: Callable[[Sequence[Row]], Tensor],
        keeps: Callable[[Any], bool] = lambda key: True,
    ) -> None:
        """`keeps` says, from a row's key, whether to cache it. Others are computed each time."""
        self._folder, self._width, self._compute = cache_folder("states"), width, compute
        self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        self._offsets: dict[Hashable, int] = {}
        self._keeps = keeps

    def close(self) -> None:
        self._file.close()

    def states(self, rows: Mapping[Hashable, Row]) -> Tensor:
        """Return the rows' (B, L, width) states, with zeros at padding."""
        self.store({key: row for key, row in rows.items() if key not in self._offsets})
        fresh = self._encode({key: row for key, row in rows.items() if not self._keeps(key)})
        longest = max(len(row.ids) for row in rows.values())
        states = np.zeros((len(rows), longest, self._width), np.float16)
        for (key, row), target in zip(rows.items(), states, strict=True):
            if key in fresh:
                target[: len(row.ids)] = fresh[key]
            else:
                self._file.seek(self._offsets[key])
                self._file.readinto(target[: len(row.ids)].data.cast("B"))
        return torch.from_numpy(states).float()

    def store(self, rows: Mapping[Hashable, Row]) -> None:
        """Compute and cache, in one batch, the states of the rows that `keeps` accepts."""
        computed = self._encode({key: row for key, row in rows.items() if self._keeps(key)})
        try:
            for key, values in computed.items():
                self._offsets[key] = self._file.seek(0, os.SEEK_END)
                rest = values.tobytes()
                while rest:  # an unbuffered write may be partial
                    rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise KnowgraftError(
                f"{self._folder}: the encoder's states could not be cached ({error.strerror}). "
                f"Set KNOWGRAFT_CACHE to a folder with more room, or lower {STATE_BYTES.variable}."
            ) from None

    def _encode(self, rows: Mapping[Hashable, Row]) -> dict[Hashable, np.ndarray]:
        if not rows:
            return {}
        states = self._compute(list(rows.values())).half().cpu().numpy()
        each = zip(rows.items(), states, strict=True)
        return {key: values[: len(row.ids)] for (key, row), values in each}
