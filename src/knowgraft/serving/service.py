"""Service: the model, graphs and worker that all routes share."""

import os
import queue
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from fastapi import HTTPException

from knowgraft._support.errors import KnowgraftError, LimitError
from knowgraft._support.report import log
from knowgraft.data.spans import UNTYPED
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.annotator import Annotator, choose_linker
from knowgraft.linking.mentions import LinkOptions, MentionRecord
from knowgraft.linking.rules import with_current_text_rules
from knowgraft.mapping.index import TermIndex
from knowgraft.models.model import Model
from knowgraft.serving.finding import NodeFinder
from knowgraft.serving.options import ServeOptions
from knowgraft.serving.worker import Worker
from knowgraft.tasks.tagging import FoundSpan, found_span
from knowgraft.text.assertions import STATUSES, open_detector


class Service:
    """The state of one application. With no model, the linker answers as a tagger would."""

    def __init__(
        self, model: Model | None, graphs: Sequence[KnowledgeGraph], options: ServeOptions
    ) -> None:
        self.model, self.options = model, options
        self.token = options.token or os.environ.get("KNOWGRAFT_TOKEN")
        self.worker = Worker(model, options.max_queue)
        self._search_worker = Worker(None, options.max_queue)
        self.task = model.task if model else "tagging"
        self.method = model.about["method"] if model else "linker"
        self.labels = model.labels if model else [UNTYPED]
        self.scheme = model.predictor.scheme if model else None

        if model:
            graphs = [graph for graph in model.graphs if graph.about.kind != "words"]
        else:
            graphs = [*map(with_current_text_rules, graphs)]
        self._annotators = [*map(self._annotator, graphs)]
        answer_graph = model.predictor.answer_graph if model else None
        self.graphs = sorted(graphs, key=lambda graph: graph is not answer_graph)
        """The graph whose ids the model predicts comes first."""
        self.finders = [NodeFinder(graph, partial(self._index_of, graph)) for graph in self.graphs]

    def _annotator(self, graph: KnowledgeGraph) -> Annotator:
        options = self.options
        # A model's folder works offline, so its graphs are linked exactly by default.
        approximate = bool(options.approximate) if self.model else options.approximate
        linking = choose_linker(graph, LinkOptions(None), approximate)
        language = options.language or graph.about.language
        detector = open_detector(language, options.cues) if options.assertions else None
        return Annotator(graph, linking, encoder=options.encoder, detector=detector)

    async def search(self, work: Callable[[], Any]) -> Any:
        """Run work that uses the finders. It may wait for an index, so it has its own thread."""
        return await self.run(work, self._search_worker)

    async def run(self, work: Callable[[], Any], worker: Worker | None = None) -> Any:
        """Run `work` on the worker's thread, and turn a failure into an HTTP status."""
        try:
            return await (worker or self.worker).run(work)
        except queue.Full:
            headers = {"Retry-After": "1"}
            raise HTTPException(503, "Too many requests are waiting.", headers) from None
        except KnowgraftError as error:
            raise HTTPException(413 if isinstance(error, LimitError) else 422, str(error)) from None
        except HTTPException:
            raise
        except Exception as error:  # its message could quote the input, so only its type is logged
            log.error(f"A request failed with {type(error).__name__}.")
            raise HTTPException(500, "The model failed on this request.") from None

    def mentions(self, texts: Sequence[str]) -> list[MentionRecord]:
        return [
            mention | {"segment": segment}
            for segment, text in enumerate(texts)
            for annotator in self._annotators
            for mention in annotator([text])[0]
            if self.options.nested or not mention.get("nested")
        ]

    def linked_spans(self, text: str) -> list[FoundSpan]:
        mentions = sorted(self.mentions([text]), key=lambda m: (m["start"], -m["end"]))
        return [_as_span(text, mention) for mention in mentions]

    def node(self, id: str, graph_name: str | None = None) -> tuple[KnowledgeGraph, int] | None:
        for graph in self.graphs:
            if graph_name in (None, graph.name) and (node := graph.index(id)) is not None:
                return graph, node
        return None

    def _index_of(self, graph: KnowledgeGraph) -> TermIndex | None:
        learnt = self.model.term_index if self.model else None
        if learnt and learnt.graph is graph:
            return learnt
        return TermIndex.open(graph, self.options.encoder) if self.options.by_meaning else None


def _as_span(text: str, mention: Mapping[str, Any]) -> FoundSpan:
    span = found_span(text, mention["start"], mention["end"], UNTYPED, mention["confidence"])
    shared: Any = {name: mention[name] for name in ("id", *STATUSES, "cues") if name in mention}
    return span | shared
