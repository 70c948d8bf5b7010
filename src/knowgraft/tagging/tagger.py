"""Tagger: finds spans, or takes the network's, and gives them ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from knowgraft._support.batching import slices
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.scoring.logistic import Weights, weighted_sum
from knowgraft.tagging.controls import Control, Shuffled
from knowgraft.tagging.id_assignment import IdAssigner, Named, Picked
from knowgraft.tagging.lexicon import overlaps
from knowgraft.tagging.lexicon.candidates import CandidateFinder
from knowgraft.tagging.lexicon.label_counts import Keys, likely_types
from knowgraft.tagging.lexicon.span_features import Columns, Shortlist, log_odds
from knowgraft.tagging.lexicon.span_model import HOPELESS, Correction
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.bio_tags import WordTags
from knowgraft.tasks.tagging import Tagging, found_span
from knowgraft.text.tokens import Offsets

Source = Literal["linker", "lexicon", "blend", "network"]
"""What finds the spans. A blend is of the corrected lexicon and the network."""

UNFITTED_BLEND: Weights = {"own": 0.6, "network_own": 0.4, "bias": 0.4}
"""Where no held-out labels can fit the blend. Chosen on NCBI-disease's training file."""
_LIKELY = 0.4
"""About half of a usual F1, which is where keeping a span starts to raise it."""
_TEXTS_AT_ONCE = 64


class ScoredSpans(NamedTuple):
    """The spans of one text that have a chance, with their features."""

    listed: Shortlist
    rows: np.ndarray
    clues: Columns
    types: np.ndarray
    """(rows, labels)"""


