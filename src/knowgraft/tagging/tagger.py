"""The tagger: it scores candidate spans, keeps the likely ones, and gives them ids."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from knowgraft._support import ragged
from knowgraft._support.batching import batched_by_weight
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.scoring.linear import Columns, LinearModel
from knowgraft.tagging.controls import Control, Shuffled
from knowgraft.tagging.id_assignment import AssignedIds, IdAssigner, SelectedSpans
from knowgraft.tagging.lexicon import overlaps
from knowgraft.tagging.lexicon.candidates import CandidateFinder
from knowgraft.tagging.lexicon.label_counts import Keys, likely_types
from knowgraft.tagging.lexicon.span_features import Candidates, log_odds
from knowgraft.tagging.lexicon.span_model import MIN_LOG_ODDS, Lexicon
from knowgraft.tagging.statuses import StatusAssigner
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.bio_tags import WordTags
from knowgraft.tasks.decided_spans import overrule_spans
from knowgraft.tasks.tagging import Tagging, found_span
from knowgraft.text.assertions import make_detector
from knowgraft.text.tokens import Offsets

Source = Literal["linker", "lexicon", "blend", "network"]
"""What finds the spans. A blend combines the lexicon and the network."""

UNFITTED_BLEND = LinearModel(0.4, {"own": 0.6, "network_own": 0.4})
"""Used where no held-out labels can fit the blend. Chosen on NCBI-disease's training file."""
_THRESHOLD = 0.4
"""Keeping a span raises the expected F1 once its probability is about half of that F1."""
_CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE = 100_000, 512


class ScoredSpans(NamedTuple):
    """The candidates that pass the first scoring, with their context features."""

    candidates: Candidates
    rows: np.ndarray
    features: Columns
    types: np.ndarray
    """(rows, labels)"""


