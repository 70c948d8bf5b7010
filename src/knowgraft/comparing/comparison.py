"""Running a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from knowgraft._support import options as groups
from knowgraft._support import processes
from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files import atomic
from knowgraft._support.report import log
from knowgraft.comparing import runs
from knowgraft.comparing.arms import Arm, comma_list, floor_arms, linear_floors, plan_arms
from knowgraft.comparing.forecast import Forecast
from knowgraft.comparing.options import CompareOptions
from knowgraft.comparing.output import RESULT_FILES, write_results
from knowgraft.comparing.reach import barely_linking
from knowgraft.comparing.records import ComparisonSummary, CurvePoint
from knowgraft.comparing.summary import summarise
from knowgraft.data.examples import Data, Example
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.options import GraphOptions
from knowgraft.linking.target_spans import stated_pairs
from knowgraft.models import training_data
from knowgraft.network.methods import METHODS
from knowgraft.network.training import recipes, splits
from knowgraft.network.training.options import TAUGHT
from knowgraft.tagging.evaluation import has_ids, with_own_ids
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.base import Task
from knowgraft.tasks.tagging import Tagging

_RUNS = "runs"
_FINISHED_RUNS = f"{_RUNS}/{'[0-9a-f]' * 24}.json"
_Results = dict[str, list[runs.Result]]
"""Each arm's, by seed."""


