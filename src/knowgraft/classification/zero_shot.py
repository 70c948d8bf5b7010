"""Zero-shot scores: how well a text fits each label, judged by the graph's text alone.

An entry is a label, or a node under a label that is not a label itself. The entries' vectors are
made as look-up's are, in `mapping.node_vectors`. This module adds what whole texts need: windows,
shared n-grams and priors. The weights were fitted on the dev files of TRAM, the job titles and the
skills together.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from knowgraft._support.numeric import log_sum_exp, unit
from knowgraft.classification.embedding import Embeddings, TextEmbedder
from knowgraft.graph.descriptions import description
from knowgraft.graph.hierarchy import children
from knowgraft.mapping.name_index import ones, parent_matrix
from knowgraft.mapping.node_vectors import NodeVectors, Whitening, membership
from knowgraft.tasks.labels.scheme import Scheme
from knowgraft.tasks.labels.selection import below
from knowgraft.text.ngrams import NgramBags, NgramVocabulary, letter_bags

_NODE_WEIGHT, _BEST_NAME_WEIGHT, _NGRAM_WEIGHT, _QUOTED_NAME_WEIGHT = 9.7, 4.1, 5.8, 1.3
_CENTRALITY_PRIOR, _HEADING_PRIOR, _ROOT_PRIOR = 3.7, -1.3, -0.9
_PARENTS_WEIGHT = 0.1
_SHARPNESS = 1.5
_LEAST_SCALE, _SCALE_BY_ENTROPY = 0.8, 0.017
"""Fitted on the dev files of TRAM, the job titles, banking77 and the Finnish set."""
_MAX_ALIASES, _MAX_DESCENDANT_ALIASES, _MAX_DESCENDANTS = 40, 8, 20_000
_MAX_NGRAM_SHARE, _MIN_COMMON_USES = 0.1, 500
_MIN_QUOTED_SHARE = 0.25


class Entries(NamedTuple):
    """The nodes that texts are compared with. The labels come first, in their order."""

    nodes: np.ndarray
    members: csr_array
    """(labels, entries): 1 where an entry counts for a label."""
    names: list[list[str]]
    definitions: list[str]
    descriptions: list[str]

    @classmethod
    def of(cls, scheme: Scheme) -> "Entries":
        graph, count = scheme.graph, len(scheme.labels)
        nodes, members = _with_descendants(scheme)
        names, definitions, descriptions = [], [], []
        for entry, node in enumerate(nodes.tolist()):
            entity = graph.entity(node) if node >= 0 else None
            name = entity.label if entity else scheme.labels[entry]
            max_aliases = _MAX_ALIASES if entry < count else _MAX_DESCENDANT_ALIASES
            names.append([name, *(entity.aliases[:max_aliases] if entity else ())])
            definitions.append(entity.definition if entity else "")
            descriptions.append(description(graph, node) if entity else name)
        return cls(nodes, members, names, definitions, descriptions)

    @property
    def texts(self) -> list[str]:
        """All the names, and then each entry's description."""
        return [*(name for names in self.names for name in names), *self.descriptions]


class ScoreParts(NamedTuple):
    total: np.ndarray
    """(texts, entries) scores, by a text's best window and the n-grams of all of it."""
    meaning: np.ndarray
    """The part of them that is the cosine with an entry's vector."""
    bags: NgramBags


