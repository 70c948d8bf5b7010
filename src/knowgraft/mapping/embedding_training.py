"""Training word embeddings on a graph's synonyms, with a contrastive loss."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from knowgraft._support import ragged
from knowgraft._support.numeric import unit
from knowgraft._support.report import progress
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.name_index import NodeNames
from knowgraft.mapping.phrases import Phrases
from knowgraft.mapping.word_embeddings import (
    QuantizedVectors,
    StemCounts,
    WordEmbeddings,
    used_columns,
    word_parts,
)
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.text.analyzer import Analyzer

_WIDTH = 256
_MAX_BUCKETS = 1 << 16
_GRAM_NORM = 0.7
_PAIRS_PER_BATCH = 768
_EPOCHS, _MAX_STEPS = 6, 150
_SHARPNESS = 12.0
_LEARNING_RATE = 0.2
_MAX_PAIRS_PER_NODE = 12
_SIBLING_RUN = 16
_MAX_NAMES = 300_000
_MAX_AXIS_SAMPLE = 30_000
_ENOUGH_WITH_SYNONYMS = 0.25


def train_embeddings(
    graph: KnowledgeGraph, names: NodeNames, analyzer: Analyzer, encoder: SentenceEncoder
) -> WordEmbeddings:
    """Start from the encoder's input embeddings, and draw the names of each node together."""
    random = np.random.default_rng(0)
    texts, nodes = _training_texts(graph, names)
    phrases = Phrases.of(texts, analyzer)
    tokenizer, pieces = encoder.input_embeddings()
    size = tokenizer.get_vocab_size()
    buckets = int(np.clip(8 * len(phrases.vocabulary), 4096, _MAX_BUCKETS))
    rows = np.zeros((size + buckets, _WIDTH), np.float32)
    _project(pieces[:size], rows)
    rows[size:] = random.standard_normal((buckets, _WIDTH), np.float32) * (_GRAM_NORM / _WIDTH**0.5)
    counts = phrases.counts()
    parts = word_parts(tokenizer, len(rows), phrases.vocabulary, phrases.stems)
    rows *= _rarity(counts, parts)[:, None]

    batches = list(itertools.islice(_batches(graph, nodes, random), _MAX_STEPS))
    squares = np.full(len(rows), 1e-4, np.float32)
    with progress("Learning from the graph's names", len(batches)) as advance:
        for first, second in batches:
            words, phrase_words = used_columns(counts[np.concatenate([first, second])])
            used, word_rows = used_columns(parts[words])
            current = rows[used]
            gradient = _gradient(phrase_words @ (word_rows @ current), nodes[first])
            gradient = word_rows.T @ (phrase_words.T @ gradient)
            # Adagrad, with one rate for each row.
            squares[used] += np.einsum("ij,ij->i", gradient, gradient)
            gradient *= (_LEARNING_RATE / np.sqrt(squares[used]))[:, None]
            rows[used] = current - gradient
            advance(1)
    return WordEmbeddings(tokenizer, QuantizedVectors.of(rows), _stem_counts(phrases, nodes))


def _training_texts(graph: KnowledgeGraph, names: NodeNames) -> tuple[list[str], np.ndarray]:
    """Return a sample of names and their nodes. Where few have synonyms, definitions count too."""
    nodes, sizes = np.unique(names.nodes, return_counts=True)
    nodes = nodes[np.random.default_rng(0).random(len(nodes)) < _MAX_NAMES / len(names.nodes)]
    sample = names.of_nodes(nodes)
    if np.mean(sizes > 1) >= _ENOUGH_WITH_SYNONYMS:
        return sample.texts, sample.nodes
    definitions = short_definitions(graph, nodes)
    return [*sample.texts, *definitions.values()], np.array([*sample.nodes, *definitions])


def short_definitions(graph: KnowledgeGraph, nodes: np.ndarray) -> dict[int, str]:
    """Return the start of the definition of each of these nodes that has one."""
    pairs = zip(nodes.tolist(), graph.column("definition", nodes), strict=True)
    return {node: start for node, text in pairs if (start := text.split(". ")[0][:160].strip())}


def _project(pieces: np.ndarray, rows: np.ndarray) -> None:
    """Write the pieces' principal components into the first rows, with a mean length of 1."""
    sample = pieces[:: len(pieces) // _MAX_AXIS_SAMPLE + 1].astype(np.float32)
    mean = sample.mean(0)
    axes = np.linalg.eigh((sample - mean).T @ (sample - mean)).eigenvectors[:, ::-1][:, :_WIDTH]
    scale = np.linalg.norm((sample - mean) @ axes, axis=1).mean()
    rows[: len(pieces), : axes.shape[1]] = pieces @ (axes / scale) - mean @ axes / scale


def _stem_counts(phrases: Phrases, nodes: np.ndarray) -> StemCounts:
    stems, numbers = np.unique(phrases.stem_hashes, return_inverse=True)
    owners = np.repeat(nodes, np.diff(phrases.offsets))
    pairs = ragged.distinct_rows(np.stack([numbers[phrases.words], owners], axis=1))
    counts = np.bincount(pairs[:, 0], minlength=len(stems))
    return StemCounts(stems, counts, np.array([len(np.unique(owners))]))


def _rarity(counts: csr_array, parts: csr_array) -> np.ndarray:
    """Return 1 for an embedding row that no phrase uses, and less the more phrases use it."""
    uses = (parts > 0).T @ counts.sum(0)
    total = counts.shape[0] + 100
    return (np.log(total / (np.minimum(uses, counts.shape[0]) + 1)) / np.log(total)).astype("f")


def _batches(
    graph: KnowledgeGraph, nodes: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield (2, pairs) arrays of two phrases of one node.

    Siblings are the hardest to tell apart, so they are put in the same batch.
    """
    families = nodes.copy()
    children, _, parents = graph.edges(nodes, graph.parent_types, cap=1)
    families[children] = parents
    order = np.argsort(nodes, kind="stable")
    starts = ragged.run_starts(nodes[order])
    sizes = np.diff(starts, append=len(order))
    starts, sizes = starts[sizes > 1], sizes[sizes > 1]
    node, _ = ragged.spread(np.minimum(sizes, _MAX_PAIRS_PER_NODE))
    for _ in range(_EPOCHS if len(node) else 0):
        one = random.integers(sizes[node])
        other = (one + random.integers(1, sizes[node])) % sizes[node]
        pairs = order[starts[node] + np.stack([one, other])]
        by_family = np.lexsort((random.random(len(node)), families[pairs[0]]))
        runs = random.permutation(len(node) // _SIBLING_RUN + 1).repeat(_SIBLING_RUN)[: len(node)]
        pairs = pairs[:, by_family[np.argsort(runs, kind="stable")]]
        yield from np.array_split(pairs, -(-len(node) // _PAIRS_PER_BATCH), axis=1)


def _gradient(vectors: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Return the gradient of the cross-entropy with which each phrase picks its partner."""
    directions = unit(vectors)
    first, second = np.split(directions, 2)
    odds = np.exp(_SHARPNESS * (first @ second.T - 1))
    odds *= (nodes[:, None] != nodes) | np.eye(len(nodes), dtype=bool)
    errors = odds / odds.sum(1, keepdims=True) + odds / odds.sum(0)
    errors[np.diag_indices(len(nodes))] -= 2
    gradient = np.concatenate([errors @ second, errors.T @ first])
    gradient -= directions * np.einsum("ij,ij->i", gradient, directions)[:, None]
    return gradient / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
