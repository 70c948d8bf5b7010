"""Build the FastAPI application, and define the routes that run the model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from knowgraft._support.errors import KnowgraftError
from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import MentionRecord
from knowgraft.models.model import Model
from knowgraft.network.protocol import DecodeOptions
from knowgraft.serving import annotation_routes, decision_routes, inputs, pages
from knowgraft.serving.middleware import AccessMiddleware, require_token
from knowgraft.serving.options import ServeOptions
from knowgraft.serving.reconciliation import routes as reconciliation
from knowgraft.serving.schemas import AsciiJson, ServedExplanation, responses
from knowgraft.serving.service import Service
from knowgraft.serving.sites import OriginGuard
from knowgraft.serving.worker import Batchable
from knowgraft.tasks.base import Prediction
from knowgraft.version import __version__

_MAX_EXPLAINED_INPUTS = 8  # an explanation runs the model once for each mention


class Body(BaseModel):
    inputs: list[str | dict[str, Any]] = Field(
        description="Each is a text, or an object with the fields that /health lists.",
        examples=[["The Halden 40 will not pair with my phone"]],
    )


class PredictBody(Body):
    knowledge: bool = Field(True, description="False predicts as if nothing linked.")
    top: int | None = Field(None, ge=0, description="Labels to list; 0 for every probability.")
    min_confidence: float = Field(0, ge=0, le=1, description="Withhold less confident answers.")


class ExplainBody(Body, decision_routes.WithDecisions):
    html: bool = Field(False, description="Add each explanation as a piece of HTML.")


class PredictOutputs(TypedDict):
    outputs: list[Prediction]


class ExplainOutputs(TypedDict):
    outputs: list[ServedExplanation]


class LinkOutputs(TypedDict):
    outputs: list[list[MentionRecord]]


class Health(BaseModel):
    status: str = "ok"
    task: str
    method: str
    fields: list[str]
    token_required: bool


def build_app(
    model: Model | None, options: ServeOptions, graphs: Sequence[KnowledgeGraph] = ()
) -> FastAPI:
    """Return the application for a model or, if `model` is None, for `graphs` alone."""
    service = Service(model, graphs, options)
    app = FastAPI(
        title="knowgraft",
        version=__version__,
        default_response_class=AsciiJson,
        docs_url=None,
        redoc_url=None,
        exception_handlers={
            RequestValidationError: _validation_error,
            HTTPException: _http_error,
            ClientDisconnect: _client_left,
        },
    )
    app.add_middleware(AccessMiddleware, service.token, options)
    if origins := [origin.rstrip("/") for origin in options.allow_origins]:
        app.add_middleware(CORSMiddleware, origins, ["GET", "POST"], allow_headers=["*"])
    app.add_middleware(OriginGuard, options, trusts_preflight=True)

    # HTTPBearer only declares the token in the OpenAPI schema.
    in_schema = [Depends(HTTPBearer(auto_error=False))] if service.token else []
    protected = [*in_schema, Depends(require_token)]
    app.include_router(_model_routes(service), dependencies=protected)
    _add_health_route(app, service)
    app.include_router(annotation_routes.routes(service), dependencies=protected)
    if service.graphs:
        app.include_router(decision_routes.routes(service), dependencies=protected)
        app.include_router(reconciliation.routes(service), dependencies=in_schema)
    app.include_router(pages.routes(service), include_in_schema=False)
    return app


async def _validation_error(_: Request, error: RequestValidationError) -> AsciiJson:
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"][:3])
    shape = 'Expected JSON like {"inputs": ["a text"]}. ' if first["loc"][0] == "body" else ""
    return AsciiJson({"detail": f"{shape}{place}: {first['msg']}."}, 422)


async def _http_error(_: Request, error: HTTPException) -> AsciiJson:
    return AsciiJson({"detail": error.detail}, error.status_code, error.headers)


async def _client_left(_: Request, __: ClientDisconnect) -> AsciiJson:
    return AsciiJson({"detail": "The request ended before its body did."}, 400)


def _model_routes(service: Service) -> APIRouter:
    router, model, options = APIRouter(), service.model, service.options

    async def answer(body: Body, work: Callable[[], Any], maximum: int) -> AsciiJson:
        if len(body.inputs) > maximum:
            raise HTTPException(413, f"At most {maximum} inputs fit in one request to this route.")
        return AsciiJson({"outputs": await service.run(work)})

    @router.post("/predict", responses=responses(PredictOutputs, 400))
    async def predict(body: PredictBody) -> AsciiJson:
        """Predict each input, in order. A server with no model returns the linker's spans."""

        def work() -> Batchable | list[dict[str, Any]]:
            examples = inputs.examples(service, body.inputs, options.max_text_length)
            if model is None:
                return _linker_predictions(service, examples, body)
            decoding = DecodeOptions.for_task(model.info.task, body.top, body.min_confidence)
            predictor = model.predictor if body.knowledge else model.predictor.without_knowledge()
            if predictor.network is None:
                return [p.to_dict() for p in predictor.predict(examples, decoding)]
            rows = [*map(predictor.network.processor.rows, examples)]
            return Batchable(examples, rows, predictor, decoding)

        return await answer(body, work, options.max_inputs)

    @router.post("/explain", responses=responses(ExplainOutputs, 400))
    async def explain(body: ExplainBody) -> AsciiJson:
        """Predict each input, and list its mentions, their facts and what each changed."""

        def work() -> list[Mapping[str, object]]:
            if model is None:
                raise KnowgraftError("This server has no model to explain. Use /link.")
            examples = inputs.examples(service, body.inputs, options.max_text_length)
            explanations = (
                service.model_under(body.given).explain([example]) for example in examples
            )
            return [e | {"html": e._repr_html_()} if body.html else e for e in explanations]

        return await answer(body, work, min(options.max_inputs, _MAX_EXPLAINED_INPUTS))

    @router.post("/link", responses=responses(LinkOutputs, 400))
    async def link(body: Body) -> AsciiJson:
        """Find the mentions in each input. `segment` says which of its texts holds a mention."""

        def work() -> list[list[MentionRecord]]:
            examples = inputs.examples(service, body.inputs, options.max_text_length, any_text=True)
            return _mentions_by_input(service, examples)

        return await answer(body, work, options.max_inputs)

    return router


