"""`extract` and `extract_to`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from knowgraft._support import options as groups
from knowgraft._support.errors import KnowgraftError, listing
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.data.results import ResultWriter
from knowgraft.data.writing.records import write_records
from knowgraft.graph.opening import open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.models.extracting.facts import SCHEMA, ExtractedFact
from knowgraft.models.extracting.options import ExtractOptions
from knowgraft.models.extracting.pairs import FactExtractor
from knowgraft.models.load import load
from knowgraft.models.model import Model, as_data
from knowgraft.tasks.relation import RelationClassification


def extract(
    model: Model | str | Path, data: Any, graph: Any = None, **options: Any
) -> list[ExtractedFact]:
    """Return the distinct facts that a relation model finds in raw texts, the surest first.

    The texts are linked to `graph`, by default the model's own. `options` are the fields of
    `ExtractOptions` and of `DataOptions`.
    """
    settings, reading = groups.split(options, ExtractOptions, DataOptions)
    model = model if isinstance(model, Model) else load(model)
    if not isinstance(task := model.info.task, RelationClassification):
        raise KnowgraftError(f"`extract` takes a relation model, not one for {model.task}.")
    extractor = FactExtractor(model, task, _graph_to_link(model, graph), settings)
    max_sentences = reading.pair_sentences or model.info.columns.get("pair_sentences", 1)
    data = as_data(data)
    if not (isinstance(data, list) and not data):
        documents = open_data(data, replace(reading, task=None), labelled=False).examples
        extractor.read(documents, max_sentences)
    return extractor.facts()


def extract_to(
    out: str | Path,
    model: Model | str | Path,
    data: Any,
    graph: Any = None,
    *,
    force: bool = False,
    **options: Any,
) -> None:
    """Write the facts that `extract` finds to a file, whose suffix names its format."""
    data = as_data(data)
    ResultWriter.check(Path(out), to=None, force=force, keep=False, inputs=[model, data, graph])
    write_records(extract(model, data, graph, **options), Path(out), force, SCHEMA)


def _graph_to_link(model: Model, given: Any) -> KnowledgeGraph:
    """Return the given graph, or else the model's, unless that only describes the relations."""
    if given is not None:
        return open_graph(given)
    channels = model.network.processor.channels if model.network else []
    graphs = [graph for graph in model.graphs if graph.about.kind != "words"]
    graphs = [graph for graph in graphs if graph is not model.predictor.answer_graph]
    graphs = graphs or [channel.graph for channel in channels[:1]]
    if len(graphs) != 1:
        names = listing(graph.name for graph in graphs)
        has = f"several graphs ({names})" if graphs else "no graph"
        raise KnowgraftError(f"The model has {has} to link to. Give one with --graph.")
    return graphs[0]