def compare(
    data: Any,
    *,
    out: str | Path,
    graphs: Any = (),
    test: Any = None,
    dev: Any = None,
    unlabelled: Any = None,
    arms: Mapping[str, Any] | None = None,
    recipe: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> ComparisonSummary:
    """Train plain, each method and its controls over several seeds, and say what helps.

    `options` are `train`'s and `CompareOptions`'. `arms` adds arms with options of their own:
    `{"mine": {"method": "kelm", "graphs": [...], "recipe": ...}}`. Repeating a call resumes it,
    unless `force` discards its finished runs.
    """
    if processes.count() > 1:
        raise KnowgraftError("`compare` runs in one process. Start it without torchrun.")
    own = {name: options.pop(name) for name in groups.names(CompareOptions) if name in options}
    chosen, folder = groups.build(CompareOptions, own), Path(out)
    sizes, graphs = _sizes(chosen), as_graph_list(graphs)
    _check_folder(folder, [data, dev, test, unlabelled, *graphs])
    given = recipes.resolve(recipe, options)
    if given.model.fast or given.model.from_model:
        raise KnowgraftError(
            "--fast and --from are for `train`. The floors show the linear models."
        )
    found, task, _, scheme, _ = training_data.read_training_data(
        data, graphs, replace(given, model=replace(given.model, method=None))
    )
    task = splits.adapt_task(splits.Split(found, task, [])).task
    is_tagging = type(task) is Tagging
    planned = plan_arms(chosen, graphs, recipe, options, arms or {}, is_tagging, scheme)
    planned = [_opened(arm, is_tagging) for arm in planned]
    shared, floors = planned[0].settings, floor_arms(planned) if is_tagging else []
    dev, test = (
        None if part is None else splits.read_more(part, found, task, shared.data, scheme)
        for part in (dev, test)
    )
    metric = shared.model.metric or found.metric or task.metrics[0]
    if metric not in task.metrics:
        raise unknown("metric", metric, task.metrics)
    folds = runs.make_folds(found, task, dev, test, shared, chosen.folds)
    if floors:
        folds = [replace(f, test=with_own_ids(f.test, floors[0].graphs[0])) for f in folds]
    if metric == "id_f1" and not all(floors and has_ids(fold.test) for fold in folds):
        raise KnowgraftError("The metric id_f1 needs a graph, and labels that have its ids.")
    if type(task) in CLASSIFYING:
        floors = linear_floors(planned[0], scheme)
        folds = [replace(f, split=replace(f.split, scheme=scheme)) for f in folds]
    if unlabelled is not None:
        if not any(arm.reads_unlabelled for arm in planned):
            raise KnowgraftError(
                f"Only the method {TAUGHT} learns from --unlabelled here, and those with an "
                "objective of their own, such as ernie."
            )
        folds = [
            replace(f, split=splits.with_unlabelled(f.split, unlabelled, shared.data, f.test))
            for f in folds
        ]
    with atomic.reserved(folder / _RUNS):
        (folder / _RUNS).mkdir(exist_ok=True)
        if force:  # the results go too: without their runs, they would not pass for ours
            for path in [*folder.glob(_FINISHED_RUNS), *(folder / name for name in RESULT_FILES)]:
                path.unlink(missing_ok=True)

        seeds = list(range(shared.model.seed, shared.model.seed + chosen.seeds))
        trial = _Trial(planned, floors, seeds, folds, found, task, metric, folder / _RUNS)
        cautions = list(barely_linking(planned, folds))
        for caution in cautions:
            log.warning(caution)
        (summary, results), *smaller = trial.run([None, *trial.smaller(sizes)])
        curve = [_point(own) for own, _ in [*smaller, (summary, results)]]
        summary["curve"] = curve if sizes else []
        summary["warnings"] += cautions
        write_results(folder, summary, curve, results, trial.tested)
    log.info(f"The report is {folder / 'report.html'}.")
    return summary


@dataclass(frozen=True)
class _Trial:
    """What is the same at every training size. The first arm is plain."""

    arms: list[Arm]
    floors: list[Arm]
    seeds: list[int]
    folds: list[runs.Fold]
    data: Data
    task: Task
    metric: str
    folder: Path

    @property
    def tested(self) -> list[Example]:
        return [example for fold in self.folds for example in fold.test]

    def smaller(self, sizes: list[int]) -> list[int]:
        """Those sizes that leave some examples out."""
        most = _size(self.folds)
        if any(size > most for size in sizes):
            log.warning(f"The learning curve ends at {most:,}: that is all there is to train on.")
        return [size for size in sizes if size < most]

    def run(self, sizes: list[int | None]) -> list[tuple[ComparisonSummary, _Results]]:
        """For each size, train every arm with every seed on at most so many examples."""
        cuts = [
            [replace(fold, split=fold.split.cut(size, self.seeds[0])) for fold in self.folds]
            for size in sizes
        ]
        plans = [self._plan(folds) for folds in cuts]
        forecast = Forecast([one for plan in plans for by_fold in plan for one in by_fold])
        forecast.announce()
        found = []
        for folds, plan in zip(cuts, plans, strict=True):
            results: _Results = {arm.name: [] for arm in (*self.arms, *self.floors)}
            for by_fold in plan:
                results[by_fold[0].arm.name].append(runs.carry_out(by_fold, forecast.finished))
            floors = {arm.name: results.pop(arm.name) * len(self.seeds) for arm in self.floors}
            found.append((self._summary(folds, results | floors), results))
        return found

    def _plan(self, folds: list[runs.Fold]) -> list[list[runs.ArmRun]]:
        """Plain comes last, so that a mistake in another arm shows before any time is spent."""
        plain, *others = self.arms
        match_frozen = any(map(runs.has_frozen_stage, self.arms))
        each = [(arm, seed, match_frozen) for seed in self.seeds for arm in [*others, plain]]
        each += [(arm, self.seeds[0], False) for arm in self.floors]
        return [runs.plan_runs(arm, seed, folds, self.folder, frozen) for arm, seed, frozen in each]

    def _summary(self, folds: list[runs.Fold], results: _Results) -> ComparisonSummary:
        graphs = {graph.about.fingerprint: graph for arm in self.arms for graph in arm.graphs}
        unseen = runs.unseen(folds, list(graphs.values()))
        stated = stated_pairs([*graphs.values()], self.tested) if self.task.spans == 2 else None
        return {
            "task": self.data.task,
            "encoder": self.arms[0].settings.model.encoder,
            "seeds": self.seeds,
            "size": _size(folds),
            "folds": len(folds),
            **summarise(results, self.tested, unseen, self.task, self.metric, stated),
            "curve": [],
        }


def _size(folds: list[runs.Fold]) -> int:
    return round(fmean(len(list(fold.split.data.examples)) for fold in folds))


def _sizes(chosen: CompareOptions) -> list[int]:
    sizes = comma_list(chosen.sizes)
    if not all(size.isdecimal() and int(size) for size in sizes):
        raise KnowgraftError(f"sizes must be numbers of examples, such as 50,100, not {sizes}.")
    return sorted({*map(int, sizes)})


def _point(summary: ComparisonSummary) -> CurvePoint:
    return CurvePoint(size=summary["size"], arms=summary["arms"], verdicts=summary["verdicts"])


def _check_folder(folder: Path, inputs: list[Any]) -> None:
    """A comparison replaces its own earlier results, and nothing else that has their names."""
    is_empty = folder.is_dir() and not any(folder.iterdir())
    if not (is_empty or (folder / _RUNS).is_dir()):
        atomic.check_output(folder, force=False, marker=_RUNS)
    is_ours = any(folder.glob(_FINISHED_RUNS))
    for name in RESULT_FILES:
        if (folder / name).exists() and not is_ours:
            raise KnowgraftError(f"{folder / name} is not a comparison's. Choose another --out.")
        atomic.check_output(folder / name, force=True, inputs=inputs)


def _opened(arm: Arm, is_tagging: bool) -> Arm:
    """Open the arm's graphs, and check its method and options."""
    for name, values in arm.settings.grafts.items():
        groups.build(METHODS[name].Options, values, name)
    model = arm.settings.model
    if arm.is_taught and not is_tagging:
        raise KnowgraftError(f"The method {model.method} is for tagging.")
    if (arm.is_taught or arm.grafts) and not (arm.graphs or model.word_vectors):
        raise KnowgraftError(f"The arm {arm.name} needs a graph. Give one with --graph.")
    building = GraphOptions(language=model.language)
    return replace(arm, graphs=[open_graph(graph, building) for graph in arm.graphs])
