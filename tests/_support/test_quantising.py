import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import ndtr

from knowgraft._support.quantising import quantise

DRAW = np.random.default_rng(0)
WEIGHTS, BIAS = DRAW.normal(size=(32, 24)).astype("f4"), DRAW.normal(size=24).astype("f4")


def quantised(*nodes, **constants):
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy")
    stored = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "one product", *ends, stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
    quantise(model)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda rows: session.run(None, {"x": rows})[0]


def rounded(values, steps, axis):
    step = np.abs(values).max(axis, keepdims=True).clip(1e-20) / steps
    return np.rint(values / step) * step


@pytest.mark.parametrize("kind", ["MatMul", "Gemm"])
def test_each_row_is_rounded_on_its_own_scale(kind):
    rows = (DRAW.normal(size=(4, 32)) * [[1e-3], [1], [1e3], [0]]).astype("f4")
    expected = rounded(rows, 127, 1) @ rounded(WEIGHTS, 63, 0)
    if kind == "Gemm":
        node = helper.make_node(kind, ["x", "w", "b"], ["y"], transB=1)
        product, expected = quantised(node, w=WEIGHTS.T, b=BIAS), expected + BIAS
    else:
        product = quantised(helper.make_node(kind, ["x", "w"], ["y"]), w=WEIGHTS)
        rows, expected = rows.reshape(2, 2, 32), expected.reshape(2, 2, 24)
    np.testing.assert_allclose(product(rows), expected, rtol=1e-3)
    np.testing.assert_array_equal(product(rows)[:1], product(rows[:1]))


def test_the_negative_outputs_of_gelu_are_not_clipped():
    nodes = helper.make_node("Gelu", ["x"], ["g"]), helper.make_node("MatMul", ["g", "w"], ["y"])
    rows = np.linspace(-3, 0, 32, dtype="f4")[None]
    found = quantised(*nodes, w=np.eye(32, dtype="f4"))(rows)
    np.testing.assert_allclose(found, rows * ndtr(rows), atol=1e-3)


def test_a_narrow_matrix_stays_exact():
    product = quantised(helper.make_node("MatMul", ["x", "w"], ["y"]), w=WEIGHTS[:, :3])
    rows = DRAW.normal(size=(5, 32)).astype("f4")
    np.testing.assert_allclose(product(rows), rows @ WEIGHTS[:, :3], atol=1e-5)
