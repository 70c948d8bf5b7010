"""The names of a graph's nodes, with the tables that find them."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from knowgraft._support import ragged
from knowgraft._support.batching import slices
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.clusters import Clusters
from knowgraft.mapping.contrasts import sibling_contrasts
from knowgraft.mapping.phrases import Phrases, has_words
from knowgraft.mapping.word_embeddings import QuantizedVectors, WordEmbeddings
from knowgraft.text import frozen_stemmers, names, opposites
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import HashTable, mix, text_hashes
from knowgraft.text.name_forms import plain_forms
from knowgraft.text.normalising import fold
from knowgraft.text.spelling import SpellingCorrector, spelling_table

LABEL, ALIAS, SHORTENED, LEARNT = range(4)
"""The kinds of name. "Java" is shortened from "Java (island)"."""
_QUALIFIED = re.compile(r"(.*\S)\s+\([^()]*\)")
_PREFIX_LETTERS = 20
_TEXTS_PER_BATCH = 1 << 15
MAX_PARENTS = 4


class NodeNames(NamedTuple):
    texts: list[str]
    nodes: np.ndarray
    kinds: np.ndarray
    weights: np.ndarray
    """The prior of a graph's name, or the number of times that a learnt name was labelled so."""

    def where(self, is_kept: np.ndarray) -> "NodeNames":
        texts = list(itertools.compress(self.texts, is_kept))
        return NodeNames(texts, self.nodes[is_kept], self.kinds[is_kept], self.weights[is_kept])

    def of_nodes(self, nodes: np.ndarray) -> "NodeNames":
        return self.where(np.isin(self.nodes, nodes))


def graph_names(graph: KnowledgeGraph) -> NodeNames:
    """Return the names of the nodes that text can be linked to, labels first."""
    named = np.unique(graph.arrays.posting_entities).astype(np.int64)
    aliases = graph.table["aliases"].take(named).combine_chunks()
    texts = graph.column("label", named) + aliases.flatten().to_pylist()
    nodes = np.concatenate([named, named[pc.list_parent_indices(aliases).to_numpy()]]).tolist()
    kinds = [LABEL] * len(named) + [ALIAS] * (len(nodes) - len(named))
    derived: dict[tuple[str, int], int] = {}
    for text, node in zip(texts, nodes, strict=True):
        if "/" in text and len(forms := plain_forms(text)) > 1:
            derived |= {(form, node): ALIAS for form in forms}
        elif text.endswith(")") and (found := _QUALIFIED.fullmatch(text)):
            derived[found[1], node] = SHORTENED
    for pair in zip(texts, nodes, strict=True):
        derived.pop(pair, None)
    texts += [text for text, _ in derived]
    nodes += [node for _, node in derived]
    kinds += derived.values()
    weights = np.ones(len(nodes), np.float32)
    if len(named) and np.ptp(graph.arrays.posting_weights):
        for row, (text, node) in enumerate(zip(texts, nodes, strict=True)):
            namesakes = {entity: weight for entity, weight, _ in graph.postings(names.key(text))}
            if namesakes.get(node):
                weights[row] = namesakes[node] / max(namesakes.values())
    every = NodeNames(texts, np.array(nodes, np.int64), np.array(kinds, np.int8), weights)
    return every.where(np.array([has_words(text) for text in texts], bool))


