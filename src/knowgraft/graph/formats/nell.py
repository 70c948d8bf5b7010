"""NELL's belief file, and NELL-995's triples over names of the form concept_TYPE_name."""

import re

from knowgraft._support.files.cells import as_number
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder

CATEGORY_RELATION = "generalizations"
_MIN_CONFIDENCE = 0.9
_BELIEFS = r"Entity\tRelation\tValue\tIteration|concept:\S+(\t[^\t\n]*){12}"
_TYPED_TRIPLES = r"(\S+\t\S+\t\S+\s+)*?concept_[a-z]+_\S+\tconcept:"
_TYPED_NAME = re.compile(r"concept_([a-z]+)_(.+)")


def detect(source: Source) -> bool:
    return any(re.match(start, source.head) for start in (_BELIEFS, _TYPED_TRIPLES))


def read(source: Source, builder: GraphBuilder) -> None:
    builder.about.kind = "nell"
    for number, line in source.numbered():
        fields = line.rstrip(" ").split("\t")
        if len(fields) == 3:
            head, tail = (_add_typed_entity(name, builder) for name in fields[::2])
            builder.triple(head, fields[1].removeprefix("concept:"), tail)
        elif len(fields) >= 10 and (confidence := as_number(fields[4])) is not None:
            if not builder.is_light(confidence, _MIN_CONFIDENCE):
                _add_belief(fields, builder)
        elif fields[0] != "Entity":
            builder.skip(source.at(number), "expected a triple, or a belief with its probability")


def _add_typed_entity(id: str, builder: GraphBuilder) -> str:
    """Add the entity and its category if the id has the form concept_TYPE_name. Return the id."""
    typed = _TYPED_NAME.fullmatch(id)
    if typed is None:
        return id
    if id not in builder.numbers:
        builder.entity(id, " ".join(typed[2].replace("_", " ").split()), types=[typed[1]])
        builder.triple(id, CATEGORY_RELATION, builder.value(f"concept:{typed[1]}", typed[1]))
    return id


def _add_belief(fields: list[str], builder: GraphBuilder) -> None:
    head, relation, tail = fields[:3]
    head_aliases, tail_aliases, head_label, tail_label = fields[6:10]
    _add_belief_entity(head, head_label, head_aliases, builder)
    if relation == CATEGORY_RELATION:
        builder.triple(head, relation, builder.value(tail, tail.removeprefix("concept:")))
    elif tail.startswith("concept:"):
        _add_belief_entity(tail, tail_label, tail_aliases, builder)
        builder.triple(head, relation.removeprefix("concept:"), tail)
    else:
        builder.left_out["beliefs about literal values"] += 1


def _add_belief_entity(id: str, label: str, literals: str, builder: GraphBuilder) -> None:
    if id not in builder.numbers:
        kind, _, name = id.removeprefix("concept:").partition(":")
        aliases = re.findall(r'"([^"]+)"', literals)
        builder.entity(id, label.strip() or name.replace("_", " "), aliases=aliases, types=[kind])
