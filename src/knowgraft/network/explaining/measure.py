"""Build an explanation. A link's effect is measured by running the model again without it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from knowgraft._support.batching import batched
from knowgraft.data.examples import Example
from knowgraft.graph.relations import INVERSE
from knowgraft.linking.mentions import Mention
from knowgraft.network.explaining import graphs, records
from knowgraft.network.explaining.candidates import weighed_candidates
from knowgraft.network.explaining.tokens import token_names
from knowgraft.network.features.channel import Channel, Edit
from knowgraft.network.features.pairs import kind_names
from knowgraft.network.processor import Processor
from knowgraft.network.protocol import NetworkOutput, Predictor
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.encoding.rows import Row

if TYPE_CHECKING:
    from knowgraft.network.predictor import NetworkPredictor

_MAX_PAIRS = 20
_BATCH_SIZE = 32
_TRACED = ("beliefs", "weights")

Place = tuple[int, str, int, int]
"""A mention's graph, the text that it is in, and its start and end there."""


def measure(
    predictor: Predictor, example: Example, output: NetworkOutput, prediction: Prediction
) -> records.ExplanationRecord:
    """Explain a prediction by what the predictor's network was given, if it has one."""
    info, texts = predictor.info, [*example.texts, *example.choices]
    (unlinked,) = predictor.without_knowledge().predict([example])
    record: records.ExplanationRecord = {
        "task": info.task_name,
        "texts": texts,
        "marked": list(example.marked) if info.task.spans else [],
        "prediction": prediction.to_dict(),
        "without_knowledge": unlinked.to_dict(),
        "is_unfamiliar": info.is_unfamiliar(example),
        "effect_meaning": info.task.effect_meaning,
        "mentions": [],
        "contests": [],
        "added_facts": [],
        "relations": [],
        "attention": None,
        "joined": [],
        "labels": [],
        "members": {},
        "telling_words": [],
    }
    network = predictor.network
    if network is None or not output.rows:
        return record

    processor = network.processor
    # The row that gave the answer comes first, so that its weights and attention are those shown.
    rows = sorted(output.rows, key=lambda row: not _gave_answer(row, prediction, example))
    traces: list[dict[str, np.ndarray]] = [{} for _ in rows]
    for row, trace in zip(rows, traces, strict=True):
        network.runner(processor.arrays([row]), trace)
    mentions = _mentions(processor, rows, traces, texts)
    for places in batched(mentions, _BATCH_SIZE):
        outputs = _outputs_without(network, example, output, places)
        predictions = predictor.predict([example] * len(places), outputs=outputs)
        for place, changed in zip(places, predictions, strict=True):
            mentions[place]["effect"] = info.task.effect(prediction, changed)
            mentions[place]["answer_without"] = changed.answer
    attention, joined = _attention(processor, rows[0], traces[0].get("attention"))
    return record | {
        "mentions": in_text_order(mentions.values()),
        "contests": graphs.contests(list(mentions.values())),
        "added_facts": graphs.added_facts(processor, rows, texts),
        "relations": _relations(processor, rows[0]),
        "attention": attention,
        "joined": joined,
    }


def in_text_order(mentions: Iterable[records.ExplainedMention]) -> list[records.ExplainedMention]:
    return sorted(mentions, key=lambda m: (m["segment"], m["start"], -m["end"]))


def _gave_answer(row: Row, prediction: Prediction, example: Example) -> bool:
    if prediction.index is not None:
        return row.texts[0] == example.choices[prediction.index]
    starts = row.offsets[row.words(len(row.texts)), 0]
    return prediction.start is not None and prediction.start in starts


def _outputs_without(
    network: "NetworkPredictor", example: Example, output: NetworkOutput, places: Sequence[Place]
) -> list[NetworkOutput]:
    """Run the network without each link. Only the windows that hold it are run again."""
    processor = network.processor
    if len(output.rows) == 1 or len(places) == 1:
        return network.run_rows([processor.rows(example, _without(at)) for at in places])
    holding = [[n for n, row in enumerate(output.rows) if _holds(row, at)] for at in places]
    pairs = zip(places, holding, strict=True)
    edited = [row for at, only in pairs for row in processor.rows(example, _without(at), only)]
    # They run as one long text that still has links, so that they are weighed as its windows are.
    (rerun,) = network.run_rows([[*edited, output.rows[holding[0][0]]]])
    results = zip(rerun.rows, rerun.logits, strict=True)
    outputs = [NetworkOutput([*output.rows], [*output.logits]) for _ in places]
    for changed, only in zip(outputs, holding, strict=True):
        for index in only:
            changed.rows[index], changed.logits[index] = next(results)
    return outputs


