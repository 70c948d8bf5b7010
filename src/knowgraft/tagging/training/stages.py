"""The stages of a tagger's network: on the linker's spans, on labels, and self-training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from knowgraft._support.batching import slices
from knowgraft._support.report import log, progress
from knowgraft.data.examples import Example, Span
from knowgraft.network.inference.runner import run_rows
from knowgraft.network.objectives import Lesson
from knowgraft.network.training.checkpoints import Tensors
from knowgraft.network.training.loop import Loop
from knowgraft.network.training.options import TrainOptions
from knowgraft.network.training.schedule import Stage, plan_stage, plan_stages
from knowgraft.scoring.linear import LinearModel
from knowgraft.tagging.tagger import Source, Tagger
from knowgraft.tagging.training.validation import HeldOutSet, Validation, validate
from knowgraft.tasks.bio_tags import WordTags

_TEXTS_AT_ONCE = 64
_ENOUGH_STEPS, _MIN_EPOCHS, _MAX_EPOCHS = 60, 4, 20
_SMALL_BATCH, _FEW_PASSAGES = 8, 1000
_MAX_HELD_OUT, _MIN_AGREEMENT = 100, 60
_CAUTIOUS_BLEND = LinearModel(0.3, {"own": 0.8, "network_own": 0.2})
"""In this blend, a network that was never validated cannot overrule a confident linker."""
_LABELLED_SHARE = 0.2
"""Labelled texts are repeated among the relabelled ones until they are about this much of all."""


@dataclass
class TaggerTraining:
    """A run's state. Its `tagger` and `validation` change as the stages are validated."""

    tagger: Tagger
    """Its lexicon is fitted to all the labels."""
    requested: Source | None
    metric: str
    labelled: Sequence[Example]
    silver: Sequence[Example] = ()
    """Silver data: the unlabelled texts, with the linker's spans as their labels."""
    folds: Sequence[tuple[list[Example], HeldOutSet]] = ()
    dev: HeldOutSet | None = None
    validation: Validation | None = None

    def stages(self, loop: Loop, usual: list[Stage]) -> Iterator[Stage]:
        """Yield the network's stages, and stop once it is found to add nothing."""
        self.tagger = replace(self.tagger, source=self.requested or "blend")
        if self.silver and not (self.labelled or self.dev or self.requested):
            yield from self._learn_from_linker(loop)
        elif self.silver:
            yield self._one_pass(loop, "The linker's marks", self.silver)
        if self.folds:
            yield from self._cross_validate(loop)
        if self.labelled and self.tagger.needs_network:
            yield from usual if self.requested else self._on_labels(loop, "Training", self.labelled)
        if self.dev:
            self._tag_held_out(loop, self.dev, "dev")
            self._select([self.dev])
        if self.silver and self.tagger.needs_network:
            repeats = math.ceil(_LABELLED_SHARE * len(self.silver) / max(len(self.labelled), 1))
            examples = [*self._relabelled(loop), *list(self.labelled) * repeats]
            yield from self._self_train(loop, examples)

    def best_baseline(self) -> float:
        """Return the best held-out score that needs no network, or 0 if nothing is held out."""
        if not self._held_out_sets:
            return 0
        requested = self.requested if self.requested == "linker" else None
        return validate(self._held_out_sets, self.metric, requested).score(self.metric)

    @property
    def _held_out_sets(self) -> list[HeldOutSet]:
        return [self.dev] if self.dev else [held_out for _, held_out in self.folds]

    def _self_train(self, loop: Loop, examples: Sequence[Example]) -> Iterator[Stage]:
        """Train on the model's own answers, and undo that if it lowers the score on dev."""
        stage = self._one_pass(loop, "The model's own answers", examples)
        if self.dev is None:
            yield stage
            return
        weights, tagger, before = loop.keep("labelled", loop.weights), self.tagger, self.validation
        yield stage
        self._tag_held_out(loop, self.dev, "last")
        self._select([self.dev])
        assert before and self.validation
        if self.validation.score(self.metric) < before.score(self.metric):
            log.info(
                "Training on the model's own predictions lowered its score, so that stage is "
                "undone."
            )
            loop.set_weights(weights)
            self.tagger, self.validation = tagger, before

    def select_without_network(self) -> None:
        if self._held_out_sets:
            self._select(self._held_out_sets)
        if self.requested == "linker":
            self.tagger = replace(self.tagger, source="linker")

    def _learn_from_linker(self, loop: Loop) -> Iterator[Stage]:
        """Train on the linker's spans. With no labels, keep the network only if it learns them."""
        self.tagger = replace(self.tagger, blend=_CAUTIOUS_BLEND)
        count = min(len(self.silver) // 10, _MAX_HELD_OUT)
        held_out = HeldOutSet(self.silver[:count], replace(self.tagger, source="network"))
        if count:
            yield self._one_pass(loop, "The linker's marks", self.silver[count:])
            self._tag_held_out(loop, held_out, "marks")
        predictions = held_out.tagger(held_out.examples, held_out.network_tags)
        agreement = self.tagger.task.score(held_out.examples, predictions)["f1"]
        log.info(
            f"On {count:,} texts held back, the network's F1 against the linker is {agreement:.1f}."
        )
        if agreement < _MIN_AGREEMENT:
            log.warning(
                "The network learnt too little from these texts, so the model is the linker alone."
            )
            self.tagger = replace(self.tagger, source="linker")

    def _cross_validate(self, loop: Loop) -> Iterator[Stage]:
        start = loop.keep("start", loop.weights)
        for number, (examples, held_out) in enumerate(self.folds, 1):
            yield from self._on_labels(loop, f"Fold {number} of {len(self.folds)}", examples)
            self._tag_held_out(loop, held_out, f"fold{number}")
            loop.set_weights(start)
        self._select(self._held_out_sets)

    def _select(self, held_out_sets: Sequence[HeldOutSet]) -> None:
        self.validation = validate(held_out_sets, self.metric, self.requested)
        self.tagger = self.validation.applied_to(self.tagger)

    def _options(self, loop: Loop, passages: int) -> TrainOptions:
        default = _SMALL_BATCH if passages < _FEW_PASSAGES else 2 * _SMALL_BATCH
        return replace(loop.options, batch_size=loop.options.batch_size or default)

    def _on_labels(self, loop: Loop, name: str, examples: Sequence[Example]) -> list[Stage]:
        lesson = Lesson(name, examples=None if examples is self.labelled else examples)
        options = self._options(loop, len(loop.features))
        if not (options.epochs or options.main_epochs or options.steps):
            enough = math.ceil(_ENOUGH_STEPS * (options.batch_size or 1) / len(loop.features))
            options = replace(options, main_epochs=min(max(enough, _MIN_EPOCHS), _MAX_EPOCHS))
        *frozen, main = plan_stages(
            options, len(loop.features_of(lesson)), _hidden_size(loop), False
        )
        frozen = [replace(s, lesson=replace(s.lesson, examples=lesson.examples)) for s in frozen]
        return [*frozen, replace(main, lesson=lesson)]

    def _one_pass(self, loop: Loop, name: str, examples: Sequence[Example]) -> Stage:
        lesson = Lesson(name, examples=examples)
        passages = len(loop.features_of(lesson))
        options = self._options(loop, passages)
        whole = math.ceil(passages / (options.batch_size or 1))
        steps = min(whole, options.steps or whole)
        return plan_stage(options, passages, _hidden_size(loop), lesson, steps)

    def _tag_held_out(self, loop: Loop, held_out: HeldOutSet, name: str) -> None:
        def tag() -> Tensors:
            return {
                f"{number}.{part}": torch.tensor(array)
                for number, words in enumerate(self._network_tags(loop, held_out.examples))
                for part, array in words._asdict().items()
            }

        kept = loop.keep(name, tag)
        held_out.network_tags = [
            WordTags(*(kept[f"{number}.{part}"].numpy() for part in WordTags._fields))
            for number in range(len(held_out.examples))
        ]

    def _network_tags(self, loop: Loop, examples: Sequence[Example]) -> list[WordTags]:
        processor, task = loop.processor, self.tagger.task
        rows = processor.rows_of(examples)
        each = zip(examples, rows, run_rows(loop.runner, processor, rows), strict=True)
        return [task.word_tags(*fields, processor.tokens) for fields in each]

    def _relabelled(self, loop: Loop) -> list[Example]:
        labels, tagger = self.tagger.task.labels, self.tagger
        if self.dev:  # the network's training labels must not come from the dev set
            tagger = replace(self.dev.tagger, source=tagger.source, blend=tagger.blend)

        def answer() -> Tensors:
            found: list[tuple[int, int, int, int]] = []
            with progress("Relabelling", len(self.silver)) as advance:
                for batch in slices(len(self.silver), _TEXTS_AT_ONCE):
                    part = self.silver[batch]
                    predictions = tagger(part, self._network_tags(loop, part))
                    found += [
                        (number, span["start"], span["end"], labels.index(span["label"]))
                        for number, prediction in enumerate(predictions, batch.start)
                        for span in prediction.answer
                    ]
                    advance(len(part))
            return {"spans": torch.tensor(found, dtype=torch.long)}

        spans: list[list[Span]] = [[] for _ in self.silver]
        for number, start, end, label in loop.keep("answers", answer)["spans"].tolist():
            spans[number].append(Span(start, end, labels[label]))
        return [replace(e, label=tuple(found)) for e, found in zip(self.silver, spans, strict=True)]


def _hidden_size(loop: Loop) -> int:
    return loop.network.encoder.config.hidden_size
