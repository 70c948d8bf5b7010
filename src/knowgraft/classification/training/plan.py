"""Plan: the decisions of a classifier's training that follow from its options and its data."""

from dataclasses import dataclass

from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.report import log
from knowgraft.classification.classifier import NETWORK, Classifier
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.data.examples import Example
from knowgraft.network.training.options import Settings
from knowgraft.network.training.splits import Split
from knowgraft.tasks.labelling import Labelling

_MAX_ABSENT_SHARE = 0.2


@dataclass(frozen=True)
class Plan:
    task: Labelling
    examples: list[Example]
    metric: str
    by_id: bool
    """Whether the labels are picked from a graph, and so may have no example."""
    has_network: bool
    network_only: bool
    """Whether the network answers alone, however well the baselines score."""
    only: str | None
    """The one baseline, or the network, to train with nothing beside it."""
    earlier: ClassifierPredictor | None
    """The model that goes on training."""
    absent: list[str]
    """The earlier model's labels that the data lacks, for which examples are made up."""


def make_plan(split: Split, settings: Settings, only: str | None) -> Plan:
    """Check the options, and decide what to train."""
    task, examples, options = split.task, list(split.data.examples), settings.model
    earlier = split.earlier
    assert isinstance(task, Labelling) and isinstance(earlier, ClassifierPredictor | None)
    _check(split, settings)
    if earlier:
        metric = options.metric or earlier.info.metric
        has_network = earlier.network is not None
        network_only = not earlier.classifier.weights
        absent = _absent_labels(earlier.classifier, task, examples)
    else:
        metric = options.metric or ""
        is_requested = bool(options.method or "recipe" in settings.given or only)
        is_allowed = not options.fast and only in (None, NETWORK)
        has_network = is_allowed and (is_requested or bool(examples))
        network_only = has_network and is_requested
        absent = []
    return Plan(
        task=task,
        examples=examples,
        metric=metric or split.data.metric or task.metrics[0],
        by_id=bool(split.scheme and split.scheme.by_id),
        has_network=has_network,
        network_only=network_only,
        only=only,
        earlier=earlier,
        absent=absent,
    )


def _check(split: Split, settings: Settings) -> None:
    has_nodes = split.scheme and split.scheme.is_mostly_nodes
    if split.unlabelled and not has_nodes:
        from knowgraft.network.methods import learns_from_raw_text  # this imports torch

        if split.earlier or not learns_from_raw_text(settings.model.method):
            raise KnowgraftError(
                "This classifier cannot learn from --unlabelled. That needs labels that are nodes "
                "of the graph (see --labels), or a new model whose method has a pretraining "
                "objective, such as ernie."
            )
    metric = settings.model.metric
    if metric and metric not in split.task.metrics:
        raise unknown("metric", metric, split.task.metrics)


def _absent_labels(earlier: Classifier, task: Labelling, examples: list[Example]) -> list[str]:
    """Return the trained labels that the data lacks, if they had many of the earlier examples."""
    present = {name for example in examples for name in task.classes(example)}
    outdated = earlier.scheme.successors if earlier.scheme else {}
    counts = {
        name: count
        for name, count in earlier.label_counts.items()
        if name in task.places and name not in outdated
    }
    absent = [name for name in counts if name not in present]
    if sum(counts[name] for name in absent) <= _MAX_ABSENT_SHARE * sum(counts.values()):
        return []
    log.warning(
        f"The data has no example of {listing(absent, 5)}, which the model has learnt. The model "
        "may get worse at those labels. To prevent that, add some of their earlier examples."
    )
    return absent
