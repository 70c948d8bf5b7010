"""The routes under /reconcile. They serve the first graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl, quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter, ValidationError

from knowgraft._support.html import document, fill
from knowgraft.serving import nodes
from knowgraft.serving.annotation_routes import MAX_QUERY_LENGTH
from knowgraft.serving.middleware import is_authorised, require_token
from knowgraft.serving.pages import html_response
from knowgraft.serving.reconciliation import messages, properties
from knowgraft.serving.reconciliation.matching import MAX_CANDIDATES, Reconciler
from knowgraft.serving.reconciliation.messages import Completion, ExtensionQuery, ReconcileQuery
from knowgraft.serving.reconciliation.types import ANY_CONCEPT, is_completion
from knowgraft.serving.schemas import AsciiJson, responses
from knowgraft.serving.service import Service
from knowgraft.version import __version__

T = TypeVar("T")
Prefix = Annotated[str, Query(max_length=MAX_QUERY_LENGTH, description="What was typed.")]
Cursor = Annotated[int, Query(ge=0, description="How many suggestions to skip.")]

_SUGGESTIONS = 10
_BATCH, _EXTENSION = TypeAdapter(dict[str, ReconcileQuery]), TypeAdapter(ExtensionQuery)
_QUERIES_HELP = 'A batch as JSON, such as {"q0": {"query": "a term"}}.'
_EXTEND_HELP = 'As JSON, such as {"ids": ["X:1"], "properties": [{"id": "parents"}]}.'
_FORM = {
    "type": "object",
    "properties": {
        "queries": {"type": "string", "description": _QUERIES_HELP},
        "extend": {"type": "string", "description": _EXTEND_HELP},
    },
}
_FORM_BODY = {"requestBody": {"content": {"application/x-www-form-urlencoded": {"schema": _FORM}}}}
_ANSWERS = responses(
    messages.ServiceManifest | dict[str, messages.ReconcileResult] | messages.Extension
)


def routes(service: Service) -> APIRouter:
    router, graph, options = APIRouter(), service.graphs[0], service.options
    reconciler = Reconciler(service.finders[0])

    async def answer(request: Request, given: Mapping[str, str]) -> AsciiJson:
        if "queries" not in given and "extend" not in given:
            if "authorization" in request.headers:
                await require_token(request)
            return AsciiJson(_manifest(service, request))
        await require_token(request)
        if "extend" in given:
            asked = _parsed(_EXTENSION, "extend", given)
            _check_count(len(asked.ids), options.max_inputs, "ids")
            return AsciiJson(await service.run(lambda: properties.extension(graph, asked)))
        queries = _parsed(_BATCH, "queries", given)
        _check_count(len(queries), options.max_inputs, "queries")
        max_length = max((len(query.query or "") for query in queries.values()), default=0)
        _check_count(max_length, options.max_text_length, "characters of a query")
        return AsciiJson(await service.search(lambda: reconciler(queries)))

    @router.get("/reconcile", responses=_ANSWERS)
    async def reconcile(
        request: Request,
        queries: Annotated[str | None, Query(description=_QUERIES_HELP)] = None,
        extend: Annotated[str | None, Query(description=_EXTEND_HELP)] = None,
    ) -> AsciiJson:
        """Answer `queries` or `extend`. With neither, return the manifest, which needs no token."""
        return await answer(request, request.query_params)

    @router.post("/reconcile", responses=_ANSWERS, openapi_extra=_FORM_BODY)
    async def reconcile_a_form(request: Request) -> AsciiJson:
        """Answer as GET does, from a form, which may be longer than a URL."""
        form = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
        given = {**request.query_params, **dict(form)}
        if form and not given.keys() & {"queries", "extend"}:
            raise HTTPException(422, "Expected a URL-encoded form with `queries` or `extend`.")
        return await answer(request, given)

    router.include_router(_auxiliary_routes(service, reconciler), prefix="/reconcile")
    return router


def _auxiliary_routes(service: Service, reconciler: Reconciler) -> APIRouter:
    router, graph = APIRouter(dependencies=[Depends(require_token)]), service.graphs[0]
    completions = responses(messages.Completions)

    async def suggest(find: Callable[[], Sequence[Any]], cursor: int) -> AsciiJson:
        return AsciiJson({"result": (await service.search(find))[cursor : cursor + _SUGGESTIONS]})

    def completion(node: int) -> Completion:
        about, notable = nodes.summary(graph, node), reconciler.types.of(node)[1:]
        id, name = about["id"], about["name"]
        return Completion(id=id, name=name, description=about["definition"], notable=notable)

    @router.get("/suggest/entity", responses=completions)
    async def suggest_nodes(prefix: Prefix = "", cursor: Cursor = 0) -> AsciiJson:
        """Suggest the nodes whose name or id starts with the prefix, then similar ones."""
        complete = service.finders[0].complete
        return await suggest(
            lambda: [completion(hit.node) for hit in complete(prefix, MAX_CANDIDATES)], cursor
        )

    @router.get("/suggest/type", responses=completions)
    async def suggest_types(prefix: Prefix = "", cursor: Cursor = 0) -> AsciiJson:
        """Suggest the values of the type column, and the nodes that have children."""
        return await suggest(lambda: reconciler.types.complete(prefix), cursor)

    @router.get("/suggest/property", responses=completions)
    async def suggest_properties(prefix: Prefix = "", cursor: Cursor = 0) -> AsciiJson:
        """Suggest a node's fields, and the graph's relations."""
        listed = properties.all_properties(graph)
        return await suggest(lambda: [one for one in listed if is_completion(prefix, one)], cursor)

    @router.get("/properties", responses=responses(messages.ProposedProperties))
    async def propose_properties(
        type: str | None = None, limit: Annotated[int | None, Query(ge=1)] = None
    ) -> AsciiJson:
        """List the properties that `extend` can fetch. They are the same for every type."""
        asked = {name: value for name, value in (("type", type), ("limit", limit)) if value}
        return AsciiJson(asked | {"properties": properties.all_properties(graph)[:limit]})

    page = responses(None, 404) | {200: {"content": {"text/html": {"schema": {"type": "string"}}}}}

    @router.get("/preview", responses=page)
    async def preview(id: str) -> HTMLResponse:
        """Show a small page about a node."""
        if (node := graph.index(id)) is None:
            raise HTTPException(404, "The graph has no node with this id.")
        card = await service.run(lambda: nodes.card(graph, node))
        content = fill("serving/reconciliation/preview.html", node=card)
        return html_response(document(card["name"], content))

    return router


def _manifest(service: Service, request: Request) -> messages.ServiceManifest:
    """Return the manifest. It is public, so it names the graph only to an authorised request."""
    name = service.graphs[0].name if is_authorised(request) else "knowgraft"
    address = str(request.url.replace(query=""))
    page = address + "/preview?id={{id}}"
    manifest: messages.ServiceManifest = {
        "versions": ["0.2"],
        "name": name,
        "identifierSpace": f"urn:knowgraft:{quote(name, safe='')}:",
        "schemaSpace": "http://www.w3.org/2004/02/skos/core#Concept",
        "serviceVersion": __version__,
        "batchSize": service.options.max_inputs,
        "defaultTypes": [ANY_CONCEPT],
        "view": {"url": page},
        "preview": {"url": page, "width": 420, "height": 220},
        "suggest": {
            kind: {"service_url": address, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "type", "property")
        },
        "extend": {"propose_properties": {"service_url": address, "service_path": "/properties"}},
    }
    if service.token:
        manifest["authentication"] = {
            "type": "apiKey",
            "in": "header",
            "name": "Authorization",
            "description": "The word Bearer, a space and the server's token.",
        }
    return manifest


def _parsed(shape: TypeAdapter[T], field: str, given: Mapping[str, str]) -> T:
    try:
        return shape.validate_json(given[field])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, [field, *first["loc"][:4]]))
        raise HTTPException(422, f"{place}: {first['msg']}.") from None


def _check_count(count: int, maximum: int, what: str) -> None:
    if count > maximum:
        raise HTTPException(413, f"At most {maximum:,} {what} fit in one request.")