@dataclass(frozen=True)
class Tagger:
    task: Tagging
    finder: CandidateFinder
    id_assigner: IdAssigner
    source: Source = "linker"
    lexicon: Lexicon | None = None
    blend: LinearModel = UNFITTED_BLEND
    control: Control | None = None
    status_models: Mapping[str, LinearModel] = field(default_factory=dict)
    cue_files: Sequence[Sequence[str]] = ()
    """The name and the content of each of the user's cue files."""

    @property
    def graph(self) -> KnowledgeGraph:
        return self.finder.graph

    @property
    def needs_network(self) -> bool:
        return self.source in ("blend", "network")

    @cached_property
    def statuses(self) -> StatusAssigner:
        detector = make_detector(self.graph.about.language, self.cue_files)
        return StatusAssigner(detector, self.status_models)

    def __call__(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags] = ()
    ) -> list[Prediction]:
        """Predict the examples. `network_tags` is the network's output for each."""
        predictions = []
        for part in _batches(examples):
            selected = self.find_spans(examples[part], network_tags[part])
            predictions += self.to_predictions(examples[part], selected)
        if self.graph.has_decisions and not self.control:
            for example, prediction in zip(examples, predictions, strict=True):
                text, types_of = example.texts[0], partial(self._types_of, example)
                spans = overrule_spans(self.task, self.graph, text, prediction.answer, types_of)
                prediction.answer = spans
        return predictions

    def _types_of(self, example: Example, spans: list[Offsets]) -> list[str]:
        (candidates,) = self._candidates([example], [spans])
        return self._labels(self._types(Keys(candidates, self.graph))[candidates.rows(spans)])

    def baselines(self) -> dict[Source, "Tagger"]:
        """Return the taggers that need no network, by their source."""
        sources: list[Source] = ["linker", "lexicon"] if self.lexicon else ["linker"]
        return {source: replace(self, source=source) for source in sources}

    def for_graph(self, graph: KnowledgeGraph) -> "Tagger":
        index = self.id_assigner.index.for_graph(graph)
        finder = self.finder.for_index(replace(index, learnt=None))
        return replace(self, finder=finder, id_assigner=replace(self.id_assigner, index=index))

    def find_spans(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags] = ()
    ) -> list[SelectedSpans]:
        """Return the spans that are kept in each text, as yet without ids."""
        if not examples:
            return []
        if self.source == "network":
            return self._select_network_spans(examples, network_tags)
        if self.source == "linker":
            by_text = self._candidates(examples, [()] * len(examples))
            _, rows, labels, scores = self._select_links(Candidates.joined(by_text))
        else:
            by_text, scored = self._score_together(examples, network_tags)
            _, rows, labels, scores = self.select(scored)
        return [
            SelectedSpans(candidates, own_rows, labels[part], scores[part])
            for candidates, own_rows, part in _split(by_text, rows)
        ]

    def score_spans(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags] = ()
    ) -> list[ScoredSpans]:
        """Score each text's candidates, with the network's output too if this is a blend."""
        by_text, (_, rows, features, types) = self._score_together(examples, network_tags)
        return [
            ScoredSpans(
                candidates, own_rows, {n: v[part] for n, v in features.items()}, types[part]
            )
            for candidates, own_rows, part in _split(by_text, rows)
        ]

    def _score_together(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags]
    ) -> tuple[list[Candidates], ScoredSpans]:
        network_tags = network_tags if self.source == "blend" else ()
        more = [list(self._learnt_names(example)) for example in examples]
        for spans, tags in zip(more, network_tags, strict=False):
            spans += [run[:2] for run in tags.runs()]
        by_text = self._candidates(examples, more, wide=True)
        return by_text, self._score(by_text, network_tags)

    def select(self, scored: ScoredSpans) -> SelectedSpans:
        """Keep the likeliest spans that reach the threshold and do not conflict."""
        candidates, rows, features, types = scored
        model = self.blend
        if self.lexicon and self.source == "lexicon":
            model = self.lexicon.context_model
        probs = expit(overlaps.tie_short_forms(candidates, rows, model.logits(features)))
        nested = self.task.layers > 1
        kept = overlaps.resolve_overlaps(candidates.apart(rows)[0], probs, _THRESHOLD, nested)
        return SelectedSpans(candidates, rows[kept], self._labels(types[kept]), probs[kept])

    def assign_ids(self, selected: Sequence[SelectedSpans]) -> AssignedIds:
        """Give the spans their nodes. The linker alone does not use the labelled names."""
        # Where they differ, the index is more often right than a linker that reads only spelling.
        weight = 1.0 if self.finder.encoder else 0.5
        if self.source != "linker":
            return self.id_assigner(selected, weight)
        # A tagger with the frozen weights was calibrated on the index's ids, and keeps those.
        keeps_links = self.finder.models.candidate is not None
        return replace(self.id_assigner, index=self.finder.index)(selected, weight, keeps_links)

    def to_predictions(
        self, examples: Sequence[Example], selected: Sequence[SelectedSpans]
    ) -> list[Prediction]:
        """Give ids to the kept spans, and return them as predictions."""
        nodes, confidence, _ = self.assign_ids(selected)
        ids = self.graph.column("id", nodes.clip(min=0))
        assigned = iter(zip(nodes.tolist(), ids, confidence.tolist(), strict=True))
        predictions = []
        for example, one in zip(examples, selected, strict=True):
            found = zip(one.offsets, one.labels, one.scores.tolist(), strict=True)
            spans = [found_span(example.texts[0], *at, label, score) for at, label, score in found]
            for span in spans:
                node, id, span["confidence"] = next(assigned)
                span["id"] = None if node < 0 else id
            predictions.append(Prediction(example.id, spans))
        return predictions

    def _candidates(
        self, examples: Sequence[Example], more: Sequence[Sequence[Offsets]], wide: bool = False
    ) -> list[Candidates]:
        by_text = self.finder.find(examples, more, wide or isinstance(self.control, Shuffled))
        return [*map(self.control, by_text)] if self.control else by_text

    def _learnt_names(self, example: Example) -> Iterable[Offsets]:
        doc = self.finder.doc(example.texts[0])
        return self.lexicon.find_names(doc) if self.lexicon else ()

    def _select_links(self, candidates: Candidates) -> SelectedSpans:
        features = candidates.graph_features
        is_inside = features["chosen_inside"] * (self.task.layers > 1)
        rows = np.flatnonzero(features["chosen"] + is_inside)
        scores = np.where(is_inside, features["nested_confidence"], expit(candidates.prior))
        types = self._types(Keys(candidates, self.graph))
        return SelectedSpans(candidates, rows, self._labels(types[rows]), scores[rows])

    def _select_network_spans(
        self, examples: Sequence[Example], network_tags: Sequence[WordTags]
    ) -> list[SelectedSpans]:
        all_runs, selected = [tags.runs() for tags in network_tags], []
        by_text = self._candidates(examples, [[run[:2] for run in runs] for runs in all_runs])
        for candidates, runs in zip(by_text, all_runs, strict=True):
            rows = np.array(candidates.rows(run[:2] for run in runs), int)
            labels = [self.task.labels[run.label] for run in runs]
            scores = np.array([run.score for run in runs])
            selected.append(SelectedSpans(candidates, rows, labels, scores))
        return selected

    def _score(self, by_text: list[Candidates], network_tags: Sequence[WordTags]) -> ScoredSpans:
        candidates = Candidates.joined(by_text)
        keys = Keys(candidates, self.graph)
        logits = self.lexicon.log_odds(candidates, keys) if self.lexicon else candidates.prior
        types = self._types(keys)
        if not network_tags:
            rows = np.flatnonzero(logits > MIN_LOG_ODDS)
            features = overlaps.context_features(candidates, keys.names, rows, logits[rows])
            return ScoredSpans(candidates, rows, features, types[rows])
        pairs = zip(network_tags, by_text, strict=True)
        outputs = [tags.span_probabilities(own.spans) for tags, own in pairs]
        probs, network_types = map(np.concatenate, zip(*outputs, strict=True))
        network_logits = log_odds(probs)
        rows = np.flatnonzero((logits > MIN_LOG_ODDS) | (network_logits > MIN_LOG_ODDS / 2))
        features = overlaps.context_features(candidates, keys.names, rows, logits[rows])
        of_network = overlaps.context_features(candidates, keys.names, rows, network_logits[rows])
        features |= {f"network_{name}": column for name, column in of_network.items()}
        return ScoredSpans(candidates, rows, features, (types * network_types)[rows])

    def _types(self, keys: Keys) -> np.ndarray:
        if self.lexicon is None:
            return np.ones((len(keys.names), len(self.task.labels)))
        return likely_types(keys, self.lexicon.counts)

    def _labels(self, types: np.ndarray) -> list[str]:
        return [self.task.labels[best] for best in types.argmax(1).tolist()]


def _batches(examples: Sequence[Example]) -> Iterator[slice]:
    lengths = [len(example.texts[0]) for example in examples]
    numbers = range(len(examples))
    for part in batched_by_weight(
        numbers, lengths.__getitem__, _CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE
    ):
        yield slice(part[0], part[-1] + 1)


def _split(
    by_text: Sequence[Candidates], rows: np.ndarray
) -> Iterator[tuple[Candidates, np.ndarray, slice]]:
    """Divide ascending rows of joined candidates. Yield each text's own, and their place."""
    firsts = ragged.starts(np.array([len(candidates.spans) for candidates in by_text]))
    bounds = pairwise(rows.searchsorted(firsts).tolist())
    for candidates, first, (start, end) in zip(by_text, firsts.tolist(), bounds, strict=False):
        yield candidates, rows[start:end] - first, slice(start, end)
