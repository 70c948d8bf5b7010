"""Finding, opening and storing a graph's sets of vectors."""

import os
from pathlib import Path

from knowgraft._support.files.arrays import load_array
from knowgraft._support.files.atomic import new_folder, read_manifest, reading
from knowgraft._support.files.cache import cache_folder
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import sets
from knowgraft.graph.vectors.distmult_vectors import DistMultVectors
from knowgraft.graph.vectors.sets import MANIFEST, StoredVectors, VectorSet
from knowgraft.graph.vectors.text import ENCODER_FOLDER, TextVectors
from knowgraft.scoring.encoder import open_encoder

FOLDER = "vectors"
_DEFAULT_FILE = "default.txt"


def stored_sets(graph: KnowledgeGraph) -> dict[str, Path]:
    """Return the folders of the graph's sets, by name. The default set comes first."""
    folders = dict.fromkeys([graph.path / FOLDER, _writable_folder(graph)])
    found = {
        manifest.parent.name: manifest.parent
        for folder in folders
        for manifest in sorted(folder.glob(f"[!.]*/{MANIFEST}"))
    }
    markers = [folder / _DEFAULT_FILE for folder in folders if (folder / _DEFAULT_FILE).exists()]
    default = markers[-1].read_text("utf-8").strip() if markers else None
    return dict(sorted(found.items(), key=lambda item: item[0] != default))


def set_folder(graph: KnowledgeGraph, name: str) -> Path:
    """Return the folder in which a new set is stored."""
    return _writable_folder(graph) / sets.check_name(name)


def store(graph: KnowledgeGraph, name: str, vectors: VectorSet, force: bool, default: bool) -> None:
    with new_folder(set_folder(graph, name), MANIFEST, force) as folder:
        if isinstance(vectors, TextVectors):
            vectors.write(folder, with_encoder=False)
        else:
            vectors.write(folder)
    if default:
        (_writable_folder(graph) / _DEFAULT_FILE).write_text(name, "utf-8")


def open_set(folder: Path, graph: KnowledgeGraph, mapped: bool = True) -> VectorSet:
    manifest = read_manifest(folder / MANIFEST, sets.FORMAT_VERSION, "vectors")
    with reading(folder, "vectors"):
        if manifest["kind"] == "text":
            source = manifest["encoder"] or str(folder.absolute() / ENCODER_FOLDER)
            content, config = manifest.get("content"), manifest.get("conventions")
            encoder = open_encoder(source, manifest["identity"], content, config)
            has_table = manifest.get("table")
            table = StoredVectors(*sets.read_table(folder, mapped)) if has_table else None
            return TextVectors(graph, encoder, manifest["width"], table)
        entities, values = sets.read_table(folder, mapped)
        if manifest["kind"] == "distmult":
            relations = load_array(folder / "relations.npy", mapped=False)
            return DistMultVectors(graph, entities, values, relations)
        return StoredVectors(entities, values)


def _writable_folder(graph: KnowledgeGraph) -> Path:
    """Return the folder for new sets: inside the graph's, or in the cache if that is read-only."""
    if os.access(graph.path, os.W_OK):
        return graph.path / FOLDER
    return cache_folder("vectors") / graph.about.fingerprint
