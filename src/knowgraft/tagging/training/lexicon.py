"""Pupil: a tagger as it learns from labelled documents, and the exams that it sits."""

from collections.abc import Sequence
from dataclasses import replace

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft.data import splitting
from knowgraft.data.examples import Example
from knowgraft.mapping.context import spelt_out
from knowgraft.tagging.evaluation import spans_of
from knowgraft.tagging.lexicon.span_model import Study
from knowgraft.tagging.tagger import Tagger
from knowgraft.tagging.training.validation import Exam

_FOLDS = 3


class Pupil:
    def __init__(self, untaught: Tagger, examples: Sequence[Example]) -> None:
        self.untaught, self.examples = untaught, examples
        self._study = Study(untaught.scout, examples, untaught.task.labels, untaught.control)

    def taught_by(self, numbers: Sequence[int]) -> Tagger:
        """The tagger that has learnt from the examples with these numbers."""
        if not numbers:
            return self.untaught
        names = [pair for number in numbers for pair in self._names(self.examples[number])]
        namer = replace(self.untaught.namer, index=self.untaught.scout.index.with_names(names))
        correction = self._study.correction(numbers)
        return replace(self.untaught, voice="lexicon", correction=correction, namer=namer)

    def folds(self, seed: int) -> list[tuple[list[Example], Exam]]:
        """For cross-validation: what each fold learns from, and its exam. One text gives none."""
        found = []
        for held in splitting.folds(self.examples, _FOLDS, self.untaught.task.stratum, seed):
            rest = sorted(set(range(len(self.examples))).difference(held))
            if held and rest:
                exam = Exam([self.examples[number] for number in held], self.taught_by(rest))
                found.append(([self.examples[number] for number in rest], exam))
        return found

    def _names(self, example: Example) -> list[tuple[str, int]]:
        spans, graph = spans_of(example), self.untaught.graph
        terms = spelt_out(example.texts[0], [span[:2] for span in spans])
        return [
            (term, node)
            for term, span in zip(terms, spans, strict=True)
            for node in map(graph.index, span.ids)
            if node is not None
        ]


def check_links(tagger: Tagger, examples: Sequence[Example]) -> None:
    """A graph that has nothing to do with the data is a mistake, unless the labels name its ids."""
    graph = tagger.graph
    ids = (id for example in examples if example.label for s in spans_of(example) for id in s.ids)
    if any(graph.index(id) is not None for id in ids) or any(map(tagger.scout.proposals, examples)):
        return
    names = graph.column("label", range(0, len(graph), max(1, len(graph) // 4)))
    raise KnowgraftError(
        f"The graph {graph.name} links nothing in the training data. Its names look like: "
        f"{listing(names, 4)}. Check it with `knowgraft link DATA --graph GRAPH --approximate`; "
        "`graph build --aliases` adds names."
    )
