"""Build a graph folder from the sources that the user names: files, URLs or tables."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.atomic import check_output, new_folder, reserved
from knowgraft._support.files.cache import cached_folder, digest
from knowgraft._support.files.checksums import checksum
from knowgraft._support.files.download import local_path
from knowgraft._support.files.source import Source, expand, single
from knowgraft._support.files.table import Table
from knowgraft._support.files.table_readers import memory_table
from knowgraft._support.report import log
from knowgraft._support.reuse import release_files
from knowgraft.graph import extras
from knowgraft.graph.assemble import assemble
from knowgraft.graph.formats import imports, rf2, rrf, side_files, wndb
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.reading import Part, read_parts
from knowgraft.graph.store import (
    CAN_REPLACE_MAPPED,
    FORMAT_VERSION,
    LINK_RULES,
    MANIFEST,
    KnowledgeGraph,
)
from knowgraft.version import __version__

_READERS_REVISION = 7
"""Raise this when the same sources give another folder, so that cached graphs are built again."""
_NOT_DATA = "readme licen copying citation changelog thumbs.db desktop.ini ~$ catalog-v0".split()
_GENERIC_NAMES = ("train", "triples", "data")


class _Inputs(NamedTuple):
    name: str
    parts: list[Part]
    """All the files and tables to read, side files last."""
    missing_imports: list[str]


def build_cached(graph: Any, options: GraphOptions) -> KnowledgeGraph:
    """Build a source into the cache, unless the same content and options are there already."""
    found = _gather([graph], options)
    lists = [checksum(Path(path)) for path in _list_files(options)]
    versions = __version__, FORMAT_VERSION, LINK_RULES, _READERS_REVISION
    key = digest(*versions, found.name, asdict(options), lists, *map(_content, found.parts))
    built = KnowledgeGraph(cached_folder("graphs", key, partial(_build, found, options)))
    built.source_files = [part.path for part in found.parts if isinstance(part, Source)]
    return built


def build_folder(
    out: Path, sources: Sequence[Any], options: GraphOptions, force: bool
) -> KnowledgeGraph:
    """Merge the sources into a graph folder of the user's."""
    check_output(out, force, MANIFEST, [*sources, *_list_files(options)])
    if force and not CAN_REPLACE_MAPPED:
        release_files()
    with reserved(out):
        found = _gather(sources, options)
        with new_folder(out, MANIFEST, force) as draft:
            _build(found, options, draft)
    return KnowledgeGraph(out)


def _list_files(options: GraphOptions) -> list[str]:
    return [path for path in (options.aliases, options.never_link) if isinstance(path, str)]


def _gather(locations: Sequence[Any], options: GraphOptions) -> _Inputs:
    if not locations:
        raise KnowgraftError("Name at least one source for the graph.")
    parts: list[Part] = []
    for location in locations:
        if not isinstance(location, str | Path):
            parts.append(memory_table(location, "table"))
        elif location == "wordnet":
            parts.append(wndb.installed_wordnet())
        else:
            parts += _graph_files(local_path(location), options.encoding)
    imported, missing = imports.follow([part for part in parts if isinstance(part, Source)])
    parts += imported
    sides = side_files.find_side_files([part for part in parts if isinstance(part, Source)])
    name = options.name or _name(locations[0], parts[0])
    return _Inputs(name, [*(part for part in parts if part not in sides), *sides], missing)


def _graph_files(path: Path, encoding: str | None) -> list[Source]:
    if (path / "entities.arrow").exists():
        raise KnowgraftError(f"{path} is a built graph. To merge or filter it, give its sources.")
    files = (
        rf2.release_files(path, encoding)
        or rrf.release_files(path, encoding)
        or expand(path, encoding)
    )
    if len(files) > 1:
        wordnet = [file for file in files if wndb.detect(file)]
        files = wordnet[:1] or [f for f in files if not any(word in f.name for word in _NOT_DATA)]
    if not files:
        raise KnowgraftError(f"{path}: it holds no graph files.")
    return files


def _name(location: Any, part: Part) -> str:
    if isinstance(part, Table):
        return part.name
    if wndb.detect(part):
        return "wordnet"
    stem = part.name.split(".")[0]
    by_folder = Path(location).is_dir() or (stem in _GENERIC_NAMES and Path(location).exists())
    folder = Path(location).resolve() if Path(location).is_dir() else part.path.resolve().parent
    return (folder.name or stem) if by_folder else stem


def _content(part: Part) -> object:
    if isinstance(part, Table):
        return digest(part.columns, list(part))
    files = part.neighbours() if wndb.detect(part) else [part]
    return part.name, [checksum(path) for path in dict.fromkeys(file.path for file in files)]


def _build(found: _Inputs, options: GraphOptions, folder: Path) -> None:
    for path in _list_files(options):
        single(path)  # a missing file shows before the sources are read
    builder = read_parts(found.name, found.parts, options)
    if found.missing_imports:
        builder.warn(
            f"{found.name} imports {listing(found.missing_imports)}, which is not here and is "
            "never fetched, so its terms have no names. Save it beside the file, under the last "
            "part of that address."
        )
    builder.about.build_options = options.to_keep()
    extras.add_lists(builder)
    assemble(builder, folder)
    if left_out := builder.about.left_out:
        log.info(f"Left out: {listing(f'{count:,} {what}' for what, count in left_out.items())}.")
