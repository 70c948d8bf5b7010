"""The frozen encoder's vectors of a graph's nodes, and how well terms fit them."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.batching import slices
from knowgraft._support.numeric import unit
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.clusters import largest
from knowgraft.mapping.embedding_training import short_definitions
from knowgraft.mapping.name_index import NameIndex, parent_matrix
from knowgraft.mapping.node_vectors import NodeVectors, Whitening, membership
from knowgraft.mapping.word_embeddings import paired_dots
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import TextRole
from knowgraft.scoring.linear import Columns
from knowgraft.scoring.vector_cache import cached_vectors
from knowgraft.text.name_forms import plain_forms
from knowgraft.text.names import is_acronym

MAX_CHARACTERS = 1_100_000
"""How much of a graph's text is encoded in advance."""
MAX_CHANCE_SPREAD = 0.2
"""The cosines of unrelated phrases spread by 0.1 for MiniLM, and by 0.3 for an untrained model."""
_MAX_TOKENS = 48
_CENTRE_SAMPLE = 256
_QUERIES_PER_BATCH = 256
_MIN_FOR_STATISTICS = 1000
_NEIGHBOURS = 10
_BACKGROUND = """
    morning river, paper, old song, window frame, to decide, blue, public holiday, number nine,
    small village, rumour, kitchen table, quickly, winter coat, long journey, coin, meeting room,
    sand, evening news, promise, stone bridge, ladder, second chance, cloud, short story
""".split(",")
"""Unrelated phrases that count towards the centre. A tiny graph's own mean is no neutral point."""


class _Table(NamedTuple):
    """Whitened unit vectors. All but `texts` have a row for each named node."""

    texts: np.ndarray
    """The vectors of each node's texts, end to end. Its label comes first."""
    offsets: np.ndarray
    means: np.ndarray
    branches: np.ndarray
    """The mean of a node and its children."""
    parents: np.ndarray
    families: np.ndarray
    """The mean of a node and its parents' branches, which hold its siblings."""


