"""Choosing on held-out texts between the linker, its corrected lexicon and a network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.scoring.logistic import Weights, fit_weights, stacked
from knowgraft.tagging import evaluation
from knowgraft.tagging.id_assignment import UNCALIBRATED, Picked
from knowgraft.tagging.lexicon.label_counts import are_mentions
from knowgraft.tagging.tagger import UNFITTED_BLEND, Source, Tagger
from knowgraft.tasks.bio_tags import WordTags

_BLEND_FOLDS = 5
_STIFFNESS = 10.0


@dataclass
class HeldOutSet:
    """Labelled texts, with a tagger and a network that have not learnt from them."""

    examples: Sequence[Example]
    tagger: Tagger
    network_tags: Sequence[WordTags] = ()


class Outcome(NamedTuple):
    source: Source
    blend: Weights
    calibration: Weights
    scores: dict[str, dict[str, float]]
    """The scores of each source that was tried."""

    def applied_to(self, tagger: Tagger) -> Tagger:
        id_assigner = replace(tagger.id_assigner, calibration=self.calibration)
        return replace(tagger, source=self.source, blend=self.blend, id_assigner=id_assigner)


def validate(held_out_sets: Sequence[HeldOutSet], metric: str, requested: Source | None) -> Outcome:
    """Choose the best source, or the simplest of equals, unless one is `requested`."""
    taggers = [_sources(held_out) for held_out in held_out_sets]
    picks = {
        source: [
            own[source].pick(e.examples, e.network_tags)
            for own, e in zip(taggers, held_out_sets, strict=True)
        ]
        for source in taggers[0]
    }
    blend = UNFITTED_BLEND
    if held_out_sets[0].network_tags and requested is None:
        blend, picks["blend"] = _blend(held_out_sets)
        picks["network"] = picks.pop("network")  # it wins only if it beats the blend
    examples, task = (
        [e for held_out in held_out_sets for e in held_out.examples],
        held_out_sets[0].tagger.task,
    )
    scores: dict[Source, dict[str, float]] = {}
    for source, picked in picks.items():
        answers = [
            answer
            for held_out, own, its in zip(held_out_sets, taggers, picked, strict=True)
            for answer in own.get(source, held_out.tagger).answer(held_out.examples, its)
        ]
        scores[source] = evaluation.headline(task.score(examples, answers))
    best = requested or _best(scores, metric)
    calibration = (
        _calibration(held_out_sets, picks[best], best)
        if evaluation.has_ids(examples)
        else UNCALIBRATED
    )
    return Outcome(best, blend, calibration, {str(source): own for source, own in scores.items()})


def _best(scores: dict[Source, dict[str, float]], metric: str) -> Source:
    best = max(scores, key=lambda source: scores[source].get(metric, scores[source]["f1"]))
    # In a tie with the linker, the lexicon knows names that the held-out texts happen to lack.
    return "lexicon" if best == "linker" and scores.get("lexicon") == scores[best] else best


def _sources(held_out: HeldOutSet) -> dict[Source, Tagger]:
    sources = held_out.tagger.baselines()
    return (
        sources | {"network": replace(held_out.tagger, source="network")}
        if held_out.network_tags
        else sources
    )


def _blend(held_out_sets: Sequence[HeldOutSet]) -> tuple[Weights, list[list[Picked]]]:
    """The weights, and each text's answers under weights that were fitted without it."""
    taggers = [replace(held_out.tagger, source="blend") for held_out in held_out_sets]
    by_set = [
        t.scored_spans(e.examples, e.network_tags)
        for t, e in zip(taggers, held_out_sets, strict=True)
    ]
    examples = [example for held_out in held_out_sets for example in held_out.examples]
    scored_spans = [scored for own in by_set for scored in own]
    answers = [
        are_mentions(o.listed, e.label)[o.rows] for o, e in zip(scored_spans, examples, strict=True)
    ]

    def fitted(left_out: int | None) -> Weights:
        kept = [n for n in range(len(scored_spans)) if n % _BLEND_FOLDS != left_out]
        if not kept:
            return UNFITTED_BLEND
        clues, is_right = stacked([scored_spans[n].clues for n in kept]), [answers[n] for n in kept]
        return fit_weights(clues, np.concatenate(is_right), UNFITTED_BLEND, _STIFFNESS)

    judges = [replace(taggers[0], blend=fitted(fold)) for fold in range(_BLEND_FOLDS)]
    picks = (judges[n % _BLEND_FOLDS].settle(scored) for n, scored in enumerate(scored_spans))
    return fitted(None), [[next(picks) for _ in own] for own in by_set]


def _calibration(
    held_out_sets: Sequence[HeldOutSet], picks: Sequence[Sequence[Picked]], source: Source
) -> Weights:
    clues, is_right = [], []
    for held_out, picked in zip(held_out_sets, picks, strict=True):
        tagger = replace(held_out.tagger, source=source)
        clues.append(tagger.name(picked).clues)
        for example, said in zip(
            held_out.examples, tagger.answer(held_out.examples, picked), strict=True
        ):
            gold = {(s.start, s.end, id) for s in evaluation.spans_of(example) for id in s.ids}
            is_right += [(s["start"], s["end"], s["id"]) in gold for s in said.answer]
    return fit_weights(stacked(clues), np.array(is_right, bool), UNCALIBRATED, _STIFFNESS)
