"""Channel: links texts to one graph, and builds the arrays that one graft requests from it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from knowgraft._support import ragged
from knowgraft.data.examples import Example
from knowgraft.graph.hierarchy import AncestorTable
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.sets import VectorSet
from knowgraft.graph.vectors.text import TextVectors
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import Mention
from knowgraft.linking.misspellings import SpellingLinker
from knowgraft.linking.protocol import Linked
from knowgraft.linking.registry import network_linker
from knowgraft.linking.target_spans import with_given_ids
from knowgraft.network.features import pairs
from knowgraft.network.features.alignment import (
    AlignedMentions,
    Links,
    align_row,
    align_rows,
    limit_mentions,
)
from knowgraft.network.features.fact_tokens import FactTokenizer
from knowgraft.network.features.neighbours import neighbour_tables
from knowgraft.network.features.paths import path_features
from knowgraft.network.features.requests import ChannelSpec
from knowgraft.network.features.subgraph import subgraph
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.tasks.encoding.rows import Row, RowEncoder
from knowgraft.text.tokens import Offsets

Edit = Callable[["Channel", Example, str, list[Mention]], list[Mention]]
"""Changes the mentions in one of an example's texts. Controls and explanations use it."""
_MarkedText = tuple[str, tuple[Offsets, ...]]
_MAX_CACHED_TEXTS = 256  # a passage recurs with each of its questions and windows


def no_links(*_: object) -> list[Mention]:
    """Drop every mention. This is the `Edit` that switches the knowledge off."""
    return []


