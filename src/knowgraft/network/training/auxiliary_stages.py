"""Auxiliary stages: the objectives that some methods train on before the task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import cast

from knowgraft.data.examples import Example
from knowgraft.network.methods.base import Graft
from knowgraft.network.model import KnowgraftModel
from knowgraft.network.objectives import Lesson, Material
from knowgraft.network.processor import Feature, Processor
from knowgraft.network.training.splits import Split


class RawTexts(Processor):
    """A processor that cuts single texts into passages, whatever input the task takes."""

    def features(self, example: Example) -> list[Feature]:
        rows = self.tokens.passages(example.texts[0])
        for row in rows:
            row.links = [channel.links(example, row, self.edit) for channel in self.channels]
        return [Feature([row]) for row in rows]


def auxiliary_lessons(
    network: KnowgraftModel, processor: Processor, split: Split
) -> Iterator[Lesson]:
    """Yield the grafts' auxiliary lessons, unless an earlier model has already had them."""
    if split.earlier:
        return
    grafts = cast(Sequence[Graft], network.grafts)
    for graft, numbers in zip(grafts, network.channel_numbers, strict=True):
        channels = {number: processor.channels[number] for number in numbers}
        examples = list(split.data.examples)
        yield from graft.lessons(Material(channels, processor.tokens, examples, split.unlabelled))


def first_and_last(losses: Sequence[float]) -> tuple[float, float]:
    """Return the mean loss over the first tenth of the updates, and over the last tenth."""
    count = max(1, len(losses) // 10)
    return fmean(losses[:count]), fmean(losses[-count:])


def without_auxiliary_channels(processor: Processor) -> Processor:
    """Drop the channels that served only these stages, which come last, and their graphs.

    A relation model keeps its graphs, so that `evaluate` can tell which pairs they state.
    """
    dropped = [channel for channel in processor.channels if channel.spec.request.lessons_only]
    if not dropped:
        return processor
    channels = processor.channels[: -len(dropped)]
    graphs = processor.graphs if channels or processor.task.spans == 2 else []
    licences = {channel.graph.name: channel.graph.about.licences for channel in dropped}
    return replace(processor, channels=channels, graphs=graphs).with_about({"taught_by": licences})
