"""TermIndex: a graph's names, ready to be searched by spelling and by meaning."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from knowgraft._support import ragged
from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.atomic import new_folder, read_manifest, reading, write_manifest
from knowgraft._support.files.cache import build_once, cache_folder, digest
from knowgraft._support.migrations import migrate_index
from knowgraft._support.report import log, progress
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.candidates import shortlist
from knowgraft.mapping.context import Contexts, spelt_out, surroundings
from knowgraft.mapping.embedding_training import lessons_of, taught_table, word_pieces
from knowgraft.mapping.features import Evidence, NodeCounts, name_evidence, with_node_evidence
from knowgraft.mapping.files import load_arrays, save_arrays
from knowgraft.mapping.name_index import LEARNT, Lexicon, NodeNames, graph_names
from knowgraft.mapping.phrases import has_words
from knowgraft.mapping.ranking import Matches, Ranker
from knowgraft.mapping.terms import Terms
from knowgraft.mapping.word_embeddings import Packed, StemCounts, WordTable
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import DEFAULT_SENTENCE_ENCODER
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.tokens import Offsets

MANIFEST = "lookup.json"
FORMAT_VERSION = 2
FOLDER = "lookup"
_RECIPE = 5
"""Goes up when indexes are built otherwise, so that cached ones are built anew."""
_NEAREST = 18
_WORK_AT_ONCE = 1_100_000
"""Terms' characters times their candidates, which bounds the memory of a search."""

LearntNames = Iterable[tuple[str, int]] | Mapping[tuple[str, int], int]


