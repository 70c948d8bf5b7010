"""RDF: turning RDFS, SKOS and OWL statements into named entities and edges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pyoxigraph as ox

from knowgraft._support.errors import listing
from knowgraft._support.files.source import Source
from knowgraft._support.files.xml_files import xml_root
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats.rdf_syntax import detect_syntax, parse_statements, relative_iri

# Predicates are matched by their local names, because ontologies often define a `prefLabel` of
# their own. When a subject has several labels or definitions, the lowest rank wins.
_LABEL_RANKS = {"prefLabel": 0, "label": 1, "name": 2, "title": 3}
_DEFINITION_RANKS = {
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
_EQUIVALENTS = ("hasAlternativeId", "exactMatch", "sameAs", "equivalentClass")
_REPLACED_BY = ("IAO_0100001", "isReplacedBy", "replacedBy")
_ID_PREDICATES = {*_EQUIVALENTS, *_REPLACED_BY, "replaces"}
_RELATION_NAMES = {
    "subClassOf": "is_a",
    "type": "instance_of",
    "broaderGeneric": "broader",
    "broaderInstantial": "broader",
    "narrowerGeneric": "narrower",
    "narrowerInstantial": "narrower",
}
_BOOKKEEPING = """
    hasTopConcept inSubset isDefinedBy seeAlso disjointWith differentFrom hasDbXref contributor
    creator source exactMatch closeMatch broadMatch narrowMatch relatedMatch sameAs IAO_0000114
    IAO_0000233 IAO_0100001 homepage depiction conformsTo
