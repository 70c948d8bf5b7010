"""Replacing a trained model's graphs with edited ones."""

from collections.abc import Sequence
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.report import log
from knowgraft._support.text_columns import strings
from knowgraft.graph.rebuilding import open_edited, with_decisions_of
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.sets import VectorSet
from knowgraft.graph.vectors.transfer import transfer
from knowgraft.network.features.channel import Channel
from knowgraft.network.processor import Processor


def replace_graphs(old: list[KnowledgeGraph], edited: Sequence[Any]) -> list[KnowledgeGraph]:
    """Put each edited graph in place of the old graph of the same name, or else the same place."""
    replaceable = [index for index, graph in enumerate(old) if graph.about.kind != "words"]
    if not replaceable:
        raise KnowgraftError("This model uses no graph, so there is none to replace.")
    graphs = list(old)
    for place, source in enumerate(edited):
        expected = replaceable[min(place, len(replaceable) - 1)]
        graph = open_edited(source, old[expected])
        matches = [index for index in replaceable if old[index].name == graph.name]
        if len(matches) != 1 and len(edited) != len(replaceable):
            names = listing(graphs[index].name for index in replaceable)
            raise KnowgraftError(
                f"Cannot tell which of the model's graphs ({names}) "
                f"{graph.name} replaces. Give them all, in that order."
            )
        index = matches[0] if len(matches) == 1 else replaceable[place]
        if graphs[index] is not old[index]:
            raise KnowgraftError(
                f"Two graphs would replace {old[index].name}. Merge them first, with `graph build`."
            )
        if index != expected:
            graph = open_edited(source, old[index])
        _report_changes(old[index], graph)
        graphs[index] = with_decisions_of(old[index], graph, source)
    return graphs


def updated_channels(processor: Processor, graphs: list[KnowledgeGraph]) -> list[Channel]:
    """Return the processor's channels over `graphs`, with their vectors carried over."""
    sets: dict[tuple[int, str], VectorSet] = {}
    channels = []
    for channel in processor.channels:
        index, name, vectors = channel.spec.graph, channel.spec.request.vectors, channel.vectors
        if not graphs[index].shares_nodes_with(channel.graph):
            _check_relations(channel, graphs[index])
            if name and vectors:
                if (index, name) not in sets:
                    sets[index, name] = transfer(name, vectors, channel.graph, graphs[index])
                vectors = sets[index, name]
        channels.append(Channel(channel.spec, graphs[index], processor.tokens, vectors))
    return channels


def _report_changes(old: KnowledgeGraph, new: KnowledgeGraph) -> None:
    kept = int((new.indices(strings(old.table["id"])) >= 0).sum())
    counts = f"{len(new) - kept:,} nodes added, {len(old) - kept:,} removed"
    if kept < len(old) / 2:
        log.warning(f"{new.name} replaces {old.name}, and lacks most of it: {counts}.")
    else:
        log.info(f"{new.name} replaces the model's {old.name}: {counts}.")


def _check_relations(channel: Channel, new: KnowledgeGraph) -> None:
    """Refuse new relation types where the model, or DistMult, has weights for each type."""
    request = channel.spec.request
    learned = bool(channel.spec.edge_types) and request.relations is None
    learned |= channel.vectors is not None and channel.vectors.kind == "distmult"
    added = [name for name in new.about.relations if name not in channel.graph.about.relations]
    if learned and added:
        raise KnowgraftError(
            f"{new.name} has new relation types, for which the model has learned nothing: "
            f"{listing(added)}. Retrain, or leave them out with `graph build --skip-relation`."
        )
