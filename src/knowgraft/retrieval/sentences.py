"""The wording of facts. Stored models were trained on it, so it must not change."""

from collections.abc import Sequence

from rapidfuzz.distance import Prefix

from knowgraft.graph.descriptions import sentences
from knowgraft.graph.store import Entity
from knowgraft.retrieval.records import Fact
from knowgraft.text import names

IS_KIND_OF, INCLUDES, MEANS = "is a kind of", "includes", "means"
IS_RELATED_TO, DERIVES_FROM = "is related to", "comes from the word"
_VERBS = {
    IS_KIND_OF: "hypernym, subclass of, sub class of, subtype of, kind of, type of",
    "is a": "isa, instance hypernym, instance of, type, has type, generalizations",
    "is under": "parent, has parent, child of, broader, narrower than",
    IS_RELATED_TO: "related to, related, derivationally related form, also see, see also",
    DERIVES_FROM: "form of, derived from, etymologically related to, etymologically derived from",
    MEANS: "synonym",
    "is the opposite of": "antonym",
    "is found at": "at location",
    "can": "capable of",
    "cannot": "not capable of",
    "is": "has property, defined as",
    "can be": "receives action",
    "requires": "has prerequisite",
    "involves": "has subevent",
    "begins with": "has first subevent",
    "ends with": "has last subevent",
    "makes one want to": "causes desire",
    "is done to": "motivated by goal",
    "is a way to": "manner of",
    "is a term of": "has context, domain topic",
    "is part of": "part holonym",
    "has the part": "part meronym",
    "is a member of": "member holonym",
    "has the member": "member meronym",
    "is in": "substance holonym",
    "is made of": "substance meronym",
}
_VERB_OF = {label: verb for verb, labels in _VERBS.items() for label in labels.split(", ")}
_PREPOSITIONS = ("of", "to", "for", "from", "by", "in", "with", "at", "on", "as")
_MAX_DEFINITION_WORDS = 24


def verb(label: str) -> str:
    """Turn a relation's label into a verb: "is used for" for "used for", "has size" for "size"."""
    if label in _VERB_OF:
        return _VERB_OF[label]
    first, *rest = label.split() or [IS_RELATED_TO]
    if first.endswith("s") and not first.endswith(("ss", "us")):  # "is a", "has", "treats"
        return label
    if rest and rest[-1] in _PREPOSITIONS:
        return f"is {label}"
    return label if rest else f"has {label}"


def closest_name(entity: Entity, words: str) -> str:
    """Return the entity's name that is closest to the mention, so that a reader can match them."""
    return max(
        [entity.label, *entity.aliases],
        key=lambda name: _prefix_similarity(names.key(name), names.key(words)),
    )


def _prefix_similarity(name: str, words: str) -> float:
    shared = Prefix.similarity(name, words)
    return shared / max(len(name), len(words)) if shared > 1 else 0.0


def gloss(entity: Entity, name: str) -> str:
    """Return the start of the definition, preceded by the label if the text used another name."""
    first = "".join(sentences(entity.definition)[:1]).split()
    opening = " ".join(first[:_MAX_DEFINITION_WORDS]).rstrip(".,;: ")
    return ", ".join(filter(None, [entity.label if name != entity.label else "", opening]))


def paragraph(facts: Sequence[Fact]) -> str:
    """Join facts into a paragraph: first the ties, then the other facts grouped by subject."""
    ties = [fact.sentence for fact in facts if fact.kind == "tie"]
    by_subject: dict[str, list[str]] = {}
    for fact in facts:
        if fact.kind != "tie":
            by_subject.setdefault(fact.subject, []).append(fact.predicate)
    return " ".join(
        [*ties, *(f"{name}: {'; '.join(predicates)}." for name, predicates in by_subject.items())]
    )
