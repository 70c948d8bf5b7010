"""What the predicates of RDFS, SKOS, OWL and the OBO ontologies mean for a graph.

Predicates are matched by their local names, because ontologies often define a `prefLabel` of their
own.
"""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from knowgraft._support.files.table import plain_name
from knowgraft.graph.formats.rdf_syntax import relative_iri

# When a subject has several labels or definitions, the lowest rank wins.
LABEL_RANKS = {"prefLabel": 0, "label": 1, "name": 2, "title": 3}
DEFINITION_RANKS = {
    "definition": 0,
    "IAO_0000115": 0,
    "description": 1,
    "scopeNote": 2,
    "comment": 3,
}
_EXACT = ("altLabel", "hiddenLabel", "hasExactSynonym", "alternateName", "IAO_0000118", "synonym")
SYNONYM_SCOPES = dict.fromkeys(_EXACT, "exact") | {
    "hasRelatedSynonym": "related",
    "hasBroadSynonym": "broad",
    "hasNarrowSynonym": "narrow",
    "hasSynonym": "related",
}
TEXT_PREDICATES = {*LABEL_RANKS, *DEFINITION_RANKS, *SYNONYM_SCOPES}
EQUIVALENTS = ("exactMatch", "sameAs", "equivalentClass")
REPLACED_BY = ("IAO_0100001", "isReplacedBy", "replacedBy")
ID_PREDICATES = {*EQUIVALENTS, *REPLACED_BY, "hasAlternativeId", "replaces", "consider"}
STATUS_PREDICATES = ("status", "term_status", "conceptStatus")
RETIRED_STATUS = re.compile(r"(?i)deprecated|obsolete|retired|superseded|withdrawn")
RELATION_NAMES = {
    "subClassOf": "is_a",
    "type": "instance_of",
    "broaderGeneric": "broader",
    "broaderInstantial": "broader",
    "narrowerGeneric": "narrower",
    "narrowerInstantial": "narrower",
}
BOOKKEEPING = """
    hasTopConcept inSubset isDefinedBy seeAlso disjointWith differentFrom hasDbXref contributor
    creator source exactMatch closeMatch broadMatch narrowMatch relatedMatch sameAs IAO_0000114
    IAO_0000117 IAO_0000119 IAO_0000231 IAO_0000233 IAO_0000412 IAO_0100001 consider homepage
    depiction conformsTo
""".split()
PROVENANCE = ("contributor", "creator", "source")
SCHEMA_TYPES = re.compile(r"Property$|^(Ontology|ConceptScheme|Datatype|Axiom|Label)$")
W3 = "http://www.w3.org/"

# "range", "creator" and the like are bookkeeping in these vocabularies, and facts in any other.
_STANDARD_VOCABULARY = re.compile(
    r"https?://(www\.)?(w3\.org|purl\.org|purl\.obolibrary\.org|geneontology\.org|xmlns\.com"
    r"|creativecommons\.org|web\.resource\.org|schema\.org)/"
)
# A prefix may hold underscores, as APOLLO_SV does, where only digits follow it.
_OBO_IRI = re.compile(
    r"http://purl\.obolibrary\.org/obo/"
    r"([A-Za-z][A-Za-z\d]*(?:(?:_[A-Za-z]+)++(?=_\d+$))?)_(\w+)"
)
_SYNONYM_LABELS = """
    fullsyn synonym synonyms exactsynonym altlabel alternativelabel alternativeterm alternativename
    abbreviation acronym
""".split()
_ROLES_BY_LABEL = {
    **dict.fromkeys(_SYNONYM_LABELS, "altLabel"),
    **dict.fromkeys(["preferredname", "preferredterm", "preferredlabel"], "title"),
    "definition": "definition",
    "conceptstatus": "status",
}


@lru_cache(maxsize=4096)
def local_name(iri: str) -> str:
    return re.split(r"[/#]", iri.rstrip("/#"))[-1]


@lru_cache(maxsize=4096)
def is_standard(iri: str) -> bool:
    return _STANDARD_VOCABULARY.match(iri) is not None


def entity_id(iri: str) -> str:
    """Return the id for an IRI. An OBO IRI gets its id in the OBO file, so that the two merge."""
    obo = _OBO_IRI.fullmatch(iri)
    return f"{obo[1]}:{obo[2]}" if obo else relative_iri(iri)


def namespace(id: str) -> str:
    """Return an id without its last part."""
    return id[: max(map(id.rfind, "/#:")) + 1]


def role(
    predicate: str, parents: Mapping[str, Collection[str]], labels: Mapping[str, str]
) -> str | None:
    """Return the known predicate that an ontology's own property stands for, or None.

    It is the nearest one above the property, or else the one that the property's label names.
    """
    line = [predicate]
    for name in line:  # the list grows as the search goes up
        if name in TEXT_PREDICATES:
            return "title" if name in LABEL_RANKS else name  # a plain label is preferred to it
        line += sorted(set(parents.get(name, ())).difference(line))
    return _ROLES_BY_LABEL.get(plain_name(labels.get(predicate, "")))
