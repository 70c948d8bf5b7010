"""Names of nodes, with all that is worked out in advance to search them."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knowgraft._support import ragged
from knowgraft._support.batching import slices
from knowgraft._support.numeric import unit
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.clusters import Clusters
from knowgraft.mapping.phrases import Advance, Phrases, has_words, unwatched
from knowgraft.mapping.word_embeddings import Packed, WordTable
from knowgraft.text import names
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import HashTable, text_hashes
from knowgraft.text.normalising import fold
from knowgraft.text.spelling import SpellingCorrector, spelling_table

LABEL, ALIAS, SHORTENED, LEARNT = range(4)
"""Kinds of name. "Java" is shortened from "Java (island)"."""
_QUALIFIED = re.compile(r"(.*\S)\s+\([^()]*\)")
_OPENING = 20
_AT_ONCE = 1 << 15


class NodeNames(NamedTuple):
    texts: list[str]
    nodes: np.ndarray
    kinds: np.ndarray
    weights: np.ndarray
    """For a graph's name, its prior. For a learnt one, how often it was labelled so."""


def graph_names(graph: KnowledgeGraph) -> NodeNames:
    """The labels and aliases of the nodes that text can be linked to, labels first."""
    named = np.unique(graph.arrays.posting_entities).astype(np.int64)
    aliases = graph.table["aliases"].take(named).combine_chunks()
    texts = graph.column("label", named) + aliases.flatten().to_pylist()
    nodes = np.concatenate([named, named[pc.list_parent_indices(aliases).to_numpy()]])
    kinds = np.where(np.arange(len(nodes)) < len(named), LABEL, ALIAS)
    qualified = {
        row: found[1]
        for row, text in enumerate(texts)
        if text.endswith(")") and (found := _QUALIFIED.fullmatch(text))
    }
    texts += qualified.values()
    nodes = np.concatenate([nodes, nodes[list(qualified)]])
    kinds = np.concatenate([kinds, np.full(len(qualified), SHORTENED)])
    weights = np.ones(len(nodes), np.float32)
    if len(named) and np.ptp(graph.arrays.posting_weights):
        for row, (text, node) in enumerate(zip(texts, nodes.tolist(), strict=True)):
            rivals = {entity: weight for entity, weight, _ in graph.postings(names.key(text))}
            if rivals.get(node):
                weights[row] = rivals[node] / max(rivals.values())
    is_kept = np.array([has_words(text) for text in texts], bool)
    columns = (column[is_kept] for column in (nodes, kinds, weights))
    return NodeNames(list(itertools.compress(texts, is_kept)), *columns)


@dataclass
class Spellings:
    """Hashes of texts, from the strictest sameness to the loosest."""

    cased: np.ndarray
    folded: np.ndarray
    joined: np.ndarray
    """The stems with no spaces: "ice cream" is "icecream"."""
    bags: np.ndarray
    initials: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], phrases: Phrases) -> "Spellings":
        parts = []
        for part in slices(max(len(texts), 1), _AT_ONCE):
            spaced = [" ".join(text.split()) for text in texts[part]]
            folded = [fold(text) for text in spaced]
            joined = phrases.joined(part.start, part.stop)
            parts.append(np.stack([text_hashes(forms) for forms in (spaced, folded, joined)]))
        cased_hashes, folded_hashes, joined_hashes = np.concatenate(parts, axis=1)
        return cls(cased_hashes, folded_hashes, joined_hashes, phrases.bags(), phrases.initials())


@dataclass
class WordFacts:
    words: pa.Array
    stems: np.ndarray
    """Hashes."""
    vectors: Packed
    """Of unit length."""
    sizes: np.ndarray
    """The lengths that they had, which say how much a word tells."""
    rarity: np.ndarray
    """The inverse document frequency of the stem, among the graph's nodes."""
    openings: np.ndarray
    """The first letters of the stem, a byte for each, and then zeros."""
    is_code: np.ndarray
    """A number or a lone letter, which tells "type 1" from "type 2"."""

    @classmethod
    def of(cls, phrases: Phrases, table: WordTable, known: "Lexicon | None") -> "WordFacts":
        """A word whose stem the `known` names have takes its vector from there."""
        count = len(phrases.vocabulary)
        vectors = Packed(np.empty((count, table.rows.width), np.int8), np.empty(count, np.float32))
        sizes, is_new = np.empty(count, np.float32), np.ones(count, bool)
        if known:
            own, their = known.by_stem.find(phrases.stem_hashes, 1)
            facts, is_new[own] = known.phrasing.vocabulary, False
            vectors[own], sizes[own] = facts.vectors.take(their), facts.sizes[their]
        new = np.flatnonzero(is_new)
        vectors[new], sizes[new] = table.vectors(
            [phrases.vocabulary[word] for word in new], [phrases.stems[word] for word in new]
        )
        is_code = [s[0].isdigit() or (len(s) == 1 and s.isascii()) for s in phrases.stems]
        words = pa.array(phrases.vocabulary, pa.large_string())
        stems = phrases.stem_hashes
        codes = np.array(phrases.stems, f"<U{_OPENING}").view("<u4").reshape(-1, _OPENING)
        openings = np.where(codes > 0, codes % 255 + 1, 0).astype(np.uint8)
        return cls(
            words, stems, vectors, sizes, table.rarity(stems), openings, np.array(is_code, bool)
        )


