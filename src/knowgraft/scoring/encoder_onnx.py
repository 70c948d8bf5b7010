"""A sentence encoder in the form that runs without torch: a tokenizer, a table and an ONNX graph.

The table of input embeddings is most of a multilingual model. It is kept outside the graph and
memory-mapped, so only the rows in use are ever read. A static model has the table and no graph.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from knowgraft._support.files.arrays import load_array
from knowgraft._support.files.atomic import reading
from knowgraft._support.pretrained import open_session

ONNX_FILE = "encoder.onnx"
EMBEDDINGS_FILE = "embeddings.npy"
TOKENIZER_FILE = "tokenizer.json"
EMBEDDED_INPUT = "embedded_ids"


def is_converted(folder: Path) -> bool:
    return (folder / ONNX_FILE).is_file() or (folder / EMBEDDINGS_FILE).is_file()


class OnnxEncoder:
    """Computes token states on the CPU. `graph` replaces the folder's, as a quantised one does."""

    def __init__(self, folder: Path, graph: Path | None = None) -> None:
        graph = graph or folder / ONNX_FILE
        self.embeddings: np.ndarray | None = None
        if (folder / EMBEDDINGS_FILE).is_file():
            with reading(folder, "encoder"):
                self.embeddings = load_array(folder / EMBEDDINGS_FILE, mapped=True)
        self._session: Any = open_session(graph) if graph.is_file() else None

    @cached_property
    def _inputs(self) -> list[str]:
        return [tensor.name for tensor in self._session.get_inputs()]

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        """Map (batch, length) ids, which have no padding, to (batch, length, d) states."""
        inputs = {
            "ids": ids,
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.tile(np.arange(ids.shape[1]), (len(ids), 1)),
        }
        if self.embeddings is not None:
            inputs[EMBEDDED_INPUT] = self.embeddings[ids]
        if self._session is None:
            return inputs[EMBEDDED_INPUT]
        return self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