@dataclass(frozen=True, eq=False)
class LabelMatcher:
    """Scores texts against entries. The fields' names are the keys of its stored arrays."""

    nodes: np.ndarray
    members: csr_array
    views: np.ndarray
    """The frozen encoder's vectors of `Entries.texts`, in float16."""
    name_starts: np.ndarray
    """The row of each entry's first name in `views`."""
    meanings: np.ndarray
    """Each entry's vector, from its names, its description, its children and its parents."""
    centre: np.ndarray
    whitening: np.ndarray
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
        """Build the matcher. Only texts whose vectors are not `known` or cached are encoded."""
        entries, known = Entries.of(scheme), dict(known or {})
        texts, count = entries.texts, len(entries.nodes)
        if new := [text for text in texts if text not in known]:
            known |= zip(new, embedder.vectors(new, cached=True).astype(np.float16), strict=True)
        stored = np.array([known[text] for text in texts])
        vectors, name_counts = stored.astype(np.float32), np.array([*map(len, entries.names)])
        owners, parents = np.arange(count).repeat(name_counts), _parents(scheme, entries.nodes)
        # An entry's description counts as much as all its names together.
        sums = unit(membership(owners) @ vectors[:-count]) + vectors[-count:]
        nodes = NodeVectors.of(sums, parents, _PARENTS_WEIGHT)
        centre = nodes.means.mean(0)
        whitening = Whitening.fit(vectors, np.concatenate([owners, np.arange(count)]), centre)
        vocabulary, words, name_words = _ngram_tables(entries)
        return cls(
            entries.nodes,
            entries.members,
            stored,
            np.cumsum(name_counts) - name_counts,
            nodes.branches,
            centre,
            whitening.matrix,
            _CENTRALITY_PRIOR * nodes.means @ centre + _hierarchy_priors(parents, name_counts),
            *vocabulary,
            words,
            name_words,
        )

    def for_scheme(self, old: Scheme, new: Scheme, embedder: TextEmbedder) -> "LabelMatcher":
        """Return the matcher of a new scheme, and encode only the texts that the old one lacks."""
        return self.of(new, embedder, dict(zip(Entries.of(old).texts, self.views, strict=True)))

    @property
    def label_vectors(self) -> np.ndarray:
        return self.meanings[: self.members.shape[0]]

    def label_scores(self, scores: np.ndarray, use_descendants: bool = True) -> np.ndarray:
        """Turn entries' scores into (texts, labels) logits, in which descendants may count."""
        count = self.members.shape[0]
        if not use_descendants or count == len(self.nodes):
            return scores[:, :count]
        masses = self.members @ np.exp(_SHARPNESS * (scores - scores.max(1, keepdims=True))).T
        return np.log(masses.T.clip(1e-30))

    def parts(self, embeddings: Embeddings) -> ScoreParts:
        meaning = (_NODE_WEIGHT * embeddings.windows) @ self.meanings.T
        scores = meaning + _BEST_NAME_WEIGHT * self._best_name_cosines(embeddings.windows).T
        if len(scores) > len(embeddings.starts):
            meaning, scores = (np.maximum.reduceat(x, embeddings.starts) for x in (meaning, scores))
        bags = letter_bags(embeddings.texts)
        scores += self.ngram_scores(bags, self.idf) + self._quoted_name_scores(bags) + self.priors
        return ScoreParts(scores, meaning, bags)

    def ngram_scores(self, bags: NgramBags, idf: np.ndarray) -> np.ndarray:
        """Score each text and entry by their shared n-grams. `idf` weighs those of the texts."""
        ngrams = NgramVocabulary(self.hashes, idf).weigh(bags)
        return ((_NGRAM_WEIGHT * ngrams) @ self.words).toarray()

    def _best_name_cosines(self, windows: np.ndarray) -> np.ndarray:
        """Return the (entries, windows) maxima. `reduceat` is several times slower."""
        cosines = self._name_vectors @ Whitening(self.centre, self.whitening)(windows).T
        counts, best = np.diff(self.name_starts, append=len(cosines)), cosines[self.name_starts]
        for rank in range(1, counts.max()):
            rows = np.flatnonzero(counts > rank)
            best[rows] = np.maximum(best[rows], cosines[self.name_starts[rows] + rank])
        return best

    def _quoted_name_scores(self, bags: NgramBags) -> np.ndarray:
        """Score each text and entry by the largest share of one name that the text contains."""
        ngrams = NgramVocabulary(self.hashes, self.idf).weigh(bags)
        shares = (ngrams.sign() @ self.name_words).tocoo()
        is_quoted = shares.data > _MIN_QUOTED_SHARE
        entries = np.searchsorted(self.name_starts, shares.col[is_quoted], "right") - 1
        scores = _QUOTED_NAME_WEIGHT * shares.data[is_quoted] ** 4
        best = np.zeros((ngrams.shape[0], len(self.nodes)), np.float32)
        np.maximum.at(best, (shares.row[is_quoted], entries), scores)
        return best

    @cached_property
    def _name_vectors(self) -> np.ndarray:
        names = self.views[: -len(self.nodes)].astype(np.float32)
        return Whitening(self.centre, self.whitening)(names)


