"""Exporting a model to ONNX."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.report import log
from knowgraft.classification import files as classifier_files
from knowgraft.data.examples import Example
from knowgraft.graph.vectors.storage import FOLDER
from knowgraft.graph.vectors.text import ENCODER_FOLDER, TextVectors
from knowgraft.models.folder import MANIFEST
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.network.features.batch import Batch
from knowgraft.network.inference.onnx_runner import OnnxRunner
from knowgraft.network.processor import Processor
from knowgraft.scoring.encoder import ONNX_FILE, SentenceEncoder

_TOLERANCE = 1e-3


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
    for module in ("onnx", "onnxscript", "onnxruntime"):
        require(module, "onnx")
    if not isinstance(model, Model) and Path(model).resolve() == Path(out).resolve():
        raise KnowgraftError("Export to another folder: the original cannot be made again from it.")
    check_output(Path(out), force, MANIFEST, [model])
    model = model if isinstance(model, Model) else load(model, device="cpu")
    if not model.processor.needs_network:
        return _without_network(model.processor, Path(out), int8, force)
    if isinstance(model.runner, OnnxRunner):
        raise KnowgraftError("This model is already exported. Export the one that it came from.")

    from knowgraft.network.export import onnx_model
    from knowgraft.network.inference.torch_runner import TorchRunner

    assert isinstance(model.runner, TorchRunner)
    processor = model.processor
    for channel in processor.channels if tabulate else ():
        if isinstance(channel.vectors, TextVectors):
            channel.vectors.tabulate()
    log.info("Exporting to ONNX.")
    with new_folder(Path(out), MANIFEST, force) as draft:
        onnx_model.export_network(model.runner.network, _sample(model, 2), draft, int8)
        if not int8:
            _check(model, OnnxRunner(draft))
        replace(
            processor, about=processor.about | {"export": "int8" if int8 else "fp32"}
        ).save_pretrained(draft)
        for channel in processor.channels:
            if isinstance(channel.vectors, TextVectors):
                sets = draft / "graphs" / str(channel.spec.graph) / FOLDER
                folder = sets / str(channel.spec.request.vectors) / ENCODER_FOLDER
                _export_encoder(channel.vectors.encoder, folder)
        _export_frozen_encoder(processor, draft, int8)
    return load(out)


def _without_network(processor: Processor, out: Path, int8: bool, force: bool) -> Model:
    has_encoder = bool(processor.classifier and processor.classifier.reader)
    if not has_encoder:
        log.info("The model has no network, so it runs without torch as it is.")
    about = processor.about | {"export": "int8" if int8 and has_encoder else "fp32"}
    with new_folder(out, MANIFEST, force) as draft:
        replace(processor, about=about).save_pretrained(draft)
        _export_frozen_encoder(processor, draft, int8)
    return load(out)


def _export_frozen_encoder(processor: Processor, draft: Path, int8: bool) -> None:
    if processor.classifier and processor.classifier.reader:
        folder = draft / classifier_files.FOLDER / classifier_files.ENCODER
        _export_encoder(processor.classifier.reader.encoder, folder, int8)


def _export_encoder(encoder: SentenceEncoder, folder: Path, int8: bool = False) -> None:
    """In place of the weights that `folder` has."""
    if not (folder / ONNX_FILE).exists():
        from knowgraft.network.export import onnx_model

        onnx_model.export_sentence_encoder(encoder.parts[1], folder / ONNX_FILE, int8)
        for weights in folder.glob("*.safetensors"):
            weights.unlink()


def _sample(model: Model, count: int) -> Batch:
    """A batch of texts that name some of the graphs' entities."""
    processor, rows = model.processor, []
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


def _check(model: Model, exported: OnnxRunner) -> None:
    """On a batch of another shape than the traced one."""
    batch = _sample(model, 3)
    theirs, ours = exported(batch), model.runner(batch)
    real = batch["attention_mask"].astype(bool) if ours.ndim == 3 else slice(None)
    if not np.allclose(theirs[real], ours[real], atol=_TOLERANCE, rtol=_TOLERANCE):
        raise KnowgraftError(
            "The exported model does not give the original's output, so it was not kept. Its "
            "encoder or method does something that ONNX cannot follow."
        )