@dataclass
class Vocabulary:
    """What is known of each distinct word. Stems and groups are hashes."""

    words: pa.Array
    stems: np.ndarray
    vectors: QuantizedVectors
    norms: np.ndarray
    """The length that each vector had before it was normalised. Telling words have long ones."""
    idf: np.ndarray
    prefixes: np.ndarray
    """The first letters of each stem, a byte for each, padded with zeros."""
    is_number: np.ndarray
    is_code: np.ndarray
    """Whether the word is a number or a lone letter, which tells "type 1" from "type 2"."""
    rival_groups: np.ndarray
    rival_sides: np.ndarray
    negated_stems: np.ndarray
    """For "atypical", the stem "typical"."""

    @classmethod
    def of(
        cls,
        phrases: Phrases,
        embeddings: WordEmbeddings,
        analyzer: Analyzer,
        known: "NameIndex | None",
    ) -> "Vocabulary":
        """Describe the phrases' words. A stem that the `known` names have keeps its vector."""
        words, stems = phrases.vocabulary, phrases.stems
        vectors = QuantizedVectors.empty(len(words), embeddings.rows.width)
        norms, is_new = np.empty(len(words), np.float32), np.ones(len(words), bool)
        if known:
            rows, known_rows = known.by_stem.find(phrases.stem_hashes, 1)
            vectors[rows] = known.phrases.vocabulary.vectors.take(known_rows)
            norms[rows], is_new[rows] = known.phrases.vocabulary.norms[known_rows], False
        new = np.flatnonzero(is_new)
        vectors[new], norms[new] = embeddings.vectors(
            [words[row] for row in new], [stems[row] for row in new]
        )
        letters = np.array(stems, f"<U{_PREFIX_LETTERS}").view("<u4").reshape(-1, _PREFIX_LETTERS)
        is_number = np.array([stem[0].isdigit() for stem in stems], bool)
        # Outside English, "d'", "y" and the like are far more often words than letters.
        elided = analyzer.stop_words if analyzer.language != "en" else ()
        is_letter = [len(stem) == 1 and stem.isascii() and stem not in elided for stem in stems]
        rivals = [opposites.rival_of(stem, analyzer) or (f" {stem}", 0) for stem in stems]
        return cls(
            pa.array(words, pa.large_string()),
            phrases.stem_hashes,
            vectors,
            norms,
            embeddings.idf(phrases.stem_hashes),
            np.where(letters > 0, letters % 255 + 1, 0).astype(np.uint8),
            is_number,
            is_number | np.array(is_letter, bool),
            text_hashes([group for group, _ in rivals]),
            np.array([side for _, side in rivals], np.int8),
            mix(text_hashes([opposites.without_negating_prefix(stem) for stem in stems])),
        )


@dataclass
class EmbeddedPhrases:
    """Names or terms, in the form in which the two are compared."""

    vocabulary: Vocabulary
    offsets: np.ndarray
    words: np.ndarray
    flags: np.ndarray
    vectors: QuantizedVectors
    # Hashes of each phrase, from the strictest sameness to the loosest.
    cased: np.ndarray
    folded: np.ndarray
    joined: np.ndarray
    bags: np.ndarray
    initials: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], phrases: Phrases, words: Vocabulary) -> "EmbeddedPhrases":
        counts = phrases.counts()
        counts.data = words.norms[counts.indices]
        cased, folded, joined = np.zeros((3, len(texts)), np.uint64)
        for batch in slices(len(texts), _TEXTS_PER_BATCH):
            spaced = [" ".join(text.split()) for text in texts[batch]]
            cased[batch] = text_hashes(spaced)
            folded[batch] = text_hashes([fold(text) for text in spaced])
            joined[batch] = phrases.joined(batch)
        vectors = words.vectors.weighted_sums(counts)
        hashes = cased, folded, joined, phrases.bags(), phrases.initials()
        return cls(words, phrases.offsets, phrases.words, phrases.flags, vectors, *hashes)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)