class NodeEncodings:
    """Encodes a graph when a term first needs it, and as much of it as a fixed budget allows.

    The budget goes to all labels, then to all synonyms, then to all definitions. Where even the
    labels exceed it, they are encoded only as they become candidates. Vectors are cached on disk.
    """

    def __init__(self, encoder: SentenceEncoder, graph: KnowledgeGraph, index: NameIndex) -> None:
        self.encoder, self._graph, self._index = encoder, graph, index
        self._lock = threading.Lock()
        self._fitted: tuple[Whitening, _Table | None] | None = None

    def __reduce__(self) -> tuple[type, tuple]:
        return NodeEncodings, (self.encoder, self._graph, self._index)

    @property
    def is_complete(self) -> bool:
        """Whether every node has been encoded, so that `nearest` can be used."""
        return self._fit()[1] is not None

    @cached_property
    def is_informative(self) -> bool:
        """Whether the encoder tells unrelated phrases apart. If not, it would only add noise."""
        vectors = unit(self._background - self._background.mean(0))
        cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
        return bool(cosines.std() < MAX_CHANCE_SPREAD)

    def encode(self, texts: Sequence[str], role: TextRole = "query") -> np.ndarray:
        """Return unit vectors that can be compared with those of the nodes."""
        whitening, _ = self._fit()
        return whitening(self._raw_vectors(texts, role))

    def vectors(self, nodes: np.ndarray) -> np.ndarray:
        """Return the unit vector of each node. The nodes must have names."""
        if table := self._fit()[1]:
            return table.means[self._rows(nodes)]
        return self.encode(self._labels(self._rows(nodes)), "document")

    def nearest(
        self, queries: np.ndarray, count: int, among: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs of a query's position and one of its `count` nearest nodes."""
        vectors = self.vectors(among).T
        batches = slices(len(queries), _QUERIES_PER_BATCH)
        best = np.concatenate([largest(queries[batch] @ vectors, count) for batch in batches])
        return np.arange(len(queries)).repeat(best.shape[1]), among[best.ravel()]

    def features(self, queries: np.ndarray, terms: np.ndarray, nodes: np.ndarray) -> Columns:
        """Return the cosines of some pairs of a query and a node."""
        if (table := self._fit()[1]) is None:
            distinct, rows = np.unique(nodes, return_inverse=True)
            vectors = self.vectors(distinct)
            table = _Table(vectors, np.arange(len(vectors) + 1), *[vectors] * 4)
        else:
            rows = self._rows(nodes)
        sizes = np.diff(table.offsets)[rows]
        offsets, texts = ragged.ranges(table.offsets[rows], sizes)
        cosines = paired_dots(table.texts, texts, queries, terms.repeat(sizes))
        return {
            "encoded_label": cosines[offsets[:-1]],
            "encoded_best": np.maximum.reduceat(cosines, offsets[:-1]),
            "encoded_mean": paired_dots(table.means, rows, queries, terms),
            "encoded_branch": paired_dots(table.branches, rows, queries, terms),
            "encoded_parents": paired_dots(table.parents, rows, queries, terms),
            "encoded_family": paired_dots(table.families, rows, queries, terms),
            "encoded_hubness": self._hubness(terms, rows),
        }

    def _hubness(self, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return how much more crowded each node's surroundings are than its rivals', as in CSLS.

        A node that is near many others is also near many terms that do not mean it.
        """
        if (table := self._fit()[1]) is None or len(table.means) < _MIN_FOR_STATISTICS:
            return np.zeros(len(rows), np.float32)
        sample = table.means[:: len(table.means) // _MIN_FOR_STATISTICS]
        distinct, places = np.unique(rows, return_inverse=True)
        cosines = table.means[distinct] @ sample.T
        crowding = np.take_along_axis(cosines, largest(cosines, _NEIGHBOURS), 1).mean(1)[places]
        return crowding - (np.bincount(terms, crowding) / np.bincount(terms).clip(1))[terms]

    @cached_property
    def _background(self) -> np.ndarray:
        return self._raw_vectors([text.strip() for text in _BACKGROUND], "document")

    def _rows(self, nodes: np.ndarray) -> np.ndarray:
        named = self._index.named_nodes
        return np.searchsorted(named, nodes).clip(max=len(named) - 1)

    def _labels(self, rows: np.ndarray) -> list[str]:
        return self._index.texts.take(self._index.first_names[rows]).to_pylist()

    def _raw_vectors(self, texts: Sequence[str], role: TextRole) -> np.ndarray:
        return cached_vectors(self.encoder, [*map(_as_prose, texts)], _MAX_TOKENS, role)

    def _fit(self) -> tuple[Whitening, _Table | None]:
        with self._lock:
            self._fitted = self._fitted or self._encode_graph()
            return self._fitted

    def _encode_graph(self) -> tuple[Whitening, _Table | None]:
        count = len(self._index.named_nodes)
        texts, owners = self._affordable_texts()
        if not texts:
            sample = self._labels(np.arange(0, count, count // _CENTRE_SAMPLE + 1))
            centre = self._raw_vectors(sample, "document").mean(0)
            return Whitening(centre, np.eye(len(centre), dtype=np.float32)), None
        order = np.argsort(owners, kind="stable")
        vectors, owners = self._raw_vectors(texts, "document")[order], owners[order]
        centre = np.concatenate([vectors, self._background]).mean(0)
        whitening = Whitening.fit(vectors, owners, centre, _MIN_FOR_STATISTICS)
        vectors, parents = whitening(vectors), parent_matrix(self._graph, self._index.named_nodes)
        means, branches, above = NodeVectors.of(membership(owners) @ vectors, parents)
        families = unit(parents @ branches + means)
        table = _Table(vectors, ragged.offsets(owners, count), means, branches, above, families)
        return whitening, table

    def _affordable_texts(self) -> tuple[list[str], np.ndarray]:
        """Return the texts that fit the budget, labels first, and the row of each one's node."""
        index, named = self._index, self._index.named_nodes
        labels = self._labels(np.arange(len(named)))
        if sum(map(len, labels)) > MAX_CHARACTERS:
            return [], named[:0]
        rows = np.setdiff1d(index.clusters.members, index.first_names)
        definitions = short_definitions(self._graph, named)
        defined = self._rows(np.array(list(definitions), np.int64))
        pairs = zip(defined.tolist(), definitions.values(), strict=True)
        texts, owners = labels, np.arange(len(named))
        for more, more_owners in [
            (index.texts.take(rows).to_pylist(), self._rows(index.nodes[rows])),
            ([f"{labels[row]}: {definition}" for row, definition in pairs], defined),
        ]:
            if sum(map(len, [*texts, *more])) > MAX_CHARACTERS:
                break
            texts, owners = [*texts, *more], np.concatenate([owners, more_owners])
        return texts, owners


def _as_prose(text: str) -> str:
    """Return a name as running text would have it. A cased encoder cannot read all capitals."""
    plain = plain_forms(text)[0]
    return plain.lower() if plain.isupper() and not is_acronym(plain) else plain
