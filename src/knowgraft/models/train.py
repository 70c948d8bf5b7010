"""`train`: from data and graphs to a Model. torch is imported only to train a network."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from knowgraft._support import processes
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic
from knowgraft._support.report import log
from knowgraft.data.reading import read_data
from knowgraft.graph.decision_tables import as_sources
from knowgraft.graph.decisions import decision_files, with_decisions
from knowgraft.graph.opening import as_graph_list
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.models import training_data
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.models.rounds.history import History
from knowgraft.models.rounds.reading import as_rounds, join, read_rounds
from knowgraft.models.rounds.recall import Inputs, name_new_classes, recall
from knowgraft.network.training import recipes, splits
from knowgraft.network.training.options import RunOptions, Settings, TrainingRules
from knowgraft.network.training.recipes import papers
from knowgraft.scoring.encoder_config import default_encoder
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.labels.selection import SEEN
from knowgraft.tasks.tagging import Tagging
from knowgraft.text.assertions import open_detector
from knowgraft.text.language import base_languages, standard_tags


def train(
    data: Any = None,
    *,
    graphs: Any = (),
    decisions: Any = None,
    dev: Any = None,
    unlabelled: Any = None,
    out: str | Path | None = None,
    recipe: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    task: str | None = None,
    text_columns: str | Sequence[str] | None = None,
    label_columns: str | Sequence[str] | None = None,
    labels: str | Path | Sequence[str] | None = None,
    method: str | None = None,
    encoder: str | Path | None = None,
    fast: bool | None = None,
    from_model: str | Path | None = None,
    skip_missing: bool = False,
    epochs: int | None = None,
    max_examples: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Model:
    """Train a model, and save it to `out` if that is given.

    An option that is None takes the recipe's value, or else its default.
    Under `torchrun`, every process makes this call, and they train one model together.

    Args:
        data: Labelled examples: a file, a table, a list of records, or a list of several of these.
            Where two label the same text, the later counts. Without examples, the model is trained
            from the graph alone, and `task` is needed.
        graphs: A graph or a list of graphs, each opened or a path. They replace the recipe's.
        decisions: Phrases with their ids, as for `link`. The model keeps them, and obeys them.
        dev: Labelled examples that choose the best step. By default they are held out from `data`.
        unlabelled: Raw texts to learn from as well.
        out: The folder to save the model to. Checkpoints are kept beside it.
        recipe: The name of a built-in set of options, or a TOML file of them.
        force: Replace a model, or an unfinished run, at `out`.
        resume: Go on from the checkpoint of an unfinished run at `out`.
        task: Such as "classification", "multilabel" or "tagging". By default it is detected.
        text_columns: The column with the text. Several are joined. By default it is detected.
        label_columns: The column with the label, the answer or the spans. Likewise detected.
        labels: What may be answered: "seen" (the default), "all", "leaves", "under:ID", or a file
            of ids.
        method: How the graph joins the network, such as "graft" or "kelm". "plain" uses no graph.
        encoder: A model's name on Hugging Face, or a folder. By default all-MiniLM-L6-v2, or for
            a classifier or a tagger outside English paraphrase-multilingual-MiniLM-L12-v2.
        fast: Train only a classifier's linear models, which take seconds.
        from_model: The folder of a model to train again, on all that it learnt from and `data`.
        skip_missing: With `from_model`, go on without earlier examples that cannot be found.
        epochs: The most passes over the data in each stage.
        max_examples: How many training examples to use, apart from the dev set.
        seed: The seed of the weights, the order of examples and the split. By default 0.
        device: "auto" (the default), "cpu", "cuda" or "mps".
        **options: The command line's other options, with underscores: `batch_size=8`. A method's
            options go under its name: `kelm={"scorer": "bilinear"}`.
    """
    options |= {
        "task": task,
        "text_columns": text_columns,
        "label_columns": label_columns,
        "labels": labels,
        "method": method,
        "encoder": encoder,
        "fast": fast,
        "from_model": from_model,
        "epochs": epochs,
        "max_examples": max_examples,
        "seed": seed,
        "device": device,
    }
    processes.join()
    options["graphs"] = as_graph_list(graphs) or None
    rules = _stored_rules(out) if resume else None
    settings, graphs = recipes.resolve_with_graphs(recipe, options, rules=rules)
    sources = as_rounds(data)
    inputs = [*sources, dev, unlabelled, recipe, *graphs, *decision_files(decisions)]
    inputs += [settings.model.encoder, settings.model.from_model]
    inputs += [*settings.model.labels, *settings.model.cues]
    given = _gather(sources, Inputs([], settings, graphs, dev, unlabelled), skip_missing)
    settings, graphs = given.settings, given.graphs
    chosen, overrides = settings.model, settings.rules.link_rules
    if overrides and not chosen.from_model:  # an earlier model opens its graphs itself
        graphs = [g.with_link_rules(overrides) for g in training_data.open_graphs(graphs, settings)]
    if as_sources(decisions):
        graphs = _decided_graphs(graphs, decisions, settings)
    split, graphs = _read_split(given._replace(graphs=graphs))
    if isinstance(recipe, str) and recipe in papers.ROWS and not chosen.from_model:
        opened = [] if chosen.method == "plain" else training_data.open_graphs(graphs, settings)
        for line in papers.describe_run(recipe, settings, opened):
            log.info(line)
        graphs = opened or graphs
    if chosen.cues:
        if not isinstance(split.task, Tagging):
            raise KnowgraftError(f"--cues is for tagging, not for {split.data.task}.")
        open_detector("en", chosen.cues)  # a mistake in a file shows before any slow work
    is_tagger = type(split.task) is Tagging and graphs and not settings.rules.frozen_tagger
    if (type(split.task) in CLASSIFYING or is_tagger) and not chosen.from_model:
        graphs = training_data.open_graphs(graphs, settings)
        settings = _with_default_encoder(settings, graphs)

    from knowgraft.models import dispatch
    from knowgraft.network.training import checkpoints

    folder = None if out is None else Path(out)
    with ExitStack() as claims:
        if folder:
            processes.on_first(lambda: claims.enter_context(atomic.reserved(folder)))
            processes.on_first(lambda: checkpoints.check_output(folder, force, resume, inputs))
        split = splits.adapt_task(split, settings.rules)
        model = dispatch.fit(split, graphs, settings, RunOptions(folder, resume))
        model.history = _history(given, settings, model, folder)
        if folder:
            processes.on_first(lambda: model.save(folder, force))
            processes.on_first(lambda: checkpoints.remove_checkpoint(folder))
            log.info(f"Saved the model to {folder}.")
        return model


def _decided_graphs(graphs: list[Any], decisions: Any, settings: Settings) -> list[KnowledgeGraph]:
    """Open the graphs, or those of the model to go on from, and give them the decisions."""
    if folder := settings.model.from_model:
        earlier = load(folder, graphs=graphs, device="cpu", lazy=True)
        opened = [graph for graph in earlier.graphs if graph.about.kind != "words"]
    else:
        opened = training_data.open_graphs(graphs, settings)
    return with_decisions(opened, decisions)


def _with_default_encoder(settings: Settings, graphs: Sequence[KnowledgeGraph]) -> Settings:
    """Unless an encoder is named, choose it by the stated language, or else by the graphs'."""
    if "encoder" in settings.given or not settings.rules.encoder_by_language:
        return settings
    languages = [language for graph in graphs for language in graph.languages]
    if stated := standard_tags(settings.model.language):
        languages = list(base_languages(stated))
    return replace(settings, model=replace(settings.model, encoder=default_encoder(languages)))


