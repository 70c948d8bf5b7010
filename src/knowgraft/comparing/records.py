"""The fields of a comparison's summary, as results.json holds them. Scores run from 0 to 100."""

from typing import NotRequired, TypedDict


class ArmScores(TypedDict):
    mean: float
    spread: float | None  # the standard deviation over seeds, if there are several
    scores: list[float]
    unseen: float | None  # on the examples that mention an entity which training did not
    unstated: NotRequired[float]  # for relations, on the pairs that no graph joins, if any does
    seconds: float
    against: NotRequired[dict[str, dict[str, float]]]  # a `Gain` over plain, and over each control


class Verdict(TypedDict):
    verdict: str
    why: str


class CurvePoint(TypedDict):
    size: int
    arms: dict[str, ArmScores]
    verdicts: dict[str, Verdict]


class ScoreSummary(TypedDict):
    metric: str
    examples: int
    unseen_examples: int
    stated_examples: NotRequired[int]  # for relations, the pairs that a graph already joins
    arms: dict[str, ArmScores]
    floors: dict[str, ArmScores]  # the baselines, which train no network
    verdicts: dict[str, Verdict]
    warnings: list[str]


class ComparisonSummary(ScoreSummary):
    task: str
    encoder: str
    seeds: list[int]
    size: int
    folds: int
    curve: list[CurvePoint]
