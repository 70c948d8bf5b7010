"""`extract` and `extract_to`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from knowgraft._support import options as groups
from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.atomic import check_output
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.data.writing.records import check_suffix, write_records
from knowgraft.graph.opening import open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.models.extracting.facts import SCHEMA, ExtractedFact
from knowgraft.models.extracting.options import ExtractOptions
from knowgraft.models.extracting.pairs import Extraction
from knowgraft.models.load import load
from knowgraft.models.model import Model, as_data
from knowgraft.tasks.relation import RelationClassification


def extract(
    model: Model | str | Path, data: Any, graph: Any = None, **options: Any
) -> list[ExtractedFact]:
    """The distinct facts that a relation model finds in raw texts, the surest first.

    The texts are linked to `graph`, by default the model's own. `options` are the fields of
    `ExtractOptions` and of `DataOptions`.
    """
    chosen, reading = groups.split(options, ExtractOptions, DataOptions)
    model = model if isinstance(model, Model) else load(model)
    if not isinstance(task := model.info.task, RelationClassification):
        raise KnowgraftError(f"`extract` takes a relation model, not one for {model.task}.")
    extraction = Extraction(model, task, _graph_of(model, graph), chosen)
    reach = reading.pair_sentences or model.info.columns.get("pair_sentences", 1)
    if not (isinstance(data, list) and not data):
        documents = open_data(as_data(data), replace(reading, task=None), labelled=False).examples
        extraction.read(documents, reach)
    return extraction.facts()


def extract_to(
    out: str | Path,
    model: Model | str | Path,
    data: Any,
    graph: Any = None,
    *,
    force: bool = False,
    **options: Any,
) -> None:
    """As `extract`, into a file whose suffix names its format."""
    check_suffix(Path(out))
    check_output(Path(out), force, inputs=[model, as_data(data), graph])
    write_records(extract(model, data, graph, **options), Path(out), force, SCHEMA)


def _graph_of(model: Model, given: Any) -> KnowledgeGraph:
    """A graph that only describes the relations is not one to link to."""
    if given is not None:
        return open_graph(given)
    channels = model.network.processor.channels if model.network else []
    own = [graph for graph in model.graphs if graph.about.kind != "words"]
    own = [graph for graph in own if graph is not model.predictor.answer_graph]
    own = own or [channel.graph for channel in channels[:1]]
    if len(own) != 1:
        has = f"several graphs ({listing(graph.name for graph in own)})" if own else "no graph"
        raise KnowgraftError(f"The model has {has} to link to. Give one with --graph.")
    return own[0]
