"""Write a copy of results, labels or decisions in which replaced ids are rewritten."""

import bz2
import gzip
import lzma
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.atomic import check_output, new_file, new_folder
from knowgraft._support.files.ownership import FILE_LIST
from knowgraft._support.files.source import Source, single
from knowgraft._support.report import log
from knowgraft.data.migrating.id_fields import IdFields, field_name
from knowgraft.data.migrating.parquet import rewrite_parquet
from knowgraft.data.migrating.text_files import text_rewriter
from knowgraft.data.migrating.workbook import rewrite_workbook
from knowgraft.graph.opening import open_graph
from knowgraft.graph.releases import Release

_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
_FORMAT_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet", ".ann")
_IN_FOLDERS = (".ann", ".parquet")


class Migration(TypedDict):
    """What `graph migrate` did, and the ids that it left for a person."""

    out: str
    columns: list[str]
    rewritten: int
    """How many times an id was rewritten."""
    replaced: dict[str, str]
    split: dict[str, list[str]]
    no_successor: dict[str, list[str]]
    """Each retired id, with the ids to consider in its place."""
    unknown: list[str]


def graph_migrate(
    file: str | Path,
    graph: Any,
    out: str | Path,
    *,
    old: Any = None,
    columns: str | Sequence[str] = (),
    encoding: str | None = None,
    force: bool = False,
) -> Migration:
    """Copy a file, with each replaced id rewritten as its successor and all else as it was.

    Args:
        file: A table, JSON, a PubTator or SSSOM file, or a folder of brat or Parquet files.
        graph: The new release, in any form that `open_graph` takes.
        out: The copy to write, in the same format.
        old: The earlier release. It shows merges that the new one does not state.
        columns: The columns that hold ids. By default they are found by their names and values.
        encoding: The file's encoding, where detection cannot tell.
        force: Replace an existing output. The input is never replaced.
    """
    path, out = Path(file).expanduser(), Path(out)
    check_output(out, force, FILE_LIST if path.is_dir() else None, [path, graph, old])
    sources = _folder_sources(path, out, encoding) if path.is_dir() else [single(path, encoding)]
    if not path.is_dir():
        _check_same_format(sources[0], out)
    fields = IdFields(Release(open_graph(graph), None if old is None else open_graph(old)))
    for source in sources:
        _rewriter(source)(fields)
    fields.choose(path, [columns] if isinstance(columns, str) else columns)
    if path.is_dir():
        _write_folder(path, sources, fields, out, force)
    else:
        with new_file(out, force) as draft:
            draft.write_bytes(_compressed(_rewriter(sources[0])(fields), out))
    return _report(fields, out)


def _folder_sources(folder: Path, out: Path, encoding: str | None) -> list[Source]:
    if out.resolve().is_relative_to(folder.resolve()):
        raise KnowgraftError(f"{out} is inside the input {folder}. Choose another place.")
    files = (Source(path, None, encoding) for path in sorted(folder.rglob("*")) if path.is_file())
    if sources := [file for file in files if file.suffix in _IN_FOLDERS]:
        return sources
    raise KnowgraftError(f"{folder}: it holds no brat or Parquet files. Give one file.")


def _check_same_format(source: Source, out: Path) -> None:
    suffix = Source(out).suffix
    if suffix != source.suffix and {suffix, source.suffix} <= {*_FORMAT_SUFFIXES}:
        raise KnowgraftError(
            f"{out}: the copy has the same format as the input, so its name must end in "
            f"{source.suffix}."
        )


def _rewriter(source: Source) -> Callable[[IdFields], bytes]:
    if source.magic.startswith(b"PAR1"):
        return partial(rewrite_parquet, source)
    if source.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return partial(rewrite_workbook, source)
    return text_rewriter(source)


def _compressed(content: bytes, path: Path) -> bytes:
    return _COMPRESSORS.get(path.suffix.lower(), bytes)(content)


def _write_folder(
    folder: Path, sources: list[Source], fields: IdFields, out: Path, force: bool
) -> None:
    by_path = {source.path: source for source in sources}
    files = [
        path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != FILE_LIST
    ]
    with new_folder(out, FILE_LIST, force) as draft:
        for path in files:
            copy = draft / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path in by_path:
                copy.write_bytes(_compressed(_rewriter(by_path[path])(fields), path))
            else:
                shutil.copyfile(path, copy)
        names = "".join(f"{path.relative_to(folder).as_posix()}\n" for path in files)
        (draft / FILE_LIST).write_text(names, "utf-8")


def _report(fields: IdFields, out: Path) -> Migration:
    found = {id: fields.succession(id) for id in sorted(fields.seen)}

    def in_state(wanted: str) -> dict[str, list[str]]:
        return {id: list(ids) for id, (state, ids) in found.items() if state == wanted}

    report: Migration = {
        "out": str(out),
        "columns": sorted(map(field_name, fields.chosen or ())),
        "rewritten": sum(fields.seen[id] for id in in_state("replaced")),
        "replaced": {id: ids[0] for id, ids in in_state("replaced").items()},
        "split": in_state("split"),
        "no_successor": in_state("retired"),
        "unknown": list(in_state("unknown")),
    }
    if left := [*report["split"], *report["no_successor"], *report["unknown"]]:
        log.warning(
            f"{out}: these ids have no single successor, so they are unchanged and need correcting "
            f"by hand: {listing(left)}."
        )
    return report
