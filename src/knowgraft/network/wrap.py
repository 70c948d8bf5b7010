"""`wrap`: a grafted network for the stock Trainer, or for a loop of your own."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from knowgraft._support.devices import fork_random_state
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import log
from knowgraft.data.examples import Data
from knowgraft.graph.opening import as_graph_list
from knowgraft.network.processor import Processor
from knowgraft.network.training import recipes, splits
from knowgraft.tasks import TASKS
from knowgraft.tasks.tagging import Tagging

if TYPE_CHECKING:
    from knowgraft.network.model import KnowgraftModel
    from knowgraft.network.training.assembly import Assembly


def wrap(
    encoder: Any,
    *,
    graphs: Any = (),
    data: Any = None,
    tokenizer: Any = None,
    recipe: str | Path | None = None,
    **options: Any,
) -> tuple["KnowgraftModel", Processor]:
    """Graft graphs onto an encoder (a name or a loaded model), for the stock Trainer or your loop.

    `data` decides the task and its head. Without it, the model has no head and returns
    `last_hidden_state`. Use `processor.dataset(...)` for data and `processor.collate` to batch it.
    """
    from knowgraft.network.training.assembly import Assembly

    is_name = isinstance(encoder, str | Path)
    name = str(encoder) if is_name else encoder.name_or_path or type(encoder).__name__
    options |= {"encoder": name, "graphs": as_graph_list(graphs) or None}
    settings, graphs = recipes.resolve_with_graphs(recipe, options)
    for option in {"labels", "fast", "from_model"}.intersection(settings.given):
        raise KnowgraftError(f"The option {option} is for `train`, and not for `wrap`.")
    if data is None:
        labelled, task = Data("classification", []), TASKS["classification"]()
    else:
        labelled, task = splits.read_task(data, settings.data)
    if isinstance(task, Tagging):
        task.warn_of_lost_spans(list(labelled.examples))
    given = None if is_name else encoder
    with fork_random_state():
        assembly = Assembly(settings, graphs, labelled, task, given, tokenizer)
        processor = assembly.processor
        _check_auxiliary_objectives(assembly)
        if data is None:
            return assembly.build(processor, head=False), processor
        rows = [row for example in labelled.examples for row in processor.rows(example)]
        return assembly.build(processor, processor.linked(rows)), processor


def _check_auxiliary_objectives(assembly: "Assembly") -> None:
    """Refuse or warn of a method with an auxiliary objective, which only `train` runs."""
    from knowgraft.network.methods import learns_from_raw_text

    for channel in assembly.processor.channels:
        if channel.spec.request.lessons_only:
            raise KnowgraftError(
                f"The method {list(assembly.grafts)[channel.spec.graft]} learns from the graph "
                "only through its own objective, which `train` runs and `wrap` does not. Use "
                "`train`."
            )
    if learns_from_raw_text(assembly.method):
        log.warning(
            f"`wrap` leaves out the pretraining objective of {assembly.method}. To train with it, "
            "use `train`."
        )
