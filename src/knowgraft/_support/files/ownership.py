"""Telling knowgraft's files from the user's in a folder. Only the former are ever replaced."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import checksums

_WEIGHTS = r"config\.json|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?|tokenizer\.json"
_TOKENIZER = (
    r"(tokenizer_config|special_tokens_map|added_tokens)\.json|chat_template\.jinja"
    r"|vocab\.\w+|merges\.txt|[\w.]+\.model"
)
_ENCODER = rf"encoder(/({_WEIGHTS}|{_TOKENIZER}|encoder\.onnx|embeddings\.npy|dense\.npz))?"
_VECTORS = rf"(vectors|senses)\.json|(entities|values|relations)\.npy|{_ENCODER}"
_LOOKUP = r"(lookup|tokenizer)\.json|(table|stems|names)\.safetensors"
_GRAPH = (
    r"graph\.json|(entities|retired)\.arrow|(ids|keys|spellings)\.trie|vectors(/default\.txt)?"
    r"|(entity_runs|run_types|run_edges|neighbours|id_entities|key_postings)\.npy"
    rf"|posting_(entities|weights|flags)\.npy|vectors/[^/]+/({_VECTORS})"
    rf"|lookup(/[0-9a-f]+(/({_LOOKUP}))?)?"
)
_TAGGER = rf"tagger\.json|experience\.safetensors|lookup(/({_LOOKUP}))?|{_ENCODER}"
_CLASSIFIER = rf"classifier\.json|(matcher|tfidf|frozen|logistic)\.safetensors|{_ENCODER}"
_MODEL = (
    rf"(knowgraft|training)\.json|README\.md|{_WEIGHTS}|(model|explain)\.onnx|weights\.onnx\.data"
    rf"|graphs(/\d+(/({_GRAPH}))?)?|tagger(/({_TAGGER}))?|classifier(/({_CLASSIFIER}))?"
)
_SHOP = r"(catalogue|tickets|new_tickets|taxonomy|product_pairs)\.csv|(teams|release_notes)\.txt"
# The paths that knowgraft writes in each kind of folder, by the file that marks that kind.
_WRITTEN_PATHS = {
    "vectors.json": _VECTORS,
    "senses.json": _VECTORS,
    "lookup.json": _LOOKUP,
    "tagger.json": _TAGGER,
    "classifier.json": _CLASSIFIER,
    "graph.json": _GRAPH,
    "knowgraft.json": _MODEL,
    "checkpoint.json": r"checkpoint\.json|(weights|best|moments|kept-\w+)\.safetensors",
    "SYNTHETIC.txt": rf"SYNTHETIC\.txt|{_SHOP}|router(/({_MODEL}))?",
}


FILE_LIST = ".knowgraft-files"
"""Marks a folder whose files are named after the user's data, and lists those that we wrote."""


def is_marked(folder: Path, marker: str) -> bool:
    """Return whether knowgraft wrote the folder, judging by its marker file.

    A user may have a graph.json or a checkpoint.json too, but knowgraft's name their writer.
    """
    path = folder / marker
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return path.suffix != ".json" or b'"written_by": "knowgraft ' in stream.read(1 << 16)


def is_ours(path: Path, folder: Path, marker: str) -> bool:
    """Return whether `path` is one that knowgraft writes in a folder with this marker."""
    if marker == FILE_LIST:
        return path.relative_to(folder).as_posix() in _listed(folder / marker)
    if path.name == checksums.FILE:
        beside = (other for other in path.parent.iterdir() if other != path)
        return path.parent == folder or any(is_ours(other, folder, marker) for other in beside)
    pattern = _WRITTEN_PATHS.get(marker, re.escape(marker))
    return re.fullmatch(pattern, path.relative_to(folder).as_posix()) is not None


def _listed(file_list: Path) -> frozenset[str]:
    if not file_list.is_file():
        return frozenset()
    status = file_list.stat()
    return _read_list(file_list, status.st_ino, status.st_mtime_ns, status.st_size)


@lru_cache(1)
def _read_list(file_list: Path, *_version: int) -> frozenset[str]:
    return frozenset([FILE_LIST, *file_list.read_text("utf-8", "replace").splitlines()])


def user_files(folder: Path, marker: str) -> Iterator[Path]:
    """Yield the files, links and empty folders that the user put into one of our folders."""
    for path in sorted(folder.rglob("*")):
        holds_more = path.is_dir() and not path.is_symlink() and any(path.iterdir())
        if not holds_more and not is_ours(path, folder, marker):
            yield path


def protect_inputs(out: Path, inputs: Iterable[object], marker: str | None = None) -> None:
    """Refuse an output that would replace an input. Inputs that are not paths are ignored."""
    for given in inputs:
        path = Path(given).expanduser() if isinstance(given, str | Path) else None
        if path and out.exists() and path.exists() and _replaces(out, path, marker):
            raise KnowgraftError(f"{out} would replace the input {given}. Choose another name.")


def _replaces(out: Path, given: Path, marker: str | None) -> bool:
    out, given = out.resolve(), given.resolve()
    if out.samefile(given):
        return True
    if marker:
        return given.is_relative_to(out) and is_ours(given, out, marker)
    if not out.is_relative_to(given):
        return False
    # In one of our folders only our files are inputs. In any other folder, all its files are.
    kinds = [kind for kind in _WRITTEN_PATHS if is_marked(given, kind)]
    return any(is_ours(out, given, kind) for kind in kinds) if kinds else out.parent == given
