"""Read a graph's sources into a builder, and again if they turn out to need other options."""

import re
from collections import Counter
from dataclasses import replace

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import Table
from knowgraft._support.report import log, without_notes
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import FORMATS, detect_format, omop, side_files, tabular
from knowgraft.graph.options import GraphOptions
from knowgraft.text.language import base_language, is_known_language, unknown_language

Part = Source | Table
_BUILD_OPTION = re.compile(
    r" --(\w+-column|format|header|sheet|encoding|separator|no-separate-ids)"
)
_WHERE_OPTIONS_GO = (
    "Options for a graph go to `knowgraft graph build FILE --out FOLDER`, and other commands then "
    "take that folder."
)
_FEW = 0.2
"""A language has few names if it has less than this share of the commonest one's."""


def read_parts(name: str, parts: list[Part], options: GraphOptions) -> GraphBuilder:
    """Return a builder that holds all that the files and tables say."""
    try:
        builder = _read(name, parts, options)
    except KnowgraftError as error:
        if _BUILD_OPTION.search(str(error)):
            error.args = (f"{error} {_WHERE_OPTIONS_GO}",)
        raise
    _check_stated_languages(builder)
    changed, warnings = options, []
    if builder.id_clashes and options.separate_ids is None:
        changed = replace(changed, separate_ids=True)
        warnings.append(
            f"{builder.id_clashes[0]}, so the ids clash. Each kind is numbered apart, as in "
            "product:1. If one id is always one thing, use `graph build --no-separate-ids`."
        )
    kept, others = _names_by_language(builder)
    found = listing(f"{language} ({count:,})" for language, count in others.most_common())
    few = _FEW * max(others.values(), default=0)
    frequent = [language for language, count in others.most_common() if count >= few]
    common = ",".join(tag for tag in frequent if len(tag) == 3 or is_known_language(tag))
    if common and not kept and not builder.knows_language:
        changed = replace(changed, language=common)
        warnings.append(
            f"{name} has no English names, so is read with --language {common}. "
            f"Its names are in {found}."
        )
    elif kept < few:
        warnings.append(
            f"{name}: only {kept:,} names are in the language {builder.about.language}. Those in "
            f"{found} are left out. Choose with --language."
        )
    if changed != options:
        with without_notes():
            builder = _read(name, parts, changed)
    builder.left_out["names in other languages"] += _names_by_language(builder)[1].total()
    for warning in warnings:
        builder.warn(warning)
    return builder


def _check_stated_languages(builder: GraphBuilder) -> None:
    """Refuse a rare tag that no source uses. Warn if sources lack one of several languages."""
    languages, seen = builder.about.languages, builder.source_languages
    for language in languages:
        if language not in seen and not is_known_language(language):
            raise unknown_language(language)
        if language not in seen and not seen.isdisjoint(languages):
            builder.warn(
                f"{builder.about.name}: no names are marked as {language}, only as "
                f"{listing(sorted(seen))}."
            )


def _names_by_language(builder: GraphBuilder) -> tuple[int, Counter[str]]:
    """Return how many names were kept, and how many each other language has."""
    counts: Counter[str] = Counter()
    for tag, count in builder.names_by_language.items():
        counts[base_language(tag)] += count
    kept = sum(counts.pop(language, 0) for language in ("", *builder.about.languages))
    return kept, counts


def _read(name: str, parts: list[Part], options: GraphOptions) -> GraphBuilder:
    builder = GraphBuilder(name, options)
    if options.licence:
        builder.licence(options.licence)
    for part in omop.in_reading_order(parts):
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
