"""The responses' JSON encoding, and their OpenAPI schemas, made from the types in the code."""

import dataclasses
import functools
import json
import operator
import types
import typing
from typing import Any, NotRequired, TypedDict

from fastapi.responses import JSONResponse
from pydantic import ConfigDict, create_model

from knowgraft.network.explaining.records import ExplanationRecord
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.tagging import FoundSpan

_ERROR_DESCRIPTIONS = {
    400: "The body cannot be parsed.",
    401: "The server has a token, and the request lacks it.",
    404: "There is no such node.",
    413: "The request is past a limit.",
    422: "The request has the wrong shape, or an input cannot be read.",
    500: "The model failed.",
    503: "Too many requests are waiting.",
}


class AsciiJson(JSONResponse):
    """JSON in ASCII, because a request can hold a lone surrogate, which UTF-8 cannot encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class Refusal(TypedDict):
    detail: str


class ServedExplanation(ExplanationRecord):
    html: NotRequired[str]


_EXACT_TYPES = {
    (Prediction, "answer"): str | float | list[str] | list[FoundSpan] | None,
    (ServedExplanation, "prediction"): Prediction,
    (ServedExplanation, "without_knowledge"): Prediction,
}


def responses(answer: Any, *more_errors: int) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses`, which document its bodies and do not validate them."""
    found: dict[int | str, dict[str, Any]] = {
        200: {"model": _as_pydantic(answer)} if answer else {}
    }
    for status in sorted({401, 413, 422, 500, 503, *more_errors}):
        found[status] = {"model": _as_pydantic(Refusal), "description": _ERROR_DESCRIPTIONS[status]}
    return found


@functools.cache
def _as_pydantic(kind: Any) -> Any:
    """Convert a type to pydantic's models, as it takes no `typing.TypedDict` before Python 3.12."""
    if typing.is_typeddict(kind):
        required = kind.__required_keys__
    elif dataclasses.is_dataclass(kind):
        required = {f.name for f in dataclasses.fields(kind) if f.default is dataclasses.MISSING}
    elif origin := typing.get_origin(kind):
        members = tuple(map(_as_pydantic, typing.get_args(kind)))
        is_union = origin in (types.UnionType, typing.Union)
        return functools.reduce(operator.or_, members) if is_union else origin[members]
    else:
        return kind
    fields: dict[str, Any] = {
        name: (
            _as_pydantic(_EXACT_TYPES.get((kind, name), hint)),
            ... if name in required else None,
        )
        for name, hint in typing.get_type_hints(kind).items()
        if (kind, name) != (Prediction, "is_partial")  # this field is never sent
    }
    return create_model(kind.__name__, __config__=ConfigDict(extra="forbid"), **fields)
