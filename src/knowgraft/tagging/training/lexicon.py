"""Fitting and cross-validating the tagger's lexicon."""

from collections.abc import Sequence
from dataclasses import replace

from knowgraft.data import splitting
from knowgraft.data.examples import Example
from knowgraft.mapping.context import spelt_out
from knowgraft.network.training.splits import no_links_error
from knowgraft.tagging.evaluation import spans_of
from knowgraft.tagging.lexicon.span_model import LabelledDocuments
from knowgraft.tagging.tagger import Tagger
from knowgraft.tagging.training.validation import HeldOutSet

_FOLDS = 3


class LexiconTrainer:
    def __init__(self, untrained: Tagger, examples: Sequence[Example]) -> None:
        self.untrained, self.examples = untrained, examples
        self._documents = LabelledDocuments(
            untrained.finder, examples, untrained.task.labels, untrained.control
        )

    def fit(self, numbers: Sequence[int]) -> Tagger:
        """Fit a tagger to the examples with these numbers."""
        if not numbers:
            return self.untrained
        names = [pair for number in numbers for pair in self._names(self.examples[number])]
        id_assigner = replace(
            self.untrained.id_assigner, index=self.untrained.finder.index.with_names(names)
        )
        lexicon = self._documents.fit(numbers)
        return replace(self.untrained, source="lexicon", lexicon=lexicon, id_assigner=id_assigner)

    def folds(self, seed: int) -> list[tuple[list[Example], HeldOutSet]]:
        """Return each fold's training examples and held-out set. One text gives no fold."""
        found = []
        for test in splitting.folds(self.examples, _FOLDS, self.untrained.task.stratum, seed):
            train = sorted(set(range(len(self.examples))).difference(test))
            if test and train:
                held_out = HeldOutSet([self.examples[number] for number in test], self.fit(train))
                found.append(([self.examples[number] for number in train], held_out))
        return found

    def _names(self, example: Example) -> list[tuple[str, int]]:
        spans, graph = spans_of(example), self.untrained.graph
        terms = spelt_out(example.texts[0], [span[:2] for span in spans])
        return [
            (term, node)
            for term, span in zip(terms, spans, strict=True)
            for node in map(graph.index, span.ids)
            if node is not None
        ]


def check_links(tagger: Tagger, examples: Sequence[Example]) -> None:
    """Raise if the graph links nothing in the data, unless the labels have its ids."""
    graph = tagger.graph
    ids = (id for example in examples if example.label for s in spans_of(example) for id in s.ids)
    has_known_id = any(graph.index(id) is not None for id in ids)
    if not has_known_id and not any(map(tagger.finder.proposals, examples)):
        raise no_links_error(graph, "link")
