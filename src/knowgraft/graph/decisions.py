"""Decisions: the node that a phrase stands for, or that it is never linked."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.reuse import Immutable
from knowgraft.graph import ids
from knowgraft.graph.decision_tables import (
    NO,
    YES,
    DecisionRow,
    as_answer,
    as_sources,
    id_readings,
    is_path,
    read_rows,
)
from knowgraft.graph.phrase_keys import PhraseKeys, spelling
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.text.opposites import without_denial

MODEL_LABELLED = "model-labelled"
"""How `decided_by` starts in a row that a model filled in."""
DECIDED = "decided"
"""The `match` of a mention, and the `reason` of an answer, that a decision gave."""
_BUILD, _STORED = "the graph's build", "the model"
_MOST_PROBLEMS = 10
_CACHED_PHRASES = 1 << 16


class Decision(NamedTuple):
    phrase: str
    id: str | None
    """The node's current id, or None if the phrase is never linked."""
    decided_by: str = ""
    where: str = ""
    """The file and the row."""

    @property
    def is_model_labelled(self) -> bool:
        return self.decided_by.casefold().startswith(("model-label", "model label"))


class Decisions(Immutable):
    """The decisions that hold for one graph, as `read_decisions` gives them. They never change."""

    def __init__(self, graph: KnowledgeGraph, tables: Iterable[Iterable[Decision]] = ()) -> None:
        """Merge tables of decisions. A later one wins, but no model's row beats a person's."""
        self.graph = graph
        self._by_key: dict[str, list[Decision]] = {}
        for table in tables:
            for key, later in _by_key(table, self.keys).items():
                self._by_key[key] = self._merged(self._by_key.get(key, []), later)

    def __reduce__(self) -> tuple[Any, ...]:
        return Decisions, (self.graph, [list(self)])

    def __iter__(self) -> Iterator[Decision]:
        return (decision for decisions in self._by_key.values() for decision in decisions)

    def __len__(self) -> int:
        return sum(map(len, self._by_key.values()))

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __contains__(self, phrase: str) -> bool:
        return self.find(phrase) is not None

    def __repr__(self) -> str:
        return f"<Decisions for {self.graph.name}: {len(self):,} phrases>"

    @cached_property
    def keys(self) -> PhraseKeys:
        return PhraseKeys(self.graph)

    def key(self, phrase: str) -> str:
        """Return the key under which a phrase's inflections and cases are one."""
        return self.keys.key(phrase)

    def find(self, phrase: str) -> Decision | None:
        """Return the decision that covers a phrase, or None. The same spelling comes first."""
        return self._cached_find(phrase) if self._by_key else None

    @cached_property
    def _cached_find(self) -> Callable[[str], Decision | None]:
        return lru_cache(_CACHED_PHRASES)(self._find)

    def _find(self, phrase: str) -> Decision | None:
        for key in self.keys.covering_keys(phrase):
            listed = self._by_key.get(key, ())
            covering = [one for one in listed if not self.keys.are_told_apart(one.phrase, phrase)]
            if covering:
                return max(covering, key=lambda one: _sameness(one.phrase, phrase))
        return None

    def rows(self) -> list[dict[str, str]]:
        """Return the decisions as a table that `read_decisions` reads again.

        Those that the graph was built with are left out.
        """
        return [
            {"phrase": one.phrase, "decision": one.id or NO, "decided_by": one.decided_by}
            for one in self.beyond_the_build()
        ]

    def beyond_the_build(self) -> list[Decision]:
        return [one for one in self if one.where != _BUILD]

    def _merged(self, earlier: list[Decision], later: list[Decision]) -> list[Decision]:
        def without(losers: list[Decision], winners: list[Decision]) -> list[Decision]:
            apart = self.keys.are_told_apart
            return [one for one in losers if all(apart(one.phrase, w.phrase) for w in winners)]

        by_people = [one for one in [*earlier, *later] if not one.is_model_labelled]
        by_models = [one for one in later if one.is_model_labelled]
        later = [one for one in later if not one.is_model_labelled] + without(by_models, by_people)
        return without(earlier, later) + later


