"""Channel: everything that one graft is told about one graph."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from knowgraft._support import ragged
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.sets import VectorSet
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import Mention
from knowgraft.linking.protocol import Linked
from knowgraft.linking.registry import LINKERS
from knowgraft.linking.target_spans import with_given_ids
from knowgraft.network.features import pairs
from knowgraft.network.features.fact_tokens import FactSpeller
from knowgraft.network.features.links import Links, Placed, place, place_all, thinned
from knowgraft.network.features.neighbours import neighbour_tables
from knowgraft.network.features.paths import path_features
from knowgraft.network.features.requests import ChannelSpec
from knowgraft.network.features.subgraph import subgraph
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.tasks.encoding.rows import Row, RowEncoder
from knowgraft.text.tokens import Offsets

Edit = Callable[["Channel", Example, str, list[Mention]], list[Mention]]
"""Changes the mentions of one of an example's texts: for controls, and for explanations."""
_Marked = tuple[str, tuple[Offsets, ...]]
_MOST_RECENT = 256  # texts. A passage recurs with each question and window.


def no_links(*_: object) -> list[Mention]:
    """The edit that switches the knowledge off."""
    return []


class Channel:
    def __init__(
        self,
        spec: ChannelSpec,
        graph: KnowledgeGraph,
        tokens: RowEncoder,
        vectors: VectorSet | None,
    ) -> None:
        self.spec, self.graph, self.tokens, self.vectors = spec, graph, tokens, vectors
        self.linker = Linker(graph, spec.request.link)
        self._finder = LINKERS[spec.request.link.linker](graph, spec.request.link)
        self._recent: dict[_Marked, list[Mention]] = {}
        self._speller = FactSpeller(graph, tokens, spec.request.facts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Channel, (self.spec, self.graph, self.tokens, self.vectors)

    @cached_property
    def surroundings(self) -> Neighbourhood:
        return Neighbourhood(self.graph)

    def link_ahead(self, examples: Sequence[Example]) -> None:
        """Link these examples' texts in one call, ready for `mentions`."""
        wanted = dict.fromkeys(
            _with_marks(example, text)
            for example in examples
            if not self._is_given(example)
            for text in (*example.texts, *example.choices)
        )
        self._link(list(wanted))

    def mentions(self, example: Example, text: str) -> list[Mention]:
        if example.mentions is not None and self._is_given(example):
            texts = [*example.texts, *example.choices]
            given = [m for m in example.mentions if texts[m.get("segment", 0)] == text]
            return self.linker.adopt(text, given)
        key = _with_marks(example, text)
        found = self._recent.get(key)
        found = self._link([key])[key] if found is None else found
        return with_given_ids(self.linker, example, found)

    def _is_given(self, example: Example) -> bool:
        return example.mentions is not None and self.graph.about.kind != "words"

    def _link(self, keys: Sequence[_Marked]) -> dict[_Marked, list[Mention]]:
        linked = dict(zip(keys, self._find(keys).by_text(), strict=True))
        if len(self._recent) > _MOST_RECENT:
            self._recent = {}
        self._recent |= linked
        return linked

    def _find(self, keys: Sequence[_Marked]) -> Linked:
        """Outer mentions come last, so that they win the tokens in `collate`."""
        texts, marked = [text for text, _ in keys], [marks for _, marks in keys]
        if isinstance(self._finder, Linker):
            find = self._finder.link_nested if self.spec.request.nested else self._finder.link_many
            return find(texts, marked)
        found = self._finder.link_many(texts, marked).by_text()
        return Linked.of([sorted(own, key=lambda m: m.end - m.start) for own in found])

    def links(self, example: Example, row: Row, edit: Edit | None = None) -> Links:
        found = [self.mentions(example, text) for text in row.texts]
        if edit:
            found = [edit(self, example, *pair) for pair in zip(row.texts, found, strict=True)]
        return self._completed(place(row, found), example, row)

    def links_of(self, rows: Sequence[tuple[Example, Row]], edit: Edit | None) -> list[Links]:
        """As `links`. Mentions that need no editing stay in flat arrays, from linker to rows."""
        if not rows:
            return []
        if edit or any(e.marked_ids or self._is_given(e) for e, _ in rows):
            self.link_ahead([example for example, _ in rows])
            return [self.links(example, row, edit) for example, row in rows]
        numbers: dict[_Marked, int] = {}
        texts = [
            numbers.setdefault(_with_marks(example, text), len(numbers))
            for example, row in rows
            for text in row.texts
        ]
        placed = place_all([row for _, row in rows], self._find(list(numbers)), np.array(texts))
        return [self._completed(own, *pair) for own, pair in zip(placed, rows, strict=True)]

    def _completed(self, placed: Placed, example: Example, row: Row) -> Links:
        if spacing := self.spec.request.spacing:
            placed = thinned(placed, row, spacing, example.marked)
        return Links(placed, self._speller(placed) if self.spec.request.facts else None)

    def collate(self, links: Sequence[Links], segments: np.ndarray) -> dict[str, np.ndarray]:
        """The arrays that `Knowledge` documents. Index 0 is padding, in mentions and in nodes."""
        request = self.spec.request
        if request.lessons_only:
            return {}
        placed = [link.mentions for link in links]
        most = max(len(mentions.tokens) for mentions in placed)
        shape = len(links), 1 + most, max(mentions.entities.shape[1] for mentions in placed)
        entities, priors = np.full(shape, -1), np.zeros(shape, np.float32)
        for row, mentions in enumerate(placed):
            count, width = mentions.entities.shape
            entities[row, 1 : 1 + count, :width] = mentions.entities
            priors[row, 1 : 1 + count, :width] = mentions.priors

        rows, numbers = ragged.spread(np.array([len(mentions.tokens) for mentions in placed]))
        first, end = np.concatenate([mentions.tokens for mentions in placed]).T
        owner, step = ragged.spread(end - first)
        mention = np.zeros(segments.shape, np.int64)
        mention[rows[owner], first[owner] + step] = 1 + numbers[owner]
        arrays = {"mention": mention, "priors": priors}

        if self.vectors is not None:
            seeds, nodes = np.unique(entities, return_inverse=True)
            arrays["candidates"] = nodes.reshape(shape)
            reached, layers = self.subgraph(seeds[1:])
            arrays |= layers
            arrays["vectors"] = self.vectors.padded(reached)
        if request.pairs:
            found = pairs.related(self.graph, placed, self.spec)
            arrays |= pairs.token_pairs(found)
            if request.paths:
                types = len(self.spec.edge_types)
                arrays["paths"] = path_features(self.graph, placed, found, segments, types)
        if request.facts:
            facts = [link.facts for link in links if link.facts is not None]
            longest = max(1, *(columns.shape[1] for columns in facts))
            padded = [
                np.pad(columns, [(0, 0), (0, longest - columns.shape[1])]) for columns in facts
            ]
            arrays["facts"] = np.stack(padded, axis=1).astype(np.int64)
        return arrays

    def subgraph(self, seeds: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        request, types = self.spec.request, self.spec.edge_types
        if request.neighbours:
            return neighbour_tables(self.graph, seeds, request.hops, types, request.neighbours)
        return subgraph(self.graph, seeds, request.hops, types, request.max_neighbours)


def _with_marks(example: Example, text: str) -> _Marked:
    return text, example.marked if text == example.texts[-1] else ()


def linked_entities(rows: Sequence[Row], channel: int) -> np.ndarray:
    """The distinct candidates of one channel in some rows."""
    found = [np.array([-1]), *(row.links[channel].mentions.entities.ravel() for row in rows)]
    return np.unique(np.concatenate(found))[1:].astype(np.int64)
