"""Giving a trained model an edited graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.report import log
from knowgraft._support.text_columns import strings
from knowgraft.graph.opening import open_graph
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.sets import VectorSet
from knowgraft.graph.vectors.transfer import transfer
from knowgraft.network.features.channel import Channel
from knowgraft.network.processor import Processor


def with_graphs(processor: Processor, edited: Sequence[Any]) -> Processor:
    """Each edited graph replaces the model's graph of the same name, or else in the same place."""
    own = [index for index, graph in enumerate(processor.graphs) if graph.about.kind != "words"]
    if not own:
        raise KnowgraftError("This model uses no graph, so there is none to replace.")
    graphs = list(processor.graphs)
    for place, source in enumerate(edited):
        language = graphs[own[min(place, len(own) - 1)]].about.language
        graph = open_graph(source, GraphOptions(language=language))
        matches = [index for index in own if processor.graphs[index].name == graph.name]
        if len(matches) != 1 and len(edited) != len(own):
            raise KnowgraftError(
                f"Cannot tell which of the model's graphs ({listing(graphs[i].name for i in own)}) "
                f"{graph.name} replaces. Give them all, in that order."
            )
        index = matches[0] if len(matches) == 1 else own[place]
        if graphs[index] is not processor.graphs[index]:
            raise KnowgraftError(
                f"Two graphs would replace {processor.graphs[index].name}. Merge them first, "
                "with `graph build`."
            )
        _report_changes(graphs[index], graph)
        graphs[index] = graph

    sets: dict[tuple[int, str], VectorSet] = {}
    channels = []
    for channel in processor.channels:
        index, name, vectors = channel.spec.graph, channel.spec.request.vectors, channel.vectors
        if graphs[index] is not channel.graph:
            _check_relations(channel, graphs[index])
            if name and vectors:
                if (index, name) not in sets:
                    sets[index, name] = transfer(name, vectors, channel.graph, graphs[index])
                vectors = sets[index, name]
        channels.append(Channel(channel.spec, graphs[index], processor.tokens, vectors))
    tagger, classifier = processor.tagger, processor.classifier
    for old, new in zip(processor.graphs, graphs, strict=True):
        if tagger and tagger.graph is old and new is not old:
            tagger = tagger.for_graph(new)
        if classifier and classifier.scheme and classifier.scheme.graph is old and new is not old:
            classifier = classifier.for_graph(new)
    task = classifier.task if classifier else processor.task
    return replace(
        processor, task=task, graphs=graphs, channels=channels, tagger=tagger, classifier=classifier
    )


def _report_changes(old: KnowledgeGraph, new: KnowledgeGraph) -> None:
    kept = int((new.indices(strings(old.table["id"])) >= 0).sum())
    counts = f"{len(new) - kept:,} nodes added, {len(old) - kept:,} removed"
    if kept < len(old) / 2:
        log.warning(f"{new.name} replaces {old.name}, and lacks most of it: {counts}.")
    else:
        log.info(f"{new.name} replaces the model's {old.name}: {counts}.")


def _check_relations(channel: Channel, new: KnowledgeGraph) -> None:
    """Weights for each relation, in the model or in DistMult, exist only for those of training."""
    request = channel.spec.request
    learned = bool(channel.spec.edge_types) and request.relations is None
    learned |= channel.vectors is not None and channel.vectors.kind == "distmult"
    added = [name for name in new.about.relations if name not in channel.graph.about.relations]
    if learned and added:
        raise KnowgraftError(
            f"{new.name} has new relation types, for which the model has learned nothing: "
            f"{listing(added)}. Retrain, or leave them out with `graph build --skip-relation`."
        )
