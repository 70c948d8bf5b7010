"""What a text asserts of a tagger's spans: the rules' verdicts, as labelled statuses correct them.

Each status may have a logistic regression, whose prior is to follow the rules. Its other features
are the cues that the rules found and the words in and around the span, which are stored as hashes.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.data.spans import as_span
from knowgraft.scoring import linear
from knowgraft.scoring.linear import BIAS, Features, LinearModel, Prior
from knowgraft.tagging.lexicon.label_counts import hashed
from knowgraft.tasks.base import Scores
from knowgraft.text.assertions import STATUSES, Assertion, Cue, Detector
from knowgraft.text.tokens import Offsets, tokenize

_BEFORE, _AFTER = 6, 3
"""How many words on each side of a span are features, unless its clause ends sooner."""
_CLAUSE_END = re.compile(r"[.;!?。\n]")
_MAX_WORD_FEATURES, _MIN_COUNT = 300, 2
_RULE_WEIGHT, _PRIOR_STD = 5.0, 2.0
_FOLDS = 5


class _Evidence(NamedTuple):
    """The rules' verdict on a span, and where the word of each of its word features stands."""

    rules: Assertion
    words: dict[str, Offsets]

    @property
    def features(self) -> Features:
        verdicts = {status: 1.0 for status in STATUSES if self.rules.get(status)}
        return verdicts | dict.fromkeys(self.words, 1.0)


class _Labelled(NamedTuple):
    text_number: int
    features: Features
    is_true: bool


@dataclass(frozen=True)
class StatusAssigner:
    detector: Detector
    models: Mapping[str, LinearModel] = field(default_factory=dict)
    """By status. One that has no model is left to the rules."""

    def __call__(self, text: str, spans: Sequence[Offsets]) -> list[Assertion]:
        if not (self.models and spans):
            return self.detector(text, spans)
        return [self._corrected(text, one) for one in _evidence(self.detector, text, spans)]

    def fit_models(self, examples: Sequence[Example]) -> dict[str, LinearModel]:
        """Fit a model to each labelled status. Keep those that cross-validate above the rules."""
        rows: dict[str, list[_Labelled]] = {}
        for number, (text, spans, labels) in enumerate(_labelled_spans(examples)):
            for one, statuses in zip(_evidence(self.detector, text, spans), labels, strict=True):
                for status, is_true in statuses.items():
                    rows.setdefault(status, []).append(_Labelled(number, one.features, is_true))
        return {name: _fit(name, own) for name, own in rows.items() if _beats_rules(name, own)}

    def scores(self, examples: Sequence[Example]) -> dict[str, Scores]:
        """Score each labelled status on the gold spans, beside the rules alone."""
        outcomes: dict[str, list[tuple[bool, bool, bool]]] = {}
        for text, spans, labels in _labelled_spans(examples):
            answers = zip(labels, self(text, spans), self.detector(text, spans), strict=True)
            for statuses, found, by_rules in answers:
                for name, is_true in statuses.items():
                    outcome = is_true, bool(found.get(name)), bool(by_rules.get(name))
                    outcomes.setdefault(name, []).append(outcome)
        scores: dict[str, Scores] = {}
        for name, rows in outcomes.items():
            gold, predicted, ruled = np.array(rows).T
            scores[name] = {"f1": _f1(gold, predicted), "rules_f1": _f1(gold, ruled)}
            scores[name]["spans"] = int(gold.sum())
        return scores

    def _corrected(self, text: str, evidence: _Evidence) -> Assertion:
        """Apply the models. Where one finds what the rules missed, its top word is the cue."""
        features, assertion = evidence.features, evidence.rules
        for status in STATUSES:
            if (model := self.models.get(status)) is None:
                continue
            is_true, cues = model.logit(features) > 0, assertion["cues"]
            weights = {at: model.weights.get(name, 0) for name, at in evidence.words.items()}
            if not is_true:
                cues[:] = [cue for cue in cues if cue["status"] != status]
            elif not assertion.get(status) and max(weights.values(), default=0) > 0:
                start, end = max(weights, key=weights.__getitem__)
                cues.append(Cue(text=text[start:end], start=start, end=end, status=status))
                cues.sort(key=lambda cue: cue["start"])
            assertion[status] = is_true  # type: ignore[literal-required]
        return assertion