@dataclass(frozen=True, eq=False, repr=False)
class TermIndex:
    graph: KnowledgeGraph
    table: WordTable
    lexicon: Lexicon
    ranker: Ranker
    encoder: str
    analyzer: Analyzer
    """The table and the lexicons hold hashes of its stems, so it cannot be replaced."""
    learnt: Lexicon | None = None
    """Names from labelled mentions."""

    @classmethod
    def open(cls, graph: KnowledgeGraph, encoder: str | None = None) -> "TermIndex":
        """The index that is kept with the graph. Building it, the first time, needs torch."""
        encoder = str(encoder or DEFAULT_SENTENCE_ENCODER)
        identity, about = SentenceEncoder(encoder).identity, graph.about
        key = digest(_RECIPE, FORMAT_VERSION, about.fingerprint, about.language, identity)
        folder = graph.path / FOLDER / key
        if not folder.exists() and not _can_hold_index(graph):
            folder = cache_folder(FOLDER) / key

        def build() -> None:
            with new_folder(folder, MANIFEST) as draft:
                cls.build(graph, encoder).write(draft)

        build_once(folder, build)
        return replace(cls.read(folder, graph), ranker=Ranker.default())

    @classmethod
    def build(cls, graph: KnowledgeGraph, encoder: str) -> "TermIndex":
        names, analyzer = _names_of(graph), Analyzer(graph.about.language)
        pieces = word_pieces(encoder)
        log.info(f"Indexing {len(names.texts):,} names of {graph.name} for look-up. This is kept.")
        table = taught_table(pieces, lessons_of(graph, names, analyzer))
        lexicon = _lexicon(names, table, analyzer)
        return cls(graph, table, lexicon, Ranker.default(), encoder, analyzer)

    def write(self, folder: Path) -> None:
        """Write all but the graph into a folder that is empty or not there yet."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "tokenizer.json").write_text(self.table.tokenizer.to_str(), "utf-8")
        save_arrays(self.table.rows, folder / "table.safetensors")
        save_arrays(self.table.counts, folder / "stems.safetensors")
        save_arrays(self.lexicon, folder / "names.safetensors")
        about = {
            "graph": self.graph.about.fingerprint,
            "encoder": self.encoder,
            "stemmer": self.analyzer.stemmer,
            "ranker": self.ranker._asdict(),
            "learnt": self._learnt_by_id(),
        }
        write_manifest(folder / MANIFEST, FORMAT_VERSION, about)

    @classmethod
    def read(cls, folder: Path, graph: KnowledgeGraph) -> "TermIndex":
        """If the graph is not the one that the index was written with, it is indexed anew."""
        about = migrate_index(read_manifest(folder / MANIFEST, FORMAT_VERSION, "index"))
        with reading(folder, "index"):
            tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
            rows = load_arrays(Packed, folder / "table.safetensors")
            counts = load_arrays(StemCounts, folder / "stems.safetensors")
            table = WordTable(tokenizer, rows, counts)
            analyzer = Analyzer(graph.about.language, about["stemmer"])
            if about["graph"] == graph.about.fingerprint:
                lexicon = load_arrays(Lexicon, folder / "names.safetensors")
            else:
                lexicon = _lexicon(_names_of(graph), table, analyzer)
            ranker = Ranker(**about["ranker"])
            index = cls(graph, table, lexicon, ranker, about["encoder"], analyzer)
            return index._with_ids(about["learnt"])

    def with_names(self, names: LearntNames) -> "TermIndex":
        """An index that also knows these (text, node) pairs. Repeats, or a mapping, give counts."""
        counts = self.learnt_names + Counter(names)
        pairs = sorted((text, int(node)) for text, node in counts if has_words(text))
        if not pairs:
            return self
        nodes = np.array([node for _, node in pairs])
        if not 0 <= nodes.min() <= nodes.max() < len(self.graph):
            raise KnowgraftError(f"Expected nodes of {self.graph.name}, numbered from 0.")
        texts = [text.encode(errors="replace").decode() for text, _ in pairs]
        weights = np.array([counts[pair] for pair in pairs])
        given = NodeNames(texts, nodes, np.full(len(pairs), LEARNT), weights)
        return replace(self, learnt=Lexicon.of(given, self.table, self.analyzer))

    def for_graph(self, graph: KnowledgeGraph) -> "TermIndex":
        """The index of an updated graph, with this one's word vectors and learnt names."""
        if graph.about.fingerprint == self.graph.about.fingerprint:
            return replace(self, graph=graph)
        analyzer = Analyzer(graph.about.language, self.analyzer.stemmer)
        lexicon = _lexicon(_names_of(graph), self.table, analyzer)
        fresh = replace(self, graph=graph, lexicon=lexicon, analyzer=analyzer, learnt=None)
        return fresh._with_ids(self._learnt_by_id())

    @property
    def learnt_names(self) -> Counter[tuple[str, int]]:
        if self.learnt is None:
            return Counter()
        pairs = zip(self.learnt.texts.to_pylist(), self.learnt.nodes.tolist(), strict=True)
        return Counter(dict(zip(pairs, map(int, self.learnt.weights), strict=True)))

    def search(
        self, terms: Sequence[str], k: int = 5, contexts: Sequence[str] | None = None
    ) -> Matches:
        """The `k` best nodes for each term. `contexts` are the texts that the terms stand in."""
        numbers: dict[tuple[str, str], int] = {}
        asked = zip(terms, [""] * len(terms) if contexts is None else contexts, strict=True)
        places = np.array([numbers.setdefault(pair, len(numbers)) for pair in asked], np.int64)
        distinct, found = list(numbers), Matches.empty(len(numbers), k)
        batches = np.cumsum([len(term) + 10 for term, _ in distinct]) * max(k, 5) // _WORK_AT_ONCE
        bounds = [*ragged.run_starts(batches).tolist(), len(distinct)]

        def answer(start: int, end: int) -> None:
            texts, around = zip(*distinct[start:end], strict=True)
            if evidence := self.evidence(texts, around, k):
                found[start:end] = self.ranker.rank(evidence, len(texts), k)

        # numpy lets go of the interpreter, so two batches overlap well.
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(answer, bounds[:-1], bounds[1:]))
        return found[places]

    def search_spans(
        self, documents: Iterable[tuple[str, Sequence[Offsets]]], k: int = 5
    ) -> Matches:
        """The same for spans of texts, end to end, with the texts' abbreviations spelt out."""
        terms, contexts = [], []
        for text, spans in documents:
            terms += spelt_out(text, spans)
            contexts += surroundings(text, spans)
        return self.search(terms, k, contexts)

    def evidence(self, texts: Sequence[str], around: Sequence[str], k: int = 5) -> Evidence | None:
        """What the ranker weighs, or None if no term has a word."""
        lexicons = [self.lexicon, *([self.learnt] if self.learnt else [])]
        terms = Terms.of(texts, self.table, lexicons, self.analyzer)
        contexts = Contexts(around, self.analyzer)
        if not len(terms.phrasing.words):
            return None
        pairs = shortlist(terms, self.lexicon, max(_NEAREST, 2 * k), self.graph)
        found = [name_evidence(pairs, terms, self.lexicon, contexts)]
        if self.learnt:
            pairs = shortlist(terms, self.learnt, _NEAREST // 3, None)
            found.append(name_evidence(pairs, terms, self.learnt, contexts))
            found[1]["name"] = pairs.names + len(self.lexicon)
        return with_node_evidence(found, self.graph, self._counts)

    def names(self, numbers: np.ndarray) -> list[str]:
        """The texts of some of `Matches.names`."""
        parts = [self.lexicon.texts, *([self.learnt.texts] if self.learnt else [])]
        return pa.chunked_array(parts).take(numbers).to_pylist()

    @cached_property
    def _counts(self) -> NodeCounts:
        """A node's names that differ only in order or inflection count once."""
        named = self.lexicon.nodes[self.lexicon.clusters.members]
        labelled = self.learnt.nodes if self.learnt else named[:0]
        return NodeCounts(*(np.bincount(n, minlength=len(self.graph)) for n in (named, labelled)))

    def _learnt_by_id(self) -> list[tuple[str, str, int]]:
        learnt = self.learnt_names
        ids = self.graph.column("id", [node for _, node in learnt])
        return [(text, id, n) for ((text, _), n), id in zip(learnt.items(), ids, strict=True)]

    def _with_ids(self, learnt: Iterable[tuple[str, str, int]]) -> "TermIndex":
        counts: Counter[tuple[str, int]] = Counter()
        lost = []
        for text, id, count in learnt:
            if (node := self.graph.index(id)) is None:
                lost.append(id)
            else:
                counts[text, node] += count
        if lost:
            log.warning(
                f"{len(lost):,} learnt names are left out, as {self.graph.name} lacks their ids: "
                f"{listing(dict.fromkeys(lost))}."
            )
        return self.with_names(counts)


def _names_of(graph: KnowledgeGraph) -> NodeNames:
    names = graph_names(graph)
    if not names.texts:
        raise KnowgraftError(f"{graph.name}: no node has a name to look up.")
    return names


def _lexicon(names: NodeNames, table: WordTable, analyzer: Analyzer) -> Lexicon:
    with progress("Indexing names", 3 * len(names.texts)) as advance:
        return Lexicon.of(names, table, analyzer, advance)


def _can_hold_index(graph: KnowledgeGraph) -> bool:
    """A model's copy of a graph is never written to."""
    in_model = (graph.path.parent.parent / "knowgraft.json").exists()
    return os.access(graph.path, os.W_OK) and not in_model
