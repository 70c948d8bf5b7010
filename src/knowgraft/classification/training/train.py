"""From a split to a classifier that is never below a linear model."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from knowgraft._support import processes
from knowgraft._support.devices import own_random_state, pick_device
from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.report import log
from knowgraft.classification.anchors import anchor_names
from knowgraft.classification.classifier import FROZEN, GRAPH, NETWORK, TFIDF, Classifier
from knowgraft.classification.embedding import FrozenReader
from knowgraft.classification.training import baselines as floors
from knowgraft.classification.training import blending, synthetic
from knowgraft.classification.training.baselines import LINEAR, Floors, HeldScores
from knowgraft.classification.training.blending import BLEND
from knowgraft.classification.training.network import Continuation, give_labels
from knowgraft.classification.training.ridge import FEW
from knowgraft.classification.zero_shot import LabelMatcher
from knowgraft.data.examples import Example
from knowgraft.linking.linker import Linker
from knowgraft.linking.protocol import in_batches
from knowgraft.models.model import Model
from knowgraft.network.inference.runner import NoNetwork, run_rows
from knowgraft.network.methods import learns_from_raw_text
from knowgraft.network.processor import Processor
from knowgraft.network.training import run
from knowgraft.network.training.assembly import Assembly, make_tokens
from knowgraft.network.training.loop import Loop
from knowgraft.network.training.options import Settings
from knowgraft.network.training.schedule import Stage
from knowgraft.network.training.splits import Split
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import EncoderConfig
from knowgraft.tasks.labelling import Labelling

_WHO = {
    GRAPH: "the graph's text",
    TFIDF: "TF-IDF",
    FROZEN: "the frozen encoder",
    LINEAR: "their blend",
    NETWORK: "the network",
    BLEND: "the network blended with them",
}
_MUCH_ABSENT = 0.2
_ENOUGH_SEEN, _FEWEST_EPOCHS, _MOST_EPOCHS = 1600, 3, 8


def fit(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    out: Path | None = None,
    *,
    only: str | None = None,
    force: bool = False,
    **more: Any,
) -> Model:
    """As `run.fit`. `only` names a floor, or the network, to train with nothing beside it."""
    assert isinstance(split.task, Labelling)
    split = replace(split, task=replace(split.task, windows=not split.task.spans))
    _check(split, settings)
    plan = _Plan(split, graphs, settings, only)
    if not plan.has_network:
        processor = processes.in_turn(plan.without_network)
        return run.store(plan.finish(Model(NoNetwork(), processor)), out, force)
    pick_device(settings.training.device)
    with own_random_state():
        processes.in_turn(plan.prepare)
    more |= {"course": plan, "parts": plan.parts, "force": force}
    return run.fit(plan.network_split, graphs, plan.settings, out, **more)


def _check(split: Split, settings: Settings) -> None:
    has_nodes = split.scheme and split.scheme.is_mostly_nodes
    practises = not split.earlier and learns_from_raw_text(settings.model.method)
    if split.unlabelled and not (has_nodes or practises):
        raise KnowgraftError(
            "To learn from --unlabelled, the labels must be nodes of the graph (see --labels), "
            "or a new model's method must have an objective of its own, as ernie does."
        )
    metric = settings.model.metric
    if metric and metric not in split.task.metrics:
        raise unknown("metric", metric, split.task.metrics)
    if split.earlier:
        for name in ("method", "encoder", "max_length", "pooling", "word_vectors", "linker"):
            if name in settings.given and not _is_as_before(name, settings, split.earlier):
                flag = name.replace("_", "-")
                raise KnowgraftError(f"--from goes on with the model's own --{flag}. Leave it out.")
        if settings.model.fast and split.earlier.processor.needs_network:
            raise KnowgraftError("--fast would drop that model's network. Leave it out.")


def _is_as_before(name: str, settings: Settings, earlier: Model) -> bool:
    was = {**earlier.processor.about, "max_length": earlier.processor.tokens.max_length}
    return was.get(name) == getattr(
        settings.tokens if name == "max_length" else settings.model, name
    )


@dataclass
class _Plan:
    """One run. It is the `Course` of its network, and settles who answers."""

    split: Split
    graphs: Sequence[Any]
    settings: Settings
    only: str | None
    floors: Floors | None = None
    """None with too many examples for linear models to matter."""
    classifier: Classifier = field(init=False)
    network_split: Split = field(init=False)

    def __post_init__(self) -> None:
        split, chosen = self.split, self.settings.model
        assert isinstance(split.task, Labelling)
        self.task, self.examples = split.task, list(split.data.examples)
        self.by_id = bool(split.scheme and split.scheme.by_id)
        self.is_named = bool(chosen.method or "recipe" in self.settings.given or self.only)
        self.has_network = not chosen.fast and self.only in (None, NETWORK)
        self.has_network &= self.is_named or bool(self.examples)
        self.earlier: Classifier | None = None
        self.absent: list[str] = []
        if split.earlier:
            self._go_on(split.earlier.processor)
        earlier_metric = split.earlier and split.earlier.processor.metric
        self.metric = chosen.metric or earlier_metric or split.data.metric or self.task.metrics[0]

    def without_network(self) -> Processor:
        split = self.split
        if split.earlier:
            processor = replace(split.earlier.processor, about=split.earlier.processor.about.copy())
            reader = self._reader(processor)
        else:
            encoder = self._encoder()
            tokens = make_tokens(*encoder.parts, self.settings, self.task, self.examples)
            sides = len(self.examples[0].texts) if self.examples else 1
            processor = Processor(split.data.task, self.task, tokens, texts=sides)
            processor.columns = split.data.columns
            processor.about = {"encoder": self.settings.model.encoder}
            reader = FrozenReader(encoder, tokens)
        self._learn(processor, reader)
        processor.about |= {"seed": self.settings.model.seed, "examples": len(self.examples)}
        return processor

    def prepare(self) -> None:
        """Check the network's parts, and then do the quick work that comes before training it."""
        split = self.split
        if split.earlier:
            self.parts: run.Parts = Continuation(split.earlier, split.data, self.settings)
        else:
            self._choose_method()
            self.parts = Assembly(self.settings, self.graphs, split.data, self.task)
        self.processor = processor = self.parts.processor
        processor.texts = processor.texts or 1
        self._learn(processor, self._reader(processor))

        classifier, seed, made = self.classifier, self.settings.model.seed, list[Example]()
        if not self.examples:
            made = synthetic.graph_examples(classifier, seed)
        elif split.earlier and self.absent:
            made = synthetic.reminders(split.earlier, self.task, self.absent, self.examples, seed)
        if split.unlabelled and self.floors and not (self.examples or self.task.spans):
            made += synthetic.self_labelled(self.floors.best, split.unlabelled)
        data = replace(split.data, examples=[*self.examples, *made])
        raw = split.unlabelled if learns_from_raw_text(self.settings.model.method) else ()
        self.network_split = replace(split, data=data, unlabelled=raw)
        if self._takes_graphs_labels():
            assert classifier.scheme is not None
            names = [*classifier.anchors, *anchor_names(classifier.scheme, classifier.taught)]
            self.classifier = replace(classifier, anchors=list(dict.fromkeys(names)))
            self._shorten(len(self.examples) + len(made))
        processor.classifier = blending.network_alone(self.classifier)

    def stages(self, loop: Loop, usual: list[Stage]) -> Iterable[Stage]:
        give_labels(loop.network, loop.processor)
        return usual

    def finish(self, model: Model) -> Model:
        processor, scores = model.processor, dict(self.floors.scores if self.floors else {})
        voice, classifier = self._settle(model, scores)
        processor.classifier = classifier
        if not classifier.needs_network:
            processor.channels, processor.about["method"] = [], voice
            processor.graphs = [classifier.scheme.graph] if classifier.scheme else []
            model = Model(NoNetwork(), processor)
        own = scores.get(voice, HeldScores(None, None))
        dev = own.cross_validated if own.dev is None else own.dev
        processor.about |= {"dev": dev, "answers": voice}
        processor.about.pop("held_out", None)
        if self.floors and scores:
            processor.about["held_out"] = {name: own._asdict() for name, own in scores.items()}
            self._report(scores, voice)
        return model

    def _go_on(self, old: Processor) -> None:
        assert isinstance(old.task, Labelling)
        self.earlier = old.classifier or Classifier(
            old.task, taught=dict.fromkeys(old.task.labels, 1)
        )
        self.has_network, self.is_named = old.needs_network, not self.earlier.weights
        present = {name for example in self.examples for name in self.task.classes(example)}
        taught = {name: n for name, n in self.earlier.taught.items() if name in self.task.places}
        absent = [name for name in taught if name not in present]
        if sum(map(taught.__getitem__, absent)) > _MUCH_ABSENT * sum(taught.values()):
            self.absent = absent
            log.warning(
                f"The data has no example of {listing(absent, 5)}, which the model has learnt. "
                "They are rehearsed, but keep better with some of their examples."
            )

    def _choose_method(self) -> None:
        """A graph that is little but the labels, or that links nothing, is no input to graft."""
        scheme, chosen = self.split.scheme, self.settings.model
        if scheme is None or chosen.method or len(self.graphs) > 1:
            return
        is_only_labels = self.by_id and len(scheme.labels) > len(scheme.graph) / 2
        linked = in_batches(Linker(scheme.graph), (example.texts for example in self.examples))
        links = (
            mentions or any(example.marked_ids)
            for example, texts in zip(self.examples, linked, strict=True)
            for _, mentions in texts
        )
        if is_only_labels or not any(links):
            self.settings = replace(self.settings, model=replace(chosen, method="plain"))

    def _shorten(self, examples: int) -> None:
        """Labels that start from the graph fit a few examples in a third of the usual steps."""
        options = self.settings.training
        if examples <= FEW and not (options.epochs or options.main_epochs or options.steps):
            epochs = math.ceil(_ENOUGH_SEEN / examples)
            options = replace(options, main_epochs=min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS))
            self.settings = replace(self.settings, training=options)

    def _encoder(self) -> SentenceEncoder:
        earlier = self.split.earlier
        local = Path(
            name := earlier.processor.about["encoder"] if earlier else self.settings.model.encoder
        )
        return SentenceEncoder(
            str(local.resolve()) if local.is_dir() else name,
            conventions=EncoderConfig() if self.settings.rules < 3 else None,
            device=self.settings.training.device,
        )

    def _reader(self, processor: Processor) -> FrozenReader:
        """Its encoder is loaded only if something is read."""
        if self.earlier and self.earlier.reader:
            return self.earlier.reader
        return FrozenReader(self._encoder(), processor.tokens)

    def _learn(self, processor: Processor, reader: FrozenReader) -> None:
        """All that needs no network."""
        split, scheme = self.split, self.split.scheme
        processor.task, processor.metric = self.task, self.metric
        for example in (*self.examples, *split.dev):
            processor.check_texts(example)
        if scheme and not any(graph is scheme.graph for graph in processor.graphs):
            processor.graphs = [*processor.graphs, scheme.graph]
        is_few = len(self.examples) <= FEW or not self.has_network
        if self.earlier:
            start = self.earlier.for_scheme(scheme) if scheme else self.earlier
            start, is_few = replace(start, task=self.task), not self.is_named
            start = replace(start, reader=reader) if is_few else start
        else:
            start = Classifier(self.task, scheme, reader)
            may_help = (is_few and not (self.is_named and self.has_network)) or bool(
                split.unlabelled
            )
            wanted = self.by_id or (scheme and scheme.is_mostly_nodes and may_help)
            if scheme and wanted and self.only not in (TFIDF, FROZEN):
                start = replace(start, matcher=LabelMatcher.of(scheme, reader))
        if split.unlabelled and start.matcher:
            start = floors.with_popularity(start, split.unlabelled)
        if is_few and self.only != NETWORK:
            keeps = bool(self.absent)
            self.floors = floors.learn(start, split, self.settings, self.metric, self.only, keeps)
        if self.floors and not (self.is_named and self.has_network):
            self.classifier = self.floors.best
        else:
            counts = Counter(name for e in self.examples for name in self.task.classes(e))
            self.classifier = replace(start, taught=dict(Counter(start.taught) + counts))

    def _takes_graphs_labels(self) -> bool:
        if self.earlier:
            return bool(self.earlier.anchors)
        return self.by_id or (self.classifier.matcher is not None and not self.is_named)

    def _settle(self, model: Model, scores: dict[str, HeldScores]) -> tuple[str, Classifier]:
        """Who answers. The scores of those who were tried are added."""
        classifier, dev, metric = self.classifier, self.split.dev, self.metric
        if not self.has_network:
            assert self.floors is not None
            return self.floors.name, classifier
        alone, rest = blending.network_alone(classifier), None if self.is_named else self.floors
        if self.earlier and (self.absent or not dev):
            return BLEND if rest else NETWORK, replace(classifier, voices=self.earlier.voices)
        if not dev:
            return (
                (BLEND, replace(classifier, voices=blending.UNTESTED)) if rest else (NETWORK, alone)
            )

        processor, balanced = model.processor, self.settings.model.class_weights
        outputs = processes.share_out(
            lambda own: run_rows(model.runner, processor, [*map(processor.rows, own)]), dev
        )
        logits = alone.network_logits(outputs)
        alone = blending.calibrated(alone, dev, logits, metric, balanced)
        by_network = blending.dev_score(alone, dev, logits, None, metric)
        scores[NETWORK] = HeldScores(None, by_network)
        if rest is None or rest.dev_logits is None:
            return NETWORK, alone
        blend = blending.blended(classifier, dev, logits, rest.dev_logits, metric, balanced)
        by_blend = blending.dev_score(blend, dev, logits, rest.dev_logits, metric)
        scores[BLEND] = HeldScores(None, by_blend)
        voice = blending.best_voice(by_network, scores[rest.name].dev or 0, by_blend, len(dev))
        if voice is None:
            return rest.name, rest.best
        # A node with no example relies on the graph's text, which the network has moved away from.
        return (NETWORK, alone) if voice == NETWORK and not self.by_id else (BLEND, blend)

    def _report(self, scores: dict[str, HeldScores], voice: str) -> None:
        for column, how in (("cross_validated", "cross-validation"), ("dev", "dev")):
            said = {_WHO[name]: getattr(own, column) for name, own in scores.items()}
            if known := [f"{who} {score:.1f}" for who, score in said.items() if score is not None]:
                log.info(f"{self.metric} by {how}: {listing(known)}.")
        floor, network = (
            scores.get(name, HeldScores(None, None)).dev for name in (LINEAR, NETWORK)
        )
        if not self.is_named:
            log.info(
                f"The answers come from {'the linear blend' if voice == LINEAR else _WHO[voice]}."
            )
        elif floor is not None and network is not None and network < floor:
            log.info("The network is below the linear models. Leave out --method to use them too.")
