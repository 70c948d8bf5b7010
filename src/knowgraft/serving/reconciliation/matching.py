"""Reconciler: rank the candidate nodes for each query."""

from collections.abc import Mapping
from functools import lru_cache
from statistics import fmean

import numpy as np

from knowgraft.graph import ids
from knowgraft.serving import nodes
from knowgraft.serving.finding import Hit, NodeFinder
from knowgraft.serving.reconciliation import properties
from knowgraft.serving.reconciliation.messages import (
    IdAndName,
    PropertyCondition,
    ReconcileCandidate,
    ReconcileQuery,
    ReconcileResult,
)
from knowgraft.serving.reconciliation.types import ANY_CONCEPT, NodeTypes

MAX_CANDIDATES = 100
_DEFAULT_CANDIDATES = 10
_CACHED_NODES = 20_000


class Reconciler:
    def __init__(self, finder: NodeFinder) -> None:
        self._finder, self._graph, self.types = finder, finder.graph, NodeTypes(finder)
        self._described = lru_cache(_CACHED_NODES)(self._describe)

    def __call__(self, queries: Mapping[str, ReconcileQuery]) -> dict[str, ReconcileResult]:
        hits: dict[str, list[Hit]] = {}
        # Queries are grouped by their number of hits, so that none changes another's answer.
        for count in {*map(_hits_wanted, queries.values())}:
            terms = {k: q.query or "" for k, q in queries.items() if _hits_wanted(q) == count}
            hits |= zip(terms, self._finder.match([*terms.values()], count), strict=True)
        return {key: {"result": self._ranked(queries[key], hits[key])} for key in queries}

    def _ranked(self, query: ReconcileQuery, hits: list[Hit]) -> list[ReconcileCandidate]:
        hits = hits if query.query else self._by_properties(query)
        if query.type_strict != "should":
            hits = [hit for hit in hits if self._has_types(hit.node, query)]
        fits = {hit.node: self._fit(hit.node, query) for hit in hits}
        hits = hits if query.query else [hit for hit in hits if fits[hit.node]]
        scores = {hit.node: hit.score * (1 + fits[hit.node]) / 2 for hit in hits}
        match = self._match(query, [hit for hit in hits if fits[hit.node] == 1])
        best = sorted(scores, key=lambda node: -scores[node])[: min(query.limit, MAX_CANDIDATES)]
        return [self._candidate(node, scores[node], node == match) for node in best]

    def _match(self, query: ReconcileQuery, fitting: list[Hit]) -> int | None:
        """Return the confident hit, or the only exact match that meets the query's conditions."""
        if sure := [hit.node for hit in fitting if hit.is_sure]:
            return sure[0]
        exact = {hit.node: hit for hit in self._finder.exact(query.query or "")}
        left = [exact[hit.node] for hit in fitting if hit.node in exact]
        is_settled = _is_narrowed(query) and len(exact) > len(left) == 1
        return left[0].node if is_settled and self._finder.is_synonym(left[0]) else None

    def _fit(self, node: int, query: ReconcileQuery) -> float:
        """Return the share of the query's conditions that the node meets."""
        met = [self._meets(node, condition) for condition in query.properties]
        if query.type_strict == "should":
            met.append(self._has_types(node, query))
        return fmean(met or [True])

    def _has_types(self, node: int, query: ReconcileQuery) -> bool:
        has = [self.types.members(id)[node] for id in query.types or [ANY_CONCEPT["id"]]]
        return all(has) if query.type_strict == "all" else any(has)

    def _meets(self, node: int, condition: PropertyCondition) -> bool:
        node_values = set()
        for value in properties.values(self._graph, node, condition.pid):
            entity = None if isinstance(value, str) else self._graph.entity(value)
            node_values |= {entity.id, entity.label, *entity.aliases} if entity else {str(value)}
        wanted = {text.strip().casefold() for text in condition.texts}
        return not wanted.isdisjoint(map(str.casefold, node_values))

    def _by_properties(self, query: ReconcileQuery) -> list[Hit]:
        """Return the nodes that the properties' values name, and their neighbours."""
        texts = [text for condition in query.properties for text in condition.texts]
        named = [hit.node for text in texts for hit in self._finder.exact(text)]
        named += [node for text in texts for node in ids.referring_to(self._graph, text)]
        near = self._graph.edges(np.array(named, np.int64), cap=MAX_CANDIDATES).neighbours
        found = [*dict.fromkeys([*named, *near.tolist()])][: 10 * MAX_CANDIDATES]
        return [Hit(node, 1.0, "") for node in found]

    def _candidate(self, node: int, score: float, is_match: bool) -> ReconcileCandidate:
        summary, types = self._described(node)
        return {
            "id": summary["id"],
            "name": summary["name"],
            "description": summary["definition"],
            "type": types,
            "score": round(100 * score, 1),
            "match": is_match,
        }

    def _describe(self, node: int) -> tuple[nodes.NodeSummary, list[IdAndName]]:
        return nodes.summary(self._graph, node), self.types.of(node)


def _is_narrowed(query: ReconcileQuery) -> bool:
    return bool(query.properties or {*query.types} - {ANY_CONCEPT["id"]})


def _hits_wanted(query: ReconcileQuery) -> int:
    is_usual = query.limit <= _DEFAULT_CANDIDATES and not _is_narrowed(query)
    return _DEFAULT_CANDIDATES if is_usual else MAX_CANDIDATES