def read_decisions(given: Any, graph: KnowledgeGraph) -> Decisions:
    """Read decisions, and check them against a graph.

    `given` is a file, a dict from phrases to ids (None for "no"), rows, a DataFrame or `Decisions`.
    It may also be a list of these, in which later ones win. All win over the decisions that
    the graph carries, which the result holds too.
    """
    return read_decisions_by_graph(given, [graph])[0]


def read_decisions_by_graph(given: Any, graphs: Sequence[KnowledgeGraph]) -> list[Decisions]:
    """Read decisions for several graphs. An id holds in its own graph, and "no" holds in all."""
    sources = as_sources(given)
    if not sources:
        return [graph.decisions for graph in graphs]
    if len(sources) == len(graphs) and all(map(_is_complete_for, sources, graphs)):
        return sources
    tables = [_read_table(source, graphs) for source in sources]
    return [
        Decisions(graph, [graph.decisions, *(table[place] for table in tables)])
        for place, graph in enumerate(graphs)
    ]


def with_decisions(graphs: Sequence[KnowledgeGraph], given: Any) -> list[KnowledgeGraph]:
    """Return copies of graphs that carry these decisions. Whatever uses a graph obeys them."""
    if not as_sources(given):
        return list(graphs)
    places = [place for place, graph in enumerate(graphs) if graph.about.kind != "words"]
    if not places:
        raise KnowgraftError(
            "Decisions link phrases to the nodes of a graph, and there is none here. Give a graph, "
            "or leave out --decisions."
        )
    found = list(graphs)
    read = read_decisions_by_graph(given, [graphs[place] for place in places])
    for place, decisions in zip(places, read, strict=True):
        rows = [list(one[:3]) for one in decisions.beyond_the_build()]
        found[place] = graphs[place].with_metadata(decisions=rows)
    return found


def carried_decisions(graph: KnowledgeGraph) -> Decisions:
    """Return the decisions in a graph's metadata. An alias of several nodes is only their name."""
    meanings: dict[str, set[str | None]] = {}
    listed = []
    for phrase, id, decided_by in graph.about.listed:
        for current in [None] if id is None else graph.column("id", ids.resolve(graph, id)):
            listed.append(Decision(phrase, current, decided_by, _BUILD))
            meanings.setdefault(spelling(phrase), set()).add(current)
    aliases = [one for one in listed if one.id and len(meanings[spelling(one.phrase)]) == 1]
    rejected = [one for one in listed if one.id is None]
    stored = [Decision(phrase, id, by, _STORED) for phrase, id, by in graph.about.decisions]
    return Decisions(graph, [aliases, rejected, stored])


def decision_files(given: Any) -> list[Any]:
    """Return the files among some decisions, which an output must not replace."""
    return list(filter(is_path, as_sources(given)))


def _is_read_for(source: Any, graph: KnowledgeGraph) -> bool:
    return isinstance(source, Decisions) and source.graph.path == graph.path


def _is_complete_for(source: Any, graph: KnowledgeGraph) -> bool:
    """Tell whether decisions were read for this graph, and so hold those that it carries."""
    return _is_read_for(source, graph) and source.graph.about.decisions == graph.about.decisions


def _additions(source: Decisions, graph: KnowledgeGraph) -> list[Decision]:
    """Return what some decisions add to those that a graph carries."""
    if not _is_read_for(source, graph):
        return []
    has_stored = _is_complete_for(source, graph)
    return [one for one in source.beyond_the_build() if not (has_stored and one.where == _STORED)]