@dataclass
class NameIndex:
    texts: pa.Array
    nodes: np.ndarray
    kinds: np.ndarray
    weights: np.ndarray
    is_acronym: np.ndarray
    phrases: EmbeddedPhrases
    node_vectors: QuantizedVectors
    """For each of `named_nodes`, the mean of its names and its children's names."""
    has_children: np.ndarray
    contrasts: np.ndarray
    word_counts: np.ndarray
    # These two tables give words.
    by_stem: HashTable
    by_misspelling: HashTable
    # These give names. The heaviest come first, or in the last three tables the shortest.
    by_bag: HashTable
    by_joined: HashTable
    by_initials: HashTable
    by_word: HashTable
    by_node: HashTable
    clusters: Clusters

    @classmethod
    def of(
        cls, given: NodeNames, graph: KnowledgeGraph, embeddings: WordEmbeddings, analyzer: Analyzer
    ) -> "NameIndex":
        phrases = Phrases.of(given.texts, analyzer)
        vocabulary = Vocabulary.of(phrases, embeddings, analyzer, None)
        embedded = EmbeddedPhrases.of(given.texts, phrases, vocabulary)
        # A node's names that differ only in order or inflection would crowd out other nodes.
        order = np.lexsort((embedded.bags, given.nodes))
        distinct = order[ragged.run_starts(given.nodes[order], embedded.bags[order])]
        distinct = distinct[np.argsort(embedded.lengths[distinct], kind="stable")]
        holders = phrases.counts()[distinct].tocoo()
        heaviest = np.argsort(-given.weights, kind="stable")
        named, owners = np.unique(given.nodes[distinct], return_inverse=True)
        means = embedded.vectors.weighted_sums(ones(owners, distinct, len(named), len(order)))
        labels, parents = np.flatnonzero(given.kinds == LABEL), parent_matrix(graph, named)
        return cls(
            pa.array(given.texts, pa.large_string()),
            given.nodes.astype(np.int32),
            given.kinds.astype(np.int8),
            given.weights.astype(np.float32),
            np.array([len(text) < 12 and names.is_acronym(text) for text in given.texts], bool),
            embedded,
            means.weighted_sums(with_children(parents)),
            parents.sum(0) > 0,
            sibling_contrasts(phrases, labels, given.nodes[labels], graph),
            np.bincount(phrases.words, minlength=len(phrases.vocabulary)),
            HashTable.of(phrases.stem_hashes),
            spelling_table(phrases.vocabulary),
            HashTable.of(embedded.bags[heaviest], heaviest),
            HashTable.of(embedded.joined[heaviest], heaviest),
            HashTable.of(embedded.initials[distinct], distinct),
            HashTable.of(phrases.stem_hashes[holders.col], distinct[holders.row]),
            HashTable.of(given.nodes[distinct].astype(np.int64), distinct),
            Clusters.of(embedded.vectors, distinct),
        )

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def names(self) -> NodeNames:
        nodes = self.nodes.astype(np.int64)
        return NodeNames(self.texts.to_pylist(), nodes, self.kinds, self.weights)

    @cached_property
    def named_nodes(self) -> np.ndarray:
        """The nodes that have a name here, in order."""
        return self.by_node.keys[ragged.run_starts(self.by_node.keys)]

    @cached_property
    def first_names(self) -> np.ndarray:
        """For each of `named_nodes`, the row of its first name, which is its label."""
        return np.unique(self.nodes, return_index=True)[1]

    @cached_property
    def share_with_synonyms(self) -> float:
        return float(np.mean(self.by_node.counts(self.named_nodes) > 1))

    def corrections(self, words: Sequence[str], analyzer: Analyzer) -> dict[int, str]:
        """Correct words to those of the names, by position. Of several, the commonest wins."""
        vocabulary = self.phrases.vocabulary.words
        corrector = SpellingCorrector(
            self.by_misspelling,
            lambda rows: vocabulary.take(rows).to_pylist(),
            analyzer,
            spares_coinages=analyzer.stemmer not in frozen_stemmers.NAMES,
        )
        return {
            position: max(found, key=lambda correction: self.word_counts[correction.row]).word
            for position, found in corrector.corrections(words).items()
        }


def ones(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (height, width))


def parent_matrix(graph: KnowledgeGraph, nodes: np.ndarray) -> csr_array:
    """Return the edges from each of some sorted nodes to its parents among them."""
    children, _, parents = graph.edges(nodes, graph.parent_types, MAX_PARENTS)
    is_inside = ragged.among(parents, nodes)
    places = np.searchsorted(nodes, parents[is_inside])
    return ones(children[is_inside], places, len(nodes), len(nodes))


def with_children(parents: csr_array) -> csr_array:
    """Return the matrix that sums each node with its children."""
    every = np.arange(parents.shape[0])
    return csr_array(ones(every, every, *parents.shape) + parents.T)
