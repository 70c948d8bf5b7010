"""Find the names that several graphs share, and about which they contradict each other.

- Kind: neither entity's parent is among the other's ancestors, and they share no second name and
  no long word of their definitions.
- A relation: it is an attribute in both graphs, and the values differ.
- Definition: nothing else can be compared, and the definitions share no content word.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from knowgraft._support.batching import batched
from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.relations import direction
from knowgraft.graph.store import LOOSE, KnowledgeGraph
from knowgraft.text import names

KIND, DEFINITION = "kind", "definition"
_DEPTH, _MOST_SENSES, _MOST_VALUES = 6, 8, 8
_NAMES_AT_ONCE = 4096
_SINGLE_VALUED = 0.95
"""A relation is an attribute if this share of its heads have one value."""
_CONTENT_WORD, _LONG_WORD = 4, 7  # letters


class Claim(TypedDict):
    graph: str
    id: str
    says: str


class Conflict(TypedDict):
    name: str
    about: str
    """kind, definition, or a relation that has one value."""
    claims: list[Claim]
    """What each of two graphs says of its likeliest entity of that name."""


@dataclass
class _Profile:
    """What a graph says of an entity, in a form that can be compared across graphs."""

    id: str
    label: str
    names: set[str]
    says: dict[str, list[str]] = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    """The keys of its ancestors' names."""


def shared_names(graphs: Sequence[KnowledgeGraph]) -> tuple[int, list[Conflict]]:
    """Count the names that are in several graphs, and list those on which two graphs disagree."""
    shared: set[str] = set()
    conflicts: list[Conflict] = []
    for pair in itertools.combinations(graphs, 2):
        smaller, larger = sorted(pair, key=lambda graph: len(graph.keys))
        keys = [
            key
            for key in smaller.keys.iterkeys()
            if key in larger.keys and all(_senses(graph, key) for graph in pair)
        ]
        shared.update(keys)
        conflicts += _conflicts(pair, sorted(keys))
    return len(shared), conflicts


def _senses(graph: KnowledgeGraph, key: str) -> list[int]:
    return [entity for entity, _, flags in graph.postings(key) if not flags & LOOSE][:_MOST_SENSES]


def _conflicts(pair: Sequence[KnowledgeGraph], keys: list[str]) -> Iterator[Conflict]:
    """Yield the conflicts. A name with several senses has one only if no two senses agree."""
    attributes = list(map(_attributes, pair))
    for part in batched(keys, _NAMES_AT_ONCE):
        sides = (_profiles(*side, part) for side in zip(pair, attributes, strict=True))
        for key, ours, theirs in zip(part, *sides, strict=True):
            if all(_disputed(*senses) for senses in itertools.product(ours, theirs)):
                firsts = ours[0], theirs[0]
                about = _disputed(*firsts)
                yield {
                    "name": next((p.label for p in firsts if names.key(p.label) == key), key),
                    "about": about,
                    "claims": [
                        {"graph": graph.name, "id": first.id, "says": ", ".join(first.says[about])}
                        for graph, first in zip(pair, firsts, strict=True)
                    ],
                }


def _disputed(one: _Profile, other: _Profile) -> str:
    """Return the first topic on which they differ, or "". Definitions count only if alone."""
    topics = [topic for topic in one.says if topic in other.says]
    for topic in topics:
        ours, theirs = ({*map(names.key, side.says[topic])} for side in (one, other))
        if topic == KIND:  # one may only be more precise than the other
            agrees = bool(ours & other.kinds or theirs & one.kinds) or _are_one_thing(one, other)
        elif topic == DEFINITION:
            agrees = len(topics) > 1 or _share_a_word(one, other, _CONTENT_WORD)
        else:
            agrees = bool(ours & theirs)
        if not agrees:
            return topic
    return ""


def _are_one_thing(one: _Profile, other: _Profile) -> bool:
    """Tell whether they are one thing, which two hierarchies file under different headings."""
    return len(one.names & other.names) > 1 or _share_a_word(one, other, _LONG_WORD)


def _share_a_word(one: _Profile, other: _Profile, letters: int) -> bool:
    ours, theirs = (names.key(*side.says.get(DEFINITION, [""])).split() for side in (one, other))
    return any(len(word) >= letters for word in set(ours).intersection(theirs))


def _attributes(graph: KnowledgeGraph) -> list[str]:
    """List the single-valued relations. No others can conflict: a drug treats many diseases."""
    relations, arrays = graph.about.relations, graph.arrays
    is_single = np.diff(arrays.run_edges) == 1
    singles, runs = (np.bincount(arrays.run_types, w, len(relations)) for w in (is_single, None))
    return [
        name
        for place, name in enumerate(relations)
        if not direction(name) and singles[place] >= _SINGLE_VALUED * runs[place]
    ]


def _profiles(
    graph: KnowledgeGraph, attributes: list[str], keys: list[str]
) -> list[list[_Profile]]:
    senses = [_senses(graph, key) for key in keys]
    entities = np.unique(np.concatenate(senses))
    ids, entity_labels = (graph.column(name, entities) for name in ("id", "label"))
    profiles = list(map(_Profile, ids, entity_labels, _name_keys(graph, entities)))

    owners, above, distances = ancestors(graph, entities, _DEPTH)
    distinct, places = np.unique(above, return_inverse=True)
    labels, known_as = graph.column("label", distinct), _name_keys(graph, distinct)
    for owner, place, distance in zip(owners, places, distances, strict=True):
        profiles[owner].kinds |= known_as[place]
        if distance == 1:
            profiles[owner].says.setdefault(KIND, []).append(labels[place])

    owners, kinds, values = graph.edges(entities, attributes, _MOST_VALUES)
    for owner, kind, value in zip(owners, kinds, graph.column("label", values), strict=True):
        profiles[owner].says.setdefault(graph.relation_label(attributes[kind]), []).append(value)
    for profile, definition in zip(profiles, graph.column("definition", entities), strict=True):
        profile.says |= {DEFINITION: [definition]} if definition else {}
    by_entity = dict(zip(entities.tolist(), profiles, strict=True))
    return [[by_entity[entity] for entity in group] for group in senses]


def _name_keys(graph: KnowledgeGraph, entities: np.ndarray) -> list[set[str]]:
    labels, aliases = (graph.column(name, entities) for name in ("label", "aliases"))
    return [{*map(names.key, [one, *more])} for one, more in zip(labels, aliases, strict=True)]
