"""Describe nodes in words. Stored vectors and models depend on each wording, so none may change."""

import re
from typing import NamedTuple

import numpy as np

from knowgraft.graph.store import KnowledgeGraph


class Wording(NamedTuple):
    outgoing: str
    """The template of a fact whose head is the node."""
    incoming: str
    """The template of a fact whose tail is the node. If it is empty, such facts are left out."""
    facts: int = 0
    aliases: int = 0
    in_full: bool = False
    """Whether facts follow a definition too. Otherwise they only stand in for a missing one."""


BRIEF = Wording("{relation} {other}", "", facts=3)
"""For text vectors."""
GLOSS = Wording("{other}", "{other}", facts=4, aliases=3, in_full=True)
"""For telling senses apart."""
INLINE = Wording(" {relation} {other}", " {other} {relation}")
"""For facts that follow a mention in its text."""


_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=[。！？])|\n+")


def sentences(definition: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(definition) if part.strip()]


def description(graph: KnowledgeGraph, index: int, wording: Wording = BRIEF) -> str:
    """Describe a node, as in "kettle: a pot for boiling water" or "Halden 40: is a kettle"."""
    return descriptions(graph, np.array([index]), wording)[0]


def descriptions(
    graph: KnowledgeGraph, entities: np.ndarray, wording: Wording = BRIEF
) -> list[str]:
    names, texts = graph.column("label", entities), graph.column("definition", entities)
    with_facts = [at for at, definition in enumerate(texts) if wording.in_full or not definition]
    found = graph.facts_of(entities[with_facts], wording.facts)
    for at, facts in zip(with_facts, found, strict=True):
        worded = _worded(facts, names[at], wording)
        if wording.in_full:
            texts[at] += "; " + ", ".join(dict.fromkeys(worded))
        else:
            texts[at] = ", ".join(worded)
    if wording.aliases:
        both = zip(names, graph.column("aliases", entities), strict=True)
        names = [", ".join([label, *aliases[: wording.aliases]]) for label, aliases in both]
    return [f"{name}: {text}" if text else name for name, text in zip(names, texts, strict=True)]


def phrases(graph: KnowledgeGraph, index: int, wording: Wording) -> list[str]:
    """Return the node's facts, each without the node's own name."""
    return _worded(graph.facts(index, wording.facts), graph.entity(index).label, wording)


def _worded(facts: list[tuple[str, str, str]], label: str, wording: Wording) -> list[str]:
    found = []
    for head, relation, tail in facts:
        template, other = (wording.outgoing, tail) if head == label else (wording.incoming, head)
        found.append(template.format(relation=relation, other=other))
    return list(filter(None, found))