def _read_table(source: Any, graphs: Sequence[KnowledgeGraph]) -> list[list[Decision]]:
    """Return one table's decisions for each graph, or raise an error that lists its problems."""
    if isinstance(source, Decisions):
        if any(_is_read_for(source, graph) for graph in graphs):
            return [_additions(source, graph) for graph in graphs]
        source = source.rows()
    by_graph: list[list[Decision]] = [[] for _ in graphs]
    problems = []
    for row in read_rows(source, lambda cell: any(_by_id(graph, cell) for graph in graphs)):
        try:
            for place, id in _resolve(row, graphs).items():
                denied = (
                    row.negated and id and without_denial(row.phrase, graphs[place].languages[0])
                )
                by_graph[place].append(
                    Decision(denied or row.phrase, id, row.decided_by, row.where)
                )
        except KnowgraftError as error:
            problems.append(f"{row.where}: {error}")
    for graph, decisions in zip(graphs, by_graph, strict=True):
        problems += _conflicts(decisions, PhraseKeys(graph))
    if problems := list(dict.fromkeys(problems)):
        more = len(problems) - _MOST_PROBLEMS
        rest = [f"There are {more:,} more problems."] if more > 0 else []
        raise KnowgraftError("\n".join([*problems[:_MOST_PROBLEMS], *rest]))
    return by_graph


def _resolve(row: DecisionRow, graphs: Sequence[KnowledgeGraph]) -> dict[int, str | None]:
    """Return a row's id, or None for "no", by the place of each graph that it holds for."""
    cell = row.decision
    answer = as_answer(cell, is_id=any(graph.index(cell) is not None for graph in graphs))
    if answer == NO:
        return dict.fromkeys(range(len(graphs)))
    if answer == YES and not (cell := row.proposed):
        raise KnowgraftError(f"{row.phrase!r} has no proposed id to say yes to. Give an id, or no.")
    for find in (_by_id, _by_label):
        found = {i: graph.column("id", find(graph, cell)) for i, graph in enumerate(graphs)}
        if several := next((choices for choices in found.values() if len(choices) > 1), None):
            raise KnowgraftError(
                f"{cell!r} stands for several nodes: {listing(several)}. Give one."
            )
        if any(found.values()):
            return {place: choices[0] for place, choices in found.items() if choices}
    searched = listing(graph.name for graph in graphs)
    raise KnowgraftError(f"no node of {searched} has the id {cell!r}. Give an id, yes or no.")


def _by_id(graph: KnowledgeGraph, cell: str) -> tuple[int, ...]:
    """Resolve an id, also one that was replaced, or that is written as "ID name" or "name (ID)"."""
    readings = id_readings(cell)
    return next(filter(None, (ids.resolve_code(graph, id) for id in readings)), ())


def _by_label(graph: KnowledgeGraph, cell: str) -> tuple[int, ...]:
    label = cell.casefold()
    return tuple(node for node in graph.find(cell) if graph.entity(node).label.casefold() == label)


def _conflicts(decisions: list[Decision], keys: PhraseKeys) -> Iterator[str]:
    """Describe the rows of one table that decide the same spelling in different ways."""
    first: dict[tuple[str, str, bool], Decision] = {}
    for one in decisions:
        same = keys.key(one.phrase), spelling(one.phrase), one.is_model_labelled
        other = first.setdefault(same, one)
        if other.id != one.id and not keys.are_told_apart(one.phrase, other.phrase):
            yield (
                f"{one.where}: {one.phrase!r} is decided as {one.id or NO}, but as "
                f"{other.id or NO} at {other.where}. Keep one of the rows."
            )


def _by_key(table: Iterable[Decision], keys: PhraseKeys) -> dict[str, list[Decision]]:
    grouped: dict[str, list[Decision]] = {}
    for one in {(one.phrase, one.is_model_labelled): one for one in table}.values():
        grouped.setdefault(keys.key(one.phrase), []).append(one)
    return grouped


def _sameness(one: str, other: str) -> tuple[bool, bool]:
    return one == other, spelling(one) == spelling(other)
