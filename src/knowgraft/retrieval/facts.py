"""`facts`: put a graph's facts about a text into words, for the prompt of a language model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypedDict

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import split
from knowgraft._support.report import progress
from knowgraft.data.corpus import Corpus, column_texts, open_corpus, rereadable
from knowgraft.data.examples import Data, Example
from knowgraft.data.options import DataOptions
from knowgraft.data.results import Pairs, Results, ResultStream, ResultWriter, Row, write_results
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions
from knowgraft.linking.protocol import LinkerProtocol
from knowgraft.linking.registry import LINKERS
from knowgraft.linking.rules import with_current_text_rules
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import FactOptions, FactRecord, LinkedText
from knowgraft.retrieval.selection import fact_record, retrieve
from knowgraft.text.language import Languages


class FoundFacts(list[FactRecord]):
    """The facts for one input, best first. `str()` gives one sentence on each line."""

    def __str__(self) -> str:
        return "\n".join(fact["text"] for fact in self)


class ExampleFacts(TypedDict):
    id: str | int
    facts: FoundFacts


def facts(
    text: Any,
    graph: Any,
    *,
    count: int = 4,
    min_score: float = 0.0,
    approximate: bool = False,
    language: str | Sequence[str] | None = None,
    text_columns: str | Sequence[str] = (),
    **options: Any,
) -> Any:
    """Find the facts and definitions that bear on one input, or on each of many.

    Args:
        text: One input is a string, or a tuple of strings such as a question and its choices. The
            facts that connect a tuple's texts come first. Many inputs are a list, a generator, a
            pandas column, a table or the `Path` of a data file. A missing value gets no facts.
        graph: A graph, its folder or its source file, or a list of them.
        count: The most facts for an input.
        min_score: Leave out the facts with a lower score.
        approximate: Find misspelt and reordered names too.
        language: The language or languages of a graph that is built from its source. By default
            it is detected.
        text_columns: The column of a table that holds the text. Several are joined.
        **options: The other fact options and, for a table or a file, the data options.

    Returns:
        For one input, a list of facts, best first, whose `str()` is ready for a prompt. For many,
            a list of such lists, which also has `to_pandas()` and `save()`.
    """
    options |= {
        "count": count,
        "min_score": min_score,
        "approximate": approximate,
        "language": language,
    }
    if isinstance(text, str | tuple):
        texts = _as_texts(text)
        return _Retriever(graph, *split(options, FactOptions, _LinkingOptions))(texts)
    data = rereadable(text)
    if isinstance(data, list) and any(isinstance(item, tuple) for item in data):
        data = Data("", [Example(row, _as_texts(item)) for row, item in enumerate(data)])
    options["text_columns"] = text_columns
    stream = _stream_facts(data, graph, options, keep=True)
    return Results(stream, text, [text, *as_graph_list(graph)])


def facts_data(data: Any, graph: Any, **options: Any) -> Iterator[ExampleFacts]:
    """Yield `{"id": ..., "facts": [...]}` for each example, holding only a few at a time.

    It takes the keywords of `facts`, but a string is the path of a file.
    """
    return _stream_facts(data, graph, options).records()


def facts_to(
    out: str | Path, data: Any, graph: Any, *, force: bool = False, **options: Any
) -> None:
    """Stream `facts_data` into a file. In a table, an example's facts are one cell of text."""
    start = partial(_stream_facts, data, graph, options)
    write_results(out, _FactWriter, start, force=force, inputs=[data, *as_graph_list(graph)])


def _as_texts(one_input: Any) -> tuple[str, ...]:
    texts = column_texts(list(one_input) if isinstance(one_input, tuple) else [one_input])
    if texts is None:
        raise KnowgraftError(f"Expected a text or a tuple of texts, not {one_input!r:.60}.")
    return tuple(texts)


def _stream_facts(
    data: Any, graph: Any, settings: Mapping[str, Any], keep: bool = False
) -> ResultStream[FoundFacts]:
    *options, reading = split(settings, FactOptions, _LinkingOptions, DataOptions)
    corpus = open_corpus(data, reading, keep)
    return ResultStream(_Retriever(graph, *options).stream(corpus), _FactWriter())


class _FactWriter(ResultWriter[FoundFacts]):
    columns: ClassVar = {"facts": pa.string()}

    @classmethod
    def check(
        cls, path: Path, to: str | None, force: bool, keep: bool, inputs: Iterable[object]
    ) -> str | None:
        if to:
            raise KnowgraftError(
                f"Facts cannot be written as {to}. The format is chosen by the file's suffix, such "
                "as .jsonl or .csv."
            )
        return super().check(path, to, force, keep, inputs)

    def record(self, example: Example, result: FoundFacts) -> Row:
        return {"id": example.id, "facts": result}

    def table_row(self, example: Example, result: FoundFacts) -> Row:
        return {"id": example.id, "facts": str(result)}


@dataclass(frozen=True)
class _LinkingOptions:
    approximate: bool = False
    language: Languages = None


class _Retriever:
    """The graphs with their linkers. It retrieves the same facts as the `facts` method."""

    def __init__(self, graphs: Any, options: FactOptions, linking: _LinkingOptions) -> None:
        opened = [open_graph(graph, language=linking.language) for graph in as_graph_list(graphs)]
        if not opened:
            raise KnowgraftError("Facts come from a graph. Give one with --graph.")
        self._options = options
        self._graphs = opened
        self._neighbourhoods = [Neighbourhood(graph) for graph in opened]
        self._linkers = [_linker(graph, linking.approximate) for graph in opened]

    def __call__(self, texts: Sequence[str]) -> FoundFacts:
        linked = [_link(linker, texts) for linker in self._linkers]
        found = retrieve(self._neighbourhoods, linked, self._options)
        return FoundFacts(fact_record(fact, texts, self._graphs[fact.graph]) for fact in found)

    def stream(self, corpus: Corpus) -> Pairs[FoundFacts]:
        with progress("Finding facts", corpus.size) as advance:
            for example in corpus:
                yield example, self(example.segments)
                advance(1)


def _linker(graph: KnowledgeGraph, approximate: bool) -> LinkerProtocol:
    name = "approximate" if approximate else "exact"
    options = LinkOptions(categories=False, linker=name)
    return LINKERS[name](with_current_text_rules(graph), options)


def _link(linker: LinkerProtocol, texts: Sequence[str]) -> list[LinkedText]:
    """Link the texts, including the names inside other names, as the `facts` method does."""
    link = linker.link_nested if isinstance(linker, Linker) else linker.link_many
    return [LinkedText(*pair) for pair in zip(texts, link(texts).by_text(), strict=True)]
