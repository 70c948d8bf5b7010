"""A page that sums up a corpus: its commonest concepts and branches, by status.

Documents are counted as they come, so memory grows only with the number of distinct concepts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from knowgraft._support import html
from knowgraft._support.html.figures import inline_svg, new_axes
from knowgraft._support.report import shorten
from knowgraft.data.examples import Example
from knowgraft.data.results import Row
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.branches import Branch, child_ids, distinct_names

_SHOWN = 25
_CONTEXT = 70
_COLOURS = {
    "affirmed": "#1769c2",
    "historical": "#8ab8e8",
    "uncertain": "#e6ab2e",
    "hypothetical": "#4aa583",
    "other person": "#8b62b8",
    "negated": "#c8452f",
    "not checked": "#8d97a5",
}
_PRECEDENCE = ("other_person", "negated", "hypothetical", "uncertain", "historical")
"""A mention is counted once, under the first of these that holds."""


class _Quote(NamedTuple):
    document: str | int
    left: str
    words: str
    right: str


@dataclass
class _Concept:
    graph: KnowledgeGraph | None
    id: str
    mentions: Counter[str] = field(default_factory=Counter)
    documents: int = 0
    """How many documents affirm it."""
    quotes: dict[str, _Quote] = field(default_factory=dict)
    """The first mention with each status."""

    @property
    def name(self) -> str:
        return self.graph[self.id].label if self.graph else self.id


def summary_page(
    documents: Iterable[tuple[Example, Sequence[Row]]],
    graphs: Sequence[KnowledgeGraph],
    branches: Mapping[str, Branch],
) -> str:
    """Return the page. Without `branches`, those that divide the corpus are chosen."""
    count, concepts = _count(documents, graphs)
    totals = sum((concept.mentions for concept in concepts), Counter[str]())
    by_branch = _in_branches(concepts, branches) if branches else _main_branches(concepts)
    commonest = concepts[:_SHOWN]
    body = html.fill(
        "linking/summary.html",
        documents=count,
        distinct=len(concepts),
        totals=totals,
        colours={status: colour for status, colour in _COLOURS.items() if totals[status]},
        concepts=commonest,
        concept_plot=_bars([(concept.name, concept.mentions) for concept in commonest]),
        branch_plot=_bars(sorted(by_branch, key=lambda bar: -bar[1].total())[:_SHOWN]),
    )
    return html.document("Concepts in the corpus", body)


def _count(
    documents: Iterable[tuple[Example, Sequence[Row]]], graphs: Sequence[KnowledgeGraph]
) -> tuple[int, list[_Concept]]:
    """Return the number of documents, and the concepts with the most mentioned first."""
    count, concepts = 0, dict[tuple[str | None, str], _Concept]()
    for example, mentions in documents:
        count += 1
        affirmed = set()
        for mention in mentions:
            graph_name, id = key = mention.get("graph"), mention["id"]
            if key not in concepts:
                having = (g for g in graphs if graph_name in (None, g.name) and id in g)
                concepts[key] = _Concept(next(having, None), id)
            concept, status = concepts[key], _status(mention)
            concept.mentions[status] += 1
            if status not in concept.quotes:
                concept.quotes[status] = _quote(example, mention)
            if status in ("affirmed", "historical", "not checked") and key not in affirmed:
                affirmed.add(key)
                concept.documents += 1
    return count, sorted(concepts.values(), key=lambda concept: -concept.mentions.total())


def _status(mention: Row) -> str:
    if mention.get("negated") is None:
        return "not checked"
    return next(filter(mention.get, _PRECEDENCE), "affirmed").replace("_", " ")


def _quote(example: Example, mention: Row) -> _Quote:
    text = (example.texts + example.choices)[mention.get("segment", 0)]
    start, end = mention["start"], mention["end"]
    left, right = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        left = "…" + left.split(" ", 1)[-1]
    if end + _CONTEXT < len(text):
        right = right.rsplit(" ", 1)[0] + "…"
    return _Quote(example.id, left, text[start:end], right)


_Bars = list[tuple[str, Counter[str]]]


def _in_branches(concepts: list[_Concept], branches: Mapping[str, Branch]) -> _Bars:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for concept in concepts:
        for name, branch in branches.items():
            if concept.graph and branch.holds({"graph": concept.graph.name, "id": concept.id}):
                totals[name] += concept.mentions
    return list(totals.items())


def _main_branches(concepts: list[_Concept]) -> _Bars:
    """Count the roots, but replace a node that holds over half the mentions by its children."""
    bars: _Bars = []
    for graph in dict.fromkeys(concept.graph for concept in concepts if concept.graph):
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        mentioned = [concept for concept in concepts if concept.graph is graph]
        for concept in mentioned:
            id = graph[concept.id].id
            for node in (id, *graph.ancestors(id)):
                totals[node] += concept.mentions
        level = [id for id in totals if not graph.ancestors(id)]
        if len(level) == len(totals):  # no hierarchy
            continue
        half = sum(concept.mentions.total() for concept in mentioned) / 2
        visited = set(level)
        while level:
            top = max(level, key=lambda id: totals[id].total())
            below = [id for id in child_ids(graph, top) if id in totals and id not in visited]
            if not below or totals[top].total() <= half:
                break
            level.remove(top)
            level += below
            visited.update(below)
        bars += zip(distinct_names(graph, level), (totals[id] for id in level), strict=True)
    return bars


def _bars(bars: _Bars) -> html.Html | None:
    """Draw a bar for each name, divided by status."""
    if not bars:
        return None
    axes = new_axes(420, 22 * len(bars))
    places, ends = range(len(bars)), [0] * len(bars)
    for status, colour in _COLOURS.items():
        widths = [counts[status] for _, counts in bars]
        drawn = axes.barh(places, widths, left=ends, color=colour, height=0.7)
        ends = [end + width for end, width in zip(ends, widths, strict=True)]
    axes.bar_label(drawn, [f"{end:,}" for end in ends], padding=4)
    axes.set_yticks(places, [shorten(name, 44) for name, _ in bars])
    axes.set(xticks=[], xlim=(0, 1.15 * max(ends)), ylim=(len(bars) - 0.5, -0.5))
    return inline_svg(axes)
