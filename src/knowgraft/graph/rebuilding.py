"""Open a new version of a graph as the old one was built, and with the old one's decisions."""

from dataclasses import replace
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.options import build
from knowgraft._support.report import log
from knowgraft.graph import ids
from knowgraft.graph.decision_tables import NO
from knowgraft.graph.opening import is_built, open_graph
from knowgraft.graph.options import FILTERS, GraphOptions
from knowgraft.graph.store import KnowledgeGraph, StoredDecision


def open_edited(source: Any, old: KnowledgeGraph) -> KnowledgeGraph:
    """Open a graph, and build a source with the options that `old` was built with."""
    return _open_with_options(source, old)[0]


def with_decisions_of(old: KnowledgeGraph, new: KnowledgeGraph, source: Any) -> KnowledgeGraph:
    """Give `new`, which was opened from `source`, the lists and the decisions of `old`.

    A graph that was built with lists of its own keeps those, and its own decisions win.
    """
    listed = [*old.about.listed, *([term, None, ""] for term in old.about.never_link)]
    if listed and not (new.about.listed or new.about.never_link):
        rows = _migrated(listed, new)
        if is_built(source):
            new = new.with_metadata(listed=rows)
        else:  # aliases are names too, which only a build can index
            new = open_graph(
                source, replace(_open_with_options(source, old)[1], aliases=_table(rows))
            )
    if not old.about.decisions:
        return new
    inherited = new.with_metadata(decisions=_migrated(old.about.decisions, new))
    return inherited.with_decisions(_table(new.about.decisions))


def _open_with_options(source: Any, old: KnowledgeGraph) -> tuple[KnowledgeGraph, GraphOptions]:
    """Try all the stored options, and then fewer, as the new version may have another format."""
    stored, plain = old.about.build_options, GraphOptions(language=old.about.language)
    filters = {name: value for name, value in stored.items() if name in FILTERS}
    problem = None
    for values in filter(None, [stored, filters if filters != stored else {}]):
        options = build(GraphOptions, values | {"language": plain.language})
        try:
            return open_graph(source, options), options
        except KnowgraftError as error:
            problem = error
    graph = open_graph(source, plain)
    if filters:
        log.warning(f"{graph.name} is built without the options {listing(filters)}: {problem}")
    return graph, plain


def _migrated(rows: list[StoredDecision], new: KnowledgeGraph) -> list[StoredDecision]:
    """Let each id follow its replacement. Leave out, with a warning, those that have none."""
    kept, lost = [], []
    for phrase, id, decided_by in rows:
        nodes = () if id is None else ids.resolve(new, id)
        if id is None or len(nodes) == 1:
            kept.append([phrase, id and new.entity(nodes[0]).id, decided_by])
        else:
            lost.append(f"{phrase} ({id})")
    if lost:
        log.warning(
            f"{len(lost):,} aliases and decisions are left out, as {new.name} lacks their ids: "
            f"{listing(lost)}."
        )
    return kept


def _table(rows: list[StoredDecision]) -> list[dict[str, Any]]:
    return [{"phrase": text, "decision": id or NO, "decided_by": by} for text, id, by in rows]
