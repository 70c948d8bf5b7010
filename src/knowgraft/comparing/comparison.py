"""`compare`: plan the arms and the folds, run them, and write the report."""

from collections.abc import Mapping, Sequence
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
from knowgraft.comparing.arms import Arm, comma_list, linear_baselines, plan_arms, tagging_baselines
from knowgraft.comparing.coverage import coverage_warnings
from knowgraft.comparing.forecast import Forecast
from knowgraft.comparing.options import CompareOptions
from knowgraft.comparing.output import RESULT_FILES, write_results
from knowgraft.comparing.records import ComparisonSummary, CurvePoint
from knowgraft.comparing.summary import summarise
from knowgraft.data.examples import Example
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.options import GraphOptions
from knowgraft.linking.target_spans import stated_pairs
from knowgraft.models import training_data
from knowgraft.network.methods import METHODS
from knowgraft.network.training import recipes, splits
from knowgraft.network.training.options import TAUGHT
from knowgraft.tagging.evaluation import has_ids, with_graph_ids
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.base import Task
from knowgraft.tasks.tagging import Tagging

_RUNS = "runs"
_FINISHED_RUNS = f"{_RUNS}/{'[0-9a-f]' * 24}.json"
_Results = dict[str, list[runs.Result]]
"""For each arm, a result for each seed."""


