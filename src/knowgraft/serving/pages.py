"""The routes of the annotation page, its scripts and the API reference. None holds any data."""

import json
import shlex
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from knowgraft._support.html import document, fill
from knowgraft.serving import inputs
from knowgraft.serving.service import Service

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
)


def html_response(page: str) -> HTMLResponse:
    headers = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}
    return HTMLResponse(page, headers=headers)


def routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    async def page() -> HTMLResponse:
        return html_response(fill("serving/page.html"))

    @router.get("/static/{name}")
    async def static(name: str) -> Response:
        if (path := _STATIC.get(name)) is None or path.suffix not in _MEDIA_TYPES:
            raise HTTPException(404)
        return Response(
            path.read_bytes(), 200, {"Cache-Control": "no-cache"}, _MEDIA_TYPES[path.suffix]
        )

    @router.get("/docs")
    async def docs(request: Request) -> HTMLResponse:
        schema = request.app.openapi()
        root = str(request.url.replace(query="")).removesuffix("docs")
        operations = [
            (method.upper(), path, operation)
            for path, methods in schema["paths"].items()
            for method, operation in methods.items()
        ]
        reference = fill(
            "serving/docs.html",
            example=_curl(service, f"{root}predict"),
            operations=operations,
            shapes=schema["components"]["schemas"],
        )
        return html_response(document("knowgraft: the HTTP routes", reference))

    return router


def _curl(service: Service, address: str) -> str:
    body = json.dumps({"inputs": [inputs.sample(service)]})
    token = ' -H "Authorization: Bearer $KNOWGRAFT_TOKEN"' if service.token else ""
    header = "-H 'Content-Type: application/json'"
    return f"curl {shlex.quote(address)} {header}{token} -d {shlex.quote(body)}"
