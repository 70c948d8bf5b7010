"""Relations as the verbs of sentences. Stored models rest on this wording as it is."""

from collections.abc import Sequence

from rapidfuzz.distance import Prefix

from knowgraft.graph.descriptions import sentences
from knowgraft.graph.store import Entity
from knowgraft.retrieval.records import Fact
from knowgraft.text import names

ABOVE, BELOW, SAME = "is a kind of", "includes", "means"
VAGUE, FORM = "is related to", "comes from the word"
_VERBS = {
    ABOVE: "hypernym, subclass of, sub class of, subtype of, kind of, type of",
    "is a": "isa, instance hypernym, instance of, type, has type, generalizations",
    "is under": "parent, has parent, child of, broader, narrower than",
    VAGUE: "related to, related, derivationally related form, also see, see also",
    FORM: "form of, derived from, etymologically related to, etymologically derived from",
    SAME: "synonym",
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
_WORDS_OF_A_DEFINITION = 24


def verb(label: str) -> str:
    """ "used for" gives "is used for", and a table's column "finish" gives "has finish"."""
    if label in _VERB_OF:
        return _VERB_OF[label]
    first, *rest = label.split() or [VAGUE]
    if first.endswith("s") and not first.endswith(("ss", "us")):  # "is a", "has", "treats"
        return label
    if rest and rest[-1] in _PREPOSITIONS:
        return f"is {label}"
    return label if rest else f"has {label}"


def name_like(entity: Entity, words: str) -> str:
    """The entity's name that the text used, so that a reader can tell which mention is meant."""
    return max(
        [entity.label, *entity.aliases],
        key=lambda name: _likeness(names.key(name), names.key(words)),
    )


def _likeness(name: str, words: str) -> float:
    shared = Prefix.similarity(name, words)
    return shared / max(len(name), len(words)) if shared > 1 else 0.0


def meaning(entity: Entity, name: str) -> str:
    """The label, if the text used another name, and how the definition begins."""
    first = "".join(sentences(entity.definition)[:1]).split()
    begun = " ".join(first[:_WORDS_OF_A_DEFINITION]).rstrip(".,;: ")
    return ", ".join(filter(None, [entity.label if name != entity.label else "", begun]))


def paragraph(facts: Sequence[Fact]) -> str:
    """Ties as sentences, then the rest under each subject's name, which spares repeating it."""
    ties = [fact.sentence for fact in facts if fact.kind == "tie"]
    by_subject: dict[str, list[str]] = {}
    for fact in facts:
        if fact.kind != "tie":
            by_subject.setdefault(fact.subject, []).append(fact.predicate)
    return " ".join([*ties, *(f"{name}: {'; '.join(own)}." for name, own in by_subject.items())])
