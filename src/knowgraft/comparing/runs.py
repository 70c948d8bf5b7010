"""Training and testing each arm. Finished runs are kept, so that a comparison can resume."""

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
from knowgraft.network.training import run
from knowgraft.network.training.feature_store import examples_digest
from knowgraft.network.training.options import Settings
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
    settings: Settings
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
    """The same for every arm and seed. Without a test set, each example is tested in one fold."""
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
    """`match_frozen` gives plain a frozen stage too, so that no arm has more updates than it."""
    settings = replace(arm.settings, model=replace(arm.settings.model, seed=seed))
    is_plain, planned = settings.model.method == "plain", []
    for fold in folds:
        sides = [list(fold.split.data.examples), fold.split.dev, fold.test]
        key = digest(
            __version__,
            asdict(settings),
            arm.control,
            match_frozen if is_plain else [graph.about.fingerprint for graph in arm.graphs],
            [examples_digest(side) for side in sides],
            _taught_by(arm, fold.split),
            *([examples_digest(fold.split.unlabelled)] if arm.reads_unlabelled else []),
        )
        frozen = match_frozen and is_plain
        planned.append(ArmRun(arm, settings, fold, folder / f"{key}.json", frozen))
    return planned


def run_arm(arm: Arm, seed: int, folds: Sequence[Fold], folder: Path, match_frozen: bool) -> Result:
    return carry_out(plan_runs(arm, seed, folds, folder, match_frozen))


def carry_out(
    planned: Sequence[ArmRun], finished: Callable[[ArmRun, float], None] = lambda *_: None
) -> Result:
    """Do an arm's folds, unless they are kept. `finished` hears how long each new one took."""
    result = Result([], 0)
    for number, own in enumerate(planned, 1):
        if is_new := not own.path.exists():
            size, seed = len(list(own.fold.split.data.examples)), own.settings.model.seed
            log.info(
                f"{own.arm.name}: seed {seed}, fold {number} of {len(planned)}, {size:,} examples."
            )
            _train_and_test(own.arm, own.settings, own.fold, own.path, own.adds_frozen_stage)
        kept = json.loads(own.path.read_text("utf-8"))
        result.predictions += [Prediction(**values) for values in kept["predictions"]]
        result.seconds += kept["seconds"]
        if is_new:
            finished(own, kept["seconds"])
    return result


def _taught_by(arm: Arm, split: Split) -> list[object]:
    """What a tagger or a classifier learns from that the examples' digest leaves out."""
    if type(split.task) in CLASSIFYING:
        return [arm.floor, split.task.labels, split.scheme and split.scheme.graph.about.fingerprint]
    if not isinstance(split.task, Tagging):
        return []
    ids = [span.ids for example in (*split.data.examples, *split.dev) for span in spans_of(example)]
    return [
        ids,
        [graph.about.fingerprint for graph in arm.graphs],
        examples_digest(split.unlabelled),
    ]


def _train(arm: Arm, settings: Settings, fold: Fold, frozen: bool) -> Predictor:
    split = fold.split if arm.reads_unlabelled else replace(fold.split, unlabelled=())
    examples, seed = list(split.data.examples), settings.model.seed
    make_edit = partial(control_edit, control=arm.control, examples=examples, seed=seed)
    options = run.RunOptions(make_edit=make_edit, frozen_stage=frozen)
    if type(split.task) is Tagging and arm.graphs and (arm.is_taught or has_ids(fold.test)):
        controls: dict[str, Control] = {"shuffled": Shuffled(seed), "unlinked": Unlinked()}
        return fit_tagger(split, arm.graphs, settings, options, controls.get(arm.control or ""))
    if type(split.task) in CLASSIFYING:
        if split.scheme and arm.control == SHUFFLED_LABELS:
            split = replace(split, scheme=split.scheme.shuffled(seed))
        return fit_classifier(split, arm.graphs, settings, options, only=arm.floor or NETWORK)
    if arm.is_taught:
        raise KnowgraftError(f"The arm {arm.name} needs a graph. Give one with --graph.")
    return run.fit_network(split, arm.graphs, settings, options)


def _train_and_test(arm: Arm, settings: Settings, fold: Fold, path: Path, frozen: bool) -> None:
    started = time.perf_counter()
    with without_notes():
        model = Model(_train(arm, settings, fold, frozen))
        predictions = [prediction.to_dict() for prediction in model.stream(fold.test)]
    content = {"arm": arm.name, "seed": settings.model.seed, "predictions": predictions}
    with new_file(path, force=True) as draft:
        draft.write_text(json.dumps(content | {"seconds": time.perf_counter() - started}), "utf-8")


def unseen(folds: Sequence[Fold], graphs: Sequence[KnowledgeGraph]) -> list[bool]:
    """For each test example, whether it mentions an entity that its training set does not."""
    linkers = [Linker(graph) for graph in graphs]

    def entities(examples: Iterable[Example]) -> list[set[tuple[int, int]]]:
        texts = [(*example.texts, *example.choices) for example in examples]
        found: list[set[tuple[int, int]]] = [set() for _ in texts]
        for index, linker in enumerate(linkers):
            for own, linked in zip(found, in_batches(linker, texts), strict=True):
                own.update((index, m.entities[0]) for _, mentions in linked for m in mentions)
        return found

    flags = []
    for fold in folds:
        seen = set().union(*entities(fold.split.data.examples))
        flags += [not own <= seen for own in entities(fold.test)]
    return flags
