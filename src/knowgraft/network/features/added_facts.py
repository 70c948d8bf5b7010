"""Add facts to a row as sentences, whose tokens have no offsets in the row's text."""

from collections.abc import Sequence

import numpy as np

from knowgraft.linking.mentions import Mention
from knowgraft.network.features.alignment import AlignedMentions
from knowgraft.network.features.channel import Channel
from knowgraft.retrieval.records import Fact, LinkedText
from knowgraft.retrieval.selection import retrieve
from knowgraft.retrieval.sentences import paragraph
from knowgraft.tasks.encoding.rows import Row, RowEncoder

FACT_SEGMENT = -1
"""The segment of added facts. They have no offsets, so no answer or span can lie in them."""
_SEPARATORS = 1


def select_facts(row: Row, channels: Sequence[Channel]) -> list[Fact]:
    """Select the best facts that fit in a linked row. A fact's `graph` is its channel's index."""
    numbers = [number for number, channel in enumerate(channels) if channel.spec.request.words]
    if not numbers:
        return []
    first = channels[numbers[0]]
    options = first.spec.request.words
    assert options is not None
    neighbourhoods = [channels[number].neighbourhood for number in numbers]
    texts = [_linked_texts(row, row.links[number].mentions) for number in numbers]
    kept: list[Fact] = []
    for fact in retrieve(neighbourhoods, texts, options):
        ids = first.tokens.pieces(paragraph([*kept, fact])).ids
        if not kept or len(ids) + _SEPARATORS <= options.tokens:
            kept.append(fact._replace(graph=numbers[fact.graph]))
    return kept


def add_facts(row: Row, channels: Sequence[Channel]) -> bool:
    """Insert a linked row's facts into it, and return whether that moved the text's tokens."""
    if not (facts := select_facts(row, channels)):
        return False
    channel = channels[facts[0].graph]
    tokens, request = channel.tokens, channel.spec.request
    assert request.words is not None
    words = tokens.pieces(paragraph(facts)).ids[: request.words.tokens - _SEPARATORS]
    separator, second_type = _between_texts(tokens)
    ids = np.concatenate([words, separator])
    start = tokens.first_place if request.words_first else len(row.ids)
    positions = np.full(len(ids), start)
    row.ids = np.insert(row.ids, positions, ids)
    row.type_ids = np.insert(row.type_ids, positions, second_type if len(row.texts) == 1 else 0)
    row.segments = np.insert(row.segments, positions, FACT_SEGMENT)
    row.offsets = np.insert(row.offsets, positions, 0, axis=0)
    if request.words_first and row.spans is not None:
        row.spans = row.spans + len(ids)
    return request.words_first


def _between_texts(tokens: RowEncoder) -> tuple[np.ndarray, int]:
    """Return the separator between a pair's texts, if there is one, and the second's type id."""
    empty = tokens.row("", "")
    return empty.ids[tokens.first_place :][:_SEPARATORS], int(empty.type_ids.max(initial=0))


def _linked_texts(row: Row, placed: AlignedMentions) -> list[LinkedText]:
    """Return each of a row's texts with its mentions. A long text is cut to the row's window."""
    is_marked = np.zeros(len(placed.tokens), bool)
    for first, end in () if row.spans is None else row.spans:
        is_marked |= (placed.tokens[:, 0] < end) & (first < placed.tokens[:, 1])
    found = []
    for segment, text in enumerate(row.texts, 1):
        in_segment = np.flatnonzero(placed.places[:, 0] == segment)
        extents = np.concatenate([row.offsets[row.words(segment)], placed.places[in_segment, 1:]])
        start, end = (int(extents.min()), int(extents.max())) if len(extents) else (0, 0)
        mentions = [_mention(placed, number) for number in in_segment.tolist()]
        marked = {mentions[index][:2] for index in np.flatnonzero(is_marked[in_segment])}
        found.append(LinkedText(text[start:end], mentions, start, marked))
    return found


def _mention(placed: AlignedMentions, number: int) -> Mention:
    real = placed.entities[number] >= 0
    entities, priors = placed.entities[number, real], placed.priors[number, real]
    start, end = placed.places[number, 1:].tolist()
    return Mention(start, end, tuple(entities.tolist()), tuple(priors.tolist()))
