"""Name each token that the encoder read, including those that grafts added."""

from itertools import groupby

import numpy as np

from knowgraft.graph.relations import INVERSE
from knowgraft.network.features.alignment import Links
from knowgraft.network.features.channel import Channel
from knowgraft.network.features.neighbours import top_edges
from knowgraft.network.processor import Processor
from knowgraft.tasks.encoding.rows import Row, RowEncoder


def token_names(processor: Processor, row: Row, length: int) -> list[str]:
    """Return `length` names, in the order that the grafts add tokens. A node is in brackets."""
    tokens, padding = processor.tokens, _words(processor.tokens, [processor.tokens.pad_id])
    names = _words(tokens, row.ids.tolist())
    channels = zip(processor.channels, row.links, strict=True)
    for _, group in groupby(channels, key=lambda pair: pair[0].spec.graft):
        for channel, links in group:
            request = channel.spec.request
            if request.facts and links.facts is not None:
                names += _words(tokens, links.facts[0].tolist()) or padding
            elif request.as_tokens != "none":
                names += [f"[{node}]" if node else padding[0] for node in _nodes(channel, links)]
        if request.as_tokens == "entities" and row.spans is not None:
            names += ["[marked span]"] * len(row.spans)
    return (names + padding * length)[:length]


def _words(tokens: RowEncoder, ids: list[int]) -> list[str]:
    return [(tokens.tokenizer.id_to_token(id) or "").strip("Ġ▁") for id in ids]


def _nodes(channel: Channel, links: Links) -> list[str]:
    """Return the names of the nodes that a graft adds as tokens. An empty name is padding."""
    graph, request, types = channel.graph, channel.spec.request, channel.spec.edge_types
    entities = links.mentions.entities[:, 0].astype(np.int64)
    if request.as_tokens == "entities":
        return ["", *graph.column("label", entities)]
    (origins, kinds, others), rank = top_edges(graph, entities, types, request.neighbours)
    facts = np.full((2, len(entities), request.neighbours), "", object)
    facts[0, origins, rank] = [graph.relation_label(types[k].removeprefix(INVERSE)) for k in kinds]
    facts[1, origins, rank] = graph.column("label", others)
    return facts.ravel().tolist()