@dataclass
class Phrasing:
    """What is compared, of names and of terms alike."""

    vocabulary: WordFacts
    offsets: np.ndarray
    words: np.ndarray
    spellings: Spellings
    vectors: Packed

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        phrases: Phrases,
        table: WordTable,
        known: "Lexicon | None" = None,
    ) -> "Phrasing":
        vocabulary, counts = WordFacts.of(phrases, table, known), phrases.counts()
        counts.data = vocabulary.sizes[counts.indices]
        vectors = [
            Packed.of(unit(vocabulary.vectors.sums(counts[part])))
            for part in slices(max(len(texts), 1), _AT_ONCE)
        ]
        spellings = Spellings.of(texts, phrases)
        return cls(vocabulary, phrases.offsets, phrases.words, spellings, Packed.joined(vectors))

    def __len__(self) -> int:
        return len(self.offsets) - 1


@dataclass
class Lexicon:
    texts: pa.Array
    nodes: np.ndarray
    kinds: np.ndarray
    weights: np.ndarray
    is_acronym: np.ndarray
    phrasing: Phrasing
    by_stem: HashTable
    by_slip: HashTable
    """These two give words, and those below give names."""
    word_uses: np.ndarray
    by_bag: HashTable
    by_joined: HashTable
    by_initials: HashTable
    by_word: HashTable
    """The shortest names first."""
    clusters: Clusters

    @classmethod
    def of(
        cls, given: NodeNames, table: WordTable, analyzer: Analyzer, advance: Advance = unwatched
    ) -> "Lexicon":
        """`advance` counts each name three times: as words, as a vector, and in its cluster."""
        phrases = Phrases.of(given.texts, analyzer, advance)
        phrasing = Phrasing.of(given.texts, phrases, table)
        advance(len(phrases))
        bags = phrasing.spellings.bags
        # A node's names that differ only in order or inflection would crowd out other nodes.
        order = np.lexsort((bags, given.nodes))
        distinct = order[ragged.run_starts(given.nodes[order], bags[order])]
        distinct = distinct[np.argsort(np.diff(phrases.offsets)[distinct], kind="stable")]
        holders = phrases.counts()[distinct].tocoo()
        heaviest = np.argsort(-given.weights, kind="stable")
        return cls(
            pa.array(given.texts, pa.large_string()),
            given.nodes.astype(np.int32),
            given.kinds.astype(np.int8),
            given.weights.astype(np.float32),
            np.array([len(text) < 12 and names.is_acronym(text) for text in given.texts], bool),
            phrasing,
            HashTable.of(phrases.stem_hashes),
            spelling_table(phrases.vocabulary),
            np.bincount(phrases.words, minlength=len(phrases.vocabulary)),
            HashTable.of(bags[heaviest], heaviest),
            HashTable.of(phrasing.spellings.joined[heaviest], heaviest),
            HashTable.of(phrasing.spellings.initials[distinct], distinct),
            HashTable.of(phrases.stem_hashes[holders.col], distinct[holders.row]),
            Clusters.of(phrasing.vectors, distinct, advance),
        )

    def __len__(self) -> int:
        return len(self.nodes)

    def corrections(self, words: Sequence[str], analyzer: Analyzer) -> dict[int, str]:
        """Correct words to those of the names, by position. Of several, the commonest wins."""
        vocabulary = self.phrasing.vocabulary.words
        corrector = SpellingCorrector(
            self.by_slip, lambda rows: vocabulary.take(rows).to_pylist(), analyzer
        )
        return {
            position: max(found, key=lambda correction: self.word_uses[correction.row]).word
            for position, found in corrector.corrections(words).items()
        }

    def labels(self, nodes: np.ndarray) -> np.ndarray:
        """The rows of the nodes' labels, or -1."""
        labelled = self.nodes[: np.searchsorted(self.kinds, np.int8(LABEL), "right")]
        rows = np.searchsorted(labelled, nodes.astype(np.int32))
        return np.where(labelled.take(rows, mode="clip") == nodes, rows, -1)
