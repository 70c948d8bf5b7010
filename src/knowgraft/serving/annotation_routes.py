"""The routes that the annotation page calls: drafts, uploads and the graph's nodes."""

import functools
from typing import Annotated, Any, TypedDict

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field

from knowgraft.serving import files, inputs, nodes
from knowgraft.serving.decision_routes import WithDecisions
from knowgraft.serving.inputs import Input
from knowgraft.serving.middleware import key_prefix
from knowgraft.serving.nodes import NodeCard, NodeSummary
from knowgraft.serving.preannotation import Draft, DraftOption, make_drafts, make_option
from knowgraft.serving.schemas import AsciiJson, responses
from knowgraft.serving.service import Service
from knowgraft.serving.upload_columns import FormatQuery, UploadedColumns, describe_columns
from knowgraft.serving.uploads import Upload, UploadQuery, read_upload
from knowgraft.text.assertions import STATUSES

MAX_QUERY_LENGTH = 500


class DraftBody(WithDecisions):
    inputs: list[Input] = Field(min_length=1)


class Extent(BaseModel):
    start: int
    end: int


class SpansBody(BaseModel):
    text: str
    spans: list[Extent]


class BranchBody(BaseModel):
    id: str
    graph: str | None = None
    ids: list[str]


class StatusOutputs(TypedDict):
    outputs: list[dict[str, bool | None]]


class Ids(TypedDict):
    ids: list[str]


class DraftOutputs(TypedDict):
    outputs: list[Draft]


class FoundNodes(TypedDict):
    nodes: list[NodeSummary]


class Setting(TypedDict):
    instance: str
    """Differs each time that the server starts, so that a client knows its answers to be stale."""
    task: str
    fields: list[str]
    roles: list[str]
    """The fields that are spans of the text."""
    sample: dict[str, Any]
    has_model: bool
    graphs: list[str]
    labels: list[DraftOption]
    """Empty where any node of the first graph is a label."""
    labels_are_nodes: bool
    max_body_bytes: int
    max_inputs: int
    max_text_length: int
    max_upload_bytes: int
    max_upload_texts: int
    reconcile: str | None
    """The address to give OpenRefine, relative to the server's root."""
    allow_origins: list[str]


def routes(service: Service) -> APIRouter:
    router, roots = APIRouter(), functools.cache(nodes.top_nodes)

    @router.get("/about", responses=responses(Setting))
    async def about() -> AsciiJson:
        """Describe the task, its labels, the graphs and the limits."""
        return AsciiJson(_describe_server(service))

    @router.post("/draft", responses=responses(DraftOutputs, 400))
    async def draft(body: DraftBody) -> AsciiJson:
        """Predict each input, with the names of its nodes and any reasons for doubt."""
        if len(body.inputs) > (limit := service.options.max_inputs):
            raise HTTPException(413, f"At most {limit} inputs fit in one request to this route.")
        found = await service.run(lambda: make_drafts(service, body.inputs, body.given))
        return AsciiJson({"outputs": found})

    @router.post("/statuses", responses=responses(StatusOutputs, 400))
    async def statuses(body: SpansBody) -> AsciiJson:
        """Say what a text asserts of some spans, such as that they are negated."""

        def work() -> list[dict[str, Any]]:
            detector = service.detector(next(iter(service.graphs), None))
            spans = [(span.start, span.end) for span in body.spans]
            found: list[Any] = detector(body.text, spans) if detector else [{}] * len(spans)
            return [{status: one.get(status) for status in STATUSES} for one in found]

        return AsciiJson({"outputs": await service.run(work)})

    @router.post("/upload", responses=responses(Upload), openapi_extra=files.ANY_FILE)
    async def upload(request: Request, query: Annotated[UploadQuery, Query()]) -> AsciiJson:
        """Read the inputs in the file that is sent as the body. The server keeps nothing."""
        async with files.received(request, query.name) as path:
            return AsciiJson(await service.run(lambda: read_upload(service, path, query)))

    @router.post(
        "/upload/columns", responses=responses(UploadedColumns), openapi_extra=files.ANY_FILE
    )
    async def columns(request: Request, query: Annotated[FormatQuery, Query()]) -> AsciiJson:
        """List the columns of the file that is sent as the body, and propose how to read them."""
        async with files.received(request, query.name) as path:
            return AsciiJson(await service.run(lambda: describe_columns(service, path, query)))

    @router.post("/under", responses=responses(Ids, 400, 404))
    async def under(body: BranchBody) -> AsciiJson:
        """Keep those of some ids that are at or under a node."""
        if (found := service.node(body.id, body.graph)) is None:
            raise HTTPException(404, "The graph has no node with this id.")
        graph, root = found[0], found[0].entity(found[1]).id
        branch = await service.run(lambda: {root, *graph.descendants(root)})
        return AsciiJson({"ids": [id for id in body.ids if id in branch]})

    @router.get("/search", responses=responses(FoundNodes))
    async def search(
        q: Annotated[
            str, Query(max_length=MAX_QUERY_LENGTH, description="A name or an id, or its start.")
        ] = "",
        limit: Annotated[int, Query(ge=1, le=100, description="Nodes from each graph.")] = 20,
    ) -> AsciiJson:
        """Find nodes by name or id. With no `q`, list the top of the hierarchy."""

        def work() -> list[NodeSummary]:
            if not q.strip():
                return [nodes.summary(g, node) for g in service.graphs for node in roots(g)[:limit]]
            return [
                nodes.hit_summary(finder.graph, hit)
                for finder in service.finders
                for hit in finder.complete(q, limit)
            ]

        return AsciiJson({"nodes": await service.search(work)})

    @router.get("/node", responses=responses(NodeCard, 404))
    async def node(
        id: str,
        graph: Annotated[str | None, Query(description="Its name, if several have the id.")] = None,
        skip: Annotated[int, Query(ge=0, description="Children come 50 at a time.")] = 0,
    ) -> AsciiJson:
        """Describe a node, with its parents, its children and some of its facts.

        An id that was replaced gives the node that replaced it.
        """
        if (found := service.node(nodes.current_id(service.graphs, id) or id, graph)) is None:
            raise HTTPException(404, "The graph has no node with this id.")
        return AsciiJson(await service.run(lambda: nodes.card(*found, skip)))

    return router


def _describe_server(service: Service) -> Setting:
    options, by_id = service.options, bool(service.scheme and service.scheme.by_id)
    address = f"{key_prefix(service.token)}/reconcile".removeprefix("/")
    return {
        "instance": service.instance,
        "task": service.task,
        "fields": inputs.fields(service),
        "roles": inputs.roles(service),
        "sample": inputs.sample(service),
        "has_model": service.model is not None,
        "graphs": [graph.name for graph in service.graphs],
        "labels": [] if by_id else [make_option(service, label) for label in service.labels],
        "labels_are_nodes": by_id,
        "max_body_bytes": options.max_body_bytes,
        "max_inputs": options.max_inputs,
        "max_text_length": options.max_text_length,
        "max_upload_bytes": options.max_upload_bytes,
        "max_upload_texts": options.max_upload_texts,
        "reconcile": address if service.graphs else None,
        "allow_origins": [*options.allow_origins],
    }
