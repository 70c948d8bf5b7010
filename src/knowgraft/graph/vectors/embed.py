"""Making a graph's vectors: on request (`graph embed`), or because a method needs them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.devices import pick_device
from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files import cache_size
from knowgraft._support.files.atomic import check_output, reserved
from knowgraft._support.files.cache import build_once
from knowgraft._support.files.download import local_path
from knowgraft._support.files.source import Source, single
from knowgraft._support.options import build
from knowgraft._support.report import log
from knowgraft.graph.hierarchy import neighbourhood
from knowgraft.graph.opening import open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import storage
from knowgraft.graph.vectors.distmult_vectors import DistMultVectors
from knowgraft.graph.vectors.importing import import_vectors
from knowgraft.graph.vectors.link_prediction import filtered_ranking, other_splits, read_triples
from knowgraft.graph.vectors.options import EmbedOptions
from knowgraft.graph.vectors.sets import MANIFEST, StoredVectors, VectorSet
from knowgraft.graph.vectors.text import TextVectors
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import default_encoder

HUGE_TRIPLES = 1_000_000
"""In a graph with more triples, only the neighbourhood of the data's entities is embedded."""
_MAX_EAGER_ENTITIES = 20_000
_Report = dict[str, str | float]


def embed_graph(graph: Any, *, force: bool = False, **embedding: Any) -> _Report:
    """Add a set of vectors to a graph. `embedding` takes the fields of `EmbedOptions`."""
    options = build(EmbedOptions, embedding)
    return embed(open_graph(graph), options, force)


def embed(graph: KnowledgeGraph, options: EmbedOptions, force: bool = False) -> _Report:
    """Add a set of vectors to the graph, make it the default set, and report on it."""
    source = single(local_path(options.source)) if options.source else None
    if options.test and (source or options.method != "distmult"):
        raise KnowgraftError(
            "--test ranks triples with DistMult. Use it only with --method distmult."
        )
    default_name = re.sub(r"\W+", "-", source.stem).strip("-") if source else options.method
    name = options.name or default_name
    with reserved(storage.set_folder(graph, name)):
        check_output(storage.set_folder(graph, name), force, MANIFEST)
        return _embed(graph, name, source, options, force)


def _embed(
    graph: KnowledgeGraph, name: str, source: Source | None, options: EmbedOptions, force: bool
) -> _Report:
    scores: _Report = {}
    vectors: VectorSet
    if source:
        vectors = import_vectors(graph, source)
    elif options.method == "text":
        encoder = options.encoder or default_encoder(graph.languages)
        if Path(encoder).is_dir():
            encoder = str(Path(encoder).resolve())
        pick_device(options.device)
        vectors = TextVectors(graph, SentenceEncoder(encoder, device=options.device))
        if len(graph) <= _MAX_EAGER_ENTITIES:
            vectors.description_vectors(np.arange(len(graph)))
        else:
            log.info("The graph is large, so each entity is embedded when it is first needed.")
    else:
        vectors, scores = _train_and_test(graph, options)
    cache_size.keep(graph.path)
    storage.store(graph, name, vectors, force, default=True)
    count = len(vectors.entities) if isinstance(vectors, StoredVectors) else len(graph)
    return dict(scores, name=name, method=vectors.kind, dimensions=vectors.width, entities=count)


def resolve_name(graph: KnowledgeGraph, wanted: str) -> str:
    """Check a set's name. `auto` resolves to the graph's default set, else DistMult, else text."""
    stored = list(storage.stored_sets(graph))
    if wanted == "auto":
        fallback = "distmult" if graph.about.triples else "text"
        return stored[0] if stored else fallback
    known = list(dict.fromkeys([*stored, "distmult", "text"]))
    if wanted not in known:
        raise unknown("set of vectors", wanted, known, graph.name)
    return wanted


def open_or_build(graph: KnowledgeGraph, name: str, needed: np.ndarray | None = None) -> VectorSet:
    """Open a set, and make it first if necessary. `needed` lists the entities in the data."""
    if name not in storage.stored_sets(graph):
        if name == "text":
            return TextVectors(graph, SentenceEncoder(default_encoder(graph.languages)))
        if graph.about.triples > HUGE_TRIPLES and needed is not None:
            nearby = neighbourhood(graph, needed, hops=2, cap=8)
            log.info(f"Embedding the {len(nearby):,} triples of {graph.name} nearest to the data.")
            return _train(graph, nearby, EmbedOptions())

        def train_once() -> None:
            log.info(f"{graph.name} has no DistMult vectors yet. Training them, once.")
            vectors = _train(graph, graph.triples(), EmbedOptions())
            storage.store(graph, name, vectors, force=False, default=False)

        build_once(storage.set_folder(graph, name), train_once)
    return storage.open_set(storage.stored_sets(graph)[name], graph)


def _train(graph: KnowledgeGraph, triples: np.ndarray, options: EmbedOptions) -> DistMultVectors:
    from knowgraft.graph.vectors.distmult import train_distmult

    if not len(triples):
        raise KnowgraftError(
            f"{graph.name} has no triples for DistMult to learn from. Use text vectors: "
            "knowgraft graph embed GRAPH --method text"
        )
    entities, ends = np.unique(triples[:, ::2], return_inverse=True)
    renumbered = np.stack([ends[:, 0], triples[:, 1], ends[:, 1]], axis=1)
    sizes = len(entities), len(graph.about.relations), options.dimensions
    values, relations = train_distmult(renumbered, *sizes, options.epochs, options.seed)
    relations[np.bincount(triples[:, 1], minlength=len(relations)) == 0] = 0
    return DistMultVectors(graph, entities, values, relations)


def _train_and_test(graph: KnowledgeGraph, options: EmbedOptions) -> tuple[VectorSet, _Report]:
    triples = graph.triples()
    if options.test is None:
        return _train(graph, triples, options), {}
    test = read_triples(options.test, graph)
    others = options.known or other_splits(options.test)
    known = np.concatenate([triples, *(read_triples(path, graph) for path in others)])
    rows, matches = ragged.join(triples[:, 0], test[:, 0])
    held_out = np.unique(rows[(triples[rows] == test[matches]).all(1)])
    if len(held_out):
        log.info(f"{len(held_out):,} test triples are in the graph, and are held out of training.")
    vectors = _train(graph, np.delete(triples, held_out, axis=0), options)
    trained = StoredVectors.raw(vectors, np.arange(len(graph)))
    ranks = filtered_ranking(trained, vectors.relations, test, known)
    return vectors, {**ranks, "tested": len(test)}
