"""Importing published vectors for a graph's entities, or as a graph of words."""

import re
from pathlib import Path

import numpy as np

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cache import cached_folder, digest
from knowgraft._support.files.checksums import checksum
from knowgraft._support.files.download import local_path
from knowgraft._support.files.source import Source, single
from knowgraft._support.report import log
from knowgraft._support.text_columns import strings
from knowgraft.graph.assemble import assemble
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import OWN_LABEL, KnowledgeGraph
from knowgraft.graph.vectors import storage
from knowgraft.graph.vectors.sets import StoredVectors
from knowgraft.graph.vectors.word2vec import read_vectors
from knowgraft.text import names
from knowgraft.text.language import Languages, base_languages, standard_tags
from knowgraft.version import __version__

_CONCEPT_URI = re.compile(r"/c/([^/]+)/([^/]+)")
_BY_ID, _BY_LABEL, _BY_PATTERN, _BY_ALIAS = range(4)


def import_vectors(graph: KnowledgeGraph, source: Source) -> StoredVectors:
    """Give each entity the vector whose key is its id, or else its label or an alias."""
    patterns: dict[str, list[int]] = {}  # Numberbatch writes "1040 form" as ####_form
    for entity, label in enumerate(strings(graph.table["label"])):
        if re.search(r"\d\d", label):
            patterns.setdefault(names.masked_key(label), []).append(entity)

    best: dict[int, tuple[int, np.ndarray]] = {}
    first_keys: list[str] = []
    for key, vector in read_vectors(source):
        if len(first_keys) < 3:
            first_keys.append(key)
        by_id = graph.index(key)
        matches = [] if by_id is None else [(by_id, _BY_ID)]
        if name := _name(key, graph.about.language):
            for spelling in {names.key(name), *names.name_keys(name)[:1]}:
                for entity, _, flags in graph.postings(spelling):
                    matches.append((entity, _BY_LABEL if flags & OWN_LABEL else _BY_ALIAS))
                matches += [(entity, _BY_PATTERN) for entity in patterns.get(spelling, ())]
        for entity, rank in matches:
            if entity not in best or rank < best[entity][0]:
                best[entity] = rank, vector
    if not best:
        raise KnowgraftError(
            f"{source}: none of its keys ({listing(first_keys)}, ...) is an id or a name in "
            f"{graph.name} ({listing(graph.column('id', range(min(3, len(graph)))))}, ...)."
        )
    entities = sorted(best)
    return StoredVectors(np.array(entities), np.stack([best[entity][1] for entity in entities]))


def word_graph(location: str | Path, languages: Languages = None) -> KnowledgeGraph:
    """Build a graph with no edges whose entities are the file's keys, for linking words."""
    source, language = single(local_path(location)), standard_tags(languages) or "en"
    key = digest(__version__, "words", source.name, language, checksum(source.path))

    def write(draft: Path) -> None:
        log.info(f"Reading {source} (word vectors).")
        builder = GraphBuilder(source.name.split(".")[0], GraphOptions(language=language))
        builder.about.kind = "words"
        vectors: dict[str, np.ndarray] = {}
        for key, vector in read_vectors(source):
            if (name := _name(key, language)) and key not in vectors:
                vectors[key] = vector
                builder.entity(key, name, prior=1 / len(vectors))  # files list common words first
        assemble(builder, draft)
        graph = KnowledgeGraph(draft, mapped=False)
        values = np.stack([vectors.pop(id) for id in strings(graph.table["id"])])
        stored = StoredVectors(np.arange(len(graph)), values)
        storage.store(graph, "imported", stored, force=False, default=True)

    return KnowledgeGraph(cached_folder("graphs", key, write))


def _name(key: str, language: str) -> str | None:
    """Return the name that a key spells, or None for a ConceptNet URI in another language."""
    if uri := _CONCEPT_URI.match(key):
        return uri[2].replace("_", " ") if uri[1] in base_languages(language) else None
    return key.replace("_", " ").strip()
