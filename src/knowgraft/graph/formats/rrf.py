"""UMLS and RxNorm in Rich Release Format: names, relations, definitions, types and retired ids."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source, expand
from knowgraft.graph.builder import GraphBuilder

_FIELD_COUNTS = {"conso": 18, "rel": 16, "def": 8, "sty": 6, "cui": 7}
_RXNORM_HISTORY_FIELDS = 5
_RXNORM_SYNONYMS = ("SY", "TMSY", "PSN", "ET")
_LANGUAGES = {
    **{"ar": "ARA", "cs": "CZE", "da": "DAN", "de": "GER", "el": "GRE", "en": "ENG", "es": "SPA"},
    **{"et": "EST", "eu": "BAQ", "fi": "FIN", "fr": "FRE", "he": "HEB", "hr": "SCR", "hu": "HUN"},
    **{"it": "ITA", "ja": "JPN", "ko": "KOR", "lv": "LAV", "nl": "DUT", "no": "NOR", "pl": "POL"},
    **{"pt": "POR", "ru": "RUS", "sv": "SWE", "tr": "TUR", "uk": "UKR", "zh": "CHI"},
}
_GENERAL_RELATIONS = {"PAR": "parent_of", "CHD": "isa", "RB": "broader_than", "RN": "narrower_than"}


def detect(source: Source) -> bool:
    return source.suffix == ".rrf"


def release_files(path: Path, encoding: str | None) -> list[Source]:
    """Return the RRF files of a release's folder or zip, without its logs, indexes and scripts.

    RxNorm's zip holds the whole release in rrf/, and a subset of it in prescribe/rrf/.
    """

    def parent(file: Source) -> PurePosixPath:
        return PurePosixPath(file.member or "").parent

    for folder in filter(Path.exists, (path, path / "META", path / "rrf")):
        files = [file for file in expand(folder, encoding) if detect(file)]
        if name_folders := [parent(file) for file in files if "conso" in file.name]:
            top = min(name_folders, key=lambda folder: (len(folder.parts), folder))
            return [file for file in files if parent(file) == top]
    return []


def read(source: Source, builder: GraphBuilder) -> None:
    builder.knows_vocabularies = True
    builder.licence("UMLS Metathesaurus licence, and each source vocabulary's terms")
    kind = _file_kind(source)
    if kind == "conso":
        _read_names(source, builder)
    elif kind == "rel":
        _read_relations(source, builder)
    elif kind == "cui":
        _read_history(source, builder)
    elif kind == "def":
        for concept, _, _, _, vocabulary, definition, suppress, *_ in _rows(source, kind):
            if vocabulary in builder.foreign_vocabularies:
                builder.left_out["definitions in other languages"] += 1
            elif _is_wanted(builder, vocabulary, suppress):
                builder.entity(concept, definition=definition)
    elif kind == "sty":
        for concept, type_id, _, type_name, *_ in _rows(source, kind):
            builder.entity(concept, types=[type_name, type_id])
    else:
        builder.left_out["RRF files with no names, relations, definitions or types"] += 1


def _file_kind(source: Source) -> str | None:
    """Return a key of `_FIELD_COUNTS`, by the file's name or else by its number of fields."""
    if match := re.search(r"(?:mr|rxn)([a-z]+)", source.name):
        return match[1] if match[1] in _FIELD_COUNTS else None
    width = source.head.partition("\n")[0].count("|")
    is_alone = not any("conso" in other.name for other in source.neighbours() if other != source)
    kinds = (kind for kind, expected in _FIELD_COUNTS.items() if width == expected)
    return next(kinds, "conso") if is_alone else None


def _read_names(source: Source, builder: GraphBuilder) -> None:
    """Read MRCONSO.

    Field 1 is the language, 11 the vocabulary, 14 the name and 16 the suppression flag. Fields 2, 4
    and 6 mark the preferred name.
    """
    codes = [_LANGUAGES.get(language, language.upper()) for language in builder.about.languages]
    name_counts: Counter[tuple[str, str]] = Counter()
    for concept, group in itertools.groupby(_rows(source, "conso"), key=lambda row: row[0]):
        rows = list(group)
        name_counts.update((row[11], row[1]) for row in rows)
        kept = [row for row in rows if row[1] in codes and _is_wanted(builder, row[11], row[16])]
        if kept:
            main = min((row[1] for row in kept), key=codes.index)
            preferred = max(
                (row for row in kept if row[1] == main),
                key=_preference,
            )
            builder.entity(concept, preferred[14], aliases=dict.fromkeys(row[14] for row in kept))
        else:
            builder.number(concept)
            builder.dropped_unless_named[concept] = "concepts that are obsolete or filtered out"
    # A definition states no language, but its vocabulary has one.
    in_language = {vocabulary for vocabulary, code in name_counts if code in codes}
    builder.foreign_vocabularies |= {vocabulary for vocabulary, _ in name_counts} - in_language
    tags = {code: tag for tag, code in _LANGUAGES.items()}
    for (_, code), count in name_counts.items():
        tag = tags.get(code, code.lower())
        builder.source_languages.add(tag)
        builder.names_by_language["" if code in codes else tag] += count


def _preference(row: list[str]) -> tuple[bool, bool]:
    """Rank a concept's names. RxNorm marks none as preferred, and gives a normalised one."""
    is_normalised = row[11] == "RXNORM" and row[12] not in _RXNORM_SYNONYMS
    return (row[2], row[4], row[6]) == ("P", "PF", "Y"), is_normalised


def _read_relations(source: Source, builder: GraphBuilder) -> None:
    """Read MRREL, in which a row says how its second concept relates to its first."""
    for row in _rows(source, "rel"):
        tail, head, vocabulary, suppress = row[0], row[4], row[10], row[14]
        if head and tail and head != tail and _is_wanted(builder, vocabulary, suppress):
            general, specific = _GENERAL_RELATIONS.get(row[3], row[3]), row[7]
            builder.triple(head, specific or general, tail)
            # PAR and CHD are a vocabulary's hierarchy, also where it is one of parts or members.
            if row[3] in ("PAR", "CHD") and specific not in ("", "isa", "inverse_isa"):
                builder.triple(head, general, tail)


def _read_history(source: Source, builder: GraphBuilder) -> None:
    """Read MRCUI or RXNCUI. In MRCUI, SY is a merge, and RB, RN and RO are only near concepts."""
    is_rxnorm = "rxn" in source.name
    for row in _rows(source, "cui", _RXNORM_HISTORY_FIELDS if is_rxnorm else None):
        old, relation, new = (row[0], "SY", row[4]) if is_rxnorm else (row[0], row[2], row[5])
        if new in ("", old):
            builder.retired.setdefault(old, "")
        elif relation == "SY":
            builder.replaced(old, new)
        else:
            builder.consider(old, new)


def _is_wanted(builder: GraphBuilder, vocabulary: str, suppress: str) -> bool:
    wanted = [name.upper() for name in builder.options.vocabularies]
    return suppress not in ("O", "E", "Y") and (not wanted or vocabulary.upper() in wanted)


def _rows(source: Source, kind: str, fields: int | None = None) -> Iterator[list[str]]:
    fields = fields or _FIELD_COUNTS[kind]
    for number, line in source.numbered(assume="utf-8"):
        row = line.split("|")
        if len(row) - fields not in (0, 1):
            raise KnowgraftError(
                f"{source.at(number)}: expected {fields} fields divided by |, found {len(row) - 1}."
            )
        yield row