""".split()
_PROVENANCE = ("contributor", "creator", "source")
_W3 = "http://www.w3.org/"
# "range", "creator" and the like are bookkeeping in these vocabularies, and facts in any other.
_STANDARD_VOCABULARY = re.compile(
    r"https?://(www\.)?(w3\.org|purl\.org|purl\.obolibrary\.org|geneontology\.org|xmlns\.com"
    r"|creativecommons\.org|web\.resource\.org|schema\.org)/"
)
_SCHEMA_TYPES = re.compile(r"Property$|^(Ontology|ConceptScheme|Datatype|Axiom|Label)$")
_OBO_IRI = re.compile(r"http://purl\.obolibrary\.org/obo/([A-Za-z]+)_(\w+)")


def detect(source: Source) -> bool:
    is_owl = source.suffix == ".owl" or xml_root(source) == "Ontology"
    return is_owl or detect_syntax(source) is not None


def read(source: Source, builder: GraphBuilder) -> None:
    reader = _Reader(builder)
    for quad in parse_statements(source, builder):
        reader.add(quad)
    reader.finish()
    if reader.unused:
        builder.left_out["literal values and bookkeeping statements"] += reader.unused.total()
        names = listing((name for name, _ in reader.unused.most_common()), 30)
        log.info(f"{source}: these predicates make no edges: {names}.")


@lru_cache(maxsize=4096)
def local_name(iri: str) -> str:
    return re.split(r"[/#]", iri.rstrip("/#"))[-1]


@lru_cache(maxsize=4096)
def _is_standard(iri: str) -> bool:
    return _STANDARD_VOCABULARY.match(iri) is not None


def _term_id(term: object) -> str:
    return entity_id(term.value) if isinstance(term, ox.NamedNode) else str(term)


def entity_id(iri: str) -> str:
    """Return the id for an IRI. An OBO IRI gets its id in the OBO file, so that the two merge."""
    obo = _OBO_IRI.fullmatch(iri)
    return f"{obo[1]}:{obo[2]}" if obo else relative_iri(iri)


class _Reader:
    """Adds statements to a builder. What depends on later statements waits for `finish`."""

    def __init__(self, builder: GraphBuilder) -> None:
        self.builder = builder
        self.labels: dict[str, list[tuple[int, int, int, str]]] = defaultdict(list)
        """Each subject's labels, as (language's position, rank, tag's distance, text)."""
        self.regional_labels: dict[str, str] = {}
        self.definitions: dict[str, tuple[int, int, str]] = {}
        self.blank_nodes: dict[str, dict[str, str]] = defaultdict(dict)
        self.class_expressions: list[tuple[str, str]] = []
        self.concepts: set[str] = set()
        """The subjects that are declared as a skos:Concept."""
        self.schemes: dict[str, set[str]] = defaultdict(set)
        self.label_nodes: list[tuple[str, str, str]] = []
        self.literal_forms: dict[str, ox.Literal] = {}
        self.instances: list[tuple[str, str]] = []
        self.schema: set[str] = set()
        """Properties, concept schemes and other subjects that only describe the vocabulary."""
        self.terms: set[str] = set()
        """The subjects that are declared as a class or a concept."""
        self.provenance: list[tuple[str, str, str]] = []
        self.parents: dict[str, set[str]] = defaultdict(set)
        self.ancestors: dict[str, set[str]] = defaultdict(set)
        self.xrefs: list[tuple[str, str]] = []
        self.unused: Counter[str] = Counter()

    def add(self, quad: ox.Quad) -> None:
        subject, value = _term_id(quad.subject), quad.object
        predicate = local_name(quad.predicate.value)
        if predicate in _ID_PREDICATES:
            self._add_id(subject, predicate, value)
        is_standard = _is_standard(quad.predicate.value)
        if predicate == "license" and (is_standard or isinstance(value, ox.Literal)):
            self.builder.licence(getattr(value, "value", ""))
        elif isinstance(value, ox.Literal):
            if predicate == "literalForm":
                self.literal_forms[subject] = value
            elif not subject.startswith("_:"):
                self._add_literal(subject, predicate, value)
        elif subject.startswith("_:"):
            self.blank_nodes[subject][predicate] = _term_id(value)
        elif predicate in ("prefLabel", "altLabel", "hiddenLabel"):  # SKOS-XL
            self.label_nodes.append((subject, predicate, _term_id(value)))
        elif isinstance(value, ox.BlankNode):
            if predicate in ("subClassOf", "equivalentClass", "type"):
                self.class_expressions.append((subject, _term_id(value)))
        elif isinstance(value, ox.NamedNode):
            self._add_link(subject, predicate, value, is_standard)

    def _add_id(self, subject: str, predicate: str, value: object) -> None:
        other = entity_id(value.value.strip()) if isinstance(value, ox.Literal) else _term_id(value)
        if subject.startswith("_:") or other.startswith("_:"):
            return
        is_entity = predicate != "hasAlternativeId"
        if predicate not in _REPLACED_BY:
            self.builder.other_id(subject, other, is_entity=is_entity)
        if predicate not in ("hasAlternativeId", "replaces"):
            self.builder.other_id(other, subject, is_entity=True)

    def _add_literal(self, subject: str, predicate: str, literal: ox.Literal) -> None:
        text, match = literal.value.strip(), self.builder.language_match(literal.language)
        if predicate == "deprecated" and text.lower() in ("true", "1"):
            self.builder.drop(subject, "obsolete terms")
        elif text and predicate in _LABEL_RANKS:
            self._add_label(subject, _LABEL_RANKS[predicate], text, literal.language)
        elif not (text and match and self.builder.keeps_language(literal.language)):
            return
        elif predicate in _DEFINITION_RANKS:
            ranked = (match.position, _DEFINITION_RANKS[predicate], text)
            self.definitions[subject] = min(ranked, self.definitions.get(subject, ranked))
        elif predicate in SYNONYM_SCOPES:
            self.builder.synonym(subject, text, SYNONYM_SCOPES[predicate])
        elif predicate == "hasDbXref":
            self.xrefs.append((subject, text))
        elif predicate not in _ID_PREDICATES:
            self.unused[predicate] += 1

    def _add_label(self, subject: str, rank: int, text: str, language: str | None) -> None:
        match = self.builder.language_match(language)
        if self.builder.takes_name(language) and match:
            self.labels[subject].append((match.position, rank, match.distance, text))
        elif match:  # another region's label is better than none
            self.regional_labels[subject] = min(text, self.regional_labels.get(subject, text))

    def _add_link(
        self, subject: str, predicate: str, target: ox.NamedNode, is_standard: bool
    ) -> None:
        name = local_name(target.value)
        if predicate == "type" and target.value.startswith(_W3):
            self._add_declaration(subject, name)
        elif is_standard and predicate in ("subPropertyOf", "domain", "range", "inverseOf"):
            self.schema.add(subject)
        elif predicate == "type":
            self.builder.entity(subject, types=[name])
            self.instances.append((subject, _term_id(target)))
        elif predicate in ("inScheme", "topConceptOf"):
            self.schemes[subject].add(_term_id(target))
        elif predicate == "broaderTransitive":
            self.ancestors[subject].add(_term_id(target))
        elif predicate == "narrowerTransitive":
            self.ancestors[_term_id(target)].add(subject)
        elif is_standard and predicate in _PROVENANCE:
            self.provenance.append((subject, predicate, _term_id(target)))
        elif predicate in _BOOKKEEPING and predicate in _ID_PREDICATES:
            pass  # `_add_id` has recorded it
        elif predicate in _BOOKKEEPING and is_standard:
            self.unused[predicate] += 1
        elif not target.value.startswith(_W3):
            self._add_edge(subject, predicate, _term_id(target))

    def _add_declaration(self, subject: str, kind: str) -> None:
        """Record that a subject has one of the W3C's types, such as owl:Class."""
        if _SCHEMA_TYPES.search(kind):
            self.schema.add(subject)
        elif kind == "DeprecatedClass":
            self.builder.drop(subject, "obsolete terms")
        elif not subject.startswith(_W3):
            self.builder.entity(subject)
            if kind in ("Class", "Concept"):
                self.terms.add(subject)
            if kind == "Concept":
                self.concepts.add(subject)

    def _add_edge(self, subject: str, predicate: str, target: str) -> None:
        relation = _RELATION_NAMES.get(predicate, predicate)
        self.builder.triple(subject, relation, target)
        if relation == "broader":
            self.parents[subject].add(target)
        elif relation == "narrower":
            self.parents[target].add(subject)

    def _add_nearest_ancestors(self) -> None:
        """Derive parents from SKOS's transitive relations, which list all ancestors.

        An ancestor is a parent unless another ancestor implies it. Cycles imply nothing.
        """

        def above(node: str) -> set[str]:
            return self.parents.get(node, set()) | self.ancestors.get(node, set())

        for subject, ancestors in self.ancestors.items():
            implied = {subject, *self.parents.get(subject, ())}
            for ancestor in above(subject) - {subject}:
                if subject not in (higher := above(ancestor)):
                    implied |= higher
            for parent in sorted(ancestors - implied):
                self.builder.triple(subject, "broader", parent)

    def _add_provenance(self) -> None:
        """Add a creator as an edge for a thing, such as a book, but not for a vocabulary's term."""
        for subject, predicate, target in self.provenance:
            is_thing = subject not in self.terms and subject not in self.schema
            if is_thing and subject in self.labels and target in self.labels:
                self._add_edge(subject, predicate, target)
            else:
                self.unused[predicate] += 1

    def _expression_edges(self, node: str) -> Iterator[tuple[str, str]]:
        """Yield the parents and existential restrictions in a class expression."""
        pending, seen = [node], set()
        while pending:
            node = pending.pop()
            if not node.startswith(("_:", _W3)):
                yield "is_a", node
            elif node not in seen:
                seen.add(node)
                parts = self.blank_nodes.get(node, {})
                filler = parts.get("someValuesFrom") or parts.get("hasValue") or "_:"
                if "onProperty" in parts and not filler.startswith(("_:", _W3)):
                    yield local_name(parts["onProperty"]), filler
                pending += [parts[p] for p in ("intersectionOf", "first", "rest") if p in parts]

    def finish(self) -> None:
        """Add everything that had to wait for the end of the file."""
        builder = self.builder
        for subject, predicate, node in self.label_nodes:
            if node in self.literal_forms:
                self._add_literal(subject, predicate, self.literal_forms[node])
        for subject, node in self.class_expressions:
            for relation, target in self._expression_edges(node):
                builder.triple(subject, relation, target)
        for subject, text in self.regional_labels.items():
            self.labels.setdefault(subject, [(0, 0, 0, text)])
        self._add_nearest_ancestors()
        self._add_provenance()
        self._add_texts()
        self._drop_non_entities()
        # In a thesaurus, a class that the file says nothing about is bookkeeping, not a concept.
        for subject, kind in self.instances:
            if kind in builder.numbers or subject not in self.concepts:
                self._add_edge(subject, "type", kind)
        self._drop_header_targets()

    def _add_texts(self) -> None:
        """Add the labels, and then the definitions and cross-references of the known entities."""
        builder = self.builder
        for subject, labels in self.labels.items():
            if subject in self.schema:
                for name in (local_name(subject), subject.replace(":", "_")):
                    builder.about.relation_labels[name] = min(labels)[-1]
            elif not subject.startswith(_W3):
                for *_, label in sorted(labels):
                    builder.entity(subject, label)
        for subject, (*_, definition) in self.definitions.items():
            if subject in builder.numbers:
                builder.entity(subject, definition=definition)
        for subject, reference in self.xrefs:
            if subject in builder.numbers:
                builder.xref(subject, reference)

    def _drop_non_entities(self) -> None:
        """Drop the schema terms, and the concepts whose schemes are all deprecated."""
        builder = self.builder
        for subject, schemes in self.schemes.items():
            if schemes.issubset(builder.dropped):
                builder.drop(subject, "obsolete terms")
        for subject in self.schema.intersection(builder.numbers):
            if subject not in builder.dropped:
                builder.drop(subject, "properties and other schema terms")

    def _drop_header_targets(self) -> None:
        """Drop the unnamed nodes that only the file's header or its schema terms point at."""
        builder = self.builder
        triples = np.array(builder.triples, np.int32).reshape(-1, 3)
        schema = [builder.numbers[id] for id in self.schema if id in builder.numbers]
        from_schema = np.isin(triples[:, 0], schema)
        used_elsewhere = triples[~from_schema][:, ::2]
        orphans = set(np.setdiff1d(triples[from_schema, 2], used_elsewhere).tolist())
        for id, number in builder.numbers.items():
            if number in orphans:
                builder.dropped_unless_named[id] = "properties and other schema terms"
