"""`facts`: the same retrieval as the method's, for the prompt of a language model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

import pyarrow as pa

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.data.writing.records import check_suffix, write_records
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions
from knowgraft.linking.protocol import LinkerProtocol
from knowgraft.linking.registry import LINKERS
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import FactOptions, MentionedNode, StatedFact
from knowgraft.retrieval.selection import retrieve, stated


class FoundFacts(list[StatedFact]):
    """The best first. As a string, it is one sentence on each line, ready for a prompt."""

    def __str__(self) -> str:
        return "\n".join(fact["text"] for fact in self)


class ExampleFacts(TypedDict):
    id: str | int
    facts: FoundFacts


def facts(text: str | Sequence[str], graph: Any, **settings: Any) -> FoundFacts:
    """The facts and definitions that bear on a text, from one graph or a list of them.

    Several texts, such as a question and its choices, are one input, and what ties them comes
    first. `settings` takes `approximate`, `language` and the fields of `FactOptions`.
    """
    texts = [text] if isinstance(text, str) else text
    if not isinstance(texts, list | tuple) or not all(isinstance(one, str) for one in texts):
        raise KnowgraftError(f"Expected a text or a tuple of texts, not {type(text).__name__}.")
    return _Finder(graph, **settings)(texts)


def facts_data(data: Any, graph: Any, **settings: Any) -> Iterator[ExampleFacts]:
    """As `facts`, for each example of a file, a table or a list, which is read as it is needed.

    `settings` also takes the fields of `DataOptions`.
    """
    own = {name: settings.pop(name) for name in options.names(DataOptions) if name in settings}
    reading, find = options.build(DataOptions, own), _Finder(graph, **settings)
    is_empty = isinstance(data, list) and not data
    examples = () if is_empty else open_data(data, reading, labelled=False).examples
    return ({"id": one.id, "facts": find(one.texts + one.choices)} for one in examples)


def facts_to(
    out: str | Path, data: Any, graph: Any, *, force: bool = False, **settings: Any
) -> None:
    """Stream `facts_data` into a file. In a table, an example's facts are one cell of text."""
    path = Path(out)
    check_output(path, force, inputs=[data, *as_graph_list(graph)])
    is_table = check_suffix(path) not in (".json", ".jsonl")
    records = (
        {"id": one["id"], "facts": str(one["facts"]) if is_table else one["facts"]}
        for one in facts_data(data, graph, **settings)
    )
    write_records(records, path, force, pa.schema({"id": pa.string(), "facts": pa.string()}))


class _Finder:
    def __init__(
        self, graphs: Any, *, approximate: bool = False, language: str = "en", **settings: Any
    ) -> None:
        self._options = options.build(FactOptions, settings)
        opened = [open_graph(graph, language=language) for graph in as_graph_list(graphs)]
        if not opened:
            raise KnowgraftError("Facts come from a graph. Give one with --graph.")
        self._around = list(map(Neighbourhood, opened))
        self._linkers = [_linker(graph, approximate) for graph in opened]

    def __call__(self, texts: Sequence[str]) -> FoundFacts:
        found = retrieve(
            self._around, [_linked(one, texts) for one in self._linkers], self._options
        )
        return FoundFacts(stated(fact, texts, self._around[fact.graph].graph) for fact in found)


def _linker(graph: KnowledgeGraph, approximate: bool) -> LinkerProtocol:
    name = "approximate" if approximate else "exact"
    return LINKERS[name](graph, LinkOptions(categories=False, linker=name))


def _linked(linker: LinkerProtocol, texts: Sequence[str]) -> list[MentionedNode]:
    """With the names inside other names, as the method has them."""
    link = linker.link_nested if isinstance(linker, Linker) else linker.link_many
    return [MentionedNode(*pair) for pair in zip(texts, link(texts).by_text(), strict=True)]
