"""The decisions that a request brings, and the places where decided phrases stand."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypedDict

from knowgraft.graph.decisions import DECIDED, Decision, Decisions
from knowgraft.graph.phrase_keys import spelling
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.decided import DecidedPhrases
from knowgraft.serving.nodes import current_id

Given = tuple[tuple[str, str | None], ...]
"""Phrases, each with its id, or with None if it is never linked."""


class Place(TypedDict):
    start: int
    end: int


class Merged(NamedTuple):
    by_graph: list[Decisions]
    unknown: list[str]
    """The phrases whose ids no graph has. They are passed over."""


@lru_cache(4)
def merged(served: tuple[Decisions, ...], given: Given) -> Merged:
    """Add a request's decisions to those of each served graph, which they beat.

    A browser's decisions can outlive a release of the graph. So a replaced id follows its
    replacement, and an unknown id is no error.
    """
    if not given:
        return Merged([*served], [])
    graphs = [decisions.graph for decisions in served]
    current = {id: current_id(graphs, id) for _, id in given}
    known = [(phrase, id) for phrase, id in given if id is None or current[id]]
    by_graph = []
    for earlier in served:
        graph = earlier.graph
        own = [Decision(phrase, _own_id(graph, current[id])) for phrase, id in known]
        by_graph.append(Decisions(graph, [earlier, own]))
    return Merged(by_graph, [phrase for phrase, _ in {*given}.difference(known)])


def places(graph: KnowledgeGraph, phrases: Sequence[str], text: str) -> list[Place]:
    """Return the places in a text that a decision on any of these phrases would cover."""
    found = _matcher(graph, tuple(phrases)).overrule(text, []) if phrases else []
    return [{"start": m.start, "end": m.end} for m, _, match, _ in found if match == DECIDED]


def phrase_key(decisions: Decisions, phrase: str) -> str:
    """Return a key that two phrases share if a decision on one replaces a decision on the other."""
    key, apart = decisions.key(phrase), decisions.keys.are_told_apart
    if any(apart(phrase, case) for case in (phrase.lower(), phrase.upper(), phrase.capitalize())):
        return f"{key}|{phrase}"
    return f"{key}|{spelling(phrase)}" if apart(phrase, key) else key


@lru_cache(4)
def _matcher(graph: KnowledgeGraph, phrases: tuple[str, ...]) -> DecidedPhrases:
    any_id = graph.entity(0).id  # only the places of a phrase that is linked are sought
    return DecidedPhrases(Decisions(graph, [[Decision(phrase, any_id) for phrase in phrases]]))


def _own_id(graph: KnowledgeGraph, id: str | None) -> str | None:
    """Return the id as this graph has it. A phrase of another graph's is not linked in this one."""
    node = None if id is None else graph.index(id)
    return None if node is None else graph.entity(node).id
