"""`lookup`: map terms to the ids of a graph, or of a model that has learnt more names for them."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.reuse import Recent, with_contents
from knowgraft.data.results import Results, ResultStream, write_results
from knowgraft.graph.decisions import decision_files
from knowgraft.graph.opening import as_graph_list
from knowgraft.graph.reopening import reopen_graph
from knowgraft.mapping.answers import TermAnswer
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.lookup import look_up_terms
from knowgraft.mapping.options import LookupOptions
from knowgraft.mapping.writing import AnswerWriter
from knowgraft.models.load import load

_indexes, _models = Recent[TermIndex](), Recent[Any]()


def lookup(
    terms: Any,
    graph: Any = None,
    *,
    model: Any = None,
    decisions: Any = (),
    candidates: int = 5,
    min_confidence: float = 0.0,
    under: str | Sequence[str] = (),
    leaves: bool = False,
    language: str | Sequence[str] | None = None,
    encoder: str | None = None,
    text_columns: str | Sequence[str] = (),
    **options: Any,
) -> Results[TermAnswer]:
    """Find the id of one term, or of each of many.

    Args:
        terms: A string is one term. Many terms are a list, a generator, a pandas column, a table or
            the `Path` of a data file. A missing value counts as a blank term. A row with `start`
            and `end` is a term inside its text.
        graph: A graph, its folder or its source file, or an index from `open_index`.
        model: A model or its folder, in place of `graph`. A tagger also knows its labels' names.
        decisions: Terms with their ids, which overrule the ranking, as for `link`.
        candidates: The most candidates to list for a term.
        min_confidence: Give no answer below this confidence.
        under: Answer only with this node or one below it. It is an id or a name, or a list of them.
        leaves: Answer only with nodes that have no children.
        language: The language or languages of a graph that is built from its source. By default
            it is detected.
        encoder: The sentence encoder. Outside English, the default is a multilingual one.
        text_columns: The column of a table that holds the term. Several are joined.
        **options: The other look-up options and, for a table or a file, the data options.

    Returns:
        A list with a dict for each term, also for a single one. `answer` is an id or None, and it
            comes with `label`, `confidence`, `reason`, `negated` and `candidates`. The list also
            has `to_pandas()` and `save()`.
    """
    options |= {
        "decisions": decisions,
        "candidates": candidates,
        "min_confidence": min_confidence,
        "under": under,
        "leaves": leaves,
        "language": language,
        "encoder": encoder,
        "text_columns": text_columns,
    }
    stream = stream_answers(terms, graph, model, options, keep=True)
    return Results(stream, terms, _inputs(terms, graph, model, options))


def lookup_to(
    out: str | Path,
    terms: Any,
    graph: Any = None,
    *,
    model: Any = None,
    to: str | None = None,
    force: bool = False,
    keep: bool = False,
    sample: int | None = None,
    **options: Any,
) -> None:
    """Stream `lookup` into a file, in the format that `to` names, or else its suffix.

    `to` is sssom, label-studio, brat, pubtator or mentions. `keep` adds the input's columns.
    `sample` draws that many terms at random, to check for `evaluate`.
    """
    if sample is not None:
        keep, options["sample"] = keep or to is None, sample  # a term's context counts too
    start = partial(stream_answers, terms, graph, model, options, keep)
    inputs = _inputs(terms, graph, model, options)
    write_results(out, AnswerWriter, start, to=to, force=force, keep=keep, inputs=inputs)


def open_index(
    graph: Any, *, encoder: str | None = None, language: str | Sequence[str] | None = None
) -> TermIndex:
    """Open a graph's index, to pass to many calls of `lookup`. It is built once, and saved."""
    opened = reopen_graph(graph, language)
    open_anew = partial(TermIndex.open, opened, encoder)
    return _indexes.get((opened, encoder), open_anew, lambda _: with_contents([encoder]))


def stream_answers(
    terms: Any, graph: Any, model: Any, options: Mapping[str, Any], keep: bool = False
) -> ResultStream[TermAnswer]:
    """Return a stream of the answers from a graph or from a model."""
    if (graph is None) == (model is None):
        raise KnowgraftError("Give either --graph or --model.")
    return look_up_terms(terms, partial(_choose_index, graph, model), options, keep)


def _inputs(terms: Any, graph: Any, model: Any, options: Mapping[str, Any]) -> list[Any]:
    """Return what an output must not replace. A string is a term here, and never a path."""
    files = decision_files(options.get("decisions"))
    return [None if isinstance(terms, str) else terms, *as_graph_list(graph), model, *files]


def _choose_index(graph: Any, model: Any, options: LookupOptions) -> TermIndex:
    if isinstance(graph, TermIndex):
        return graph
    graphs = as_graph_list(graph)
    if model is not None:
        if isinstance(model, str | Path):
            model = _reload(model)
        if model.term_index:
            return model.term_index
        graphs = model.graphs
    if len(graphs) != 1:
        subject = "The model has" if graph is None else "There are"
        raise KnowgraftError(f"{subject} {len(graphs)} graphs. Name one to look in, with --graph.")
    return open_index(graphs[0], encoder=options.encoder, language=options.language)


def _reload(folder: str | Path) -> Any:
    return _models.get(folder, partial(load, folder, lazy=True), lambda _: with_contents([folder]))
