"""Facts in plain words, added to a row as tokens that stand for none of its text."""

from collections.abc import Sequence

import numpy as np

from knowgraft.linking.mentions import Mention
from knowgraft.network.features.channel import Channel
from knowgraft.network.features.links import Placed
from knowgraft.retrieval.records import Fact, MentionedNode
from knowgraft.retrieval.selection import retrieve
from knowgraft.retrieval.sentences import paragraph
from knowgraft.tasks.encoding.rows import Row, RowEncoder

ADDED = -1
"""The segment of these tokens. They have no offsets, so no answer or span can lie in them."""
_SEPARATORS = 1


def facts_for(row: Row, channels: Sequence[Channel]) -> list[Fact]:
    """What a linked row is told: the best facts that fit. A fact's `graph` is its channel."""
    asking = [number for number, channel in enumerate(channels) if channel.spec.request.words]
    if not asking:
        return []
    tokens, wanted = channels[asking[0]].tokens, channels[asking[0]].spec.request.words
    assert wanted is not None
    inputs = [_mentioned(row, row.links[number].mentions) for number in asking]
    kept: list[Fact] = []
    for fact in retrieve([channels[number].surroundings for number in asking], inputs, wanted):
        longer = tokens.pieces(paragraph([*kept, fact])).ids
        if not kept or len(longer) + _SEPARATORS <= wanted.tokens:
            kept.append(fact._replace(graph=asking[fact.graph]))
    return kept


def add_facts(row: Row, channels: Sequence[Channel]) -> bool:
    """Lengthen a linked row by its facts. True if its own tokens have moved."""
    if not (facts := facts_for(row, channels)):
        return False
    tokens, request = channels[facts[0].graph].tokens, channels[facts[0].graph].spec.request
    assert request.words is not None
    words = tokens.pieces(paragraph(facts)).ids[: request.words.tokens - _SEPARATORS]
    separator, second_type = _between_texts(tokens)
    ids = np.concatenate([words, separator])
    place = tokens.first_place if request.words_first else len(row.ids)
    places = np.full(len(ids), place)
    row.ids = np.insert(row.ids, places, ids)
    row.type_ids = np.insert(row.type_ids, places, second_type if len(row.texts) == 1 else 0)
    row.segments = np.insert(row.segments, places, ADDED)
    row.offsets = np.insert(row.offsets, places, 0, axis=0)
    if request.words_first and row.spans is not None:
        row.spans = row.spans + len(ids)
    return request.words_first


def _between_texts(tokens: RowEncoder) -> tuple[np.ndarray, int]:
    """The token that ends the first text of a pair, if there is one, and the second's type."""
    empty = tokens.row("", "")
    return empty.ids[tokens.first_place :][:_SEPARATORS], int(empty.type_ids.max(initial=0))


def _mentioned(row: Row, placed: Placed) -> list[MentionedNode]:
    """Of a long text, only the window that the row holds."""
    is_marked = np.zeros(len(placed.tokens), bool)
    for first, end in () if row.spans is None else row.spans:
        is_marked |= (placed.tokens[:, 0] < end) & (first < placed.tokens[:, 1])
    found = []
    for segment, text in enumerate(row.texts, 1):
        own = np.flatnonzero(placed.places[:, 0] == segment)
        extents = np.concatenate([row.offsets[row.words(segment)], placed.places[own, 1:]])
        start, end = (int(extents.min()), int(extents.max())) if len(extents) else (0, 0)
        mentions = [_mention(placed, number) for number in own.tolist()]
        marked = {mentions[place][:2] for place in np.flatnonzero(is_marked[own])}
        found.append(MentionedNode(text[start:end], mentions, start, marked))
    return found


def _mention(placed: Placed, number: int) -> Mention:
    real = placed.entities[number] >= 0
    entities, priors = placed.entities[number, real], placed.priors[number, real]
    start, end = placed.places[number, 1:].tolist()
    return Mention(start, end, tuple(entities.tolist()), tuple(priors.tolist()))
