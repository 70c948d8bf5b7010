"""Gathering the facts of an explanation. Effects are measured by running the model again."""

from dataclasses import replace

import numpy as np

from knowgraft.classification import explanation
from knowgraft.data.examples import Example
from knowgraft.graph.relations import INVERSE
from knowgraft.linking.mentions import Mention
from knowgraft.models.explaining import graphs, records
from knowgraft.models.explaining.candidates import weighed_candidates
from knowgraft.models.explaining.tokens import token_names
from knowgraft.network.features.channel import Channel, Edit, no_links
from knowgraft.network.features.pairs import kind_names, related
from knowgraft.network.inference.runner import Runner, predict_rows, run_rows
from knowgraft.network.processor import Processor
from knowgraft.tagging.explanation import concept_mentions
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.encoding.rows import Row

_PAIRS = 20
_RUNS_AT_ONCE = 32
_SHOWN = ("beliefs", "weights")

Place = tuple[int, str, int, int]
"""A mention's graph, the text that it is in, and its start and end there."""


def measure(runner: Runner, processor: Processor, example: Example) -> records.ExplanationRecord:
    texts = [*example.texts, *example.choices]
    rows = processor.rows(example)
    (outputs,) = run_rows(runner, processor, [rows])
    (prediction,) = processor.decode([example], [rows], [outputs])
    classifier = processor.classifier
    # The row that gave the answer comes first, so that its weights and attention are those shown.
    rows = sorted(rows, key=lambda row: not _gave_answer(row, prediction, example))
    traces: list[dict[str, np.ndarray]] = [{} for _ in rows]
    for row, trace in zip(rows, traces, strict=True):
        runner(processor.arrays([row]), trace)

    mentions = _mentions(processor, rows, traces, texts)
    edits: list[Edit] = [*map(_without, mentions)]
    unlinked = replace(processor, edit=no_links)
    after = predict_rows(runner, unlinked, [example], [unlinked.rows(example)])
    for start in range(0, len(edits), _RUNS_AT_ONCE):
        edited = [processor.rows(example, edit) for edit in edits[start : start + _RUNS_AT_ONCE]]
        after += predict_rows(runner, processor, [example] * len(edited), edited)
    for mention, changed in zip(mentions.values(), after[1:], strict=True):
        mention["effect"] = processor.task.effect(prediction, changed)
        mention["answer_without"] = changed.answer
    explained = [*mentions.values(), *concept_mentions(runner, processor, example, prediction)]
    attention, joined = (
        _attention(processor, rows[0], traces[0].get("attention")) if rows else (None, [])
    )
    return {
        "task": processor.task_name,
        "texts": texts,
        "marked": list(example.marked) if processor.task.spans else [],
        "prediction": prediction.to_dict(),
        "without_knowledge": after[0].to_dict(),
        "effect_meaning": processor.task.effect_meaning,
        "mentions": sorted(explained, key=lambda m: (m["segment"], m["start"], -m["end"])),
        "contests": graphs.contests(list(mentions.values())),
        "added_facts": graphs.added_facts(processor, rows, texts),
        "relations": _relations(processor, rows[0]) if rows else [],
        "attention": attention,
        "joined": joined,
        "labels": explanation.matched_labels(classifier, example, prediction) if classifier else [],
        "members": explanation.members(classifier, example, outputs) if classifier else {},
        "telling_words": explanation.telling_words(classifier, example, prediction)
        if classifier
        else [],
    }


def _gave_answer(row: Row, prediction: Prediction, example: Example) -> bool:
    if prediction.index is not None:
        return row.texts[0] == example.choices[prediction.index]
    starts = row.offsets[row.words(len(row.texts)), 0]
    return prediction.start is not None and prediction.start in starts


def _without(place: Place) -> Edit:
    """Remove a link, and any names inside it."""
    graph, where, start, end = place

    def edit(channel: Channel, _: Example, text: str, mentions: list[Mention]) -> list[Mention]:
        here = (channel.spec.graph, text) == (graph, where)
        return [m for m in mentions if not (here and start <= m.start and m.end <= end)]

    return edit


def _mentions(
    processor: Processor, rows: list[Row], traces: list[dict[str, np.ndarray]], texts: list[str]
) -> dict[Place, records.ExplainedMention]:
    """Their effects are yet to be measured."""
    found: dict[Place, records.ExplainedMention] = {}
    for row, trace in zip(rows, traces, strict=True):
        # Where several grafts see one mention, show it as one that weighs candidates does.
        lacks = [[f"{of}.{n}" not in trace for of in _SHOWN] for n in range(len(row.links))]
        for index in sorted(range(len(row.links)), key=lacks.__getitem__):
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
    """The ties between mentions that the model was told of, each in one direction."""
    found: dict[tuple[str, ...], records.Tie] = {}
    for channel, links in zip(processor.channels, row.links, strict=True):
        if not channel.spec.request.pairs:
            continue
        names = kind_names(channel.spec)
        pairs, weights = related(channel.graph, [links.mentions], channel.spec)
        for (_, *spans, kind), weight in zip(pairs, weights.tolist(), strict=True):
            one, other, name = _words(row, *spans[:2]), _words(row, *spans[2:]), names[kind]
            if one.casefold() != other.casefold() and not name.startswith((INVERSE, "descendant")):
                relation = channel.graph.relation_label(name)
                either_way = (relation, *sorted([one, other]))
                found[either_way] = {
                    "from": one,
                    "relation": relation,
                    "to": other,
                    "weight": weight,
                }
    return sorted(found.values(), key=lambda tie: -tie["weight"])[:_PAIRS]


def _attention(
    processor: Processor, row: Row, maps: np.ndarray | None
) -> tuple[records.LayerAttention | None, list[records.JoinedPair]]:
    """The layer that the graph changed most, and the pairs of tokens that it favoured there."""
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
        for i, j in pairs[:_PAIRS]
    ]
    before, after = np.array([before, after], float).round(4).tolist()
    return {"layer": layer, "tokens": tokens, "before": before, "after": after}, joined
