"""TermIndex: ranks a graph's nodes for a phrase, by spelling and by meaning."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from knowgraft._support.batching import batched_by_weight
from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files import checksums
from knowgraft._support.files.atomic import new_folder, read_manifest, reading, write_manifest
from knowgraft._support.files.cache import build_once, cache_folder, digest
from knowgraft._support.migrations import migrate_index
from knowgraft._support.report import log
from knowgraft._support.reuse import Immutable
from knowgraft.graph.releases import Release
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.candidates import Pairs, shortlist
from knowgraft.mapping.context import Contexts, spelt_out, surroundings
from knowgraft.mapping.embedding_training import train_embeddings
from knowgraft.mapping.features import name_features, with_encoder_features, with_node_features
from knowgraft.mapping.files import load_arrays, save_arrays
from knowgraft.mapping.name_index import LEARNT, NameIndex, NodeNames, graph_names
from knowgraft.mapping.node_encodings import NodeEncodings
from knowgraft.mapping.phrases import has_words
from knowgraft.mapping.ranking import BestMatch, Matches, Ranker
from knowgraft.mapping.terms import Terms
from knowgraft.mapping.word_embeddings import QuantizedVectors, StemCounts, WordEmbeddings
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import default_encoder
from knowgraft.scoring.linear import Columns
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.tokens import Offsets

MANIFEST = "lookup.json"
FORMAT_VERSION = 3
FOLDER = "lookup"
_RECIPE = 8
"""Raise this when indexes are built differently, so that cached ones are built again."""
_NEAREST_NAMES, _NEAREST_LEARNT_NAMES, _NEAREST_NODES = 18, 6, 12
_ENCODED_ON_DEMAND = 8
_WORK_PER_BATCH, _TERMS_PER_BATCH = 1_100_000, 10_000
"""The work is the terms' characters times their candidates. It bounds the memory of a search."""
_MOST_REMEMBERED = 300_000

LearntNames = Iterable[tuple[str, int]] | Mapping[tuple[str, int], int]


