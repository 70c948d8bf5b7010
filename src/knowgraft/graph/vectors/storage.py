"""Finding, opening and storing a graph's sets of vectors."""

import os
from pathlib import Path

import numpy as np

from knowgraft._support.files.atomic import new_folder, read_manifest, reading
from knowgraft._support.files.cache import cache_folder
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import sets
from knowgraft.graph.vectors.distmult_vectors import DistMultVectors
from knowgraft.graph.vectors.sets import MANIFEST, StoredVectors, VectorSet
from knowgraft.graph.vectors.text import ENCODER_FOLDER, TextVectors
from knowgraft.scoring.encoder import open_encoder

FOLDER = "vectors"
_DEFAULT = "default.txt"


def stored_sets(graph: KnowledgeGraph) -> dict[str, Path]:
    """The folders of the graph's sets, by name. The default set, made last, comes first."""
    shelves = dict.fromkeys([graph.path / FOLDER, _writable_shelf(graph)])
    found = {
        manifest.parent.name: manifest.parent
        for storage in shelves
        for manifest in sorted(storage.glob(f"[!.]*/{MANIFEST}"))
    }
    marks = [storage / _DEFAULT for storage in shelves if (storage / _DEFAULT).exists()]
    default = marks[-1].read_text("utf-8").strip() if marks else None
    return dict(sorted(found.items(), key=lambda item: item[0] != default))


def set_folder(graph: KnowledgeGraph, name: str) -> Path:
    """Where a new set goes."""
    return _writable_shelf(graph) / sets.check_name(name)


def store(graph: KnowledgeGraph, name: str, vectors: VectorSet, force: bool, default: bool) -> None:
    with new_folder(set_folder(graph, name), MANIFEST, force) as folder:
        if isinstance(vectors, TextVectors):
            vectors.write(folder, with_encoder=False)
        else:
            vectors.write(folder)
    if default:
        (_writable_shelf(graph) / _DEFAULT).write_text(name, "utf-8")


def open_set(folder: Path, graph: KnowledgeGraph, mapped: bool = True) -> VectorSet:
    about = read_manifest(folder / MANIFEST, sets.FORMAT_VERSION, "vectors")
    with reading(folder, "vectors"):
        if about["kind"] == "text":
            source = about["encoder"] or str(folder.absolute() / ENCODER_FOLDER)
            content, conventions = about.get("content"), about.get("conventions")
            encoder = open_encoder(source, about["identity"], content, conventions)
            table = StoredVectors(*sets.read_table(folder, mapped)) if about.get("table") else None
            return TextVectors(graph, encoder, about["width"], table)
        entities, values = sets.read_table(folder, mapped)
        if about["kind"] == "distmult":
            return DistMultVectors(graph, entities, values, np.load(folder / "relations.npy"))
        return StoredVectors(entities, values)


def _writable_shelf(graph: KnowledgeGraph) -> Path:
    if os.access(graph.path, os.W_OK):
        return graph.path / FOLDER
    return cache_folder("vectors") / graph.about.fingerprint
