"""Reading the training data together with its labels' graph, and any model to go on from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.report import log
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.data.examples import Data
from knowgraft.data.reading import read_data
from knowgraft.graph.opening import open_graph
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.releases import Release
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.models.load import load
from knowgraft.network.protocol import Predictor
from knowgraft.network.training import splits
from knowgraft.network.training.options import TAUGHT, Settings
from knowgraft.tasks import CLASSIFYING, TASKS
from knowgraft.tasks.base import Task
from knowgraft.tasks.classification import warn_of_lookalikes
from knowgraft.tasks.labels.naming import nodes_named
from knowgraft.tasks.labels.scheme import Scheme
from knowgraft.tasks.labels.selection import SEEN, listed_names
from knowgraft.tasks.labels.successors import label_successors, with_successors
from knowgraft.tasks.relation import RelationClassification
from knowgraft.tasks.tagging import Tagging

_TASK_NAMES = ("classification", "multilabel", "typing", "relation")


class TrainingData(NamedTuple):
    data: Data
    task: Task
    graphs: list[Any]
    """The graphs, which are open if they were needed to find the labels."""
    scheme: Scheme | None = None
    earlier: Predictor | None = None


def read_training_data(
    source: Any, graphs: list[Any], settings: Settings, past: Scheme | None = None
) -> TrainingData:
    """Read the data and find its labels, so that mistakes in them show before any slow work.

    `past` is the scheme of an earlier round, whose graph may be an earlier release.
    """
    training_data = _read_with_labels(source, graphs, settings, past)
    method = settings.model.method
    if method in (TAUGHT, "lexicon", "linker") and not isinstance(training_data.task, Tagging):
        raise KnowgraftError(
            f"The method {method} is for tagging, but the task here is {training_data.data.task}. "
            "Give texts with spans, or leave out --method."
        )
    if isinstance(training_data.task, RelationClassification):
        training_data.task.log_unrelated_labels()
    return training_data


def _read_with_labels(
    source: Any, graphs: list[Any], settings: Settings, past: Scheme | None
) -> TrainingData:
    chosen, options = settings.model, settings.data
    items = [item for item in chosen.labels if item != SEEN]
    if chosen.fast and (chosen.method or "recipe" in settings.given):
        raise KnowgraftError(
            "--fast trains no network, so it cannot be used with --method or --recipe."
        )
    if chosen.from_model:
        return _for_earlier_model(source, graphs, settings, items)
    if source is None and options.task in _TASK_NAMES and not chosen.labels:
        log.info("With no DATA, the labels are all the graph's nodes. See --labels.")
        items = ["all"]
    if not items:
        return _read_with_seen_labels(source, graphs, settings, past)
    if not graphs:
        raise KnowgraftError(f"--labels {items[0]} picks nodes of a graph. Give one with --graph.")
    data, opened = _read_for_node_labels(source, settings), open_graphs(graphs, settings)
    graph = _label_graph(opened, [*_classes(data), *listed_names(items)])
    data, successors = _with_current_labels(data, graph, past)
    scheme = Scheme.from_nodes(graph, items, _classes(data))
    return _with_scheme(data, opened, replace(scheme, successors=successors))


def _read_with_seen_labels(
    source: Any, graphs: list[Any], settings: Settings, past: Scheme | None
) -> TrainingData:
    data, task = splits.read_task(source, settings.data)
    if settings.model.fast:
        _check_task(data.task, "--fast")
    if type(task) not in CLASSIFYING or not graphs or settings.model.method == "plain":
        return TrainingData(data, task, graphs)
    opened = open_graphs(graphs, settings)
    # Nearly any word names a node of a lexicon, so only ids such as dog.n.01 are taken as nodes.
    are_words = not any(character.isdigit() for label in task.labels for character in label)
    candidates = [graph for graph in opened if not (are_words and graph.about.is_lexicon)]
    if not candidates:
        return TrainingData(data, task, opened)
    graph = _label_graph(candidates, task.labels)
    if _are_consecutive_numbers(task.labels) and (graph.indices(task.labels) < 0).any():
        return TrainingData(data, task, opened)
    data, successors = _with_current_labels(data, graph, past)
    if not successors.keys().isdisjoint(task.labels):
        task = TASKS[data.task].fit(list(data.examples))
    scheme = replace(Scheme.from_classes(graph, task.labels), successors=successors)
    if scheme.is_mostly_nodes:
        log.info(
            f"The labels are nodes of {scheme.graph.name}. With --labels all, a node that has no "
            "example can be answered too."
        )
    return TrainingData(data, task, opened, scheme if (scheme.nodes >= 0).any() else None)


def _with_current_labels(
    data: Data, graph: KnowledgeGraph, past: Scheme | None
) -> tuple[Data, dict[str, str | None]]:
    """Rewrite the labels that the graph has merged, and leave out those that it has retired."""
    successors = dict(past.for_graph(graph).successors) if past else {}
    successors = {**label_successors(Release(graph), _classes(data)), **successors}
    return replace(data, examples=with_successors(list(data.examples), successors)), successors


def _are_consecutive_numbers(classes: Sequence[str]) -> bool:
    """Detect labels such as 0 and 1, or 1 to 5, which are nodes only if all of them are ids."""
    runs = (range(first, first + len(classes)) for first in (-1, 0, 1))
    return any(set(classes) == set(map(str, run)) for run in runs)


def _for_earlier_model(
    source: Any, graphs: list[Any], settings: Settings, items: list[str]
) -> TrainingData:
    """Read data for a classifier that goes on from its weights."""
    earlier = load(settings.model.from_model or "", graphs=graphs, device="cpu")
    info = earlier.info
    data = read_data(source, replace(settings.data, task=earlier.task), info.columns)
    splits.announce(data)
    predictor = earlier.predictor
    assert isinstance(predictor, ClassifierPredictor)
    old, successors = predictor.classifier.scheme, dict[str, str | None]()
    if old:
        data, successors = _with_current_labels(data, old.graph, old)
    if old and old.by_id:
        new = Scheme.from_nodes(old.graph, [*(items or old.rules)], _classes(data), also=old.named)
        scheme = new.continuing(old, successors)
        return _with_scheme(data, info.graphs, scheme)._replace(earlier=predictor)
    labels = list(dict.fromkeys([*earlier.labels, *_classes(data)]))
    warn_of_lookalikes(labels)
    if old is None:
        return TrainingData(data, replace(info.task, labels=labels), info.graphs, None, predictor)
    scheme = Scheme.from_classes(old.graph, labels).continuing(old, successors)
    task = replace(info.task, labels=scheme.labels)
    return TrainingData(data, task, info.graphs, scheme, predictor)


def _with_scheme(data: Data, graphs: list[KnowledgeGraph], scheme: Scheme) -> TrainingData:
    log.info(f"Labels: {len(scheme.labels):,}, from {scheme.graph.name}.")
    data = replace(data, examples=scheme.normalize_labels(list(data.examples)))
    return TrainingData(data, TASKS[data.task](scheme.labels), graphs, scheme)


def _read_for_node_labels(source: Any, settings: Settings) -> Data:
    options = settings.data
    if source is None:
        if options.task is None:
            raise KnowgraftError(
                "With no DATA, give --task classification, multilabel, typing or relation."
            )
        _check_task(options.task, "--labels")
        return Data(options.task, [])
    data = read_data(source, options)
    if data.task == "regression" and options.task is None:  # ids can look like measurements
        data = read_data(source, replace(options, task="classification"))
    _check_task(data.task, "--labels")
    splits.announce(data)
    return data


def _check_task(name: str, flag: str) -> None:
    if TASKS[name] not in CLASSIFYING:
        raise KnowgraftError(f"{flag} is for {listing(_TASK_NAMES)}, not for {name}.")


def _classes(data: Data) -> list[str]:
    return sorted({name for example in data.examples for name in TASKS[data.task].classes(example)})


def open_graphs(graphs: Sequence[Any], settings: Settings) -> list[KnowledgeGraph]:
    return [open_graph(graph, GraphOptions(language=settings.model.language)) for graph in graphs]


def _label_graph(graphs: Sequence[KnowledgeGraph], names: Sequence[str]) -> KnowledgeGraph:
    """Return the graph in which the most labels name exactly one node. Ties go to the first."""
    if len(graphs) == 1:
        return graphs[0]

    def matches(graph: KnowledgeGraph) -> int:
        return sum(len(nodes) == 1 for nodes in nodes_named(graph, names).values())

    return max(graphs, key=matches)
