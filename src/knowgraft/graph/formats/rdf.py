"""RDF: turning RDFS, SKOS and OWL statements into named entities and edges."""

import re
from collections import Counter, defaultdict

import numpy as np
import pyoxigraph as ox

from knowgraft._support.errors import listing
from knowgraft._support.files.source import Source
from knowgraft._support.files.xml_files import xml_root
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import rdf_vocabulary as known
from knowgraft.graph.formats.owl_expressions import LOWER_BOUNDS, ClassExpressions
from knowgraft.graph.formats.rdf_syntax import detect_syntax, parse_statements
from knowgraft.graph.formats.rdf_vocabulary import W3, entity_id, local_name

_CODE = re.compile(r"(?=.*\d)(?=.*[A-Z])\S{4,}")
"""A notation that is no word and no number, and so can be a name."""


def detect(source: Source) -> bool:
    is_owl = source.suffix == ".owl" or xml_root(source) == "Ontology"
    return is_owl or detect_syntax(source) is not None


def read(source: Source, builder: GraphBuilder) -> None:
    reader = _Reader(builder)
    for quad in parse_statements(source, builder.skip):
        reader.add(quad)
    # A property may be declared after its use. Reading again spares holding all the literals.
    if roles := reader.roles():
        for quad in parse_statements(source):
            role, subject = roles.get(local_name(quad.predicate.value)), _term_id(quad.subject)
            if role and isinstance(quad.object, ox.Literal) and not subject.startswith("_:"):
                reader.add_literal(subject, role, quad.object)
    reader.finish()
    if reader.unused:
        builder.left_out["literal values and bookkeeping statements"] += reader.unused.total()
        names = listing((name for name, _ in reader.unused.most_common()), 30)
        log.info(f"{source}: these predicates make no edges: {names}.")


def _term_id(term: object) -> str:
    return entity_id(term.value) if isinstance(term, ox.NamedNode) else str(term)


def _property_name(id: str) -> str:
    """Return the local name of a property, whose id may be an OBO id."""
    return local_name(id).replace(":", "_")