@dataclass(frozen=True, eq=False, repr=False)
class TermIndex(Immutable):
    graph: KnowledgeGraph
    embeddings: WordEmbeddings
    name_index: NameIndex
    ranker: Ranker
    """The quick ranker, which needs no encoder."""
    encoder: str
    analyzer: Analyzer
    """The embeddings and the names hold hashes of its stems, so it cannot be replaced."""
    learnt: NameIndex | None = None
    """The names from labelled mentions."""
    encodings: NodeEncodings | None = None
    """With these, the terms that the quick ranker is not sure of are ranked again."""
    full_ranker: Ranker | None = None
    allowed: frozenset[int] | None = None
    """The nodes that the index is restricted to."""
    _remembered: dict[str, BestMatch] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_remembered": {}}

    @classmethod
    def open(cls, graph: KnowledgeGraph, encoder: str | None = None) -> "TermIndex":
        """Open the index that is kept with the graph, and build it if it is not there."""
        model = SentenceEncoder(str(encoder or default_encoder(graph.languages)), precision="int8")
        about = graph.about
        key = digest(_RECIPE, FORMAT_VERSION, about.fingerprint, about.language, model.identity)
        folder = graph.path / FOLDER / key
        if not folder.exists() and not _can_hold_index(graph):
            folder = cache_folder(FOLDER) / key

        def build() -> None:
            with new_folder(folder, MANIFEST) as draft:
                cls.build(graph, model).write(draft)
                checksums.record_every_file(draft)

        build_once(folder, build, is_derived=True)
        return replace(cls.read(folder, graph), ranker=Ranker.default("quick")).with_encoder(model)

    @classmethod
    def build(
        cls, graph: KnowledgeGraph, encoder: SentenceEncoder, names: NodeNames | None = None
    ) -> "TermIndex":
        """Build a quick index of all the graph's names, or of the given ones."""
        names, analyzer = names or _names_of(graph), Analyzer(graph.about.language)
        log.info(
            f"Indexing {len(names.texts):,} names of {graph.name} for look-up. The index is kept "
            "for later runs."
        )
        embeddings = train_embeddings(graph, names, analyzer, encoder)
        name_index = NameIndex.of(names, graph, embeddings, analyzer)
        return cls(graph, embeddings, name_index, Ranker.default("quick"), encoder.source, analyzer)

    def write(self, folder: Path) -> None:
        """Write the quick index, without its graph, into a folder that is empty or missing."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "tokenizer.json").write_text(self.embeddings.tokenizer.to_str(), "utf-8")
        save_arrays(self.embeddings.rows, folder / "table.safetensors")
        save_arrays(self.embeddings.counts, folder / "stems.safetensors")
        save_arrays(self.name_index, folder / "names.safetensors")
        about = {
            "graph": self.graph.about.fingerprint,
            "encoder": self.encoder,
            "stemmer": self.analyzer.stemmer,
            "ranker": self.ranker.to_dict(),
            "learnt": self._learnt_by_id(),
        }
        write_manifest(folder / MANIFEST, FORMAT_VERSION, about)

    @classmethod
    def read(cls, folder: Path, graph: KnowledgeGraph) -> "TermIndex":
        """Read a quick index. If it was written for another graph, the names are indexed again."""
        about = migrate_index(read_manifest(folder / MANIFEST, FORMAT_VERSION, "index"))
        with reading(folder, "index"):
            embeddings = WordEmbeddings(
                Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8")),
                load_arrays(QuantizedVectors, folder / "table.safetensors"),
                load_arrays(StemCounts, folder / "stems.safetensors"),
            )
            analyzer = Analyzer(graph.about.language, about["stemmer"])
            if about["graph"] == graph.about.fingerprint:
                name_index = load_arrays(NameIndex, folder / "names.safetensors")
            else:
                name_index = NameIndex.of(_names_of(graph), graph, embeddings, analyzer)
            ranker = Ranker.from_dict(about["ranker"])
            index = cls(graph, embeddings, name_index, ranker, about["encoder"], analyzer)
            return index._with_ids(about["learnt"])

    def with_encoder(self, encoder: SentenceEncoder) -> "TermIndex":
        """Return an index that also ranks by a sentence encoder. Nothing is encoded yet."""
        encodings = NodeEncodings(encoder, self.graph, self.name_index)
        return replace(self, encodings=encodings, full_ranker=Ranker.default("full"))

    def quick(self) -> "TermIndex":
        """Return an index that never runs the encoder."""
        return replace(self, encodings=None, full_ranker=None) if self.encodings else self

    def with_names(self, names: LearntNames) -> "TermIndex":
        """Return an index that also knows these (text, node) pairs. A mapping gives counts."""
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
        return replace(self, learnt=self._indexed(given))

    def restricted_to(self, nodes: np.ndarray) -> "TermIndex":
        """Return an index that answers only with these nodes. Their names are indexed again."""
        names = self.name_index.names.of_nodes(nodes)
        if not names.texts:
            raise KnowgraftError(f"{self.graph.name}: none of the chosen nodes has a name.")
        learnt = self.learnt.names.of_nodes(nodes) if self.learnt else None
        learnt_index = self._indexed(learnt) if learnt and learnt.texts else None
        allowed = frozenset(nodes.tolist())
        return replace(self, name_index=self._indexed(names), learnt=learnt_index, allowed=allowed)

    def may_answer(self, node: int) -> bool:
        return self.allowed is None or node in self.allowed

    def for_graph(self, graph: KnowledgeGraph) -> "TermIndex":
        """Return the index of an updated graph, with this one's embeddings and learnt names."""
        if graph.about.fingerprint == self.graph.about.fingerprint:
            return replace(self, graph=graph)
        analyzer = Analyzer(graph.about.language, self.analyzer.stemmer)
        name_index = NameIndex.of(_names_of(graph), graph, self.embeddings, analyzer)
        index = TermIndex(graph, self.embeddings, name_index, self.ranker, self.encoder, analyzer)
        follow = Release(graph, self.graph).current_id
        index = index._with_ids((text, follow(id) or id, n) for text, id, n in self._learnt_by_id())
        return index.with_encoder(self.encodings.encoder) if self.encodings else index

    @property
    def learnt_names(self) -> Counter[tuple[str, int]]:
        if self.learnt is None:
            return Counter()
        pairs = zip(self.learnt.texts.to_pylist(), self.learnt.nodes.tolist(), strict=True)
        return Counter(dict(zip(pairs, map(int, self.learnt.weights), strict=True)))

    def names(self, numbers: np.ndarray) -> list[str]:
        """Return the texts of some of `Matches.names`."""
        return pa.chunked_array([one.texts for one in self._indexes]).take(numbers).to_pylist()

    def search(
        self, terms: Sequence[str], k: int = 5, contexts: Sequence[str] | None = None
    ) -> Matches:
        """Return the `k` best nodes for each term. `contexts` are the texts around the terms."""
        numbers: dict[tuple[str, str], int] = {}
        asked = zip(terms, [""] * len(terms) if contexts is None else contexts, strict=True)
        places = np.array([numbers.setdefault(pair, len(numbers)) for pair in asked], np.int64)
        distinct, found = list(numbers), Matches.empty(len(numbers), k)

        def batches(rows: Iterable[int]) -> Iterable[list[int]]:
            work = [(len(term) + 10) * max(k, 5) for term, _ in distinct]
            return batched_by_weight(rows, work.__getitem__, _WORK_PER_BATCH, _TERMS_PER_BATCH)

        def rank(rows: list[int], ranker: Ranker = self.ranker) -> None:
            texts, around = zip(*(distinct[row] for row in rows), strict=True)
            describe = self.quick_features if ranker is self.ranker else self.full_features
            if columns := describe(texts, around, k):
                found[np.array(rows)] = ranker.rank(columns, len(rows), k)

        # numpy releases the interpreter's lock, so two batches overlap well.
        with ThreadPoolExecutor(2) as pool:
            parts = list(batches(range(len(distinct))))
            list(pool.map(rank, parts) if len(parts) > 1 else map(rank, parts))
        if self.full_ranker and self.encodings:
            unsure = np.flatnonzero(~found.is_sure & (found.nodes[:, 0] >= 0)).tolist()
            readable = [row for row in unsure if self.embeddings.is_readable(distinct[row][0])]
            for rows in batches(readable if readable and self.encodings.is_informative else []):
                rank(rows, self.full_ranker)
        return found[places]

    def best_matches(self, terms: Iterable[str]) -> dict[str, BestMatch]:
        """Return each term's first candidate. It is remembered, as a corpus repeats its phrases."""
        known = {term: self._remembered.get(term) for term in terms}
        found = {term: match for term, match in known.items() if match}
        if new := sorted(known.keys() - found.keys()):
            found |= zip(new, self.search(new, 1).best(), strict=True)
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered.update(found)
        return found

    def search_spans(
        self, documents: Iterable[tuple[str, Sequence[Offsets]]], k: int = 5
    ) -> Matches:
        """Search for the spans of texts, end to end, with the texts' abbreviations spelt out."""
        terms, contexts = [], []
        for text, spans in documents:
            terms += spelt_out(text, spans)
            contexts += surroundings(text, spans)
        return self.search(terms, k, contexts)

    def quick_features(
        self, texts: Sequence[str], around: Sequence[str], k: int = 5, nodes: Pairs | None = None
    ) -> Columns | None:
        """Return a row of features for each term and candidate name, or None if there are none.

        `nodes` are pairs of a term's position and a node that must be among its candidates.
        """
        terms = Terms.of(texts, self.embeddings, self._indexes, self.analyzer)
        if not len(terms.phrases.words):
            return None
        contexts = Contexts(around, self.analyzer)
        pairs = shortlist(terms, self.name_index, max(_NEAREST_NAMES, 2 * k), self.graph, nodes)
        parts = [name_features(pairs, terms, self.name_index, contexts)]
        if self.learnt:
            pairs = shortlist(terms, self.learnt, _NEAREST_LEARNT_NAMES, None, None)
            parts.append(name_features(pairs, terms, self.learnt, contexts))
            parts[1]["name"] = pairs.names + len(self.name_index)
        return with_node_features(parts, terms, self._indexes, self.graph)

    def full_features(
        self, texts: Sequence[str], around: Sequence[str], k: int = 5
    ) -> Columns | None:
        """Return `quick_features`, with the encoder's candidates and cosines too."""
        assert self.encodings is not None
        queries, nearest = self.encodings.encode(texts), None
        if self.encodings.is_complete:
            among = self.name_index.named_nodes
            nearest = self.encodings.nearest(queries, max(_NEAREST_NODES, k), among)
        if (columns := self.quick_features(texts, around, k, nearest)) is None:
            return None
        if nearest is None:
            best = self.ranker.rank(columns, len(texts), max(_ENCODED_ON_DEMAND, k)).nodes
            is_kept = (best[columns["term"]] == columns["node"][:, None]).any(1)
            columns = {name: values[is_kept] for name, values in columns.items()}
        return with_encoder_features(columns, self.encodings, queries)

    @property
    def _indexes(self) -> list[NameIndex]:
        return [self.name_index, *([self.learnt] if self.learnt else [])]

    def _indexed(self, names: NodeNames) -> NameIndex:
        return NameIndex.of(names, self.graph, self.embeddings, self.analyzer)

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


def _can_hold_index(graph: KnowledgeGraph) -> bool:
    """Tell whether the graph's folder may be written to. A model's copy of a graph may not."""
    in_model = (graph.path.parent.parent / "knowgraft.json").exists()
    return os.access(graph.path, os.W_OK) and not in_model
