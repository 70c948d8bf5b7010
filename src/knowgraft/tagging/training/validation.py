"""Who should answer, the linker, its corrected lexicon or a network, as held-out texts show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.scoring.logistic import Weights, fit_weights, stacked
from knowgraft.tagging import evaluation
from knowgraft.tagging.id_assignment import UNCALIBRATED, Picked
from knowgraft.tagging.lexicon.label_counts import are_mentions
from knowgraft.tagging.tagger import UNFITTED_BLEND, Tagger, Voice
from knowgraft.tasks.tags import WordTags

_BLEND_FOLDS = 5
_STIFFNESS = 10.0


@dataclass
class Exam:
    """Labelled texts, with a tagger and a network that have not learnt from them."""

    examples: Sequence[Example]
    tagger: Tagger
    heard: Sequence[WordTags] = ()


class Outcome(NamedTuple):
    voice: Voice
    blend: Weights
    calibration: Weights
    scores: dict[str, dict[str, float]]
    """Of each voice that was tried."""

    def applied_to(self, tagger: Tagger) -> Tagger:
        namer = replace(tagger.namer, calibration=self.calibration)
        return replace(tagger, voice=self.voice, blend=self.blend, namer=namer)


def examine(exams: Sequence[Exam], metric: str, named: Voice | None) -> Outcome:
    """The best voice wins, or of equals the simplest, unless one is `named`."""
    taggers = [_voices(exam) for exam in exams]
    picks = {
        voice: [own[voice].pick(e.examples, e.heard) for own, e in zip(taggers, exams, strict=True)]
        for voice in taggers[0]
    }
    blend = UNFITTED_BLEND
    if exams[0].heard and named is None:
        blend, picks["blend"] = _blend(exams)
        picks["network"] = picks.pop("network")  # it wins only if it beats the blend
    examples, task = [e for exam in exams for e in exam.examples], exams[0].tagger.task
    scores: dict[Voice, dict[str, float]] = {}
    for voice, picked in picks.items():
        answers = [
            answer
            for exam, own, its in zip(exams, taggers, picked, strict=True)
            for answer in own.get(voice, exam.tagger).answer(exam.examples, its)
        ]
        scores[voice] = evaluation.headline(task.score(examples, answers))
    best = named or _best(scores, metric)
    calibration = (
        _calibration(exams, picks[best], best) if evaluation.has_ids(examples) else UNCALIBRATED
    )
    return Outcome(best, blend, calibration, {str(voice): own for voice, own in scores.items()})


def _best(scores: dict[Voice, dict[str, float]], metric: str) -> Voice:
    best = max(scores, key=lambda voice: scores[voice].get(metric, scores[voice]["f1"]))
    # In a tie with the linker, the lexicon knows names that the held-out texts happen to lack.
    return "lexicon" if best == "linker" and scores.get("lexicon") == scores[best] else best


def _voices(exam: Exam) -> dict[Voice, Tagger]:
    voices = exam.tagger.floors()
    return voices | {"network": replace(exam.tagger, voice="network")} if exam.heard else voices


def _blend(exams: Sequence[Exam]) -> tuple[Weights, list[list[Picked]]]:
    """The weights, and each text's answers under weights that were fitted without it."""
    taggers = [replace(exam.tagger, voice="blend") for exam in exams]
    by_exam = [t.opinions(e.examples, e.heard) for t, e in zip(taggers, exams, strict=True)]
    examples = [example for exam in exams for example in exam.examples]
    opinions = [opinion for own in by_exam for opinion in own]
    answers = [
        are_mentions(o.listed, e.label)[o.rows] for o, e in zip(opinions, examples, strict=True)
    ]

    def fitted(left_out: int | None) -> Weights:
        kept = [n for n in range(len(opinions)) if n % _BLEND_FOLDS != left_out]
        if not kept:
            return UNFITTED_BLEND
        clues, is_right = stacked([opinions[n].clues for n in kept]), [answers[n] for n in kept]
        return fit_weights(clues, np.concatenate(is_right), UNFITTED_BLEND, _STIFFNESS)

    judges = [replace(taggers[0], blend=fitted(fold)) for fold in range(_BLEND_FOLDS)]
    picks = (judges[n % _BLEND_FOLDS].settle(opinion) for n, opinion in enumerate(opinions))
    return fitted(None), [[next(picks) for _ in own] for own in by_exam]


def _calibration(exams: Sequence[Exam], picks: Sequence[Sequence[Picked]], voice: Voice) -> Weights:
    clues, is_right = [], []
    for exam, picked in zip(exams, picks, strict=True):
        tagger = replace(exam.tagger, voice=voice)
        clues.append(tagger.name(picked).clues)
        for example, said in zip(exam.examples, tagger.answer(exam.examples, picked), strict=True):
            gold = {(s.start, s.end, id) for s in evaluation.spans_of(example) for id in s.ids}
            is_right += [(s["start"], s["end"], s["id"]) in gold for s in said.answer]
    return fit_weights(stacked(clues), np.array(is_right, bool), UNCALIBRATED, _STIFFNESS)
