"""Describe a data set before training on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import log
from knowgraft.data.examples import Data, Example, NoLabelsError, data_name
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data
from knowgraft.data.spans import flatten
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.coverage import coverage
from knowgraft.linking.linker import Linker
from knowgraft.linking.target_spans import are_joined, marked_nodes
from knowgraft.tasks import TASKS


def data_info(
    data: Any, graphs: Any = (), *, language: str | Sequence[str] | None = None, **reading: Any
) -> dict[str, Any]:
    """Return a data set's task, size and labels, and how well each graph covers its texts.

    For unlabelled texts, the task is None.
    """
    found = _read(data, options.build(DataOptions, {"use_predictions": True} | reading))
    examples, task = list(found.examples), TASKS[found.task] if found.task else None
    counts = Counter(name for example in examples if task for name in task.classes(example))
    texts = [example.segments for example in examples]
    words = [sum(len(text.split()) for text in parts) for parts in texts]
    info: dict[str, Any] = {
        "task": found.task or None,
        "layout": found.layout,
        "examples": len(examples),
        "metric": found.metric or (task and task.metrics[0]),
        "labels": sorted(counts),
        "label_counts": dict(counts.most_common()),
        "columns": found.columns,
        "words": {"median": int(np.median(words)), "most": max(words)},
        "duplicates": len(texts) - len({*zip(texts, (e.marked for e in examples), strict=True)}),
    }
    if found.task == "tagging":
        spans = [span for example in examples for span in example.label]
        info["spans"] = len(spans)
        info["spans_with_ids"] = sum(bool(getattr(span, "ids", ())) for span in spans)
        info["nested_spans"] = len(spans) - sum(len(flatten(e.label)) for e in examples)
        info["relations"] = sum(len(example.relations) for example in examples)
    has_marked_spans = task is not None and task.spans
    if has_marked_spans:
        info["spans_with_ids"] = sum(bool(ids) for e in examples for ids in e.marked_ids)
    if opened := [open_graph(graph, language=language) for graph in as_graph_list(graphs)]:
        info["graphs"] = [
            coverage(Linker(graph), texts)
            | (_marked_coverage(graph, examples) if has_marked_spans else {})
            for graph in opened
        ]
    return info


def _read(data: Any, reading: DataOptions) -> Data:
    """Read labelled examples or, if there are no labels, texts with "" as their task."""
    try:
        return read_data(data, reading)
    except NoLabelsError:
        if reading.task:
            raise
    found = open_data(data, reading, labelled=False)
    if not (examples := list(found.examples)):
        raise KnowgraftError(f"{data_name(data)}: there are no texts.")
    log.info(f"{data_name(data)}: these are unlabelled texts.")
    return replace(found, task="", examples=examples)


def _marked_coverage(graph: KnowledgeGraph, examples: list[Example]) -> dict[str, Any]:
    """Return the share of marked spans that link, and how many pairs the graph already joins."""
    nodes = marked_nodes(graph, examples)
    found: dict[str, Any] = {
        "span_coverage": round(fmean(bool(n) for by_span in nodes for n in by_span), 4)
    }
    if len(nodes[0]) == 2:
        found["stated_examples"] = sum(are_joined(graph, *ends) for ends in nodes)
    return found