def sharpened(scores: np.ndarray) -> np.ndarray:
    """Calibrate (texts, labels) logits, without changing their order.

    Among thousands of labels, the many that fit a little would take most of the probability. So
    the more widely it is spread, the more the logits are scaled up.
    """
    logs = scores - log_sum_exp(scores)
    entropy = -(np.exp(logs) * logs).sum(1, keepdims=True)
    return (_LEAST_SCALE + _SCALE_BY_ENTROPY * entropy**2) * scores


def _with_descendants(scheme: Scheme) -> tuple[np.ndarray, csr_array]:
    """Return the entries' nodes, and the matrix from labels to the entries that count for them."""
    count, labelled = len(scheme.labels), set(scheme.nodes.tolist())
    with_nodes = np.flatnonzero(scheme.nodes >= 0)
    origins, reached = children(scheme.graph, scheme.nodes[with_nodes])
    groups = np.unique(with_nodes[origins[~np.isin(reached, scheme.nodes)]]).tolist()
    max_per_group = max(_MAX_DESCENDANTS // max(len(groups), 1), 10)
    entries: dict[int, int] = {}
    pairs = [(label, label) for label in range(count)]
    for label in groups:
        for node in below(scheme.graph, scheme.nodes[label], labelled, max_per_group):
            pairs.append((label, entries.setdefault(node, count + len(entries))))
    nodes = np.concatenate([scheme.nodes, np.array(list(entries), np.int64)])
    rows, columns = np.array(pairs).T
    return nodes, ones(rows, columns, count, len(nodes)).sign()


def _parents(scheme: Scheme, nodes: np.ndarray) -> csr_array:
    """Return the (entries, entries) edges to parents, without loops."""
    rows = np.flatnonzero(nodes >= 0)
    distinct, columns = np.unique(nodes[rows], return_inverse=True)
    to_node = ones(rows, columns, len(nodes), len(distinct))
    edges = parent_matrix(scheme.graph, distinct).sign()
    return to_node @ (edges - diags_array(edges.diagonal())) @ to_node.T


def _ngram_tables(entries: Entries) -> tuple[NgramVocabulary, csr_array, csr_array]:
    """Return the vocabulary, and the matcher's `words` and `name_words`."""
    count, documents = len(entries.nodes), zip(entries.names, entries.definitions, strict=True)
    bags = letter_bags([" ".join([*names, definition]) for names, definition in documents])
    vocabulary = NgramVocabulary.of(bags, 0.1)
    words = vocabulary.weigh(bags)
    name_words = vocabulary.weigh(letter_bags(entries.texts[:-count]), 1)
    # The commonest n-grams say little, and would be most of the work in a large scheme.
    uses = np.bincount(words.indices, minlength=words.shape[1])
    kept = diags_array(uses <= max(_MIN_COMMON_USES, _MAX_NGRAM_SHARE * count), dtype=np.float32)
    words, name_words = words @ kept, name_words @ kept
    name_words = name_words.multiply(1 / name_words.sum(1).clip(0.5)[:, None])
    return vocabulary, words.T.tocsr(), name_words.T.tocsr()


def _hierarchy_priors(parents: csr_array, name_counts: np.ndarray) -> np.ndarray:
    """Penalise the groups that are seldom answers: roots, and headings that have just one name.

    Having one name counts for as much as the other nodes tend to have several.
    """
    is_group, is_root = parents.sum(0) > 0, parents.sum(1) == 0
    headings = (name_counts == 1) * np.mean(name_counts > 1)
    return (is_group * (_HEADING_PRIOR * headings + _ROOT_PRIOR * is_root)).astype(np.float32)
