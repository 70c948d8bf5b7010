"""Converting a sentence encoder to the form that `encoder_onnx.py` runs."""

import io
import shutil
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter
from tokenizers import Tokenizer, processors

from knowgraft._support.files.atomic import reading
from knowgraft._support.pretrained import quiet_transformers, read_weights
from knowgraft._support.quantising import is_far_off, quantise
from knowgraft._support.report import log
from knowgraft.scoring.encoder_onnx import (
    EMBEDDED_INPUT,
    EMBEDDINGS_FILE,
    ONNX_FILE,
    TOKENIZER_FILE,
    OnnxEncoder,
)

_OPSET = 20
_STATES = ("last_hidden_state", "token_embeddings")
_MAX_PARAMETERS = 500_000_000
"""An ONNX file holds at most 2 GB."""
_TOLERANCE = 1e-3
_TRACING = threading.Lock()
"""torch's exporter keeps its state in global variables."""


def convert_static(weights_file: Path, tokenizer_file: Path, folder: Path) -> None:
    """Write a static model, from sentence-transformers' files or model2vec's."""
    weights = read_weights(weights_file)
    with reading(weights_file.parent, "encoder"):
        table = weights["embedding.weight" if "embedding.weight" in weights else "embeddings"]
        tokenizer = Tokenizer.from_str(tokenizer_file.read_text("utf-8"))
    if "mapping" in weights:
        table = table[weights["mapping"].astype(int)]
    if "weights" in weights:
        table = table * weights["weights"][:, None]
    np.save(folder / EMBEDDINGS_FILE, table.astype(np.float32))
    tokenizer.post_processor = processors.Sequence([])  # no special tokens
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)


def convert_published(graph_file: Path, folder: Path) -> bool:
    """Write a publisher's ONNX file in our form. Return whether it gives token states."""
    try:
        model = onnx.load(graph_file)
        if model.graph.output[0].name not in _STATES:
            return False
        del model.graph.output[1:]
        _write(model, folder)
        OnnxEncoder(folder)(np.full((2, 3), 5))
    except Exception as error:  # onnx, protobuf and onnxruntime each have their own exceptions
        log.debug(f"{graph_file} cannot be used: {error}")
        return _discard(folder)
    return True


def convert_transformer(encoder: Any, folder: Path) -> bool:
    """Write a torch encoder in our form. Return whether the result gives the same states."""
    import torch

    if encoder.num_parameters() > _MAX_PARAMETERS:
        return False
    try:
        with _TRACING, quiet_transformers(), torch.no_grad(), torch.autocast("cpu", enabled=False):
            _write(_trace(encoder), folder)
            _check(encoder, OnnxEncoder(folder))
    except Exception as error:  # an architecture can fail to trace in any way
        log.debug(f"{encoder.name_or_path} cannot be exported: {error}")
        return _discard(folder)
    return True


def write_quantised(graph_file: Path, out: Path) -> None:
    """Write the graph in int8, or as it is if int8 would spoil its states."""
    model = onnx.load(graph_file)
    quantise(model)
    onnx.save(model, out)
    ids = np.arange(5, 29).reshape(2, -1)
    folder = graph_file.parent
    if is_far_off(OnnxEncoder(folder, out)(ids), OnnxEncoder(folder)(ids)):
        log.info("This encoder loses too much in int8, so it runs in fp32, which is slower.")
        shutil.copyfile(graph_file, out)


def _trace(encoder: Any) -> onnx.ModelProto:
    """Export by tracing, which takes a twentieth of the time of `torch.export`.

    A trace can freeze a branch that depends on the input's shape, which `_check` detects.
    """
    import torch

    class TokenStates(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.encoder = encoder

        def forward(self, ids: torch.Tensor) -> torch.Tensor:
            return self.encoder(input_ids=ids).last_hidden_state

    # The exported form of torch's fused attention makes extra passes over the scores.
    encoder.set_attn_implementation("eager")
    content: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            TokenStates().eval(),
            (torch.full((2, 5), 5),),
            content,
            dynamo=False,
            input_names=["input_ids"],
            output_names=["states"],
            dynamic_axes={name: {0: "batch", 1: "length"} for name in ("input_ids", "states")},
            opset_version=_OPSET,
        )
    return onnx.load_from_string(content.getvalue())


def _check(encoder: Any, exported: OnnxEncoder) -> None:
    """Compare the export with torch on other shapes than the traced one, one of them long."""
    import torch

    positions = getattr(encoder.config, "max_position_embeddings", 0)
    longest = min(positions - 2, 160) if positions > 0 else 160
    vocabulary_size = encoder.get_input_embeddings().num_embeddings
    for shape in ((1, 1), (3, 9), (1, longest)):
        ids = np.random.default_rng(0).integers(vocabulary_size, size=shape)
        expected = encoder(input_ids=torch.from_numpy(ids)).last_hidden_state.numpy()
        np.testing.assert_allclose(exported(ids), expected, rtol=_TOLERANCE, atol=_TOLERANCE)


def _write(model: onnx.ModelProto, folder: Path) -> None:
    if (table := _take_embeddings(model.graph)) is not None:
        np.save(folder / EMBEDDINGS_FILE, table)
    if max(used.version for used in model.opset_import if not used.domain) < _OPSET:
        model = version_converter.convert_version(model, _OPSET)  # for the quantiser's operators
    onnx.save(model, folder / ONNX_FILE)


def _take_embeddings(graph: onnx.GraphProto) -> np.ndarray | None:
    """Remove the table of input embeddings, and make its rows an input of the graph."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    ids = {"input_ids"}
    for node in graph.node:
        if node.op_type in ("Reshape", "Cast") and node.input[0] in ids:
            ids.add(node.output[0])
        elif node.op_type == "Gather" and node.input[0] in stored and node.input[1] in ids:
            tensor = stored[node.input[0]]
            table = numpy_helper.to_array(tensor)
            graph.initializer.remove(tensor)
            node.CopyFrom(helper.make_node("Identity", [EMBEDDED_INPUT], node.output))
            shape = ["batch", "length", table.shape[1]]
            kind = helper.np_dtype_to_tensor_dtype(table.dtype)
            graph.input.append(helper.make_tensor_value_info(EMBEDDED_INPUT, kind, shape))
            return table
    return None


def _discard(folder: Path) -> bool:
    for name in (ONNX_FILE, EMBEDDINGS_FILE):
        (folder / name).unlink(missing_ok=True)
    return False
