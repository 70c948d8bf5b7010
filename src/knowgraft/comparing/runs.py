"""Train and test each arm. Finished runs are kept, so that a comparison can resume."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import new_file
from knowgraft._support.files.cache import digest
from knowgraft._support.report import log, without_notes
from knowgraft.classification.classifier import NETWORK
from knowgraft.classification.training.train import fit_classifier
from knowgraft.comparing.arms import SHUFFLED_LABELS, Arm, control_edit
from knowgraft.data import splitting
from knowgraft.data.examples import Data, Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.linker import Linker
from knowgraft.linking.protocol import in_batches
from knowgraft.models.model import Model
from knowgraft.network.methods import METHODS
from knowgraft.network.protocol import Predictor
from knowgraft.network.training.feature_store import examples_digest
from knowgraft.network.training.options import Settings
from knowgraft.network.training.run import RunOptions, fit_network
from knowgraft.network.training.splits import Split, make_split
from knowgraft.tagging.controls import Control, Shuffled, Unlinked
from knowgraft.tagging.evaluation import has_ids, spans_of
from knowgraft.tagging.training.train import fit_tagger
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.base import Prediction, Task
from knowgraft.tasks.tagging import Tagging
from knowgraft.version import __version__


@dataclass
class Fold:
    split: Split
    test: list[Example]


@dataclass
class ArmRun:
    """One arm with one seed, on one fold."""

    arm: Arm
    fold: Fold
    path: Path
    """Where its predictions are kept."""
    adds_frozen_stage: bool


@dataclass
class Result:
    """One arm with one seed, over all the folds."""

    predictions: list[Prediction]
    seconds: float


def make_folds(
    data: Data,
    task: Task,
    dev: list[Example] | None,
    test: list[Example] | None,
    settings: Settings,
    count: int,
) -> list[Fold]:
    """Return the folds that all arms share. Without a test set, each example is tested once."""
    if test is not None:
        return [Fold(make_split(data, task, dev, settings), test)]
    examples, folds = list(data.examples), []
    for held in filter(None, splitting.folds(examples, count, task.stratum, settings.model.seed)):
        rest = [examples[index] for index in sorted(set(range(len(examples))).difference(held))]
        split = make_split(replace(data, examples=rest), task, dev, settings)
        folds.append(Fold(split, [examples[index] for index in held]))
    return folds


def has_frozen_stage(arm: Arm) -> bool:
    kinds = [METHODS[name] for name in arm.grafts]
    is_inside = any(kind.hooks(kind.Options()) for kind in kinds)
    return not is_inside and any(kind.starts_frozen for kind in kinds)


def plan_runs(
    arm: Arm, seed: int, folds: Sequence[Fold], folder: Path, match_frozen: bool
) -> list[ArmRun]:
    """List an arm's runs. `match_frozen` gives plain a frozen stage, to match others' updates."""
    arm = arm.with_model(seed=seed)
    is_plain, planned = arm.settings.model.method == "plain", []
    for fold in folds:
        sides = [list(fold.split.data.examples), fold.split.dev, fold.test]
        key = digest(
            __version__,
            asdict(arm.settings),
            arm.control,
            match_frozen if is_plain else [graph.about.fingerprint for graph in arm.graphs],
            [examples_digest(side) for side in sides],
            _other_inputs(arm, fold.split),
            *([examples_digest(fold.split.unlabelled)] if arm.reads_unlabelled else []),
        )
        planned.append(ArmRun(arm, fold, folder / f"{key}.json", match_frozen and is_plain))
    return planned


def run_folds(planned: Sequence[ArmRun], on_finish: Callable[[ArmRun, float], None]) -> Result:
    """Run or load each of an arm's folds. `on_finish` receives the seconds of each new run."""
    result = Result([], 0)
    for number, run in enumerate(planned, 1):
        if is_new := not run.path.exists():
            size, seed = len(list(run.fold.split.data.examples)), run.arm.settings.model.seed
            log.info(
                f"{run.arm.name}: seed {seed}, fold {number} of {len(planned)}, {size:,} examples."
            )
            _train_and_test(run)
        stored = json.loads(run.path.read_text("utf-8"))
        result.predictions += [Prediction(**values) for values in stored["predictions"]]
        result.seconds += stored["seconds"]
        if is_new:
            on_finish(run, stored["seconds"])
    return result


def _other_inputs(arm: Arm, split: Split) -> list[object]:
    """Return what a tagger or a classifier learns from, beyond the examples' digest."""
    if type(split.task) in CLASSIFYING:
        return [
            arm.baseline,
            split.task.labels,
            split.scheme and split.scheme.graph.about.fingerprint,
        ]
    if not isinstance(split.task, Tagging):
        return []
    ids = [span.ids for example in (*split.data.examples, *split.dev) for span in spans_of(example)]
    return [
        ids,
        [graph.about.fingerprint for graph in arm.graphs],
        examples_digest(split.unlabelled),
    ]


def _train(run: ArmRun) -> Predictor:
    arm, settings, fold = run.arm, run.arm.settings, run.fold
    split = fold.split if arm.reads_unlabelled else replace(fold.split, unlabelled=())
    examples, seed = list(split.data.examples), settings.model.seed
    make_edit = partial(control_edit, control=arm.control, examples=examples, seed=seed)
    options = RunOptions(make_edit=make_edit, frozen_stage=run.adds_frozen_stage)
    if type(split.task) is Tagging and arm.graphs and (arm.is_tagger or has_ids(fold.test)):
        controls: dict[str, Control] = {"shuffled": Shuffled(seed), "unlinked": Unlinked()}
        return fit_tagger(split, arm.graphs, settings, options, controls.get(arm.control or ""))
    if type(split.task) in CLASSIFYING:
        if split.scheme and arm.control == SHUFFLED_LABELS:
            split = replace(split, scheme=split.scheme.shuffled(seed))
        return fit_classifier(split, arm.graphs, settings, options, only=arm.baseline or NETWORK)
    if arm.is_tagger:
        raise KnowgraftError(f"The arm {arm.name} needs a graph. Give one with --graph.")
    return fit_network(split, arm.graphs, settings, options)


def _train_and_test(run: ArmRun) -> None:
    started = time.perf_counter()
    with without_notes():
        model = Model(_train(run))
        predictions = [prediction.to_dict() for prediction in model.stream(run.fold.test)]
    content = {"arm": run.arm.name, "seed": run.arm.settings.model.seed, "predictions": predictions}
    with new_file(run.path, force=True) as draft:
        draft.write_text(json.dumps(content | {"seconds": time.perf_counter() - started}), "utf-8")


def unseen(folds: Sequence[Fold], graphs: Sequence[KnowledgeGraph]) -> list[bool]:
    """Return whether each test example mentions an entity that its training set does not."""
    linkers = [Linker(graph) for graph in graphs]

    def entities(examples: Iterable[Example]) -> list[set[tuple[int, int]]]:
        texts = [example.segments for example in examples]
        found: list[set[tuple[int, int]]] = [set() for _ in texts]
        for index, linker in enumerate(linkers):
            for keys, linked in zip(found, in_batches(linker, texts), strict=True):
                keys.update((index, m.entities[0]) for _, mentions in linked for m in mentions)
        return found

    flags = []
    for fold in folds:
        seen = set().union(*entities(fold.split.data.examples))
        flags += [not mentioned <= seen for mentioned in entities(fold.test)]
    return flags
