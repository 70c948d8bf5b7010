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

_SECTION = 2000
"""In characters. A link's effect is measured within its section, so one run serves them all."""


def concept_mentions(
    tagger: Tagger, example: Example, network_tags: Sequence[WordTags], prediction: Prediction
) -> Iterator[ExplainedMention]:
    """Yield each linked or answered span, with the effect of hiding the graph from it."""
    if tagger.source == "network" or tagger.control:
        return
    text, graph = example.texts[0], tagger.graph
    priors = _priors(tagger, example, prediction)
    before = _by_section(prediction)
    by_section = [
        list(group) for _, group in itertools.groupby(sorted(priors), lambda at: at[0] // _SECTION)
    ]
    for one_of_each in itertools.zip_longest(*by_section):
        regions = list(filter(None, one_of_each))
        without = replace(tagger, control=Unlinked(regions))
        after = _by_section(*without([example], network_tags))
        for start, end in regions:
            nodes, section = priors[start, end], start // _SECTION
            yield {
                "segment": 0,
                "start": start,
                "end": end,
                "text": text[start:end],
                "graph": graph.name,
                "sentinel": None,
                "candidates": weighed_candidates(
                    graph, np.array([*nodes]), np.array([*nodes.values()]), None
                ),
                "effect": tagger.task.effect(before[section], after[section]),
                "answer_without": after[section].answer,
            }


def _priors(
    tagger: Tagger, example: Example, prediction: Prediction
) -> dict[Offsets, dict[int, float]]:
    """Return the probabilities of each linked or predicted span's nodes, the answer's first."""
    chosen = [proposal for proposal in tagger.finder.proposals(example) if proposal.chosen]
    priors = {p[:2]: dict(zip(p.entities, p.priors, strict=True)) for p in chosen}
    for span in prediction.answer:
        if (node := tagger.graph.index(span["id"] or "")) is not None:
            offsets = span["start"], span["end"]
            priors[offsets] = {node: span["confidence"]} | priors.get(offsets, {})
    return priors


def _by_section(prediction: Prediction) -> dict[int, Prediction]:
    parts: dict[int, Prediction] = defaultdict(lambda: Prediction(prediction.id, []))
    for span in prediction.answer:
        parts[span["start"] // _SECTION].answer.append(span)
    return parts
