"""The routes that the annotation page calls: drafts, uploads and the graph's nodes."""

import functools
import tempfile
from pathlib import Path
from typing import Annotated, Any, TypedDict

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field

from knowgraft.serving import inputs, nodes, uploads
from knowgraft.serving.inputs import Input
from knowgraft.serving.middleware import key_prefix
from knowgraft.serving.nodes import NodeCard, NodeSummary
from knowgraft.serving.preannotation import Draft, DraftOption, make_draft, make_option
from knowgraft.serving.schemas import AsciiJson, responses
from knowgraft.serving.service import Service
from knowgraft.serving.uploads import Upload, UploadQuery

MAX_QUERY_LENGTH = 500
_ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class DraftBody(BaseModel):
    inputs: list[Input] = Field(min_length=1, max_length=1, description="One input.")


class DraftOutputs(TypedDict):
    outputs: list[Draft]


class FoundNodes(TypedDict):
    nodes: list[NodeSummary]


class Setting(TypedDict):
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
        """Predict one input, with the names of its nodes and any reasons for doubt."""
        found = await service.run(lambda: make_draft(service, body.inputs[0]))
        return AsciiJson({"outputs": [found]})

    file_body: dict[str, Any] = {"requestBody": {"required": True, "content": _ANY_FILE}}

    @router.post("/upload", responses=responses(Upload), openapi_extra=file_body)
    async def upload(request: Request, query: Annotated[UploadQuery, Query()]) -> AsciiJson:
        """Read the inputs in the file that is sent as the body. The server keeps nothing."""
        with tempfile.TemporaryDirectory(prefix="knowgraft-") as folder:
            path = Path(folder, uploads.safe_filename(query.name))
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return AsciiJson(await service.run(lambda: uploads.read_upload(service, path, query)))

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
        """Describe a node, with its parents, its children and some of its facts."""
        if (found := service.node(id, graph)) is None:
            raise HTTPException(404, "The graph has no node with this id.")
        return AsciiJson(await service.run(lambda: nodes.card(*found, skip)))

    return router


def _describe_server(service: Service) -> Setting:
    options, by_id = service.options, bool(service.scheme and service.scheme.by_id)
    address = f"{key_prefix(service.token)}/reconcile".removeprefix("/")
    return {
        "task": service.task,
        "fields": inputs.fields(service),
        "roles": inputs.roles(service),
        "sample": inputs.sample(service),
        "has_model": service.model is not None,
        "graphs": [graph.name for graph in service.graphs],
        "labels": [] if by_id else [make_option(service, label) for label in service.labels],
        "labels_are_nodes": by_id,
        "max_text_length": options.max_text_length,
        "max_upload_bytes": options.max_upload_bytes,
        "max_upload_texts": options.max_upload_texts,
        "reconcile": address if service.graphs else None,
        "allow_origins": [*options.allow_origins],
    }
