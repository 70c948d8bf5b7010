"""Reading a graph's sources into a builder, again if they turn out to need other options."""

from collections import Counter
from dataclasses import replace

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import Table
from knowgraft._support.report import log, without_notes
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import FORMATS, detect_format, side_files, tabular
from knowgraft.graph.options import GraphOptions
from knowgraft.text.language import base_language

Part = Source | Table
_FEW = 0.2
"""Below this share of another language's names, a graph's own are probably not the ones wanted."""


def read_parts(name: str, parts: list[Part], options: GraphOptions) -> GraphBuilder:
    builder = _read(name, parts, options)
    changed, warnings = options, []
    if builder.id_clashes and options.separate_ids is None:
        changed = replace(changed, separate_ids=True)
        warnings.append(
            f"{builder.id_clashes[0]}, so the ids clash. Each kind is numbered apart, as in "
            "product:1. If one id is always one thing, build with --no-separate-ids."
        )
    kept, others = _names_by_language(builder)
    if not kept and len(others) == 1 and options.language == GraphOptions.language:
        changed = replace(changed, language=next(iter(others)))
        warnings.append(
            f"{name} has no English names, so is read with --language {changed.language}."
        )
    elif others and kept < _FEW * max(others.values()):
        found = listing(f"{language} ({count:,})" for language, count in others.most_common())
        warnings.append(
            f"{name}: only {kept:,} names are in the language {options.language}. Those in "
            f"{found} are left out. Choose with --language."
        )
    if changed != options:
        with without_notes():
            builder = _read(name, parts, changed)
    builder.left_out["names in other languages"] += _names_by_language(builder)[1].total()
    for warning in warnings:
        builder.warn(warning)
    return builder


def _names_by_language(builder: GraphBuilder) -> tuple[int, Counter[str]]:
    """How many names were kept, and how many each other language has."""
    counts: Counter[str] = Counter()
    for tag, count in builder.names_by_language.items():
        counts[base_language(tag)] += count
    return counts.pop("", 0) + counts.pop(builder.about.base_language, 0), counts


def _read(name: str, parts: list[Part], options: GraphOptions) -> GraphBuilder:
    builder = GraphBuilder(name, options)
    if options.licence:
        builder.licence(options.licence)
    for part in parts:
        if isinstance(part, Table):
            tabular.read_table(part, builder)
        elif side_files.is_side_file(part) and builder.numbers:
            side_files.read(part, builder)
        else:
            _read_file(part, options.format or detect_format(part), builder)
    return builder


def _read_file(source: Source, format: str, builder: GraphBuilder) -> None:
    log.info(f"Reading {source} ({format}).")
    try:
        FORMATS[format].read(source, builder)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        # Nested documents can be wrong in more ways than are worth checking one by one.
        problem = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise KnowgraftError(f"{source}: not valid {format} ({problem}).") from error
