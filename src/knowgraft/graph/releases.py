"""What became of each id in a new release of a graph, and how two releases differ."""

import re
from collections import defaultdict
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from knowgraft._support.text_columns import strings
from knowgraft.graph.ids import id_parts, is_spelling_of, known_as, resolve
from knowgraft.graph.opening import open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.text import names


class Succession(NamedTuple):
    state: Literal["current", "replaced", "split", "retired", "unknown"]
    ids: tuple[str, ...] = ()
    """The one successor, the parts of a split, or the ids to consider for a retired one."""


class GraphDiff(TypedDict):
    added: list[str]
    removed: list[str]
    """The ids that have no successor, or several."""
    merged: dict[str, str]
    renamed: dict[str, dict[str, str]]
    """For each id, its `old` label and its `new` one."""
    moved: dict[str, dict[str, list[str]]]
    """For each id, its `old` parents and its `new` ones."""


class Release:
    """A graph's new release. The old one, if it is given, shows merges that the new one omits."""

    def __init__(self, new: KnowledgeGraph, old: KnowledgeGraph | None = None) -> None:
        self.new, self.old = new, old
        self._known: dict[str, Succession] = {}

    def succession(self, id: str) -> Succession:
        """Return what became of an id. Its successors are spelt in the way that it is."""
        id = _without_surrogates(id)
        if id not in self._known:
            is_current = self.new.index(id) is not None
            self._known[id] = Succession("current") if is_current else self._follow(id)
        return self._known[id]

    def current_id(self, id: str) -> str | None:
        """Return an id's one successor, or None if it was retired or split. Any other id stays."""
        state, ids = self.succession(id)
        if state in ("retired", "split"):
            return None
        return ids[0] if state == "replaced" else id

    def is_exact(self, id: str) -> bool:
        """Tell whether either release has or had an id in just this spelling."""
        id = _without_surrogates(id)
        is_listed = any(id in known_as(self.new, node) for node in resolve(self.new, id))
        return is_listed or self._former_id(id) == id

    def was_id(self, id: str) -> bool:
        """Tell whether an id, in any spelling, is retired or is in the old release."""
        return self._former_id(id) is not None

    def is_retired(self, id: str) -> bool:
        """Tell whether the new release itself lists an id as retired."""
        return id in self._retired_rows

    def _follow(self, id: str) -> Succession:
        former, nodes = self._former_id(id), resolve(self.new, id)
        listed = [k for node in nodes for k in known_as(self.new, node) if is_spelling_of(id, k)]
        if former == id and id not in listed:  # only a loose reading gave those nodes
            nodes = ()
        if not nodes:
            return self._without_record(id, former) if former else Succession("unknown")
        known, own_ids = id if id in listed else listed[0], self.new.column("id", nodes)
        # An id of another scheme, such as a catalogue number, is still in use beside the node's.
        is_former = known == former or _scheme(known) in map(_scheme, own_ids)
        if known in own_ids or not is_former:
            return Succession("current")
        successors = tuple(self._spelt_like(node, id, known) for node in nodes)
        return Succession("replaced" if len(nodes) == 1 else "split", successors)

    def _without_record(self, id: str, former: str) -> Succession:
        """Follow an id for which the new release states no successor.

        It was merged if the old release shows that its label has passed to another entity.
        """
        name, suggested = "", []
        if self.new.retired is not None and former in self._retired_rows:
            [row] = self.new.retired.slice(self._retired_rows[former], 1).to_pylist()
            name, suggested = row["name"], self.new.indices(row["consider"]).tolist()
        heirs = []
        if self.old is not None and not suggested and self.old.index(former) is not None:
            name = self.old[former].label
            namesakes = self.old.column("id", _named(self.old, name))
            had_it = {node for other in namesakes for node in resolve(self.new, other)}
            heirs = [node for node in _named(self.new, name) if node not in had_it]
        nodes = heirs or suggested or _named(self.new, name)
        ids = tuple(self._spelt_like(node, id, former) for node in nodes)
        return Succession("retired" if not heirs else "replaced" if len(ids) == 1 else "split", ids)

    def _former_id(self, id: str) -> str | None:
        """Return the id, as the graphs spell it, if it is retired or is in the old release."""
        found = list(self._retired_by_code.get(id_parts(id).code, ()))
        if self.old is not None:
            found += self.old.column("id", resolve(self.old, id))
        spelt = {known for known in found if is_spelling_of(id, known)}
        return id if id in spelt else spelt.pop() if len(spelt) == 1 else None

    def _spelt_like(self, node: int, written: str, known: str) -> str:
        """Return a node's id in the scheme of `known`, and in the form that `written` gives it."""
        in_use = [id for id in known_as(self.new, node) if id not in self._retired_rows]
        successor = next((id for id in in_use if _scheme(id) == _scheme(known)), in_use[0])
        old, new = id_parts(known), id_parts(successor)
        place, start = written.lower().rfind(old.code), successor.lower().rfind(new.code)
        if written == known or old.prefix != new.prefix or min(place, start) < 0:
            return successor
        code = successor[start : start + len(new.code)]
        return written[:place] + code + written[place + len(old.code) :]

    @cached_property
    def _retired_rows(self) -> dict[str, int]:
        ids = () if self.new.retired is None else strings(self.new.retired["id"])
        return {id: row for row, id in enumerate(ids)}

    @cached_property
    def _retired_by_code(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for id in self._retired_rows:
            found[id_parts(id).code].append(id)
        return found


def _without_surrogates(id: str) -> str:
    """Replace the lone surrogates that JSON and stray bytes give, which no graph's id holds."""
    return id if id.isascii() else id.encode(errors="replace").decode()


def _scheme(id: str) -> str:
    """Return what the ids of one vocabulary share: a prefix, or else the letters before a digit."""
    prefix, code = id_parts(id)
    return prefix or re.split(r"\d", code)[0]


def _named(graph: KnowledgeGraph, name: str) -> list[int]:
    """Return the entities that have this name as their label or as an exact synonym."""

    def has_name(node: int) -> bool:
        entity = graph.entity(node)
        is_listed = names.key(name) in map(names.key, [entity.label, *entity.aliases])
        return is_listed and graph.synonym_scope(node, name) == "exact"

    return sorted(filter(has_name, graph.find(name))) if name else []


def graph_diff(old: Any, new: Any) -> GraphDiff:
    """List the ids that a new release of a graph added, removed, merged, renamed and moved.

    Args:
        old: The earlier release, in any form that `open_graph` takes.
        new: The later release.
    """
    old, new = open_graph(old), open_graph(new)
    release = Release(new, old)
    old_labels, new_labels = (dict(zip(g, g.column("label"), strict=True)) for g in (old, new))
    lost = {id: release.succession(id) for id in old_labels if id not in new_labels}
    # An id that is only spelt otherwise in the new release counts as merged into that spelling.
    merged = {
        id: ids[0] if state == "replaced" else new[id].id
        for id, (state, ids) in lost.items()
        if state == "replaced" or (state == "current" and id in new)
    }
    kept = [id for id in old_labels if id in new_labels]
    old_parents, new_parents = _parents(old), _parents(new)

    def has_moved(id: str) -> bool:
        followed = {merged.get(parent, parent) for parent in old_parents[id]}
        return old_parents[id] != new_parents[id] and followed - {id} != new_parents[id]

    return {
        "added": [id for id in new_labels if id not in old_labels],
        "removed": [id for id in lost if id not in merged],
        "merged": merged,
        "renamed": {
            id: {"old": old_labels[id], "new": new_labels[id]}
            for id in kept
            if old_labels[id] != new_labels[id]
        },
        "moved": {
            id: {"old": sorted(old_parents[id]), "new": sorted(new_parents[id])}
            for id in filter(has_moved, kept)
        },
    }


def _parents(graph: KnowledgeGraph) -> dict[str, set[str]]:
    ids, parents = list(graph), defaultdict(set)
    children, _, above = graph.edges(np.arange(len(graph)), graph.parent_types)
    for child, parent in zip(children.tolist(), above.tolist(), strict=True):
        parents[ids[child]].add(ids[parent])
    return parents