class _Reader:
    """Adds statements to a builder. What depends on later statements waits for `finish`."""

    def __init__(self, builder: GraphBuilder) -> None:
        self.builder = builder
        self.labels: dict[str, list[tuple[int, int, int, str]]] = defaultdict(list)
        """Each subject's labels, as (language's position, rank, tag's distance, text)."""
        self.regional_labels: dict[str, str] = {}
        self.definitions: dict[str, tuple[int, int, str]] = {}
        self.expressions = ClassExpressions()
        self.concepts: set[str] = set()
        """The subjects that are declared as a skos:Concept."""
        self.schemes: dict[str, set[str]] = defaultdict(set)
        self.text_nodes: list[tuple[str, str, str]] = []
        """Labels and definitions that are given as resources, as in SKOS-XL."""
        self.node_texts: dict[str, list[ox.Literal]] = defaultdict(list)
        self.declared: set[str] = set()
        self.collections: set[str] = set()
        self.superproperties: dict[str, set[str]] = defaultdict(set)
        self.retirements: list[tuple[str, str, str | None]] = []
        """Statements that retire a class or a concept, and are plain facts about anything else."""
        self.notations: list[tuple[str, str]] = []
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
        if predicate in known.ID_PREDICATES:
            self._add_id(subject, predicate, value)
        is_standard = known.is_standard(quad.predicate.value)
        if predicate == "license" and (is_standard or isinstance(value, ox.Literal)):
            self.builder.licence(getattr(value, "value", ""))
        elif isinstance(value, ox.Literal):
            if predicate == "literalForm" or (predicate == "value" and is_standard):
                self.node_texts[subject].append(value)
            elif not subject.startswith("_:"):
                self.add_literal(subject, predicate, value)
            elif predicate in LOWER_BOUNDS:
                self.expressions.parts[subject][predicate] = value.value
        elif subject.startswith("_:"):
            self.expressions.parts[subject][predicate] = _term_id(value)
        elif predicate in known.TEXT_PREDICATES and (is_standard or predicate.endswith("Label")):
            self.text_nodes.append((subject, predicate, _term_id(value)))
        elif isinstance(value, ox.BlankNode):
            if predicate in ("subClassOf", "equivalentClass", "type"):
                self.expressions.axioms.append((subject, predicate, _term_id(value)))
        elif isinstance(value, ox.NamedNode):
            self._add_link(subject, predicate, value, is_standard)

    def roles(self) -> dict[str, str]:
        """Return the unused properties that stand for a known one, and count them as used."""
        labels = {_property_name(s): min(self.labels[s])[-1] for s in self.schema & {*self.labels}}
        found = {name: known.role(name, self.superproperties, labels) for name in self.unused}
        roles = {name: role for name, role in found.items() if role}
        for name in roles:
            del self.unused[name]
        return roles

    def _add_id(self, subject: str, predicate: str, value: object) -> None:
        other = entity_id(value.value.strip()) if isinstance(value, ox.Literal) else _term_id(value)
        if subject.startswith("_:") or other.startswith("_:") or other in ("", subject):
            return
        if predicate in known.EQUIVALENTS:
            self.builder.other_id(subject, other, is_entity=True)
            self.builder.other_id(other, subject, is_entity=True)
        elif predicate == "consider":
            self.builder.consider(subject, other)
        elif predicate == "hasAlternativeId":
            self.builder.replaced(other, subject)
        else:
            old, new = (other, subject) if predicate == "replaces" else (subject, other)
            self.builder.replaced(old, new, is_entity=True)
            self.retirements.append((old, predicate, None))

    def add_literal(self, subject: str, predicate: str, literal: ox.Literal) -> None:
        text, match = literal.value.strip(), self.builder.language_match(literal.language)
        if predicate == "deprecated" and text.lower() in ("true", "1"):
            self.builder.retire(subject)
        elif predicate in known.STATUS_PREDICATES and known.RETIRED_STATUS.match(text):
            self.retirements.append((subject, predicate, None))
        elif text and predicate in known.LABEL_RANKS:
            self._add_label(subject, known.LABEL_RANKS[predicate], text, literal.language)
        elif not (text and match and self.builder.keeps_language(literal.language)):
            return
        elif predicate in known.DEFINITION_RANKS:
            ranked = (match.position, known.DEFINITION_RANKS[predicate], text)
            self.definitions[subject] = min(ranked, self.definitions.get(subject, ranked))
        elif predicate in known.SYNONYM_SCOPES:
            self.builder.synonym(subject, text, known.SYNONYM_SCOPES[predicate])
        elif predicate == "hasDbXref":
            self.xrefs.append((subject, text))
        elif predicate == "notation":
            self.notations.append((subject, text))
        elif predicate not in known.ID_PREDICATES:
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
        if predicate == "type" and target.value.startswith(W3):
            self._add_declaration(subject, name)
        elif is_standard and predicate in ("subPropertyOf", "domain", "range", "inverseOf"):
            self.schema.add(subject)
            if predicate == "subPropertyOf":
                self.superproperties[_property_name(subject)].add(name)
        elif name == "ObsoleteClass" and is_standard:
            self.builder.retire(subject)
        elif predicate in known.STATUS_PREDICATES and known.RETIRED_STATUS.match(name):
            self.retirements.append((subject, predicate, _term_id(target)))
        elif predicate == "type":
            self.builder.entity(subject, types=[name])
            self.instances.append((subject, _term_id(target)))
        elif predicate in ("inScheme", "topConceptOf"):
            self.schemes[subject].add(_term_id(target))
        elif predicate == "broaderTransitive":
            self.ancestors[subject].add(_term_id(target))
        elif predicate == "narrowerTransitive":
            self.ancestors[_term_id(target)].add(subject)
        elif is_standard and predicate in known.PROVENANCE:
            self.provenance.append((subject, predicate, _term_id(target)))
        elif predicate in known.BOOKKEEPING and predicate in known.ID_PREDICATES:
            pass  # `_add_id` has recorded it
        elif predicate in known.BOOKKEEPING and is_standard:
            self.unused[predicate] += 1
        elif not target.value.startswith(W3):
            self._add_edge(subject, predicate, _term_id(target))

    def _add_declaration(self, subject: str, kind: str) -> None:
        """Record that a subject has one of the W3C's types, such as owl:Class."""
        if known.SCHEMA_TYPES.search(kind):
            self.schema.add(subject)
        elif kind == "DeprecatedClass":
            self.builder.retire(subject)
        elif not subject.startswith(W3):
            self.builder.entity(subject)
            self.declared.add(subject)
            if kind in ("Class", "Concept"):
                self.terms.add(subject)
            if kind == "Concept":
                self.concepts.add(subject)
            if kind in ("Collection", "OrderedCollection"):
                self.collections.add(subject)

    def _add_edge(self, subject: str, predicate: str, target: str) -> None:
        relation = known.RELATION_NAMES.get(predicate, predicate)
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

    def finish(self) -> None:
        """Add everything that had to wait for the end of the file."""
        builder = self.builder
        for subject, predicate, node in self.text_nodes:
            for literal in self.node_texts.get(node, ()):
                self.add_literal(subject, predicate, literal)
                self.schema.add(node)
        for triple in self.expressions.triples():
            builder.triple(*triple)
        for subject, text in self.regional_labels.items():
            self.labels.setdefault(subject, [(0, 0, 0, text)])
        self._add_nearest_ancestors()
        self._add_provenance()
        self._add_texts()
        self._retire()
        self._drop_non_entities()
        # In a thesaurus, a class that the file says nothing about is bookkeeping, not a concept.
        for subject, kind in self.instances:
            if kind in builder.numbers or subject not in self.concepts:
                self._add_edge(subject, "type", kind)
        self._drop_header_targets()
        self._mark_unlinkable()

    def _add_texts(self) -> None:
        """Add the labels, and then the other texts of the known entities."""
        builder = self.builder
        for subject, labels in self.labels.items():
            if subject in self.schema:
                for name in (local_name(subject), subject.replace(":", "_")):
                    builder.about.relation_labels[name] = min(labels)[-1]
            elif not subject.startswith(W3):
                for *_, label in sorted(labels):
                    builder.entity(subject, label)
        for subject, (*_, definition) in self.definitions.items():
            if subject in builder.numbers:
                builder.entity(subject, definition=definition)
        for subject, reference in self.xrefs:
            if subject in builder.numbers:
                builder.xref(subject, reference)
        for subject, notation in self.notations:
            builder.other_id(subject, notation, is_entity=True)
            if subject in builder.numbers and _CODE.fullmatch(notation):
                builder.alias(subject, notation)

    def _retire(self) -> None:
        """Retire terms by their status, by their replacement, or with all their schemes."""
        builder = self.builder
        for subject, predicate, target in self.retirements:
            if subject in self.terms:
                builder.retire(subject)
            elif target:
                self._add_edge(subject, predicate, target)
        for subject, schemes in self.schemes.items():
            if schemes.issubset(builder.dropped):
                builder.retire(subject)
        for subject in builder.retired.keys() & self.labels.keys():
            builder.retired[subject] = min(self.labels[subject])[-1]

    def _drop_non_entities(self) -> None:
        builder = self.builder
        self.schema.update(id for id in self.terms if id.endswith("oboInOwl#ObsoleteClass"))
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

    def _mark_unlinkable(self) -> None:
        """Keep texts from linking to collections, and to what terms refer to in other namespaces.

        The end of a foreign IRI, such as .../papers/Report, is no name of the vocabulary.
        """
        builder = self.builder
        builder.unlinkable.update(builder.numbers[id] for id in self.collections - self.concepts)
        is_term = np.zeros(len(builder.numbers), bool)
        is_term[[builder.numbers[id] for id in self.terms]] = True
        heads, _, tails = builder.triple_rows().T
        only_of_terms = set(np.setdiff1d(tails[is_term[heads]], tails[~is_term[heads]]).tolist())
        own = {*map(known.namespace, self.terms)}
        for id, number in builder.numbers.items():
            if builder.labels[number] is not None:
                continue
            if id in self.declared:
                builder.is_stub[id] = False
            elif number in only_of_terms and known.namespace(id) not in own:
                builder.is_stub.setdefault(id, True)
