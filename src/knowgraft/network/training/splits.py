"""Reading the training data, fitting its task, and holding out a dev set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.report import log
from knowgraft.data import splitting, target_spans
from knowgraft.data.examples import Data, Example
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data, read_texts
from knowgraft.data.spans import UNTYPED, flatten
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.protocol import Predictor
from knowgraft.network.training.options import Settings, TrainingRules
from knowgraft.tasks import TASKS
from knowgraft.tasks.base import Task
from knowgraft.tasks.labels.scheme import Scheme
from knowgraft.tasks.multiresponse import MultiResponse
from knowgraft.tasks.tagging import Tagging

_MAX_DEV = 1000
_ENOUGH_DEV = 200


@dataclass
class Split:
    """The training and dev examples of one run, with their task."""

    data: Data
    task: Task
    dev: list[Example]
    is_dev_held_out: bool = False
    """Whether dev was held out from the data, and could as well be trained on."""
    unlabelled: Sequence[Example] = ()
    scheme: Scheme | None = None
    """The graph nodes that a classifier's labels stand for, if they are nodes."""
    earlier: Predictor | None = None
    """A model to go on training."""
    is_dev_default: bool = False
    """Whether the user gave neither a dev set nor its share."""

    def cut(self, size: int | None, seed: int) -> "Split":
        """Return the split with at most `size` examples to train on."""
        examples = splitting.sample(list(self.data.examples), size, seed)
        is_whole = len(examples) == len(list(self.data.examples))
        data = replace(self.data, examples=examples)
        return replace(self, data=data, is_dev_held_out=self.is_dev_held_out and is_whole)


def read_task(source: Any, options: DataOptions) -> tuple[Data, Task]:
    """Read labelled data, and fit its task's labels to it."""
    if options.task:
        TASKS[options.task]  # an unknown name is refused before the file is read
    if source is None:
        return _without_labels(options)
    data = read_data(source, options)
    examples = list(data.examples)
    task = TASKS[data.task].fit(examples)
    for example in examples:
        task.check(example)
    announce(data)
    return data, task


def announce(data: Data) -> None:
    examples = list(data.examples)
    named = [(k, v) for k, v in data.columns.items() if isinstance(v, list | tuple) and v]
    columns = [f"{option.split('_')[0]}: {listing(names)}" for option, names in named]
    details = f" ({'; '.join(columns)})" if columns else ""
    log.info(f"Data: {len(examples):,} examples, task {data.task}, layout {data.layout}{details}.")


def _without_labels(options: DataOptions) -> tuple[Data, Task]:
    if options.task != "tagging":
        raise KnowgraftError(
            "With no DATA, the model is trained from the graph alone. Name its task: --task "
            "tagging, or --task classification or multilabel with --labels all."
        )
    return Data("tagging", []), Tagging([UNTYPED], layers=1, typed=False)


def with_unlabelled(
    split: Split, source: Any, options: DataOptions, test: Sequence[Example] = ()
) -> Split:
    """Add unlabelled texts to a split, except those that are also labelled or in the test set."""
    known = {
        text for example in (*split.data.examples, *split.dev, *test) for text in example.texts
    }
    texts = read_texts(source, DataOptions(encoding=options.encoding))
    if split.task.spans:  # the labelled texts have lost their tags
        known = {text.strip() for text in known} | {""}
        texts = list(dict.fromkeys(target_spans.without_tags(text).strip() for text in texts))
    texts = [text for text in texts if text not in known]
    log.info(f"Unlabelled: {len(texts):,} further texts.")
    return replace(split, unlabelled=[Example(n, (text,)) for n, text in enumerate(texts)])


def adapt_task(split: Split, rules: TrainingRules | None = None) -> Split:
    """Fit a tagging task's layers to the spans, and switch off what the run's rules exclude."""
    rules = rules or TrainingRules()
    task, examples = split.task, list(split.data.examples)
    if isinstance(task, MultiResponse) and not rules.tunes_multiresponse:
        return replace(split, task=replace(task, chooses=False, tunes=False))
    if not isinstance(task, Tagging) or not examples:
        return split
    if rules.nested_spans and type(task) is Tagging:
        task = task.layered([*examples, *split.dev] if split.is_dev_held_out else examples)
    task.warn_of_lost_spans(examples)
    if not task.layers:
        data = replace(split.data, examples=[*map(_flat, examples)])
        split = replace(split, data=data, dev=[*map(_flat, split.dev)])
    return replace(split, task=task)


def _flat(example: Example) -> Example:
    flat = flatten(example.label)
    return example if len(flat) == len(example.label) else replace(example, label=flat)


def read_held_out(
    source: Any, like: Data, task: Task, options: DataOptions, scheme: Scheme | None = None
) -> list[Example]:
    """Read a dev or test set in the same way as the training data `like`."""
    options = replace(options, task=like.task, group_column=None)
    examples = list(read_data(source, options, like.columns, task.labels).examples)
    examples = scheme.normalize_labels(examples) if scheme else examples
    task.check_test_set(examples)
    return examples


def make_split(data: Data, task: Task, dev: Sequence[Example] | None, settings: Settings) -> Split:
    """Hold out a dev set unless one is given, and apply `max_examples`."""
    options, seed = settings.training, settings.model.seed
    examples = list(data.examples)
    if is_held_out := dev is None and bool(examples):
        size = min(_MAX_DEV, round(options.dev_fraction * len(examples)))
        if options.max_examples:
            size = min(size, max(_ENOUGH_DEV, options.max_examples // 4))
        examples, dev = splitting.hold_out(examples, size, task.stratum, seed)
    split = Split(replace(data, examples=examples), task, list(dev or ()), is_held_out)
    split.is_dev_default = is_held_out and "dev_fraction" not in settings.given
    return split.cut(options.max_examples, seed)


def no_links_error(graph: KnowledgeGraph, command: str) -> KnowgraftError:
    """Return the error for a graph that links nothing. `command` shows what the graph does link."""
    return KnowgraftError(
        f"The graph {graph.name} links nothing in the training data. Its names look like: "
        f"{listing(graph.sample_labels(4))}. Check it with `knowgraft {command} DATA --graph "
        "GRAPH`; `graph build --aliases` adds names."
    )