def _stored_rules(out: str | Path | None) -> TrainingRules:
    if out is None:
        raise KnowgraftError("To resume a run, give the `out` that it was started with.")
    from knowgraft.network.training import checkpoints

    return processes.on_first(lambda: checkpoints.stored_rules(Path(out)))


def _gather(sources: Sequence[Any], given: Inputs, skip_missing: bool) -> Inputs:
    """Read the examples and, under `--from`, add all that the earlier model was trained on."""
    chosen = given.settings.model
    if chosen.from_model:
        return recall(sources, given, skip_missing)
    if not given.graphs and (not sources or given.unlabelled is not None):
        raise KnowgraftError(
            "With no labelled data, the model is trained from a graph alone. Give one with --graph."
        )
    has_ids = bool({*chosen.labels} - {SEEN})
    rounds = read_rounds(sources, given.settings.data, has_ids=has_ids)
    return given._replace(rounds=[*{one.checksum: one for one in rounds}.values()])


def _read_split(given: Inputs) -> tuple[splits.Split, list[Any]]:
    """Join all the data. Return its split and the graphs, some of which may now be open."""
    settings, dev = given.settings, given.dev
    source = join(given.rounds) if given.rounds else None
    if source and given.earlier:
        source = read_data(source, settings.data, known=given.earlier.labels)
    data, task, graphs, scheme, earlier = training_data.read_training_data(
        source, given.graphs, settings, given.earlier.predictor.scheme if given.earlier else None
    )
    if given.earlier:
        name_new_classes(given.earlier.labels, {c for e in data.examples for c in task.classes(e)})
    if dev is not None:
        dev = splits.read_held_out(dev, data, task, settings.data, scheme)
    split = replace(splits.make_split(data, task, dev, settings), scheme=scheme, earlier=earlier)
    if given.unlabelled is not None:
        split = splits.with_unlabelled(split, given.unlabelled, settings.data)
    return split, graphs


def _history(given: Inputs, settings: Settings, model: Model, out: Path | None) -> History:
    others = {"dev": given.dev, "unlabelled": given.unlabelled}
    inputs = {name: [source] for name, source in others.items() if source is not None}
    if len([graph for graph in model.graphs if graph.about.kind != "words"]) < len(given.graphs):
        inputs["graphs"] = given.graphs
    return History.of(given.rounds, settings, inputs, out)
