"""Running an exported model, with onnxruntime and without torch."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from knowgraft._support.files.snapshot import FileSnapshot
from knowgraft._support.pretrained import open_session
from knowgraft.network.inference.runner import Trace

PREDICTING, EXPLAINING, WEIGHTS = "model.onnx", "explain.onnx", "weights.onnx.data"
_NOT_INPUTS = ("knowledge", "labels", "windows")


class OnnxRunner:
    # Small batches stay in the CPU's cache. Two at a time keep the cores busy in serial steps.
    batch_tokens, threads = 512, 2

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._files = FileSnapshot(folder, [PREDICTING, EXPLAINING, WEIGHTS])
        self._predicting = open_session(self.folder / PREDICTING)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxRunner, (self.folder,)

    @cached_property
    def _explaining(self) -> Any:
        return open_session(self._files.folder() / EXPLAINING)

    def __call__(self, batch: Mapping[str, Any], trace: Trace | None = None) -> np.ndarray:
        session = self._predicting if trace is None else self._explaining
        arrays = flatten(batch)
        logits, *more = session.run(None, {i.name: arrays[i.name] for i in session.get_inputs()})
        if trace is not None:
            trace |= zip((output.name for output in session.get_outputs()[1:]), more, strict=True)
        return logits

    def write(self, folder: Path) -> None:
        self._files.write(folder)


def flatten(batch: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return a batch's input arrays in one flat dict, by their names in the ONNX graph."""
    arrays = {name: value for name, value in batch.items() if name not in _NOT_INPUTS}
    return arrays | batch["knowledge"]
