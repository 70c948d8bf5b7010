"""NodeFinder: the server's search. It ranks as `lookup` does, and completes half-typed names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.graph import ids
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.answers import TermAnswer
from knowgraft.mapping.decided import decided_answers
from knowgraft.mapping.index import TermIndex
from knowgraft.tasks.labels.naming import values_by_key
from knowgraft.text import names

_AMBIGUOUS_SCORE, _COMPLETION_SCORE, _MIN_SCORE = 0.95, 0.5, 0.005
_LIKELY, _SURE_CONFIDENCE = 0.5, 0.9
_MAX_WORDS = 24


class Hit(NamedTuple):
    node: int
    score: float
    """From 0 to 1: how well the node fits, whatever the other hits are."""
    name: str
    """The node's name that fits."""
    is_sure: bool = False
    """Whether the node may be taken for the term with no review."""
    is_negated: bool = False
    """Whether the term denies the node."""
    is_completion: bool = False
    """Whether the term is taken as the start of a name or an id, which its score says little of."""

    @property
    def is_weak(self) -> bool:
        """Whether the node is more likely wrong than right."""
        return self.score < _LIKELY and not self.is_completion


class NodeFinder:
    """The first search opens the index, on another thread. With none, only words are compared."""

    def __init__(self, graph: KnowledgeGraph, open_index: Callable[[], TermIndex | None]) -> None:
        self.graph, self._decisions, self._open_index = graph, graph.decisions, open_index

    def complete(self, typed: str, count: int) -> list[Hit]:
        """Return the hits for a search box. It waits for the index only if it has no other hits."""
        exact = self.exact(typed)
        completed = [*self._completions(typed, count), *self._id_completions(typed, count)]
        completed = [hit._replace(is_completion=True) for hit in completed]
        can_rank = self._index.done() or not (exact or completed)
        ranked = self.match([typed], count)[0] if can_rank else []
        sure = [hit for hit in ranked if hit.is_sure]
        return _distinct([*exact, *sure, *completed, *ranked])[:count]

    def match(self, terms: Sequence[str], count: int) -> list[list[Hit]]:
        """Return the hits for each whole term, best first."""
        if (index := self._index.result()) is None:
            found = ([*self.exact(term), *self._completions(term, count)] for term in terms)
            return [_distinct(hits)[:count] for hits in found]
        examples = [Example(0, (term,), marked=((0, len(term)),)) for term in terms]
        answered = decided_answers(index, examples, count, _SURE_CONFIDENCE, self._decisions)
        return [self._hits(answer)[:count] for answer in answered]

    def exact(self, term: str) -> list[Hit]:
        """Return the nodes with this name or id. Of several, the only one so labelled is sure."""
        graph, term = self.graph, term.strip()
        if (decision := self._decisions.find(term)) and decision.id:
            return [Hit(node, 1.0, term, True) for node in graph.indices([decision.id]).tolist()]
        nodes = [*graph.find(term), *self._values.get(names.key(term), ())]
        if not nodes and _is_like_an_id(term):
            nodes = [*ids.resolve(graph, term)]
        labelled = [n for n in nodes if graph.entity(n).label.casefold() == term.casefold()]
        hits = _distinct(Hit(node, _AMBIGUOUS_SCORE, term) for node in [*labelled, *nodes])
        if len(set(labelled or nodes)) == 1 and not decision and self.is_synonym(hits[0]):
            hits[0] = Hit(hits[0].node, 1.0, term, True)
        return hits

    def is_synonym(self, hit: Hit) -> bool:
        """Return whether the hit's name means its node, and not a broader or a related thing."""
        return self.graph.synonym_scope(hit.node, hit.name) == "exact"

    def _hits(self, answer: TermAnswer) -> list[Hit]:
        candidates = [one for one in answer["candidates"] if one["score"] >= _MIN_SCORE]
        nodes = self.graph.indices(one["id"] for one in candidates).tolist()
        hits = [Hit(n, one["score"], one["name"]) for n, one in zip(nodes, candidates, strict=True)]
        hits = [hit._replace(is_negated=answer["negated"]) for hit in hits]
        is_same_concept = answer["answer"] and not (answer["negated"] or answer["broader"])
        if hits and is_same_concept and self.is_synonym(hits[0]):
            hits[0] = hits[0]._replace(is_sure=True)
        # An exact name leads if the ranker agrees, or if it is a value, which the index lacks.
        leading = {*nodes[:1], *self._values.get(names.key(answer["text"]), ())}
        exact = [hit for hit in self.exact(answer["text"]) if hit.node in leading]
        if any(hit.node not in nodes for hit in exact):
            hits = [hit._replace(is_sure=False) for hit in hits]
        return _distinct([*(hit for hit in exact if hit.is_sure or hit.node not in nodes), *hits])

    def _completions(self, typed: str, count: int) -> Iterator[Hit]:
        """Yield the nodes of the shortest names in which each typed word begins a word."""
        key, places, keys = names.key(typed), np.arange(len(self._keys)), self._spaced_keys
        if not 0 < len(key.split()) <= _MAX_WORDS:
            return
        for word in sorted(key.split(), key=len, reverse=True):
            has_word = pc.match_substring(keys, f" {word}")
            places, keys = places[has_word.to_numpy(zero_copy_only=False)], keys.filter(has_word)
        lengths = pc.utf8_length(keys).to_numpy()
        begins = pc.starts_with(keys, f" {key}").to_numpy(zero_copy_only=False)
        for place in places[np.lexsort((lengths, ~begins))[: 3 * count]].tolist():
            name = self._keys[place]
            score = _COMPLETION_SCORE * min(len(key) / len(name), 1)
            nodes = [node for node, _, _ in self.graph.postings(name)] + self._values.get(name, [])
            yield from (Hit(node, score, name) for node in nodes)

    def _id_completions(self, typed: str, count: int) -> list[Hit]:
        if not _is_like_an_id(typed := typed.strip()):
            return []
        begins = pc.starts_with(self.graph.table["id"], typed, ignore_case=True)
        nodes = pc.indices_nonzero(begins)[:count].to_pylist()
        return [Hit(node, _COMPLETION_SCORE, typed) for node in nodes]

    @cached_property
    def _index(self) -> Future[TermIndex | None]:
        return ThreadPoolExecutor(1, "knowgraft-index").submit(self._prepared_index)

    def _prepared_index(self) -> TermIndex | None:
        try:
            if (index := self._open_index()) and index.encodings:
                index.encodings.encode([self.graph.name])  # the first call encodes the graph
        except (KnowgraftError, OSError) as error:
            log.warning(f"Searches of {self.graph.name} find names by their words only. {error}")
            return None
        return index

    @cached_property
    def _values(self) -> dict[str, list[int]]:
        """Categories and attributes' values, by their keys. No text links to them."""
        return values_by_key(self.graph)

    @cached_property
    def _keys(self) -> list[str]:
        return [*self.graph.keys.keys(), *self._values]

    @cached_property
    def _spaced_keys(self) -> pa.Array:
        return pa.array([f" {key.lower()}" for key in self._keys], pa.large_string())


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    first: dict[int, Hit] = {}
    for hit in hits:
        first.setdefault(hit.node, hit)
    return list(first.values())


def _is_like_an_id(term: str) -> bool:
    return " " not in term and any(sign.isdigit() or sign == ":" for sign in term)
