"""Quantising an ONNX graph's matrix products to 8-bit integers.

Each token, or entity, gets its own scale. onnxruntime's quantiser uses one for a whole batch, so
that a text's answer depends on the other texts in it.
"""

import itertools
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

RUNTIME = "com.microsoft"
"""The domain of onnxruntime's own operators."""
_NARROWEST = 16
"""A narrower matrix, such as a head's, takes no time and stays exact."""
_WEIGHT_STEPS = 63
"""Seven bits, since processors without VNNI add pairs of products in 16, which eight overflow."""
_INPUT_STEPS, _INPUT_ZERO = 127, 128
_MOST_ERROR = 0.25
_LEAST_PEAK = np.float32(1e-20)
_GELU_DEPTH = np.float32(0.171)
"""No output of GELU is further below zero."""


def is_far_off(rounded: np.ndarray, exact: np.ndarray) -> bool:
    """Return whether a quantised model's outputs are too far from the original's to be of use.

    The error is measured against the outputs' size, or against 1 if they are smaller.
    """
    error, size = (np.sqrt(np.mean(np.square(values))) for values in (rounded - exact, exact))
    return not error <= _MOST_ERROR * max(size, 1)


def quantise(model: onnx.ModelProto) -> None:
    graph, rewriter = model.graph, _Rewriter(model.graph)
    for node in graph.node:
        rewriter.add(node)
    used = {name for node in rewriter.nodes for name in node.input}
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in used:
            del graph.initializer[place]
    graph.initializer.extend(rewriter.constants)
    nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in rewriter.nodes]
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid(RUNTIME, 1))


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._activations = {node.output[0] for node in graph.node if node.op_type == "Gelu"}
        self._names = (f"int8_{number}" for number in itertools.count())
        self._inputs: dict[str, tuple[str, str]] = {}
        self._weights: dict[tuple[str, bool], tuple[str, str]] = {}
        self._zero = self._constant(np.uint8(_INPUT_ZERO))
        self._one = self._constant(np.float32(1))

    def add(self, node: onnx.NodeProto) -> None:
        stated = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        is_plain = not stated.get("transA") and stated.get("alpha", 1) == stated.get("beta", 1) == 1
        if not (node.op_type in ("MatMul", "Gemm") and is_plain and self._is_wide(node.input[1])):
            self.nodes.append(node)
            return
        source, matrix, *bias = node.input
        key = matrix, bool(stated.get("transB"))
        if source not in self._inputs:  # queries, keys and values share theirs
            self._inputs[source] = self._by_row(source)
        if key not in self._weights:  # as do layers that share their weights
            self._weights[key] = self._by_column(*key)
        (rows, row_steps), (columns, column_steps) = self._inputs[source], self._weights[key]
        factors = rows, columns, self._one, column_steps, self._zero
        product = self._node("MatMulIntegerToFloat", *factors, domain=RUNTIME)
        product = self._node("Mul", product, row_steps)
        if any(bias):
            self._node("Add", product, *bias)
        self.nodes[-1].output[:] = node.output

    def _is_wide(self, name: str) -> bool:
        shape = self._stored[name].dims if name in self._stored else ()
        return len(shape) == 2 and min(shape) >= _NARROWEST

    def _by_row(self, source: str) -> tuple[str, str]:
        """Quantise an input, and return the names of its integers and of each row's step."""
        last = self._constant(np.array([-1]))
        if source in self._activations:  # which spares a pass over the widest tensors
            depth = self._constant(_GELU_DEPTH)
        else:
            depth = self._node("Neg", self._node("ReduceMin", source, last))
        highest = self._node("ReduceMax", source, last)
        peak = self._node("Max", highest, depth, self._constant(_LEAST_PEAK))
        step = self._node("Mul", peak, self._constant(np.float32(1 / _INPUT_STEPS)))
        flat = self._node("Flatten", source, axis=-1)
        steps = self._node("Reshape", step, last)
        zeros = self._node("Expand", self._zero, self._node("Shape", steps))
        rows = self._node("QuantizeLinear", flat, steps, zeros, axis=0)
        return self._node("Reshape", rows, self._node("Shape", source)), step

    def _by_column(self, name: str, is_transposed: bool) -> tuple[str, str]:
        matrix = numpy_helper.to_array(self._stored[name])
        matrix = matrix.T if is_transposed else matrix
        steps = np.abs(matrix).max(0).clip(_LEAST_PEAK) / np.float32(_WEIGHT_STEPS)
        return self._constant(np.rint(matrix / steps).astype(np.int8)), self._constant(steps)

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = next(self._names)
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self.constants[-1].name