class Channel:
    """One graft's view of one graph: its linker, its entity vectors and its sub-graphs."""

    def __init__(
        self,
        spec: ChannelSpec,
        graph: KnowledgeGraph,
        tokens: RowEncoder,
        vectors: VectorSet | None,
    ) -> None:
        self.spec, self.graph, self.tokens, self.vectors = spec, graph, tokens, vectors
        self.linker = Linker(graph, spec.request.link)
        make_linker = SpellingLinker if spec.request.mends_spelling else network_linker
        self._chosen_linker = make_linker(graph, spec.request.link)
        self._cache: dict[_MarkedText, list[Mention]] = {}
        self._fact_tokenizer = FactTokenizer(graph, tokens, spec.request.facts)
        self._ancestors = AncestorTable(graph, np.zeros(0, np.int64), pairs.MAX_DEPTH)

    def __reduce__(self) -> tuple[Any, ...]:
        return Channel, (self.spec, self.graph, self.tokens, self.vectors)

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.graph)

    def prelink(self, examples: Sequence[Example]) -> None:
        """Link these examples' texts in one call, and cache the results for `mentions`."""
        wanted = dict.fromkeys(
            _with_marks(example, text)
            for example in examples
            if not self._has_given_mentions(example)
            for text in example.segments
        )
        self._link_and_cache(list(wanted))

    def mentions(self, example: Example, text: str) -> list[Mention]:
        """Return the mentions in one of an example's texts, from the data if it gives them."""
        if example.mentions is not None and self._has_given_mentions(example):
            texts = example.segments
            given = [m for m in example.mentions if texts[m.get("segment", 0)] == text]
            return self.linker.adopt(text, given)
        key = _with_marks(example, text)
        found = self._cache.get(key)
        if found is None:
            found = self._link_and_cache([key])[key]
        return with_given_ids(self.linker, example, found)

    def _has_given_mentions(self, example: Example) -> bool:
        return example.mentions is not None and self.graph.about.kind != "words"

    def _link_and_cache(self, keys: Sequence[_MarkedText]) -> dict[_MarkedText, list[Mention]]:
        linked = dict(zip(keys, self._find(keys).by_text(), strict=True))
        if len(self._cache) > _MAX_CACHED_TEXTS:
            self._cache = {}
        self._cache |= linked
        return linked

    def _find(self, keys: Sequence[_MarkedText]) -> Linked:
        """Link texts. Outer mentions come last, so that `collate` gives the tokens to them."""
        texts = [text for text, _ in keys]
        marked = [marks for _, marks in keys]
        linker = self._chosen_linker
        if isinstance(linker, Linker):
            link = linker.link_nested if self.spec.request.nested else linker.link_many
            return link(texts, marked)
        found = linker.link_many(texts, marked).by_text()
        return Linked.of([sorted(mentions, key=lambda m: m.end - m.start) for mentions in found])

    def links(self, example: Example, row: Row, edit: Edit | None = None) -> Links:
        """Link a row's texts, apply the edit, and align the mentions to the row's tokens."""
        found = [self.mentions(example, text) for text in row.texts]
        if edit:
            found = [edit(self, example, *pair) for pair in zip(row.texts, found, strict=True)]
        return self._to_links(align_row(row, found), example, row)

    def links_many(self, rows: Sequence[tuple[Example, Row]], edit: Edit | None) -> list[Links]:
        """Return the `links` of many rows. Mentions that need no edit stay in flat arrays."""
        if not rows:
            return []
        if edit or any(e.marked_ids or self._has_given_mentions(e) for e, _ in rows):
            self.prelink([example for example, _ in rows])
            return [self.links(example, row, edit) for example, row in rows]
        numbers: dict[_MarkedText, int] = {}
        texts = [
            numbers.setdefault(_with_marks(example, text), len(numbers))
            for example, row in rows
            for text in row.texts
        ]
        placed = align_rows([row for _, row in rows], self._find(list(numbers)), np.array(texts))
        return [
            self._to_links(mentions, *pair) for mentions, pair in zip(placed, rows, strict=True)
        ]

    def _to_links(self, placed: AlignedMentions, example: Example, row: Row) -> Links:
        if spacing := self.spec.request.spacing:
            placed = limit_mentions(placed, row, spacing, example.marked)
        return Links(placed, self._fact_tokenizer(placed) if self.spec.request.facts else None)

    def prefetch(self, entities: np.ndarray) -> None:
        """Find vectors and ancestors for many batches at once, which is far cheaper."""
        if isinstance(self.vectors, TextVectors):
            self.vectors.prefetch(self.subgraph(entities)[0])
        if self.spec.request.pairs:
            self._ancestors = AncestorTable(self.graph, entities, pairs.MAX_DEPTH)

    def related(self, rows: Sequence[AlignedMentions]) -> pairs.Pairs:
        """Return the pairs of mentions in each row that the graph relates."""
        return pairs.related(self.graph, rows, self.spec, self._ancestors)

    def collate(self, links: Sequence[Links], segments: np.ndarray) -> dict[str, np.ndarray]:
        """Build the arrays that `Knowledge` documents. Mention 0 and node 0 are padding."""
        request = self.spec.request
        if request.lessons_only:
            return {}
        rows = [link.mentions for link in links]
        entities, priors = _pad_candidates(rows)
        arrays = {"mention": _mention_numbers(rows, segments.shape), "priors": priors}
        if self.vectors is not None:
            seeds, nodes = np.unique(entities, return_inverse=True)
            arrays["candidates"] = nodes.reshape(entities.shape)
            reached, layers = self.subgraph(seeds[1:])
            arrays |= layers
            arrays["vectors"] = self.vectors.padded(reached)
        if request.pairs:
            found = self.related(rows)
            arrays |= pairs.token_pairs(found)
            if request.paths:
                types = len(self.spec.edge_types)
                arrays["paths"] = path_features(self.graph, rows, found, segments, types)
        if request.facts:
            arrays["facts"] = _pad_facts([link.facts for link in links if link.facts is not None])
        return arrays

    def subgraph(self, seeds: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the entities around the seeds and their edges, in the form that was requested."""
        request, types = self.spec.request, self.spec.edge_types
        if request.neighbours:
            return neighbour_tables(self.graph, seeds, request.hops, types, request.neighbours)
        return subgraph(self.graph, seeds, request.hops, types, request.max_neighbours)


def _pad_candidates(rows: Sequence[AlignedMentions]) -> tuple[np.ndarray, np.ndarray]:
    """Return the (B, 1 + M, C) entities, padded with -1, and their priors, padded with 0."""
    max_mentions = max(len(mentions.tokens) for mentions in rows)
    max_candidates = max(mentions.entities.shape[1] for mentions in rows)
    shape = len(rows), 1 + max_mentions, max_candidates
    entities, priors = np.full(shape, -1), np.zeros(shape, np.float32)
    for row, mentions in enumerate(rows):
        count, width = mentions.entities.shape
        entities[row, 1 : 1 + count, :width] = mentions.entities
        priors[row, 1 : 1 + count, :width] = mentions.priors
    return entities, priors


def _mention_numbers(rows: Sequence[AlignedMentions], shape: tuple[int, ...]) -> np.ndarray:
    """Return the (B, L) number of each token's mention, or 0. A later mention overwrites."""
    row_of, ranks = ragged.spread(np.array([len(mentions.tokens) for mentions in rows]))
    first, end = np.concatenate([mentions.tokens for mentions in rows]).T
    mention, step = ragged.spread(end - first)
    numbers = np.zeros(shape, np.int64)
    numbers[row_of[mention], first[mention] + step] = 1 + ranks[mention]
    return numbers


def _pad_facts(facts: Sequence[np.ndarray]) -> np.ndarray:
    """Stack the rows' (4, F) fact tokens as (4, B, F), where F is at least 1."""
    longest = max(1, *(columns.shape[1] for columns in facts))
    padded = [np.pad(columns, [(0, 0), (0, longest - columns.shape[1])]) for columns in facts]
    return np.stack(padded, axis=1).astype(np.int64)


def _with_marks(example: Example, text: str) -> _MarkedText:
    """Pair a text with its marked spans, which only an example's last text can have."""
    return text, example.marked if text == example.texts[-1] else ()


def linked_entities(rows: Sequence[Row], channel: int) -> np.ndarray:
    """Return the sorted, distinct candidates that one channel has in some rows."""
    found = [np.array([-1]), *(row.links[channel].mentions.entities.ravel() for row in rows)]
    return np.unique(np.concatenate(found))[1:].astype(np.int64)
