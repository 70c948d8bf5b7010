"""From a split and a graph to a tagging model that is never below the linker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from knowgraft._support import processes
from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.report import log, progress
from knowgraft.data.examples import Example, Span
from knowgraft.graph import ids
from knowgraft.graph.opening import open_graph
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.registry import LINKERS
from knowgraft.mapping.index import TermIndex
from knowgraft.models.model import Model
from knowgraft.network.inference.runner import NoNetwork
from knowgraft.network.methods import METHODS, graft_names
from knowgraft.network.processor import Processor
from knowgraft.network.training import run
from knowgraft.network.training.loop import Loop
from knowgraft.network.training.options import DEFAULT_METHOD, TAUGHT, Settings
from knowgraft.network.training.schedule import Stage
from knowgraft.network.training.splits import Split
from knowgraft.tagging import evaluation
from knowgraft.tagging.controls import Control
from knowgraft.tagging.id_assignment import Namer
from knowgraft.tagging.lexicon.candidates import Scout
from knowgraft.tagging.tagger import Tagger, Voice
from knowgraft.tagging.training.lexicon import Pupil, check_links
from knowgraft.tagging.training.stages import Teaching
from knowgraft.tagging.training.validation import Exam
from knowgraft.tasks.encoding.rows import RowEncoder
from knowgraft.tasks.tagging import Tagging

_ENOUGH_DEV = 20
_TEXTS_AT_ONCE = 256
_WHO = {
    "linker": "the linker alone",
    "lexicon": "the corrected lexicon",
    "blend": "both lexicon and network",
    "network": "the network alone",
}


def named_voice(settings: Settings) -> Voice | None:
    """Who the options say should answer. With None, the held-out texts decide."""
    method = settings.model.method
    if method is None:
        return "network" if "recipe" in settings.given else None
    voices: dict[str, Voice | None] = {TAUGHT: None, "lexicon": "lexicon", "linker": "linker"}
    return "network" if method in METHODS else voices.get(method, "network")


def fit(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    out: Path | None = None,
    *,
    force: bool = False,
    resume: bool = False,
    adjust: run.Adjust | None = None,
    frozen_stage: bool = False,
    control: Control | None = None,
) -> Model:
    """As `run.fit`. `control` stands between the graph and the tagger."""
    named, metric = named_voice(settings), settings.model.metric or "f1"
    _check(split, settings, named, metric)
    opened = [open_graph(g, GraphOptions(language=settings.model.language)) for g in graphs]
    graph = _graph_of_ids(opened, split)
    split = _with_own_ids(split, graph)
    if named != "network":
        split = _whole_if_few(split)
    assert isinstance(split.task, Tagging)
    task = replace(split.task, passages=named != "network")
    index = processes.in_turn(lambda: TermIndex.open(graph, settings.model.encoder))
    scout = Scout(index, settings.model.linker or "approximate")
    teaching = _plan(Tagger(task, scout, Namer(index), control=control), split, settings, metric)
    finishing = _Finishing(
        teaching, settings, len(teaching.labelled) + len(split.dev) * split.is_dev_ours
    )
    if not _wants_network(teaching, split):
        teaching.do_without_network()
        model = _without_network(split, teaching.tagger, settings)
        return run.store(finishing.finish(model), out, force)

    marker = teaching.dev.tagger if teaching.dev else teaching.tagger
    teaching.marked = _marked(marker.floors()["linker"], split.unlabelled)
    if named is None:
        settings = _network_settings(settings, needs_facts=len(opened) > 1 or len(task.labels) > 1)
    data = replace(split.data, examples=teaching.labelled or teaching.marked)

    def prepare(processor: Processor) -> None:
        if not any(other is graph for other in processor.graphs):
            processor.graphs.append(graph)
        if adjust:
            adjust(processor)

    # The network has no ids to be scored on.
    own_metric = None if settings.model.metric == "id_f1" else settings.model.metric
    return run.fit(
        replace(split, data=data, task=task),
        opened,
        replace(settings, model=replace(settings.model, metric=own_metric)),
        out,
        force=force,
        resume=resume,
        adjust=prepare,
        frozen_stage=frozen_stage,
        course=finishing,
    )


def _whole_if_few(split: Split) -> Split:
    """A small dev set that nobody asked for gives way to cross-validation."""
    if split.is_dev_default and len(split.dev) < _ENOUGH_DEV:
        returned = split.dev if split.is_dev_ours else []  # unless --max-examples forbids it
        data = replace(split.data, examples=[*split.data.examples, *returned])
        split = replace(split, data=data, dev=[])
    return replace(split, is_dev_ours=split.is_dev_ours and bool(split.dev))


def _plan(untaught: Tagger, split: Split, settings: Settings, metric: str) -> Teaching:
    """Correct the lexicon, and set the exams."""
    named, labelled = named_voice(settings), list(split.data.examples)
    if (labelled and named != "network") or split.unlabelled:
        check_links(untaught, [*labelled, *split.dev, *split.unlabelled])
    # The lexicon costs little, so in the end it learns from our own dev set too.
    pupil = Pupil(untaught, [*labelled, *split.dev] if split.is_dev_ours else labelled)
    tagger = pupil.taught_by(range(len(pupil.examples)))
    if split.dev:
        examined = pupil.taught_by(range(len(labelled))) if split.is_dev_ours else tagger
        return Teaching(tagger, named, metric, labelled, dev=Exam(split.dev, examined))
    folds = [] if named == "network" else pupil.folds(settings.model.seed)
    return Teaching(tagger, named, metric, labelled, folds=folds)


def _wants_network(teaching: Teaching, split: Split) -> bool:
    if teaching.named:
        return teaching.named == "network"
    if not teaching.labelled:
        return bool(split.unlabelled)
    if not (can_be_judged := bool(teaching.dev or teaching.folds)):
        log.warning("One labelled text cannot judge a network, so none is trained on any text.")
    return can_be_judged


@dataclass
class _Finishing:
    """The course of a run: the teaching's stages, and then the model that they leave."""

    teaching: Teaching
    settings: Settings
    examples: int

    def stages(self, loop: Loop, usual: list[Stage]) -> Iterable[Stage]:
        return self.teaching.stages(loop, usual)

    def finish(self, model: Model) -> Model:
        teaching, processor = self.teaching, model.processor
        tagger, outcome = teaching.tagger, teaching.outcome
        processor = replace(processor, tagger=tagger, task=tagger.task, metric=teaching.metric)
        about = processor.about
        if teaching.named != "network":
            about["method"] = TAUGHT if tagger.needs_network else tagger.voice
            about["examples"] = self.examples
        if outcome:
            about["held_out"] = outcome.scores
            about["dev"] = outcome.scores[outcome.voice][teaching.metric]
            _report(outcome.scores, outcome.voice, "dev" if teaching.dev else "cross-validation")
        if tagger.needs_network:
            return Model(model.runner, processor)
        return Model(NoNetwork(), replace(processor, graphs=[tagger.graph], channels=[]))


