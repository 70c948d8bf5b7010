"""Embedding texts of any length with the frozen encoder, a window at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.numeric import unit
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import TextRole
from knowgraft.scoring.vector_cache import cached_vectors
from knowgraft.tasks.encoding.rows import RowEncoder


class Embeddings(NamedTuple):
    texts: list[str]
    """The two texts of a pair are joined by a newline."""
    windows: np.ndarray
    """The vector of each window of each text."""
    starts: np.ndarray
    """The index of each text's first window."""
    features: np.ndarray
    """One row for each text, for a linear model."""

    def take(self, rows: np.ndarray) -> "Embeddings":
        sizes = np.diff(self.starts, append=len(self.windows))[rows]
        owners, offsets = ragged.spread(sizes)
        windows = self.windows[self.starts[rows][owners] + offsets]
        texts = [self.texts[row] for row in rows]
        return Embeddings(texts, windows, np.cumsum(sizes) - sizes, self.features[rows])


@dataclass(frozen=True)
class TextEmbedder:
    encoder: SentenceEncoder
    tokens: RowEncoder
    max_tokens: int | None = None
    """The size of a window. By default that of a row, but no more than the encoder's limit."""

    @cached_property
    def window_size(self) -> int:
        return self.max_tokens or min(self.tokens.max_length, self.encoder.config.max_tokens)

    def vectors(
        self, texts: Sequence[str], cached: bool = False, role: TextRole = "document"
    ) -> np.ndarray:
        """Embed texts that fit one window. `cached` keeps the vectors on disk, for later runs."""
        distinct = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        if cached:
            vectors = cached_vectors(self.encoder, list(distinct), self.window_size, role)
        else:
            vectors = self.encoder(list(distinct), self.window_size, role)
        return vectors[[distinct[text] for text in texts]]

    def read(self, inputs: Sequence[tuple[str, ...]], cached: bool = False) -> Embeddings:
        windows = [self._windows(text) for texts in inputs for text in texts]
        starts = np.cumsum([0, *map(len, windows[:-1])])
        vectors = self.vectors([window for group in windows for window in group], cached, "query")
        features, sides = unit(np.add.reduceat(vectors, starts)), len(inputs[0])
        if sides == 2:
            one, other = features[::2], features[1::2]
            features = unit(np.hstack([one, other, abs(one - other), unit(one * other)]))
        return Embeddings([*map("\n".join, inputs)], vectors, starts[::sides], features)

    @cached_property
    def _window_tokens(self) -> RowEncoder:
        options = replace(self.tokens.options, max_length=self.window_size)
        return RowEncoder(self.tokens.tokenizer, options, self.tokens.pad_id, copy=False)

    def _windows(self, text: str) -> list[str]:
        tokens = self._window_tokens
        if len(tokens.pieces(text).ids) <= tokens.room(1):
            return [text]
        extents = [row.offsets[row.segments > 0] for row in tokens.cover(text)]
        return [text[span[0, 0] : span[-1, 1]] for span in extents]
