"""LabelMatcher: how well a text fits each label, by the graph's own words alone.

An entry is a label, or a node under one that is no label itself, whose texts count for it. A
text is compared with an entry in four ways, whose weights were fitted on the dev files of TRAM,
the job titles and the skills together.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from knowgraft._support.numeric import unit
from knowgraft.classification.embedding import Embeddings, TextEmbedder
from knowgraft.graph.descriptions import description
from knowgraft.graph.hierarchy import children
from knowgraft.tasks.labels.scheme import Scheme
from knowgraft.tasks.labels.selection import below
from knowgraft.text.ngrams import NgramVocabulary, letter_bags

_MEANING, _BEST_NAME, _SHARED_WORDS, _NAME_QUOTED = 9.7, 4.1, 5.8, 1.3
_CENTRAL, _HEADING, _ROOT = 3.7, -1.3, -0.9
_PARENTS_SHARE = 0.1
_SHARPNESS = 1.5
_MOST_ALIASES, _DESCENDANTS_ALIASES, _MOST_DESCENDANTS = 40, 8, 20_000
_COMMON_SHARE, _NEVER_COMMON = 0.1, 500


class Entries(NamedTuple):
    """The labels come first, in their order."""

    nodes: np.ndarray
    members: csr_array
    """(labels, entries)"""
    names: list[list[str]]
    definitions: list[str]
    descriptions: list[str]

    @classmethod
    def of(cls, scheme: Scheme) -> "Entries":
        graph, count, labelled = scheme.graph, len(scheme.labels), set(scheme.nodes.tolist())
        with_nodes = np.flatnonzero(scheme.nodes >= 0)
        origins, reached = children(graph, scheme.nodes[with_nodes])
        heads = np.unique(with_nodes[origins[~np.isin(reached, scheme.nodes)]]).tolist()
        each = max(_MOST_DESCENDANTS // max(len(heads), 1), 10)
        places: dict[int, int] = {}
        pairs = [(label, label) for label in range(count)]
        for label in heads:
            for node in below(graph, scheme.nodes[label], labelled, each):
                pairs.append((label, places.setdefault(node, count + len(places))))
        nodes = np.concatenate([scheme.nodes, np.array(list(places), np.int64)])
        names, definitions, descriptions = [], [], []
        for place, node in enumerate(nodes.tolist()):
            entity = graph.entity(node) if node >= 0 else None
            name = entity.label if entity else scheme.labels[place]
            most = _MOST_ALIASES if place < count else _DESCENDANTS_ALIASES
            names.append([name, *(entity.aliases[:most] if entity else ())])
            definitions.append(entity.definition if entity else "")
            descriptions.append(description(graph, node) if entity else name)
        rows, columns = np.array(pairs).T
        members = _ones(rows, columns, (count, len(nodes)))
        return cls(nodes, members, names, definitions, descriptions)

    @property
    def texts(self) -> list[str]:
        """All the names, and then each entry's description."""
        return [*(name for own in self.names for name in own), *self.descriptions]


