"""Service: the model, graphs and worker that all routes share."""

import os
import queue
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from fastapi import HTTPException

from knowgraft._support.errors import KnowgraftError, LimitError
from knowgraft._support.report import log
from knowgraft.data.spans import UNTYPED
from knowgraft.graph.decisions import Decisions, with_decisions
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.annotator import Annotator, choose_linker
from knowgraft.linking.mentions import LinkOptions, MentionRecord
from knowgraft.linking.rules import with_current_text_rules
from knowgraft.mapping.index import TermIndex
from knowgraft.models.model import Model
from knowgraft.serving import deciding
from knowgraft.serving.finding import NodeFinder
from knowgraft.serving.options import ServeOptions
from knowgraft.serving.worker import Worker
from knowgraft.tasks.tagging import FoundSpan, found_span
from knowgraft.text.assertions import STATUSES, Detector, open_detector


class Service:
    """The state of one application. With no model, the linker answers as a tagger would."""

    def __init__(
        self, model: Model | None, graphs: Sequence[KnowledgeGraph], options: ServeOptions
    ) -> None:
        model = model and model.with_decisions(options.decisions)
        self.model, self.options = model, options
        self.token = options.token or os.environ.get("KNOWGRAFT_TOKEN")
        self.worker = Worker(model, options.max_queue)
        self._search_worker = Worker(None, options.max_queue)
        self._corpus_worker = Worker(None, options.max_queue)
        self.instance = secrets.token_hex(8)
        # A model's folder works offline, so its graphs are linked exactly by default.
        self.approximate = bool(options.approximate) if model else options.approximate
        self.task = model.task if model else "tagging"
        self.method = model.about["method"] if model else "linker"
        self.labels = model.labels if model else [UNTYPED]
        self.scheme = model.predictor.scheme if model else None

        if model:
            graphs = [graph for graph in model.graphs if graph.about.kind != "words"]
        else:
            graphs = with_decisions([*map(with_current_text_rules, graphs)], options.decisions)
        answer_graph = model.predictor.answer_graph if model else None
        self.graphs = sorted(graphs, key=lambda graph: graph is not answer_graph)
        """The graph whose ids the model predicts comes first."""
        self.decisions = tuple(graph.decisions for graph in self.graphs)
        """Those of each graph."""
        self._annotators = [*map(self._annotator, self.graphs)]
        self.finders = [NodeFinder(graph, partial(self._index_of, graph)) for graph in self.graphs]
        self.model_under = lru_cache(2)(self._model_under)

    def _model_under(self, given: deciding.Given) -> Model:
        """Return the model, with a request's decisions added to its own."""
        assert self.model is not None
        if not given:
            return self.model
        return self.model.with_decisions(deciding.merged(self.decisions, given).by_graph)

    def _annotator(self, graph: KnowledgeGraph) -> Annotator:
        options = self.options
        linking = choose_linker(graph, LinkOptions(None), self.approximate)
        return Annotator(graph, linking, encoder=options.encoder, detector=self.detector(graph))

    def detector(self, graph: KnowledgeGraph | None) -> Detector | None:
        """Return the detector of statuses for a graph's language, unless they are switched off."""
        of_model = self.model.about.get("language", "en") if self.model else "en"
        language = self.options.language or (graph.about.language if graph else of_model)
        return open_detector(language, self.options.cues) if self.options.assertions else None

    async def read_corpus(self, work: Callable[[], Any]) -> Any:
        """Run work on a whole corpus. It may take minutes, so it has its own thread."""
        return await self.run(work, self._corpus_worker)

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

    def mentions(
        self, texts: Sequence[str], decisions: Sequence[Decisions] = ()
    ) -> list[MentionRecord]:
        """Link the texts, under these decisions for each graph or else under the server's own."""
        pairs = zip(self._annotators, decisions or self.decisions, strict=True)
        by_graph = [annotator(texts, decided) for annotator, decided in pairs]
        return [
            mention | {"segment": segment}
            for segment in range(len(texts))
            for by_text in by_graph
            for mention in by_text[segment]
            if self.options.nested or not mention.get("nested")
        ]

    def linked_spans(
        self, texts: Sequence[str], decisions: Sequence[Decisions] = ()
    ) -> list[list[FoundSpan]]:
        """Return each text's mentions as a tagger's spans."""
        spans: list[list[FoundSpan]] = [[] for _ in texts]
        for one in sorted(self.mentions(texts, decisions), key=lambda m: (m["start"], -m["end"])):
            spans[one["segment"]].append(_as_span(texts[one["segment"]], one))
        return spans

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
