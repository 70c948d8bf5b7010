"""OMOP's vocabulary tables, as Athena delivers them: concepts, synonyms and relationships."""

from collections.abc import Iterator, Sequence
from itertools import chain

from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.source import Source
from knowgraft._support.files.table import Table, plain_name
from knowgraft.graph.builder import GraphBuilder

_CONCEPTS = ("conceptid", "conceptname", "vocabularyid", "invalidreason")
_SYNONYMS = ("conceptid", "conceptsynonymname")
_RELATIONSHIPS = ("conceptid1", "conceptid2", "relationshipid")
_USED_FILES = ("concept", "concept_synonym", "concept_relationship")
_UNUSED_FILES = """
    concept_ancestor concept_class concept_cpt4 domain drug_strength relationship vocabulary
    source_to_concept_map pack_content cpt cpt4
""".split()
_BOOKKEEPING = ("Metadata", "Type Concept")
_RELATIONS = {"Is a": "is_a", "RxNorm is a": "is_a", "Maps to": "maps_to"}
_REPLACEMENTS = ("Concept replaced by", "Concept same_as to")
_LANGUAGES = {
    **{"4180186": "en", "4182511": "es", "4180190": "fr", "4182504": "de", "4182503": "nl"},
    **{"4182948": "zh", "4175771": "ko", "4181536": "pt", "4181524": "ja"},
    **{"4182507": "it", "4175777": "sv", "4180183": "da", "4180047": "he", "4181374": "ar"},
    "4093769": "en",  # in early releases
    "33071": "mul",  # genetic nomenclature
}
_NULLS = ("", "NULL", "null", "NA", "\\N")
_NON_STANDARD_PRIOR = 0.4
"""This puts a standard concept's synonym above the name of a concept that is not standard."""


def is_header(names: Sequence[str]) -> bool:
    headings = {*map(plain_name, names)}
    return any(headings.issuperset(layout) for layout in (_CONCEPTS, _SYNONYMS, _RELATIONSHIPS))


def in_reading_order(parts: Sequence[Source | Table]) -> list[Source | Table]:
    """Put a download's concepts before its other tables, and leave out the files of no use."""
    sources = [part for part in parts if isinstance(part, Source)]
    if not any(file.stem == "concept" and "concept_id" in file.head.lower() for file in sources):
        return list(parts)
    used = [file for stem in _USED_FILES for file in sources if file.stem == stem]
    unused = [file for file in sources if file.stem in _UNUSED_FILES]
    return [*used, *(part for part in parts if part not in used and part not in unused)]


def read(table: Table, builder: GraphBuilder) -> None:
    headings = {*map(plain_name, table.columns)}
    if "conceptname" in headings:
        _read_concepts(table, builder)
    elif not builder.numbers and not builder.knows_vocabularies:
        raise KnowgraftError(
            f"{table.name}: this OMOP table needs its concepts. Give the folder that also holds "
            "CONCEPT.csv."
        )
    elif headings.issuperset(_SYNONYMS):
        _read_synonyms(table, builder)
    else:
        _read_relationships(table, builder)


def _rows(table: Table, required: Sequence[str], *optional: str) -> Iterator[tuple[str, ...]]:
    columns = [*map(table.column, required), *map(table.find, optional)]
    return chain.from_iterable(
        zip(*map(batch.keys, columns), strict=True) for batch in table.batches()
    )


def _read_concepts(table: Table, builder: GraphBuilder) -> None:
    builder.knows_vocabularies = True
    builder.licence("The terms of each source vocabulary in OMOP's Athena download")
    wanted = {name.casefold(): name for name in builder.options.vocabularies}
    vocabularies = set()
    optional = "domainid", "conceptclassid", "standardconcept", "conceptcode"
    for id, name, vocabulary, invalid, *more in _rows(table, _CONCEPTS, *optional):
        domain, kind, standard, code = more
        vocabularies.add(vocabulary)
        if wanted and vocabulary.casefold() not in wanted:
            builder.left_out["entities of other vocabularies"] += 1
        elif not id or not name or (domain in _BOOKKEEPING and not wanted):
            builder.left_out["concepts with no name, or that describe OMOP itself"] += 1
        elif invalid not in _NULLS:
            builder.retire(id, name)
        else:
            builder.entity(id, name, types=filter(None, (domain, kind)))
            builder.names_by_language[""] += 1
            if standard != "S":
                builder.priors[builder.numbers[id]] = _NON_STANDARD_PRIOR
            if code:
                builder.other_id(id, f"{vocabulary}:{code}", is_entity=True)
    for name in wanted.keys() - map(str.casefold, vocabularies):
        raise unknown("vocabulary", wanted[name], sorted(vocabularies), table.name)


def _read_synonyms(table: Table, builder: GraphBuilder) -> None:
    for id, name, language in _rows(table, _SYNONYMS, "languageconceptid"):
        number = builder.numbers.get(id)
        if number is None or builder.labels[number] in (name, None):
            continue
        if language not in ("", "0") and language not in _LANGUAGES:
            builder.left_out["synonyms in languages that are not known"] += 1
        elif builder.takes_name(_LANGUAGES.get(language)):
            builder.alias(id, name)


def _read_relationships(table: Table, builder: GraphBuilder) -> None:
    """Add the hierarchy, mappings and replacements, and the relations that --relation names.

    The table states every fact in both directions, and most facts are of no use in linking.
    """
    known, retired = builder.numbers, builder.dropped
    asked = {*map(plain_name, builder.options.relations)}
    mapped = []
    for head, tail, name, invalid in _rows(table, _RELATIONSHIPS, "invalidreason"):
        if head == tail or invalid not in _NULLS or head not in known or tail not in known:
            continue
        if head not in retired:
            if name in _RELATIONS or (asked and plain_name(name) in asked):
                builder.triple(head, _RELATIONS.get(name, name), tail)
        elif name in _REPLACEMENTS:
            builder.replaced(head, tail)
        elif name == "Maps to":
            mapped.append((head, tail))
    for head, tail in [pair for pair in mapped if pair[0] not in builder.stands_for]:
        builder.replaced(head, tail)
