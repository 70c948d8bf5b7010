"""Training a tagger: the lexicon first, and then a network if it can improve on that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knowgraft._support import processes
from knowgraft._support.batching import batched
from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.report import log, progress
from knowgraft.data.examples import Example, Span
from knowgraft.graph import ids
from knowgraft.graph.opening import open_graph
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.registry import LINKERS
from knowgraft.mapping.index import TermIndex
from knowgraft.network.methods import METHODS, graft_names
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.predictor import NetworkPredictor
from knowgraft.network.training import run
from knowgraft.network.training.options import DEFAULT_METHOD, TAUGHT, Settings
from knowgraft.network.training.run import RunOptions
from knowgraft.network.training.splits import Split
from knowgraft.tagging import evaluation
from knowgraft.tagging.controls import Control
from knowgraft.tagging.predictor import TaggerPredictor
from knowgraft.tagging.tagger import Source, Tagger
from knowgraft.tagging.training.lexicon import LexiconTrainer, check_links
from knowgraft.tagging.training.stages import TaggerTraining
from knowgraft.tagging.training.start import starting_taggers
from knowgraft.tagging.training.validation import HeldOutSet
from knowgraft.tasks.encoding.rows import RowEncoder
from knowgraft.tasks.tagging import Tagging
from knowgraft.text.assertions import read_cue_files

_ENOUGH_DEV = 20
_TEXTS_AT_ONCE = 256
_DESCRIPTIONS = {
    "linker": "the linker alone",
    "lexicon": "the corrected lexicon",
    "blend": "both lexicon and network",
    "network": "the network alone",
}


def requested_source(settings: Settings) -> Source | None:
    """Return the source of spans that the options ask for. With None, held-out texts decide."""
    method = settings.model.method
    if method is None:
        return "network" if "recipe" in settings.given else None
    sources: dict[str, Source | None] = {TAUGHT: None, "lexicon": "lexicon", "linker": "linker"}
    return "network" if method in METHODS else sources.get(method, "network")


def fit_tagger(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    options: RunOptions,
    control: Control | None = None,
) -> TaggerPredictor:
    """Train a tagger. In a comparison, `control` hides or shuffles the graph's features."""
    requested, metric = requested_source(settings), settings.model.metric or "f1"
    _check(split, settings, requested, metric)
    opened = [open_graph(g, GraphOptions(language=settings.model.language)) for g in graphs]
    graph = _graph_of_ids(opened, split)
    split = _with_graph_ids(split, graph)
    if requested != "network":
        split = _without_small_dev(split)
    assert isinstance(split.task, Tagging)
    task = replace(split.task, passages=requested != "network")
    index = processes.local_first(lambda: TermIndex.open(graph, settings.model.encoder)).quick()
    labelled = [*split.data.examples, *split.dev]
    starts = starting_taggers(task, index, settings, [] if requested == "network" else labelled)
    cue_files = read_cue_files(settings.model.cues)
    starts = [replace(start, control=control, cue_files=cue_files) for start in starts]
    plans = [_plan(start, split, settings, metric) for start in starts]
    training = max(plans, key=TaggerTraining.best_baseline) if len(plans) > 1 else plans[0]
    examples = len(training.labelled) + len(split.dev) * split.is_dev_held_out
    if not _wants_network(training, split):
        training.select_without_network()
        return _finish(training, _info_without_network(split, training.tagger, settings), examples)

    labeller = training.dev.tagger if training.dev else training.tagger
    training = replace(
        training,
        silver=_label_with_linker(labeller.baselines()["linker"], split.unlabelled),
    )
    data = replace(split.data, examples=training.labelled or training.silver)
    split = replace(split, data=data, task=task)
    settings = _network_settings(settings, needs_facts=len(opened) > 1 or len(task.labels) > 1)
    plan = run.plan_network(split, opened, settings)
    plan = replace(plan, processor=plan.processor.including(graph), stages=training.stages)
    network = run.fit(split, plan, settings, options)
    predictor = _finish(training, network.info, examples, network)
    run.check_learning(split, predictor.info)
    return predictor


def _without_small_dev(split: Split) -> Split:
    """Drop a small dev set that the user did not ask for, in favour of cross-validation."""
    if split.is_dev_default and len(split.dev) < _ENOUGH_DEV:
        returned = split.dev if split.is_dev_held_out else []  # unless --max-examples forbids it
        data = replace(split.data, examples=[*split.data.examples, *returned])
        split = replace(split, data=data, dev=[])
    return replace(split, is_dev_held_out=split.is_dev_held_out and bool(split.dev))


def _plan(untrained: Tagger, split: Split, settings: Settings, metric: str) -> TaggerTraining:
    """Fit the lexicon, and prepare the held-out sets."""
    requested, labelled = requested_source(settings), list(split.data.examples)
    if (labelled and requested != "network") or split.unlabelled:
        check_links(untrained, [*labelled, *split.dev, *split.unlabelled])
    # The lexicon is cheap to fit, so the final one also learns from a dev set that we split off.
    trainer = LexiconTrainer(
        untrained, [*labelled, *split.dev] if split.is_dev_held_out else labelled
    )
    tagger = trainer.fit(range(len(trainer.examples)))
    tagger = replace(tagger, status_models=tagger.statuses.fit_models(trainer.examples))
    if split.dev:
        validated = trainer.fit(range(len(labelled))) if split.is_dev_held_out else tagger
        dev = HeldOutSet(split.dev, validated)
        return TaggerTraining(tagger, requested, metric, labelled, dev=dev)
    folds = [] if requested == "network" else trainer.folds(settings.model.seed)
    return TaggerTraining(tagger, requested, metric, labelled, folds=folds)