@dataclass(frozen=True, eq=False)
class LabelMatcher:
    nodes: np.ndarray
    members: csr_array
    views: np.ndarray
    """The frozen encoder's vectors of `Entries.texts`, in float16."""
    name_starts: np.ndarray
    meanings: np.ndarray
    """Each entry's vector, from its names, its definition and its neighbours."""
    centre: np.ndarray
    whitening: np.ndarray
    """Plays down the directions in which the texts of one node differ."""
    priors: np.ndarray
    hashes: np.ndarray
    idf: np.ndarray
    words: csr_array
    """(n-grams, entries): the TF-IDF of all of an entry's texts."""
    name_words: csr_array
    """(n-grams, names): each n-gram's share of a name."""

    @classmethod
    def of(
        cls, scheme: Scheme, embedder: TextEmbedder, known: Mapping[str, np.ndarray] | None = None
    ) -> "LabelMatcher":
        """Only texts whose vectors are neither `known` nor in the cache are encoded."""
        entries, known = Entries.of(scheme), dict(known or {})
        texts, count = entries.texts, len(entries.nodes)
        if new := [text for text in texts if text not in known]:
            known |= zip(new, embedder.vectors(new, cached=True).astype(np.float16), strict=True)
        stored = np.array([known[text] for text in texts])
        views, sizes = stored.astype(np.float32), np.array([*map(len, entries.names)])
        starts, owners = np.cumsum(sizes) - sizes, np.repeat(np.arange(count), sizes)
        own = unit(unit(np.add.reduceat(views[:-count], starts)) + views[-count:])
        parents = _parents(scheme, entries.nodes)
        meanings = unit(own + parents.T @ own + _PARENTS_SHARE * unit(parents @ own))
        centre = own.mean(0)

        documents = zip(entries.names, entries.definitions, strict=True)
        bags = letter_bags([" ".join([*names, definition]) for names, definition in documents])
        vocabulary = NgramVocabulary.of(bags, 0.1)
        words, name_words = vocabulary.weigh(bags), vocabulary.weigh(letter_bags(texts[:-count]), 1)
        # The commonest n-grams say little, and would be most of the work in a large scheme.
        uses = np.bincount(words.indices, minlength=words.shape[1])
        kept = diags_array(uses <= max(_NEVER_COMMON, _COMMON_SHARE * count), dtype=np.float32)
        words, name_words = words @ kept, name_words @ kept
        name_words = name_words.multiply(1 / name_words.sum(1).clip(0.5)[:, None])
        return cls(
            entries.nodes,
            entries.members,
            stored,
            starts,
            meanings,
            centre,
            _whitening(views, np.concatenate([owners, np.arange(count)])),
            _CENTRAL * own @ centre + _place_priors(parents, sizes),
            *vocabulary,
            words.T.tocsr(),
            name_words.T.tocsr(),
        )

    def for_scheme(self, old: Scheme, new: Scheme, embedder: TextEmbedder) -> "LabelMatcher":
        return self.of(new, embedder, dict(zip(Entries.of(old).texts, self.views, strict=True)))

    @property
    def label_vectors(self) -> np.ndarray:
        return self.meanings[: self.members.shape[0]]

    def scores(self, embeddings: Embeddings, use_descendants: bool = True) -> np.ndarray:
        """Return (texts, labels) logits. With `use_descendants`, a label's descendants count."""
        scores, count = self.entry_scores(embeddings), self.members.shape[0]
        if not use_descendants or count == len(self.nodes):
            return scores[:, :count]
        masses = self.members @ np.exp(_SHARPNESS * (scores - scores.max(1, keepdims=True))).T
        return np.log(masses.T.clip(1e-30))

    def entry_scores(self, embeddings: Embeddings) -> np.ndarray:
        """A long text scores as its best window does, and by the words of all of it."""
        names = self._names @ (_BEST_NAME * self._whitened(embeddings.windows)).T
        scores = (_MEANING * embeddings.windows) @ self.meanings.T + self._best_of(names).T
        if len(scores) > len(embeddings.starts):
            scores = np.maximum.reduceat(scores, embeddings.starts)
        words = NgramVocabulary(self.hashes, self.idf).weigh(letter_bags(embeddings.texts))
        scores += ((_SHARED_WORDS * words) @ self.words).toarray()
        quoted = (words.sign() @ self.name_words).tocoo()
        is_much = quoted.data > 0.25
        owners = np.searchsorted(self.name_starts, quoted.col[is_much], "right") - 1
        best = np.zeros_like(scores)
        np.maximum.at(best, (quoted.row[is_much], owners), _NAME_QUOTED * quoted.data[is_much] ** 4)
        return scores + best + self.priors

    @cached_property
    def _names(self) -> np.ndarray:
        return self._whitened(self.views[: -len(self.nodes)].astype(np.float32))

    def _whitened(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self.centre) @ self.whitening)

    def _best_of(self, names: np.ndarray) -> np.ndarray:
        """From (names, windows) to (entries, windows). `reduceat` is several times slower."""
        sizes, best = np.diff(self.name_starts, append=len(names)), names[self.name_starts]
        for rank in range(1, sizes.max()):
            rows = np.flatnonzero(sizes > rank)
            best[rows] = np.maximum(best[rows], names[self.name_starts[rows] + rank])
        return best


def _ones(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape).sign()


def _parents(scheme: Scheme, nodes: np.ndarray) -> csr_array:
    """(entries, entries), from each to its parents among them."""
    rows, places = np.flatnonzero(nodes >= 0), np.full(len(scheme.graph), -1)
    places[nodes[rows]] = rows
    origins, reached = children(scheme.graph, nodes[rows])
    inside = places[reached] >= 0
    return _ones(places[reached[inside]], rows[origins[inside]], (len(nodes), len(nodes)))


def _place_priors(parents: csr_array, names: np.ndarray) -> np.ndarray:
    """Roots are seldom answers. Nor are groups with one name, where other nodes have several."""
    is_group = parents.sum(0) > 0
    priors = _HEADING * (names == 1) * np.mean(names > 1) + _ROOT * (parents.sum(1) == 0)
    return (is_group * priors).astype(np.float32)


def _whitening(views: np.ndarray, owners: np.ndarray) -> np.ndarray:
    gather = _ones(owners, np.arange(len(owners)), (owners.max() + 1, len(owners)))
    means = gather @ views / gather.sum(1)[:, None]
    departures = views - means[owners]
    spreads, directions = np.linalg.eigh(departures.T @ departures / len(views))
    return (directions / np.sqrt(spreads.clip(0) + spreads.mean() / 2 + 1e-6)).astype(np.float32)
