"""The application, and the routes that run the model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from knowgraft._support.errors import KnowgraftError
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import MentionRecord
from knowgraft.models.model import Model
from knowgraft.network.protocol import DecodeOptions
from knowgraft.serving import inputs, pages, working
from knowgraft.serving.guard import AsciiJson, Guard, require_token
from knowgraft.serving.options import ServeOptions
from knowgraft.serving.reconciling import routes as reconciling
from knowgraft.serving.schemas import ExplainOutputs, LinkOutputs, PredictOutputs, responses
from knowgraft.serving.service import Service
from knowgraft.serving.worker import Batchable
from knowgraft.tasks.base import Prediction
from knowgraft.version import __version__

# An explanation runs the model once for each mention, so its cost grows as the length squared.
_EXPLAINED_INPUTS, _EXPLAINED_LENGTH = 8, 2000


class Body(BaseModel):
    inputs: list[str | dict[str, Any]] = Field(
        description="Each is a text, or an object with the fields that /health lists.",
        examples=[["The Halden 40 will not pair with my phone"]],
    )


class PredictBody(Body):
    knowledge: bool = Field(True, description="False predicts as if nothing linked.")
    top: int | None = Field(None, ge=0, description="Labels to list; 0 for every probability.")
    min_confidence: float = Field(0, ge=0, le=1, description="Less sure answers are withheld.")


class ExplainBody(Body):
    html: bool = Field(False, description="Add each explanation as a piece of HTML.")


class Health(BaseModel):
    status: str = "ok"
    task: str
    method: str
    fields: list[str]
    token_required: bool


def build_app(
    model: Model | None, options: ServeOptions, graphs: Sequence[KnowledgeGraph] = ()
) -> FastAPI:
    """`graphs` are for a server with no model."""
    service = Service(model, graphs, options)
    app = FastAPI(
        title="knowgraft",
        version=__version__,
        default_response_class=AsciiJson,
        docs_url=None,
        redoc_url=None,
        exception_handlers={RequestValidationError: _malformed, HTTPException: _refused},
    )
    limits = options.max_body_bytes, options.max_upload_bytes
    app.add_middleware(Guard, service.token, *limits)
    if origins := [origin.rstrip("/") for origin in options.allow_origins]:
        app.add_middleware(CORSMiddleware, origins, ["GET", "POST"], allow_headers=["*"])

    in_schema = [Depends(HTTPBearer(auto_error=False))] if service.token else []
    guarded = [*in_schema, Depends(require_token)]
    app.include_router(_model_routes(service), dependencies=guarded)
    app.include_router(_health_route(service))
    app.include_router(working.routes(service), dependencies=guarded)
    if service.graphs:
        app.include_router(reconciling.routes(service), dependencies=in_schema)
    app.include_router(pages.routes(service), include_in_schema=False)
    return app


async def _malformed(_: Request, error: RequestValidationError) -> AsciiJson:
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"][:3])
    shape = 'Expected JSON like {"inputs": ["a text"]}. ' if first["loc"][0] == "body" else ""
    return AsciiJson({"detail": f"{shape}{place}: {first['msg']}."}, 422)


async def _refused(_: Request, error: HTTPException) -> AsciiJson:
    return AsciiJson({"detail": error.detail}, error.status_code, error.headers)


def _model_routes(service: Service) -> APIRouter:
    router, model, options = APIRouter(), service.model, service.options

    async def answer(body: Body, work: Callable[[], Any], most: int) -> AsciiJson:
        if len(body.inputs) > most:
            raise HTTPException(413, f"At most {most} inputs fit in one request to this route.")
        return AsciiJson({"outputs": await service.run(work)})

    @router.post("/predict", responses=responses(PredictOutputs, 400))
    async def predict(body: PredictBody) -> AsciiJson:
        """One prediction for each input, in order. With a graph alone, the linker's spans."""

        def work() -> Batchable | list[dict[str, Any]]:
            examples = inputs.examples(service, body.inputs, options.max_text_length)
            if model is None:
                return [_linked(service, one.id, one.texts[0], body) for one in examples]
            asked = DecodeOptions.for_task(model.info.task, body.top, body.min_confidence)
            predictor = model.predictor if body.knowledge else model.predictor.without_knowledge()
            if predictor.network is None:
                return [prediction.to_dict() for prediction in predictor.predict(examples, asked)]
            rows = [*map(predictor.network.processor.rows, examples)]
            return Batchable(examples, rows, predictor, asked)

        return await answer(body, work, options.max_inputs)

    @router.post("/explain", responses=responses(ExplainOutputs, 400))
    async def explain(body: ExplainBody) -> AsciiJson:
        """Each input's prediction, with its mentions, their facts and what each changed."""

        def work() -> list[Mapping[str, object]]:
            if model is None:
                raise KnowgraftError("This server has no model to explain. Use /link.")
            longest = min(options.max_text_length, _EXPLAINED_LENGTH)
            found = (model.explain([one]) for one in inputs.examples(service, body.inputs, longest))
            return [one | {"html": one._repr_html_()} if body.html else one for one in found]

        return await answer(body, work, min(options.max_inputs, _EXPLAINED_INPUTS))

    @router.post("/link", responses=responses(LinkOutputs, 400))
    async def link(body: Body) -> AsciiJson:
        """The mentions in each input. `segment` says in which of its texts."""

        def work() -> list[list[MentionRecord]]:
            examples = inputs.examples(service, body.inputs, options.max_text_length, any_text=True)
            return [service.mentions((*one.texts, *one.choices)) for one in examples]

        return await answer(body, work, options.max_inputs)

    return router


def _linked(service: Service, id: str | int, text: str, body: PredictBody) -> dict[str, Any]:
    if body.top is not None:
        raise KnowgraftError("top is for classification and multilabel.")
    spans = service.linked_spans(text) if body.knowledge else []
    kept = [span for span in spans if span["confidence"] >= body.min_confidence]
    return Prediction(id, kept, warning=None if text.strip() else "the text is empty").to_dict()


def _health_route(service: Service) -> APIRouter:
    router = APIRouter()

    @router.get("/health", responses={503: {"model": Health, "description": "It is stuck."}})
    async def health(response: Response) -> Health:
        """What the model takes. 503, with the status "stuck", while one job holds up all others."""
        is_stuck = service.worker.busy_seconds > service.options.stuck_seconds
        response.status_code = 503 if is_stuck else 200
        return Health(
            status="stuck" if is_stuck else "ok",
            task=service.task,
            method=service.method,
            fields=inputs.fields(service),
            token_required=bool(service.token),
        )

    return router
