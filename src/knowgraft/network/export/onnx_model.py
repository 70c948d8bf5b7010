"""Writing a KnowgraftModel as ONNX."""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from knowgraft._support.quantising import quantise
from knowgraft._support.thread_state import shared
from knowgraft.network.export.operators import OPSET, TRANSLATIONS
from knowgraft.network.inference.onnx_runner import EXPLAINING, PREDICTING, WEIGHTS, flatten
from knowgraft.network.inference.torch_runner import traced
from knowgraft.network.model import KnowgraftModel

# Axes of fixed size. All the others may differ from one batch to the next.
_FIXED = {"vectors": 1, "edges": 0, "pairs": 0, "paths": 1, "facts": 0}
_SPAN_AXES = (1, 2)


class _Flat(nn.Module):
    """The network with positional inputs, and with what explanations need among its outputs."""

    def __init__(self, network: KnowgraftModel, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *tensors: Tensor) -> dict[str, Tensor]:
        given = dict(zip(self.names, tensors, strict=True))
        knowledge = {name: given.pop(name) for name in self.names if "." in name}
        trace: dict[str, Any] = {}
        logits = self.network(**given, knowledge=knowledge, trace=trace).logits
        return {"logits": logits} | traced(self.network, trace)


def export_network(
    network: KnowgraftModel, batch: Mapping[str, Any], folder: Path, int8: bool
) -> None:
    """Two graphs that share one file of weights. The one for prediction computes only logits."""
    arrays = {name: _roomy(name, array) for name, array in flatten(batch).items()}
    module = _Flat(copy.deepcopy(network).cpu().eval(), list(arrays))
    inputs = tuple(map(torch.from_numpy, arrays.values()))
    with torch.no_grad():
        outputs = list(module(*inputs))
    shapes = [
        {
            axis: torch.export.Dim.DYNAMIC
            for axis in range(array.ndim)
            if axis not in _fixed_axes(name)
        }
        for name, array in arrays.items()
    ]
    model = _to_onnx(module, inputs, (tuple(shapes),), list(arrays), outputs)
    if int8:
        quantise(model)
    onnx.save(model, folder / EXPLAINING, save_as_external_data=True, location=WEIGHTS)
    model = onnx.load(folder / EXPLAINING, load_external_data=False)
    _keep_only_logits(model.graph)
    (folder / PREDICTING).write_bytes(model.SerializeToString())


def _fixed_axes(name: str) -> tuple[int | None, ...]:
    kind = name.partition(".")[2].rstrip("_0123456789")
    return _SPAN_AXES if name == "spans" else (_FIXED.get(kind),)


def _roomy(name: str, array: np.ndarray) -> np.ndarray:
    """Tracing takes an axis of size 1 to be 1 for ever, so pad those. Zeros are always padding."""
    short = [
        (0, 2 * (size < 2 and axis not in _fixed_axes(name)))
        for axis, size in enumerate(array.shape)
    ]
    return np.pad(array, short)


@shared
@contextmanager
def _silence() -> Iterator[None]:
    """The exporter says much that a user cannot act on."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _to_onnx(
    module: nn.Module, inputs: tuple[Tensor, ...], shapes: Any, names: list[str], outputs: list[str]
) -> Any:
    with _silence(), torch.no_grad():
        program = torch.onnx.export(
            module,
            inputs,
            dynamo=True,
            dynamic_shapes=shapes,
            input_names=names,
            output_names=outputs,
            opset_version=OPSET,
            custom_translation_table=TRANSLATIONS,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # stack traces, which name this machine's folders
        del node.metadata_props[:]
    return model


def _keep_only_logits(graph: Any) -> None:
    del graph.output[1:]
    needed, nodes = {graph.output[0].name}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(copy.deepcopy(node))
    del graph.node[:]
    graph.node.extend(reversed(nodes))
