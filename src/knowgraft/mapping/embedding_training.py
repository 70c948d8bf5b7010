"""The graph teaches the table: two names of one node are drawn together, and others apart."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from tokenizers import Tokenizer

from knowgraft._support import ragged
from knowgraft._support.numeric import unit
from knowgraft._support.pretrained import load_encoder, load_tokenizer
from knowgraft._support.report import progress
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.name_index import NodeNames
from knowgraft.mapping.phrases import Phrases
from knowgraft.mapping.word_embeddings import (
    Packed,
    StemCounts,
    WordTable,
    used_columns,
    word_parts,
)
from knowgraft.text.analyzer import Analyzer

WIDTH = 256
_MOST_BUCKETS = 1 << 16
_GRAM_SIZE = 0.7
_PAIRS_AT_ONCE = 768
_EPOCHS = 6
_MOST_STEPS = 250
_SHARPNESS = 12.0
_RATE = 0.15
_MOST_PER_NODE = 12
_RELATIVES = 16
_MOST_NAMES = 300_000
_ENOUGH_WITH_SYNONYMS = 0.25
_OPENING = 160


class WordPieces(NamedTuple):
    tokenizer: Tokenizer
    vectors: np.ndarray


class Lessons(NamedTuple):
    phrases: Phrases
    nodes: np.ndarray
    """The node that each phrase names or defines."""
    families: np.ndarray
    """For each phrase, its node's parent. Siblings are the hardest to tell apart."""


def lessons_of(graph: KnowledgeGraph, names: NodeNames, analyzer: Analyzer) -> Lessons:
    """The names of as many nodes as there is time for and, if few have synonyms, definitions."""
    nodes, sizes = np.unique(names.nodes, return_counts=True)
    nodes = nodes[np.random.default_rng(0).random(len(nodes)) < _MOST_NAMES / len(names.nodes)]
    rows = np.flatnonzero(np.isin(names.nodes, nodes))
    texts, owners = [names.texts[row] for row in rows.tolist()], names.nodes[rows]
    if np.mean(sizes > 1) < _ENOUGH_WITH_SYNONYMS:
        openings = [text.split(". ")[0][:_OPENING] for text in graph.column("definition", nodes)]
        is_defined = np.array([bool(text.strip()) for text in openings], bool)
        texts += itertools.compress(openings, is_defined)
        owners = np.concatenate([owners, nodes[is_defined]])
    families = owners.copy()
    children, _, parents = graph.edges(owners, graph.parent_types, cap=1)
    families[children] = parents
    return Lessons(Phrases.of(texts, analyzer), owners, families)


def word_pieces(encoder: str) -> WordPieces:
    """An encoder's input embeddings, along their main axes. Nothing else of it is used."""
    import torch

    with torch.random.fork_rng([]):
        weights = load_encoder(encoder).get_input_embeddings().weight.detach().numpy()
    tokenizer = Tokenizer.from_str(load_tokenizer(encoder).backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    centred = weights[: tokenizer.get_vocab_size()] - weights.mean(0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :WIDTH]
    vectors = np.zeros((tokenizer.get_vocab_size(), WIDTH), np.float32)
    vectors[: len(centred), : axes.shape[1]] = centred @ axes
    return WordPieces(tokenizer, vectors / np.linalg.norm(vectors, axis=1).mean())


def taught_table(pieces: WordPieces, lessons: Lessons) -> WordTable:
    random, phrases = np.random.default_rng(0), lessons.phrases
    buckets = int(np.clip(8 * len(phrases.vocabulary), 4096, _MOST_BUCKETS))
    grams = random.standard_normal((buckets, WIDTH), np.float32) * (_GRAM_SIZE / WIDTH**0.5)
    rows = np.concatenate([pieces.vectors, grams])
    counts = phrases.counts()
    parts = word_parts(pieces.tokenizer, len(rows), phrases.vocabulary, phrases.stems)
    rows *= _rarity(counts, parts)[:, None]

    batches = list(_batches(lessons, random))
    squares = np.full(len(rows), 1e-4, np.float32)
    with progress("Learning from the graph's names", len(batches)) as advance:
        for first, second in batches:
            words, phrase_words = used_columns(counts[np.concatenate([first, second])])
            used, word_rows = used_columns(parts[words])
            current = rows[used]
            slopes = _slopes(phrase_words @ (word_rows @ current), lessons.nodes[first])
            slopes = word_rows.T @ (phrase_words.T @ slopes)
            # Adagrad, with one rate for each row.
            squares[used] += np.einsum("ij,ij->i", slopes, slopes)
            slopes *= (_RATE / np.sqrt(squares[used]))[:, None]
            rows[used] = current - slopes
            advance(1)
    return WordTable(pieces.tokenizer, Packed.of(rows), _stem_counts(lessons))


def _stem_counts(lessons: Lessons) -> StemCounts:
    phrases = lessons.phrases
    stems, numbers = np.unique(phrases.stem_hashes, return_inverse=True)
    owners = np.repeat(lessons.nodes, np.diff(phrases.offsets))
    pairs = ragged.distinct_rows(np.stack([numbers[phrases.words], owners], axis=1))
    return StemCounts(stems, np.bincount(pairs[:, 0]), np.array([len(np.unique(owners))]))


def _rarity(counts: csr_array, parts: csr_array) -> np.ndarray:
    """From 1 for a row that no phrase uses, down towards 0 for one that all do."""
    uses = (parts > 0).T @ counts.sum(0)
    total = counts.shape[0] + 100
    return (np.log(total / (np.minimum(uses, counts.shape[0]) + 1)) / np.log(total)).astype("f")


def _batches(lessons: Lessons, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Pairs of phrases of one node, as (2, pairs). Siblings come in runs."""
    order = np.argsort(lessons.nodes, kind="stable")
    starts = ragged.run_starts(lessons.nodes[order])
    sizes = np.diff(starts, append=len(order))
    starts, sizes = starts[sizes > 1], sizes[sizes > 1]
    node, _ = ragged.spread(np.minimum(sizes, _MOST_PER_NODE))
    steps = 0
    for _ in range(_EPOCHS if len(node) else 0):
        one = random.integers(sizes[node])
        other = (one + random.integers(1, sizes[node])) % sizes[node]
        pairs = order[starts[node] + np.stack([one, other])]
        by_family = np.lexsort((random.random(len(node)), lessons.families[pairs[0]]))
        runs = random.permutation(len(node) // _RELATIVES + 1)[np.arange(len(node)) // _RELATIVES]
        pairs = pairs[:, by_family[np.argsort(runs, kind="stable")]]
        for batch in np.array_split(pairs, -(-len(node) // _PAIRS_AT_ONCE), axis=1):
            if (steps := steps + 1) > _MOST_STEPS:
                return
            yield batch


def _slopes(vectors: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The gradient of the cross-entropy with which each phrase picks its partner, both ways."""
    directions = unit(vectors)
    first, second = np.split(directions, 2)
    odds = np.exp(_SHARPNESS * (first @ second.T - 1))
    is_rival = (nodes[:, None] != nodes) | np.eye(len(nodes), dtype=bool)
    odds *= is_rival
    errors = odds / odds.sum(1, keepdims=True) + odds / odds.sum(0)
    errors[np.diag_indices(len(nodes))] -= 2
    slopes = np.concatenate([errors @ second, errors.T @ first])
    slopes -= directions * np.einsum("ij,ij->i", slopes, directions)[:, None]
    return slopes / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