@dataclass(frozen=True)
class Tagger:
    task: Tagging
    finder: CandidateFinder
    id_assigner: IdAssigner
    source: Source = "linker"
    correction: Correction | None = None
    blend: Weights = field(default_factory=UNFITTED_BLEND.copy)
    control: Control | None = None

    @property
    def graph(self) -> KnowledgeGraph:
        return self.finder.graph

    @property
    def needs_network(self) -> bool:
        return self.source in ("blend", "network")

    def __call__(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags] = ()
    ) -> list[Prediction]:
        """Predict the examples. `network_tags` is the network's output for each."""
        predictions = []
        for part in slices(len(examples), _TEXTS_AT_ONCE):
            predictions += self.answer(
                examples[part], self.pick(examples[part], network_tags[part])
            )
        return predictions

    def baselines(self) -> dict[Source, "Tagger"]:
        """Return the taggers that need no network, by their source."""
        found: dict[Source, Tagger] = {}
        found["linker"] = replace(self, source="linker")
        if self.correction:
            found["lexicon"] = replace(self, source="lexicon")
        return found

    def for_graph(self, graph: KnowledgeGraph) -> "Tagger":
        index = self.id_assigner.index.for_graph(graph)
        finder = CandidateFinder(
            replace(index, learnt=None), self.finder.linker, self.finder.judges
        )
        return replace(self, finder=finder, id_assigner=replace(self.id_assigner, index=index))

    def pick(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags] = ()
    ) -> list[Picked]:
        if self.source == "linker":
            return [*map(self._linkers, self._shortlists(examples, [()] * len(examples)))]
        if self.source == "network":
            runs = [words.runs() for words in network_tags]
            lists = self._shortlists(examples, [[run[:2] for run in own] for own in runs])
            return [
                Picked(
                    listed,
                    np.array(listed.rows(run[:2] for run in own), int),
                    [self.task.labels[run.label] for run in own],
                    np.array([run.score for run in own]),
                )
                for listed, own in zip(lists, runs, strict=True)
            ]
        return [*map(self.settle, self.scored_spans(examples, network_tags))]

    def scored_spans(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags] = ()
    ) -> list[ScoredSpans]:
        network_tags = network_tags if self.source == "blend" else ()
        more = [list(self._learnt_places(example)) for example in examples]
        for spans, words in zip(more, network_tags, strict=False):
            spans += [run[:2] for run in words.runs()]
        lists = self._shortlists(examples, more, wide=True)
        return (
            [*map(self._score_spans, lists, network_tags)]
            if network_tags
            else [*map(self._score_spans, lists)]
        )

    def settle(self, scored: ScoredSpans) -> Picked:
        listed, rows, clues, types = scored
        correction = self.correction
        weights = correction.together if correction and self.source == "lexicon" else self.blend
        chances = expit(overlaps.with_one_meaning(listed, rows, weighted_sum(clues, weights)))
        kept = overlaps.choose(listed.spans[rows], chances, _LIKELY, self.task.layers > 1)
        return Picked(listed, rows[kept], self._labels(types[kept]), chances[kept])

    def name(self, picked: Sequence[Picked]) -> Named:
        """The linker alone does without the labelled names."""
        index = self.finder.index if self.source == "linker" else self.id_assigner.index
        return replace(self.id_assigner, index=index)(picked)

    def answer(self, examples: Sequence[Example], picked: Sequence[Picked]) -> list[Prediction]:
        nodes, confidence, _ = self.name(picked)
        ids = self.graph.column("id", nodes.clip(min=0))
        named = iter(zip(nodes.tolist(), ids, confidence.tolist(), strict=True))
        predictions = []
        for example, (listed, rows, labels, scores) in zip(examples, picked, strict=True):
            starts, ends = listed.spans[rows].T.tolist()
            found = zip(starts, ends, labels, scores.tolist(), strict=True)
            spans = [found_span(example.texts[0], *fields) for fields in found]
            for span in spans:
                node, id, span["confidence"] = next(named)
                span["id"] = None if node < 0 else id
            predictions.append(Prediction(example.id, spans))
        return predictions

    def _shortlists(
        self, examples: Sequence[Example], more: Sequence[Sequence[Offsets]], wide: bool = False
    ) -> list[Shortlist]:
        lists = self.finder.shortlists(examples, more, wide or isinstance(self.control, Shuffled))
        return [*map(self.control, lists)] if self.control else lists

    def _learnt_places(self, example: Example) -> Iterable[Offsets]:
        prose = self.finder.prose(example.texts[0])
        return self.correction.places(prose) if self.correction else ()

    def _linkers(self, listed: Shortlist) -> Picked:
        is_inside = listed.told["chosen_inside"] * (self.task.layers > 1)
        rows = np.flatnonzero(listed.told["chosen"] + is_inside)
        scores = np.where(is_inside, listed.told["nested_confidence"], expit(listed.prior))
        types = self._types(Keys(listed, self.graph))
        return Picked(listed, rows, self._labels(types[rows]), scores[rows])

    def _score_spans(self, listed: Shortlist, network_tags: WordTags | None = None) -> ScoredSpans:
        keys = Keys(listed, self.graph)
        own = self.correction.log_odds(listed, keys) if self.correction else listed.prior
        types = self._types(keys)
        if network_tags is None:
            rows = np.flatnonzero(own > HOPELESS)
            return ScoredSpans(
                listed, rows, overlaps.in_company(listed, keys.names, rows, own[rows]), types[rows]
            )
        chances, network_types = network_tags.span_probabilities(listed.spans)
        networks = log_odds(chances)
        rows = np.flatnonzero((own > HOPELESS) | (networks > HOPELESS / 2))
        clues = overlaps.in_company(listed, keys.names, rows, own[rows])
        for name, column in overlaps.in_company(listed, keys.names, rows, networks[rows]).items():
            clues[f"network_{name}"] = column
        return ScoredSpans(listed, rows, clues, (types * network_types)[rows])

    def _types(self, keys: Keys) -> np.ndarray:
        if self.correction is None:
            return np.ones((len(keys.names), len(self.task.labels)))
        return likely_types(keys, self.correction.experience)

    def _labels(self, types: np.ndarray) -> list[str]:
        return [self.task.labels[best] for best in types.argmax(1).tolist()]