def _holds(row: Row, place: Place) -> bool:
    _, text, start, end = place
    segments = [segment for segment, other in enumerate(row.texts, 1) if other == text]
    first, last = row.offsets[np.isin(row.segments, segments)].T
    return bool(((first <= end) & (start <= last)).any())


def _without(place: Place) -> Edit:
    """Return an edit that removes a link, and any names inside it."""
    graph, where, start, end = place

    def edit(channel: Channel, _: Example, text: str, mentions: list[Mention]) -> list[Mention]:
        here = (channel.spec.graph, text) == (graph, where)
        return [m for m in mentions if not (here and start <= m.start and m.end <= end)]

    return edit


def _mentions(
    processor: Processor, rows: list[Row], traces: list[dict[str, np.ndarray]], texts: list[str]
) -> dict[Place, records.ExplainedMention]:
    """Return the linked mentions, whose effects are yet to be measured."""
    found: dict[Place, records.ExplainedMention] = {}
    for row, trace in zip(rows, traces, strict=True):
        # Where several grafts see one mention, prefer a graft that weighs its candidates.
        untraced = [[f"{key}.{n}" not in trace for key in _TRACED] for n in range(len(row.links))]
        for index in sorted(range(len(row.links)), key=untraced.__getitem__):
            channel, placed = processor.channels[index], row.links[index].mentions
            owners = channel.collate([row.links[index]], row.segments[None])["mention"][0]
            for number, (segment, start, end) in enumerate(placed.places.tolist()):
                text, tokens = row.texts[segment - 1], owners == number + 1
                if (place := (channel.spec.graph, text, start, end)) in found:
                    continue
                weighed = trace.get(f"weights.{index}") if tokens.any() else None
                weights = None if weighed is None else weighed[0, tokens].mean(0).tolist()
                entities, priors = placed.entities[number], placed.priors[number]
                found[place] = {
                    "segment": texts.index(text),
                    "start": start,
                    "end": end,
                    "text": text[start:end],
                    "graph": channel.graph.name,
                    "sentinel": weights[0] if weights and weights[0] else None,
                    "candidates": weighed_candidates(channel.graph, entities, priors, weights),
                    "effect": 0.0,
                    "answer_without": None,
                }
                if (beliefs := trace.get(f"beliefs.{index}")) is not None and tokens.any():
                    found[place]["belief"] = float(beliefs[0, tokens].mean())
    return found


def _words(row: Row, first: int, end: int) -> str:
    return row.texts[row.segments[first] - 1][row.offsets[first, 0] : row.offsets[end - 1, 1]]


def _relations(processor: Processor, row: Row) -> list[records.Tie]:
    """Return the relations between mentions that the network was given, each in one direction."""
    found: dict[tuple[str, ...], records.Tie] = {}
    for channel, links in zip(processor.channels, row.links, strict=True):
        if not channel.spec.request.pairs:
            continue
        names = kind_names(channel.spec)
        pairs, weights = channel.related([links.mentions])
        for (_, *spans, kind), weight in zip(pairs, weights.tolist(), strict=True):
            head, tail, name = _words(row, *spans[:2]), _words(row, *spans[2:]), names[kind]
            if head.casefold() != tail.casefold() and not name.startswith((INVERSE, "descendant")):
                relation = channel.graph.relation_label(name)
                key = (relation, *sorted([head, tail]))
                found[key] = {"from": head, "relation": relation, "to": tail, "weight": weight}
    return sorted(found.values(), key=lambda tie: -tie["weight"])[:_MAX_PAIRS]


def _attention(
    processor: Processor, row: Row, maps: np.ndarray | None
) -> tuple[records.LayerAttention | None, list[records.JoinedPair]]:
    """Return the layer that the graph changed most, and the token pairs it favoured there."""
    if maps is None:
        return None, []
    tokens = token_names(processor, row, maps.shape[-1])
    layer = int(np.abs(maps[:, 1] - maps[:, 0]).sum((1, 2, 3)).argmax())
    before, after, graph_alone = maps[layer, :, 0]
    seen = np.ma.masked_array(graph_alone, before == 0)  # a causal model never saw later tokens
    is_favoured = graph_alone > 1.01 * np.ma.median(seen, 1, keepdims=True).filled(1)
    np.fill_diagonal(is_favoured, False)
    pairs = sorted(np.argwhere(is_favoured).tolist(), key=lambda pair: before[*pair] - after[*pair])
    joined: list[records.JoinedPair] = [
        {"from": tokens[i], "to": tokens[j], "before": before.item(i, j), "after": after.item(i, j)}
        for i, j in pairs[:_MAX_PAIRS]
    ]
    before, after = np.array([before, after], float).round(4).tolist()
    return {"layer": layer, "tokens": tokens, "before": before, "after": after}, joined
