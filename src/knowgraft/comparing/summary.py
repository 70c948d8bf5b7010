"""Compute the scores, gains, verdicts and warnings of a comparison from its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from knowgraft.comparing import statistics
from knowgraft.comparing.arms import BASELINE_PREFIX, CONTROLS, SHUFFLED_LABELS
from knowgraft.comparing.records import ArmScores, ScoreSummary, Verdict
from knowgraft.comparing.runs import Result
from knowgraft.data.examples import Example
from knowgraft.tasks.base import Task

_FEWEST_SEEDS = 3


def summarise(
    results: Mapping[str, Sequence[Result]],
    test: Sequence[Example],
    unseen: Sequence[bool],
    task: Task,
    metric: str,
    stated: np.ndarray | None = None,
) -> ScoreSummary:
    """Score each arm. `results` holds an arm's result for each seed.

    `stated` tells which examples of a relation a graph already joins.
    """

    def score(result: Result, chosen: np.ndarray) -> float:
        picked = chosen.tolist()
        predictions = [result.predictions[index] for index in picked]
        return task.score([test[index] for index in picked], predictions)[metric]

    block, new = statistics.blocks(test), np.flatnonzero(unseen)
    arms: dict[str, ArmScores] = {}
    values = {}
    for name, runs in results.items():
        values[name] = np.array([statistics.pseudo_values(partial(score, r), block) for r in runs])
        scores = [score(run, np.arange(len(test))) for run in runs]
        arms[name] = {
            "mean": float(np.mean(scores)),
            "spread": float(np.std(scores, ddof=1)) if len(runs) > 1 else None,
            "scores": scores,
            "unseen": float(np.mean([score(run, new) for run in runs])) if len(new) else None,
            "seconds": float(np.mean([run.seconds for run in runs])),
        }
        if stated is not None and 0 < stated.sum() < len(test):
            others = np.flatnonzero(~stated)
            arms[name]["unstated"] = float(np.mean([score(run, others) for run in runs]))

    verdicts: dict[str, Verdict] = {}
    methods = [name for name in arms if name != "plain" and ":" not in name]
    warnings = _warnings(values["plain"], test, task, metric)
    for name in [name for name in arms if name != "plain"]:
        rivals = _rivals(name, arms).items()
        gains = {
            kind: statistics.paired_gain(values[name], values[rival]) for kind, rival in rivals
        }
        arms[name]["against"] = {kind: asdict(gain) for kind, gain in gains.items()}
        if name in methods:
            controls = [values[f"{name}:{kind}"] for kind in CONTROLS if kind in gains]
            words, why = statistics.judge(values[name], values["plain"], controls, len(methods))
            verdicts[name] = {"verdict": words, "why": why}
    baseline_names = [name for name in arms if name.startswith(BASELINE_PREFIX)]
    baselines = {name.removeprefix(BASELINE_PREFIX): arms.pop(name) for name in baseline_names}
    if baselines:
        best = max(baselines, key=lambda name: baselines[name]["mean"])
        mean = baselines[best]["mean"]
        if below := ", ".join(name for name in methods if arms[name]["mean"] < mean):
            warnings.append(
                f"These methods score lower than the {best} ({mean:.1f}), which trains no network: "
                f"{below}."
            )
    summary: ScoreSummary = {
        "metric": metric,
        "examples": len(test),
        "unseen_examples": len(new),
        "arms": arms,
        "floors": baselines,
        "verdicts": verdicts,
        "warnings": warnings,
    }
    if stated is not None:
        summary["stated_examples"] = int(stated.sum())
        if stated.any():
            warnings.append(
                f"A graph already joins {stated.sum():,} of the {len(test):,} test pairs, so a "
                "model may just be reading their answers from it. To judge how well it finds new "
                "facts, use the score on the unstated pairs."
            )
    return summary


def _rivals(name: str, arms: Mapping[str, ArmScores]) -> dict[str, str]:
    """Return the names, by kind, of an arm's rivals: plain, its controls and the baselines."""
    rivals = {"plain": "plain"} | {kind: f"{name}:{kind}" for kind in (*CONTROLS, SHUFFLED_LABELS)}
    if ":" not in name:
        rivals |= {
            n.removeprefix(BASELINE_PREFIX): n for n in arms if n.startswith(BASELINE_PREFIX)
        }
    return {kind: rival for kind, rival in rivals.items() if rival in arms}


def _warnings(plain: np.ndarray, test: Sequence[Example], task: Task, metric: str) -> list[str]:
    """Return the reasons to distrust the verdicts. `plain` is (seeds, blocks) pseudo-values."""
    found = []
    chance = task.floor(test, metric)
    chance = 5.0 if chance is None else chance
    standard_errors = plain.std(1) / plain.shape[1] ** 0.5
    if failed := np.count_nonzero(plain.mean(1) - 2 * standard_errors <= chance):
        found.append(
            f"The baseline failed to learn: on {failed} of {len(plain)} seeds, plain is not "
            f"clearly better than guessing ({chance:.1f}). Unless the task needs the graph, tune "
            "plain (--learning-rate, --epochs) before trusting a gain."
        )
    if len(plain) < _FEWEST_SEEDS:
        found.append(
            f"With fewer than {_FEWEST_SEEDS} seeds, the variation between runs is poorly known, "
            "so a real gain may go undetected. Raise --seeds."
        )
    return found
