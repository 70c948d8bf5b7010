"""`train`. torch is imported only once the input has been found sound."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from knowgraft._support import processes
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic
from knowgraft._support.report import log
from knowgraft.graph.opening import as_graph_list
from knowgraft.models import training_data
from knowgraft.models.model import Model
from knowgraft.network.training import recipes, splits


def train(
    data: Any = None,
    *,
    graphs: Any = (),
    dev: Any = None,
    unlabelled: Any = None,
    out: str | Path | None = None,
    recipe: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    **options: Any,
) -> Model:
    """Train a model, and save it to `out` if that is given.

    With no `data`, the graph alone teaches, and `task` says what for. `unlabelled` is raw text.
    `options` are those of the command line, with underscores: `method="kelm"`, `max_examples=300`,
    `labels="all"`. `--from` is `from_model`.
    A method's own options go under its name: `kelm={"scorer": "bilinear"}`.
    Under `torchrun`, every process makes this call, and they train one model together.
    """
    processes.join()
    settings, graphs = recipes.resolve(recipe, options), as_graph_list(graphs)
    if resume and out is None:
        raise KnowgraftError("To resume a run, give the `out` that it was started with.")
    chosen = settings.model
    if not (graphs or chosen.from_model) and (data is None or unlabelled is not None):
        raise KnowgraftError(
            "Only a graph can teach where there are no labels. Give one with --graph."
        )
    inputs = [
        data,
        dev,
        unlabelled,
        recipe,
        chosen.encoder,
        chosen.from_model,
        *chosen.labels,
        *graphs,
    ]
    found, task, graphs, scheme, earlier = training_data.read_training_data(data, graphs, settings)
    held_out = None if dev is None else splits.read_more(dev, found, task, settings.data, scheme)
    split = replace(
        splits.make_split(found, task, held_out, settings), scheme=scheme, earlier=earlier
    )
    if unlabelled is not None:
        split = splits.with_unlabelled(split, unlabelled, settings.data)

    from knowgraft.models import dispatch
    from knowgraft.network.training import checkpoints, run

    folder = None if out is None else Path(out)
    with ExitStack() as claims:
        if folder:
            processes.on_first(lambda: claims.enter_context(atomic.reserved(folder)))
            processes.on_first(lambda: checkpoints.check_output(folder, force, resume, inputs))
        if folder and resume:
            rules = processes.on_first(lambda: checkpoints.stored_rules(folder))
            settings = recipes.resolve(recipe, options, rules=rules)
        split = splits.adapt_task(split, settings.rules)
        model = dispatch.fit(split, graphs, settings, run.RunOptions(folder, resume))
        if folder:
            processes.on_first(lambda: model.save(folder, force))
            processes.on_first(lambda: checkpoints.remove_checkpoint(folder))
            log.info(f"Saved the model to {folder}.")
        return model
