"""Saving and loading the classifier's part of a model folder."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from knowgraft._support.files import atomic
from knowgraft.classification.classifier import LOGISTIC, BlendWeights, Classifier
from knowgraft.classification.embedding import TextEmbedder
from knowgraft.classification.linear_models import LogisticModel, RidgeModel
from knowgraft.classification.zero_shot import LabelMatcher
from knowgraft.network.model_info import ModelInfo
from knowgraft.scoring.encoder import open_encoder
from knowgraft.tasks.labelling import Labelling
from knowgraft.tasks.labels.scheme import Scheme

FOLDER, MANIFEST, ENCODER = "classifier", "classifier.json", "encoder"
FORMAT_VERSION = 2
_PLAIN_FIELDS = (
    "hubness",
    "popularity",
    "weights",
    "anchors",
    "threshold",
    "thresholds",
    "never_empty",
)
_BLEND_KEYS = ("network", "rest", "constant")
_SPARSE = ("data", "indices", "indptr", "shape")


def write(folder: Path, classifier: Classifier, info: ModelInfo) -> None:
    content: dict[str, Any] = {name: getattr(classifier, name) for name in _PLAIN_FIELDS}
    content["taught"] = classifier.label_counts
    content["voices"] = dict(zip(_BLEND_KEYS, classifier.blend_weights, strict=True))
    content |= {"linear": list(classifier.linear), "matcher": classifier.matcher is not None}
    content[LOGISTIC] = classifier.logistic is not None
    if scheme := classifier.scheme:
        content["scheme"] = {
            "graph": info.graph_number(scheme.graph),
            "nodes": scheme.nodes.tolist(),
            "by_id": scheme.by_id,
            "rules": scheme.rules,
            "named": scheme.named,
        }
    if embedder := classifier.embedder:
        content["encoder"] = embedder.encoder.identity
        content["conventions"] = embedder.encoder.config._asdict()
        content["window_size"] = embedder.window_size
        embedder.encoder.write(folder / ENCODER)
    parts = {"matcher": classifier.matcher, LOGISTIC: classifier.logistic, **classifier.linear}
    for name, part in parts.items():
        if part is not None:
            save_file(_arrays(part), folder / f"{name}.safetensors")
    atomic.write_manifest(folder / MANIFEST, FORMAT_VERSION, content)


def read(folder: Path, info: ModelInfo) -> Classifier:
    task, tokens, graphs = info.task, info.tokens, info.graphs
    assert isinstance(task, Labelling)
    content = atomic.read_manifest(folder / MANIFEST, FORMAT_VERSION, "classifier")
    scheme = embedder = None
    if record := content.get("scheme"):
        choice = record["by_id"], tuple(record["rules"]), tuple(record["named"])
        scheme = Scheme(graphs[record["graph"]], task.labels, np.array(record["nodes"]), *choice)
    if identity := content.get("encoder"):
        path, config = str(folder.absolute() / ENCODER), content.get("conventions")
        encoder = open_encoder(path, identity, config=config)
        embedder = TextEmbedder(encoder, tokens, content.get("window_size", tokens.max_length))

    def part(name: str) -> dict[str, Any]:
        return _fields(load_file(folder / f"{name}.safetensors"))

    return Classifier(
        task,
        scheme,
        embedder,
        LabelMatcher(**part("matcher")) if content["matcher"] else None,
        linear={name: RidgeModel(**part(name)) for name in content["linear"]},
        logistic=LogisticModel(**part(LOGISTIC)) if content.get(LOGISTIC) else None,
        label_counts=content["taught"],
        blend_weights=BlendWeights(*(content["voices"][key] for key in _BLEND_KEYS)),
        **{name: content[name] for name in _PLAIN_FIELDS if name in content},
    )


def _arrays(record: Any) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name in (field.name for field in fields(record)):
        value = getattr(record, name)
        if isinstance(value, csr_array):
            arrays |= {f"{name}.{part}": getattr(value, part) for part in _SPARSE}
        elif value is not None:
            arrays[name] = value
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def _fields(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    found: dict[str, Any] = {name: array for name, array in arrays.items() if "." not in name}
    for name in {name.partition(".")[0] for name in arrays if "." in name}:
        *parts, shape = (arrays[f"{name}.{part}"] for part in _SPARSE)
        found[name] = csr_array(tuple(parts), tuple(shape.tolist()))
        found[name].check_format()  # scipy would follow a damaged index out of its array
    return found
