"""Explaining a tagger: the links that it starts from, and the ids that it gives."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.network.explaining.candidates import weighed_candidates
from knowgraft.network.explaining.records import ExplainedMention
from knowgraft.tagging.controls import Unlinked
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.bio_tags import WordTags
from knowgraft.text.tokens import Offsets

_STRETCH = 2000
"""Characters. A link's effect is measured in its own stretch, so one run serves every stretch."""


def concept_mentions(
    tagger: Tagger, example: Example, network_tags: Sequence[WordTags], prediction: Prediction
) -> Iterator[ExplainedMention]:
    """Yield each linked or answered span, with the effect of hiding the graph from it."""
    if tagger.source == "network" or tagger.control:
        return
    text, graph = example.texts[0], tagger.graph
    priors = _priors(tagger, example, prediction)
    before = _by_stretch(prediction)
    by_stretch = [
        list(own) for _, own in itertools.groupby(sorted(priors), lambda at: at[0] // _STRETCH)
    ]
    for turn in itertools.zip_longest(*by_stretch):
        places = list(filter(None, turn))
        without = replace(tagger, control=Unlinked(places))
        after = _by_stretch(*without([example], network_tags))
        for start, end in places:
            own, stretch = priors[start, end], start // _STRETCH
            yield {
                "segment": 0,
                "start": start,
                "end": end,
                "text": text[start:end],
                "graph": graph.name,
                "sentinel": None,
                "candidates": weighed_candidates(
                    graph, np.array([*own]), np.array([*own.values()]), None
                ),
                "effect": tagger.task.effect(before[stretch], after[stretch]),
                "answer_without": after[stretch].answer,
            }


def _priors(
    tagger: Tagger, example: Example, prediction: Prediction
) -> dict[Offsets, dict[int, float]]:
    """The nodes of each linked or answered span, with the answer's first."""
    chosen = [proposal for proposal in tagger.finder.proposals(example) if proposal.chosen]
    priors = {p[:2]: dict(zip(p.entities, p.priors, strict=True)) for p in chosen}
    for span in prediction.answer:
        if (node := tagger.graph.index(span["id"] or "")) is not None:
            place = span["start"], span["end"]
            priors[place] = {node: span["confidence"]} | priors.get(place, {})
    return priors


def _by_stretch(prediction: Prediction) -> dict[int, Prediction]:
    parts: dict[int, Prediction] = defaultdict(lambda: Prediction(prediction.id, []))
    for span in prediction.answer:
        parts[span["start"] // _STRETCH].answer.append(span)
    return parts