def _mentions_by_input(service: Service, examples: list[Example]) -> list[list[MentionRecord]]:
    """Link the texts of all the inputs in one batch, which is several times faster."""
    segments = [(*example.texts, *example.choices) for example in examples]
    places = [(n, segment) for n, texts in enumerate(segments) for segment in range(len(texts))]
    found: list[list[MentionRecord]] = [[] for _ in examples]
    for mention in service.mentions([text for texts in segments for text in texts]):
        number, mention["segment"] = places[mention["segment"]]
        found[number].append(mention)
    return found


def _linker_predictions(
    service: Service, examples: list[Example], body: PredictBody
) -> list[dict[str, Any]]:
    if body.top is not None:
        raise KnowgraftError("top is for classification and multilabel.")
    texts, predictions = [example.texts[0] for example in examples], []
    by_text = service.linked_spans(texts) if body.knowledge else [[] for _ in texts]
    for example, text, spans in zip(examples, texts, by_text, strict=True):
        kept = [span for span in spans if span["confidence"] >= body.min_confidence]
        warning = None if text.strip() else "the text is empty"
        predictions.append(Prediction(example.id, kept, warning=warning).to_dict())
    return predictions


def _add_health_route(app: FastAPI, service: Service) -> None:
    @app.get("/health", responses={503: {"model": Health, "description": "A job is stuck."}})
    async def health(response: Response) -> Health:
        """List the input fields. The status is "stuck", with 503, while a job takes too long."""
        is_stuck = service.worker.busy_seconds > service.options.stuck_seconds
        response.status_code = 503 if is_stuck else 200
        return Health(
            status="stuck" if is_stuck else "ok",
            task=service.task,
            method=service.method,
            fields=inputs.fields(service),
            token_required=bool(service.token),
        )
