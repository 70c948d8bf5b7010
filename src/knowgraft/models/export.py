"""Exporting a model to ONNX."""

from pathlib import Path

import numpy as np

from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.quantising import is_far_off
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.graph.vectors.storage import FOLDER
from knowgraft.graph.vectors.text import ENCODER_FOLDER, TextVectors
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.network.features.batch import Batch
from knowgraft.network.files import MANIFEST
from knowgraft.network.inference.onnx_runner import OnnxRunner
from knowgraft.network.predictor import NetworkPredictor
from knowgraft.network.processor import Processor

_TOLERANCE = 1e-3
_MASKED = 1e3


def export(
    model: Model | str | Path,
    out: str | Path,
    *,
    int8: bool = False,
    tabulate: bool = False,
    force: bool = False,
) -> Model:
    """Write a folder that predicts, explains and serves without torch, and return its model.

    `tabulate` computes the text vectors of a large graph's entities now, up to 400 MB for each
    graph, so that no prediction waits for one.
    """
    if not isinstance(model, Model) and Path(model).resolve() == Path(out).resolve():
        raise KnowgraftError(
            "Export to another folder. An export cannot be turned back into the original model, so "
            "it must not replace it."
        )
    check_output(Path(out), force, MANIFEST, [model])
    model = model if isinstance(model, Model) else load(model, device="cpu")
    predictor, network = model.predictor, model.network
    if network and isinstance(network.runner, OnnxRunner):
        raise KnowgraftError("This model is already exported. Export the one that it came from.")
    if not (network or predictor.encoders):
        log.info(
            "The model has no network, so it already runs without torch. There is no need to "
            "export it."
        )
        int8 = False
    channels = network.processor.channels if network else []
    text_vectors = [(c.spec, c.vectors) for c in channels if isinstance(c.vectors, TextVectors)]
    for _, vectors in text_vectors if tabulate else ():
        vectors.tabulate()
    with new_folder(Path(out), MANIFEST, force) as draft:
        if network:
            _export_network(network, draft, int8)
        predictor.save(draft, export="int8" if int8 else "fp32")
        for spec, vectors in text_vectors:
            sets = draft / "graphs" / str(spec.graph) / FOLDER
            vectors.encoder.write_onnx(sets / str(spec.request.vectors) / ENCODER_FOLDER)
        for subfolder, encoder in predictor.encoders.items():
            encoder.write_onnx(draft / subfolder, int8)
    return load(out)


def _export_network(network: NetworkPredictor, folder: Path, int8: bool) -> None:
    require("onnxscript", "onnx")
    from knowgraft.network.export import onnx_model

    log.info("Exporting to ONNX.")
    onnx_model.export_network(network.module, _sample_batch(network.processor, 2), folder, int8)
    _check_export(network, OnnxRunner(folder), int8)


def _sample_batch(processor: Processor, count: int) -> Batch:
    """Return a batch of synthetic texts that name some of the graphs' entities."""
    rows = []
    for number in range(count):
        names = [
            label
            for graph in processor.graphs
            for label in graph.column(
                "label", np.linspace(0, len(graph) - 1, 3 + number).astype(int)
            )
        ]
        text = ", ".join(["this is about", *names, *["and so on"] * number])
        example = Example(number, (text,) * (processor.texts or 1), choices=(text, "no"))
        rows += processor.rows(processor.task.stand_in(example))
    return processor.arrays(rows)


def _check_export(network: NetworkPredictor, exported: OnnxRunner, int8: bool) -> None:
    """Compare the export with the original, on a batch of another shape than the traced one."""
    batch = _sample_batch(network.processor, 8 if int8 else 3)
    found, expected = exported(batch), network.runner(batch)
    unpadded = batch["attention_mask"].astype(bool) if expected.ndim == 3 else slice(None)
    found, expected = found[unpadded], expected[unpadded]
    if int8:
        is_scored = np.abs(expected) < _MASKED  # a position that cannot be answered has no error
        if is_far_off(found[is_scored], expected[is_scored]):
            raise KnowgraftError(
                "In int8 this model's output is far from the original's, so the export was not "
                "kept. Export it without --int8."
            )
    elif not np.allclose(found, expected, atol=_TOLERANCE, rtol=_TOLERANCE):
        raise KnowgraftError(
            "The exported model does not give the original's output, so it was not kept. Its "
            "encoder or method does something that the ONNX export does not support. Use the "
            "original model."
        )