def _wants_network(training: TaggerTraining, split: Split) -> bool:
    if training.requested:
        return training.requested == "network"
    if not training.labelled:
        return bool(split.unlabelled)
    if not (can_validate := bool(training.dev or training.folds)):
        log.warning(
            "There is only one labelled text, which is too few to validate a network, so no "
            "network is trained. Label more texts."
        )
    return can_validate


def _finish(
    training: TaggerTraining,
    info: ModelInfo,
    examples: int,
    network: NetworkPredictor | None = None,
) -> TaggerPredictor:
    """Record the outcome, and drop the network and its graphs if it has no part in the answers."""
    tagger, validation, about = training.tagger, training.validation, info.about.copy()
    if training.requested != "network":
        about["method"] = TAUGHT if tagger.needs_network else tagger.source
        about["examples"] = examples
        about["linker"] = tagger.finder.linker
    if validation:
        about["held_out"] = validation.scores
        about["dev"] = validation.scores[validation.source][training.metric]
        _report(validation.scores, validation.source, "dev" if training.dev else "cross-validation")
    if not tagger.needs_network:
        info, network = replace(info, graphs=[]), None
    info = replace(info, task=tagger.task, metric=training.metric, about=about)
    info = info.including(tagger.graph)
    return TaggerPredictor(info, tagger, network and network.with_info(info))


def _check(split: Split, settings: Settings, requested: Source | None, metric: str) -> None:
    """Check the options, so that mistakes show before the graph is indexed."""
    labelled = list(split.data.examples)
    LINKERS[settings.model.linker or "exact"]
    if requested == "network":
        graft_names(settings.model.method or DEFAULT_METHOD)
    if metric not in split.task.metrics:
        raise unknown("metric", metric, split.task.metrics)
    if metric == "id_f1" and not evaluation.has_ids(split.dev or labelled):
        raise KnowgraftError("The metric id_f1 needs labels that have ids.")
    if not labelled and requested == "lexicon":
        raise KnowgraftError("The method lexicon learns from labelled data. Give some as DATA.")
    if not labelled and requested == "network" and not split.unlabelled:
        raise KnowgraftError("A network needs texts to learn from. Give DATA, or --unlabelled.")
    if split.unlabelled and requested in ("linker", "lexicon"):
        log.warning(f"The method {requested} does not use the unlabelled texts.")


def _graph_of_ids(graphs: Sequence[KnowledgeGraph], split: Split) -> KnowledgeGraph:
    """Return the graph that has the most of the labels' ids, or else the first."""
    if len(graphs) == 1:
        return graphs[0]
    advice = "For ids from all of them, merge them with `graph build`."
    if not split.data.examples:
        raise KnowgraftError(f"With no labels, a tagger takes one graph. {advice}")
    wanted = {id for e in split.data.examples for span in evaluation.spans_of(e) for id in span.ids}
    best = max(graphs, key=lambda graph: sum(bool(ids.resolve(graph, id)) for id in wanted))
    log.info(
        f"Ids come from {best.name}. The other graphs are only used as the network's input. "
        f"{advice}"
    )
    return best


def _with_graph_ids(split: Split, graph: KnowledgeGraph) -> Split:
    labelled = list(split.data.examples)
    resolved = evaluation.with_graph_ids([*labelled, *split.dev], graph)
    data = replace(split.data, examples=resolved[: len(labelled)])
    return replace(split, data=data, dev=resolved[len(labelled) :])


def _network_settings(settings: Settings, needs_facts: bool) -> Settings:
    model = settings.model
    if requested_source(settings) is None:
        # The lexicon already knows what one graph links, so only more than that needs a graft.
        has_graft = needs_facts or DEFAULT_METHOD in settings.grafts
        model = replace(model, method=DEFAULT_METHOD if has_graft else "plain")
    if model.metric == "id_f1":  # the network gives no ids to be scored on
        model = replace(model, metric=None)
    return replace(settings, model=model)


def _label_with_linker(linker: Tagger, examples: Sequence[Example]) -> list[Example]:
    silver = []
    with progress("Linking the unlabelled texts", len(examples)) as advance:
        for part in batched(examples, _TEXTS_AT_ONCE):
            for example, one in zip(part, linker.find_spans(part), strict=True):
                spans = (
                    Span(*at, label) for at, label in zip(one.offsets, one.labels, strict=True)
                )
                silver.append(replace(example, label=tuple(spans)))
            advance(len(part))
    return silver


def _info_without_network(split: Split, tagger: Tagger, settings: Settings) -> ModelInfo:
    return ModelInfo(
        "tagging",
        tagger.task,
        RowEncoder(tagger.finder.index.embeddings.tokenizer, settings.tokens, pad_id=0),
        texts=1,
        columns=split.data.columns,
        about={"encoder": settings.model.encoder, "seed": settings.model.seed, "dev": None},
    )


def _report(scores: dict[str, dict[str, float]], chosen: Source, how: str) -> None:
    def describe(row: dict[str, float]) -> str:
        return f"{row['f1']:.1f}" + (f" ({row['id_f1']:.1f} with ids)" if "id_f1" in row else "")

    by_source = listing(
        f"{_DESCRIPTIONS[source]} {describe(row)}" for source, row in scores.items()
    )
    log.info(f"F1 by {how}: {by_source}.")
    baseline = max(row["f1"] for source, row in scores.items() if source in ("linker", "lexicon"))
    if chosen == "network" and scores["network"]["f1"] < baseline:
        log.warning(
            "The network scores lower than the linker. Leave out --method to start from the linker."
        )
    elif chosen == "linker" and "lexicon" in scores and "network" not in scores:
        log.info("The model is the linker alone.")
    elif chosen in ("linker", "lexicon") and "network" in scores:
        log.info(f"The network adds nothing, so the model is {_DESCRIPTIONS[chosen]}.")
