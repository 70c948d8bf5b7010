"""Exporting a KnowgraftModel to ONNX."""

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
_FIXED_AXES = {"vectors": 1, "edges": 0, "pairs": 0, "paths": 1, "facts": 0}
_SPAN_AXES = (1, 2)


class _PositionalNetwork(nn.Module):
    """Takes positional inputs, and returns the tensors for explanations beside the logits."""

    def __init__(self, network: KnowgraftModel, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *tensors: Tensor) -> dict[str, Tensor]:
        inputs = dict(zip(self.names, tensors, strict=True))
        knowledge = {name: inputs.pop(name) for name in self.names if "." in name}
        trace: dict[str, Any] = {}
        logits = self.network(**inputs, knowledge=knowledge, trace=trace).logits
        return {"logits": logits} | traced(self.network, trace)


def export_network(
    network: KnowgraftModel, batch: Mapping[str, Any], folder: Path, int8: bool
) -> None:
    """Write a graph for explaining and one for only the logits, which share a file of weights."""
    model = _to_onnx(network, batch)
    if int8:
        quantise(model)
    onnx.save(model, folder / EXPLAINING, save_as_external_data=True, location=WEIGHTS)
    model = onnx.load(folder / EXPLAINING, load_external_data=False)
    _keep_only_logits(model.graph)
    (folder / PREDICTING).write_bytes(model.SerializeToString())


def _variable_axes(name: str, array: np.ndarray) -> list[int]:
    kind = name.partition(".")[2].rstrip("_0123456789")
    fixed = _SPAN_AXES if name == "spans" else (_FIXED_AXES.get(kind),)
    return [axis for axis in range(array.ndim) if axis not in fixed]


def _pad_short_axes(name: str, array: np.ndarray) -> np.ndarray:
    """Pad axes of size 1, which the exporter would take as fixed. Zeros always mean padding."""
    short = [axis for axis in _variable_axes(name, array) if array.shape[axis] < 2]
    padding = [(0, 2 if axis in short else 0) for axis in range(array.ndim)]
    return np.pad(array, padding)


@shared
@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """Hide the exporter's logs and warnings, which a user cannot act on."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _to_onnx(network: KnowgraftModel, batch: Mapping[str, Any]) -> onnx.ModelProto:
    arrays = {name: _pad_short_axes(name, array) for name, array in flatten(batch).items()}
    module = _PositionalNetwork(copy.deepcopy(network).cpu().eval(), list(arrays))
    inputs = tuple(map(torch.from_numpy, arrays.values()))
    shapes = tuple(
        dict.fromkeys(_variable_axes(name, array), torch.export.Dim.DYNAMIC)
        for name, array in arrays.items()
    )
    with _quiet_exporter(), torch.no_grad():
        program = torch.onnx.export(
            module,
            inputs,
            dynamo=True,
            dynamic_shapes=(shapes,),
            input_names=list(arrays),
            output_names=list(module(*inputs)),
            opset_version=OPSET,
            custom_translation_table=TRANSLATIONS,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # stack traces, which name this machine's folders
        del node.metadata_props[:]
    return model


def _keep_only_logits(graph: onnx.GraphProto) -> None:
    del graph.output[1:]
    needed, nodes = {graph.output[0].name}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(copy.deepcopy(node))
    del graph.node[:]
    graph.node.extend(reversed(nodes))
