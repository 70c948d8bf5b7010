"""`evaluate`: score a model, or a graph with no model, on checked data."""

from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic
from knowgraft._support.files.ownership import protect_inputs
from knowgraft.data.corpus import rereadable
from knowgraft.graph.decisions import decision_files
from knowgraft.models.evaluating.confidence import check_precision
from knowgraft.models.evaluating.graphs import GRAPH_OPTIONS, score_graph
from knowgraft.models.evaluating.page import write_page
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.network import files
from knowgraft.tasks.base import Scores


def evaluate(
    model: Any,
    data: Any,
    *,
    precision: float | None = None,
    html: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> Scores:
    """Score a model or a graph on labelled data.

    Args:
        model: A model or its folder. Or a graph, its folder or its source file, which is scored as
            `link` on texts with spans, and as `lookup` on terms with ids.
        data: A file, a table or a list of records, with the right answers.
        precision: The share of answers that must be right, such as 0.95. The data must then be a
            random sample of the texts that will be answered.
        html: A page to write, with the scores, plots and the wrong answers.
        force: Replace that page if it exists.
        **options: The data options and, for a graph, those of `link` or `lookup`.

    Returns:
        Scores from 0 to 100. `score` is the main one, which `metric` names. With `precision`, also
            `at_precision`: the `min_confidence` that keeps it nine times in ten, and its `coverage`
            from 0 to 1. That is None if the sample cannot show it, and `rows_needed` then estimates
            how many more rows to check.
    """
    check_precision(precision)
    if html:
        protect_inputs(Path(html), [model, data, *decision_files(options.get("decisions"))])
    if isinstance(model, Model) or is_model_folder(model):
        decisions = options.pop("decisions", None)
        for name in sorted(options.keys() & GRAPH_OPTIONS):
            raise KnowgraftError(
                f"--{name.replace('_', '-')} is for a graph, and this is a model. Leave it out."
            )
        model = model if isinstance(model, Model) else load(model)
        model = model.with_decisions(decisions)
        return model.evaluate(data, precision=precision, html=html, force=force, **options)
    if html:
        atomic.check_output(Path(html), force)
    scores = score_graph(model, rereadable(data), precision, options)
    if html:
        write_page(Path(html), scores, precision, force)
    return scores


def is_model_folder(given: Any) -> bool:
    if not isinstance(given, str | Path):
        return False
    atomic.recover(Path(given))
    return (Path(given) / files.MANIFEST).is_file()