def _check(split: Split, settings: Settings, named: Voice | None, metric: str) -> None:
    """Mistakes in the options show before the graph is indexed."""
    labelled = list(split.data.examples)
    LINKERS[settings.model.linker or "exact"]
    if named == "network":
        graft_names(settings.model.method or DEFAULT_METHOD)
    if metric not in split.task.metrics:
        raise unknown("metric", metric, split.task.metrics)
    if metric == "id_f1" and not evaluation.has_ids(split.dev or labelled):
        raise KnowgraftError("The metric id_f1 needs labels that have ids.")
    if not labelled and named == "lexicon":
        raise KnowgraftError("The method lexicon learns from labelled data. Give some as DATA.")
    if not labelled and named == "network" and not split.unlabelled:
        raise KnowgraftError("A network needs texts to learn from. Give DATA, or --unlabelled.")
    if split.unlabelled and named in ("linker", "lexicon"):
        log.warning(f"The method {named} does not use the unlabelled texts.")


def _graph_of_ids(graphs: Sequence[KnowledgeGraph], split: Split) -> KnowledgeGraph:
    """Of several, the one that has the most of the labels' ids, or else the first."""
    if len(graphs) == 1:
        return graphs[0]
    advice = "For ids from all of them, merge them with `graph build`."
    if not split.data.examples:
        raise KnowgraftError(f"With no labels, a tagger takes one graph. {advice}")
    wanted = {id for e in split.data.examples for span in evaluation.spans_of(e) for id in span.ids}
    best = max(graphs, key=lambda graph: sum(bool(ids.resolve(graph, id)) for id in wanted))
    log.info(f"Ids come from {best.name}; the other graphs are input alone. {advice}")
    return best


def _with_own_ids(split: Split, graph: KnowledgeGraph) -> Split:
    labelled = list(split.data.examples)
    resolved = evaluation.with_own_ids([*labelled, *split.dev], graph)
    data = replace(split.data, examples=resolved[: len(labelled)])
    return replace(split, data=data, dev=resolved[len(labelled) :])


def _network_settings(settings: Settings, needs_facts: bool) -> Settings:
    """The tagger says what one graph links, so the network needs a graft only for more."""
    is_asked_for = DEFAULT_METHOD in settings.grafts
    model = replace(
        settings.model, method=DEFAULT_METHOD if needs_facts or is_asked_for else "plain"
    )
    return replace(settings, model=model)


def _marked(linker: Tagger, examples: Sequence[Example]) -> list[Example]:
    marked = []
    with progress("Linking the unlabelled texts", len(examples)) as advance:
        for first in range(0, len(examples), _TEXTS_AT_ONCE):
            part = examples[first : first + _TEXTS_AT_ONCE]
            for example, (listed, rows, labels, _) in zip(part, linker.pick(part), strict=True):
                starts, ends = listed.spans[rows].T.tolist()
                marked.append(replace(example, label=tuple(map(Span, starts, ends, labels))))
            advance(len(part))
    return marked


def _without_network(split: Split, tagger: Tagger, settings: Settings) -> Model:
    tokens = RowEncoder(tagger.scout.index.table.tokenizer, settings.tokens, pad_id=0)
    processor = Processor("tagging", tagger.task, tokens, texts=1, columns=split.data.columns)
    processor.about = {"encoder": settings.model.encoder, "seed": settings.model.seed, "dev": None}
    return Model(NoNetwork(), processor)


def _report(scores: dict[str, dict[str, float]], chosen: Voice, how: str) -> None:
    def in_words(own: dict[str, float]) -> str:
        return f"{own['f1']:.1f}" + (f" ({own['id_f1']:.1f} with ids)" if "id_f1" in own else "")

    log.info(f"F1 by {how}: {listing(f'{_WHO[v]} {in_words(own)}' for v, own in scores.items())}.")
    floor = max(own["f1"] for voice, own in scores.items() if voice in ("linker", "lexicon"))
    if chosen == "network" and scores["network"]["f1"] < floor:
        log.warning("The network is below the linker. Leave out --method to start from the linker.")
    elif chosen in ("linker", "lexicon") and "network" in scores:
        log.info(f"The network adds nothing, so the model is {_WHO[chosen]}.")
