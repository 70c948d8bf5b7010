"""NodeFinder: from what a person types to the nodes that it may mean. It needs no torch."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knowgraft.data.examples import Example
from knowgraft.graph import ids
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.answers import answers
from knowgraft.mapping.index import TermIndex
from knowgraft.tasks.labels.naming import values_by_key
from knowgraft.text import names
from knowgraft.text.spelling import similar_names

NAMESAKE = 0.95
"""The score of a node that has the very name, where others have it too."""
_INEXACT, _LEAST_ALIKE, _SURE = 0.9, 0.65, 0.9
_MOST_WORDS, _LONGEST_PART, _SHORTEST_PART = 24, 6, 4


class Hit(NamedTuple):
    node: int
    score: float
    """From 0 to 1. It ranks, and is no probability."""
    name: str
    """The node's name that fits."""
    is_sure: bool = False


class NodeFinder:
    """By spelling or, with an `index`, as `lookup` does."""

    def __init__(self, graph: KnowledgeGraph, index: TermIndex | None = None) -> None:
        self.graph, self._index = graph, index

    def complete(self, typed: str, count: int) -> list[Hit]:
        """For a search box: whole names, then those that begin so, then near ones."""
        hits = _distinct([*self.exact(typed), *self._containing(typed, count)])
        if len(hits) < count:
            hits = _distinct([*hits, *self._by_start_of_id(typed, count)])
        if len(hits) < count:
            hits = _distinct([*hits, *self.match([typed], count)[0]])
        return hits[:count]

    def match(self, terms: Sequence[str], count: int) -> list[list[Hit]]:
        """For whole terms, the best first."""
        if self._index is None:
            return [self._by_spelling(term, count) for term in terms]
        examples = [Example(0, (term,), marked=((0, len(term)),)) for term in terms]
        found = []
        for answer in answers(self._index, examples, count, _SURE):
            nodes = self.graph.indices(one["id"] for one in answer["candidates"]).tolist()
            pairs = zip(nodes, answer["candidates"], strict=True)
            found.append(
                [Hit(n, c["score"], c["name"], c["id"] == answer["answer"]) for n, c in pairs]
            )
        return found

    def exact(self, term: str) -> list[Hit]:
        """Of several nodes, one is sure if it alone has the term as its own name."""
        graph, term = self.graph, term.strip()
        nodes = [*graph.find(term), *self._values.get(names.key(term), ())]
        if not nodes and _is_like_an_id(term):
            nodes = [*ids.resolve(graph, term)]
        nodes = list(dict.fromkeys(nodes))
        own = [node for node in nodes if graph.entity(node).label.casefold() == term.casefold()]
        sure = own or nodes
        if len(sure) != 1:
            return [Hit(node, NAMESAKE, term) for node in dict.fromkeys([*own, *nodes])]
        return _distinct([Hit(sure[0], 1.0, term, True), *(Hit(n, NAMESAKE, term) for n in nodes)])

    def _by_spelling(self, term: str, count: int) -> list[Hit]:
        near = [*self._alike(term, count), *self._containing(term, count), *self._inside(term)]
        return _distinct([*self.exact(term), *sorted(near, key=lambda hit: -hit.score)])[:count]

    def _alike(self, term: str, count: int) -> Iterator[Hit]:
        """Names that differ in a few letters, or in the order of their words."""
        wanted = _in_order(names.key(term))
        for place, similarity in similar_names(
            wanted, self._keys_in_order, 3 * count, _LEAST_ALIKE
        ):
            yield from self._under(self._keys[place], _INEXACT * similarity)

    def _containing(self, term: str, count: int) -> Iterator[Hit]:
        """The shortest names in which each word of the term begins a word."""
        key, places, keys = names.key(term), np.arange(len(self._keys)), self._spaced_keys
        if not 0 < len(key.split()) <= _MOST_WORDS:
            return
        for word in sorted(key.split(), key=len, reverse=True):
            has_word = pc.match_substring(keys, f" {word}")
            places, keys = places[has_word.to_numpy(zero_copy_only=False)], keys.filter(has_word)
        lengths = pc.utf8_length(keys).to_numpy()
        begins = pc.starts_with(keys, f" {key}").to_numpy(zero_copy_only=False)
        for best in np.lexsort((lengths, ~begins))[: 3 * count]:
            yield from self._under(self._keys[places[best]], _part_score(len(key), lengths[best]))

    def _inside(self, term: str) -> Iterator[Hit]:
        """Names among the term's words, as "pneumonia" is in "pneumonia of the left lung"."""
        key = names.key(term)
        words = key.split()[:_MOST_WORDS]
        for first in range(len(words)):
            for end in range(first + 1, min(first + _LONGEST_PART, len(words)) + 1):
                if len(part := " ".join(words[first:end])) >= _SHORTEST_PART:
                    yield from self._under(part, _part_score(len(part), len(key)))

    def _by_start_of_id(self, typed: str, count: int) -> list[Hit]:
        if not _is_like_an_id(typed := typed.strip()):
            return []
        begins = pc.starts_with(self.graph.table["id"], typed, ignore_case=True)
        return [Hit(node, 0.5, typed) for node in pc.indices_nonzero(begins)[:count].to_pylist()]

    def _under(self, key: str, score: float) -> list[Hit]:
        nodes = [node for node, _, _ in self.graph.postings(key)] + self._values.get(key, [])
        return [Hit(node, score, key) for node in nodes]

    @cached_property
    def _values(self) -> dict[str, list[int]]:
        """Categories and attributes' values, by their keys. No text links to them."""
        return values_by_key(self.graph)

    @cached_property
    def _keys(self) -> list[str]:
        return [*self.graph.keys.keys(), *self._values]

    @cached_property
    def _keys_in_order(self) -> list[str]:
        return [_in_order(key.lower()) for key in self._keys]

    @cached_property
    def _spaced_keys(self) -> pa.Array:
        return pa.array([f" {key.lower()}" for key in self._keys], pa.large_string())


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    first: dict[int, Hit] = {}
    for hit in hits:
        first.setdefault(hit.node, hit)
    return list(first.values())


def _in_order(key: str) -> str:
    return " ".join(sorted(key.split()))


def _part_score(part: int, whole: int) -> float:
    """By the share of characters, from about a half up."""
    return _INEXACT * (1 + min(part / int(whole), 1)) / 2


def _is_like_an_id(term: str) -> bool:
    return " " not in term and any(sign.isdigit() or sign == ":" for sign in term)