def compare(
    data: Any,
    *,
    out: str | Path,
    graphs: Any = (),
    test: Any = None,
    dev: Any = None,
    unlabelled: Any = None,
    methods: str | Sequence[str] = CompareOptions.methods,
    controls: str | Sequence[str] | None = CompareOptions.controls,
    seeds: int = CompareOptions.seeds,
    folds: int = CompareOptions.folds,
    sizes: str | Sequence[str | int] = CompareOptions.sizes,
    arms: Mapping[str, Any] | None = None,
    recipe: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> ComparisonSummary:
    """Train plain, each method and its controls over several seeds, and say what helps.

    Args:
        data: The training data, as for `train`. `graphs`, `dev`, `unlabelled` and `recipe` are too.
        out: The folder for the report. A second call with it runs only what is new.
        test: The test data. Without it, `data` is cross-validated in `folds` folds.
        methods: The methods to compare with plain. By default, the one that `train` uses.
        controls: The methods that get a shuffled and an unlinked arm, or "none". By default, all.
        seeds: How many times to train each arm.
        sizes: Numbers of training examples, for a learning curve.
        arms: More arms, each a recipe or a dict of options:
            `{"mine": {"method": "kelm", "graphs": [...], "recipe": ...}}`.
        force: Discard the finished runs.
        **options: The options of `train`, such as `task`, `encoder` and `text_columns`.
    """
    if processes.count() > 1:
        raise KnowgraftError("`compare` runs in one process. Start it without torchrun.")
    values: dict[str, Any] = {"methods": methods, "controls": controls, "seeds": seeds}
    chosen = groups.build(CompareOptions, values | {"folds": folds, "sizes": sizes})
    folder, curve_sizes = Path(out), _sizes(chosen)
    options["graphs"] = as_graph_list(graphs) or None
    given, graphs = recipes.resolve_with_graphs(recipe, options)
    _check_folder(folder, [data, dev, test, unlabelled, *graphs])
    if given.model.fast or given.model.from_model:
        raise KnowgraftError(
            "--fast and --from are for `train`, so leave them out. `compare` always reports the "
            "linear models as baselines."
        )
    found, task, _, scheme, _ = training_data.read_training_data(
        data, graphs, replace(given, model=replace(given.model, method=None))
    )
    task = splits.adapt_task(splits.Split(found, task, [])).task
    is_tagging = type(task) is Tagging
    planned = plan_arms(chosen, graphs, recipe, options, arms or {}, is_tagging, scheme)
    planned = [_opened(arm, is_tagging) for arm in planned]
    shared, baselines = planned[0].settings, tagging_baselines(planned) if is_tagging else []
    dev, test = (
        None if part is None else splits.read_held_out(part, found, task, shared.data, scheme)
        for part in (dev, test)
    )
    metric = shared.model.metric or found.metric or task.metrics[0]
    if metric not in task.metrics:
        raise unknown("metric", metric, task.metrics)
    cv_folds = runs.make_folds(found, task, dev, test, shared, chosen.folds)
    if baselines:
        for fold in cv_folds:
            fold.test = with_graph_ids(fold.test, baselines[0].graphs[0])
    if metric == "id_f1" and not all(baselines and has_ids(fold.test) for fold in cv_folds):
        raise KnowgraftError("The metric id_f1 needs a graph, and labels that have its ids.")
    if type(task) in CLASSIFYING:
        baselines = linear_baselines(planned[0], scheme)
        for fold in cv_folds:
            fold.split = replace(fold.split, scheme=scheme)
    if unlabelled is not None:
        if not any(arm.reads_unlabelled for arm in planned):
            raise KnowgraftError(
                f"No method in this comparison can use --unlabelled. Add the method {TAUGHT} (for "
                "tagging) or one with a pretraining objective, such as ernie, or leave out "
                "--unlabelled."
            )
        for fold in cv_folds:
            fold.split = splits.with_unlabelled(fold.split, unlabelled, shared.data, fold.test)
    experiment = _Experiment(planned, baselines, chosen.seeds, cv_folds, found.task, task, metric)
    with atomic.reserved(folder / _RUNS):
        (folder / _RUNS).mkdir(exist_ok=True)
        if force:  # the results go too: without their runs, they would look like a user's files
            for path in [*folder.glob(_FINISHED_RUNS), *(folder / name for name in RESULT_FILES)]:
                path.unlink(missing_ok=True)
        warnings = list(coverage_warnings(planned, cv_folds))
        for warning in warnings:
            log.warning(warning)
        (summary, results), *smaller = experiment.run(curve_sizes, folder / _RUNS)
        curve = [
            CurvePoint(size=point["size"], arms=point["arms"], verdicts=point["verdicts"])
            for point, _ in [*smaller, (summary, results)]
        ]
        summary["curve"] = curve if curve_sizes else []
        summary["warnings"] += warnings
        write_results(folder, summary, curve, results, experiment.tested)
    log.info(f"The report is {folder / 'report.html'}.")
    return summary


@dataclass(frozen=True)
class _Experiment:
    """What is the same at every training size. The first arm is plain."""

    arms: list[Arm]
    baselines: list[Arm]
    seed_count: int
    folds: list[runs.Fold]
    task_name: str
    task: Task
    metric: str

    @property
    def seeds(self) -> list[int]:
        first = self.arms[0].settings.model.seed
        return list(range(first, first + self.seed_count))

    @property
    def tested(self) -> list[Example]:
        return [example for fold in self.folds for example in fold.test]

    def run(self, sizes: list[int], folder: Path) -> list[tuple[ComparisonSummary, _Results]]:
        """Train every arm with every seed on all the examples, and then at each smaller size."""
        most = _size(self.folds)
        if any(size > most for size in sizes):
            log.warning(
                f"The learning curve ends at {most:,}, because there are no more training examples."
            )
        cuts = [
            [replace(fold, split=fold.split.cut(size, self.seeds[0])) for fold in self.folds]
            for size in [None, *(size for size in sizes if size < most)]
        ]
        plans = [self._plan(folds, folder) for folds in cuts]
        forecast = Forecast([run for plan in plans for by_fold in plan for run in by_fold])
        forecast.announce()
        outcomes = []
        for folds, plan in zip(cuts, plans, strict=True):
            results: _Results = {arm.name: [] for arm in (*self.arms, *self.baselines)}
            for by_fold in plan:
                results[by_fold[0].arm.name].append(runs.run_folds(by_fold, forecast.finished))
            repeated = {a.name: results.pop(a.name) * self.seed_count for a in self.baselines}
            outcomes.append((self._summary(folds, results | repeated), results))
        return outcomes

    def _plan(self, folds: list[runs.Fold], folder: Path) -> list[list[runs.ArmRun]]:
        """List the runs. Plain comes last, so that a mistake in another arm shows at once."""
        plain, *others = self.arms
        match_frozen = any(map(runs.has_frozen_stage, self.arms))
        jobs = [(arm, seed, match_frozen) for seed in self.seeds for arm in [*others, plain]]
        jobs += [(arm, self.seeds[0], False) for arm in self.baselines]
        return [runs.plan_runs(arm, seed, folds, folder, frozen) for arm, seed, frozen in jobs]

    def _summary(self, folds: list[runs.Fold], results: _Results) -> ComparisonSummary:
        graphs = {graph.about.fingerprint: graph for arm in self.arms for graph in arm.graphs}
        unseen = runs.unseen(folds, list(graphs.values()))
        stated = stated_pairs([*graphs.values()], self.tested) if self.task.spans == 2 else None
        return {
            "task": self.task_name,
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


def _check_folder(folder: Path, inputs: list[Any]) -> None:
    """Refuse to replace any file but the results of an earlier comparison."""
    is_empty = folder.is_dir() and not any(folder.iterdir())
    if not (is_empty or (folder / _RUNS).is_dir()):
        atomic.check_output(folder, force=False, marker=_RUNS)
    is_ours = any(folder.glob(_FINISHED_RUNS))
    for name in RESULT_FILES:
        if (folder / name).exists() and not is_ours:
            raise KnowgraftError(
                f"{folder / name} exists, and `compare` did not write it. Choose another --out."
            )
        atomic.check_output(folder / name, force=True, inputs=inputs)


def _opened(arm: Arm, is_tagging: bool) -> Arm:
    """Open the arm's graphs, and check its method and options."""
    for name, values in arm.settings.grafts.items():
        groups.build(METHODS[name].Options, values, name)
    model = arm.settings.model
    if arm.is_tagger and not is_tagging:
        raise KnowgraftError(
            f"The method {model.method} is for tagging, and this data is for another task. Choose "
            "another method."
        )
    if (arm.is_tagger or arm.grafts) and not (arm.graphs or model.word_vectors):
        raise KnowgraftError(f"The arm {arm.name} needs a graph. Give one with --graph.")
    building = GraphOptions(language=model.language)
    return replace(arm, graphs=[open_graph(graph, building) for graph in arm.graphs])