def _labelled_spans(
    examples: Sequence[Example],
) -> Iterator[tuple[str, list[Offsets], list[Mapping[str, bool]]]]:
    """Yield each text that has labelled statuses, with those spans and their statuses."""
    for example in examples:
        if spans := [span for span in map(as_span, example.label) if span.statuses]:
            yield example.texts[0], [span[:2] for span in spans], [span.statuses for span in spans]


def _evidence(detector: Detector, text: str, spans: Sequence[Offsets]) -> list[_Evidence]:
    tokens = [match.span(1) for match in tokenize(text) if match[1]]
    found = []
    for (start, end), rules in zip(spans, detector(text, spans), strict=True):
        first, last = bisect_left(tokens, (start, 0)), bisect_left(tokens, (end, 0))
        before, after = tokens[max(first - _BEFORE, 0) : first], tokens[last : last + _AFTER]
        before = [at for at in before if not _CLAUSE_END.search(text, at[0], start)]
        after = [at for at in after if not _CLAUSE_END.search(text, end, at[1])]
        places = {
            "before": before,
            "previous": before[-1:],
            "inside": tokens[first:last],
            "after": after,
            "cue": [(cue["start"], cue["end"]) for cue in rules["cues"]],
        }
        words = {
            f"{place} {text[slice(*at)].casefold()}": at
            for place, offsets in places.items()
            for at in offsets
        }
        keys = map(str, hashed(words).tolist())
        found.append(_Evidence(rules, dict(zip(keys, words.values(), strict=True))))
    return found


def _fit(status: str, rows: Sequence[_Labelled]) -> LinearModel:
    """Fit a model over the verdicts, and the words that go most with the rules' mistakes."""
    counts = Counter(name for row in rows for name in row.features)
    wrong = (row for row in rows if row.is_true != (status in row.features))
    mistakes = Counter(name for row in wrong for name in row.features)
    recurring = [name for name in mistakes if counts[name] >= _MIN_COUNT]
    recurring.sort(key=lambda name: -(mistakes[name] ** 2) / counts[name])
    names = [*STATUSES, *recurring[:_MAX_WORD_FEATURES]]
    columns = {name: np.array([name in row.features for row in rows]) for name in names}
    priors = dict.fromkeys(names, Prior(0, _PRIOR_STD))
    priors[status] = Prior(_RULE_WEIGHT, _PRIOR_STD)
    priors[BIAS] = Prior(-_RULE_WEIGHT / 2, _PRIOR_STD)
    return linear.fit(columns, linear.binary_loss(np.array([r.is_true for r in rows])), priors)


def _beats_rules(status: str, rows: Sequence[_Labelled]) -> bool:
    """Cross-validate a status's model by text, and report the result."""
    folds = np.array([row.text_number % _FOLDS for row in rows])
    ruled = np.array([status in row.features for row in rows])
    gold, predicted = np.array([row.is_true for row in rows]), ruled.copy()
    for fold in np.unique(folds):
        if training := [rows[n] for n in np.flatnonzero(folds != fold).tolist()]:
            model, held_out = _fit(status, training), np.flatnonzero(folds == fold).tolist()
            predicted[held_out] = [model.logit(rows[n].features) > 0 for n in held_out]
    learnt, by_rules = _f1(gold, predicted), _f1(gold, ruled)
    log.info(
        f"F1 of {status} by cross-validation: the rules {by_rules:.1f}, with the labels "
        f"{learnt:.1f}.{'' if learnt > by_rules else ' The rules are kept.'}"
    )
    return learnt > by_rules


def _f1(gold: np.ndarray, predicted: np.ndarray) -> float:
    return float(200 * (gold & predicted).sum() / max(gold.sum() + predicted.sum(), 1))
