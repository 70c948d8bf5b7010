"""The OpenAPI schema of each answer, made from the types that the code itself returns."""

import dataclasses
import functools
import operator
import types
import typing
from typing import Any, NotRequired, TypedDict

from pydantic import ConfigDict, create_model

from knowgraft.linking.mentions import MentionRecord
from knowgraft.network.explaining.records import ExplanationRecord
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.tagging import FoundSpan

_MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The server has a token, and the request lacks it.",
    404: "There is no such node.",
    413: "The request is past a limit.",
    422: "The request has the wrong shape, or an input cannot be read.",
    500: "The model failed.",
    503: "Too many requests are waiting.",
}


class Refusal(TypedDict):
    detail: str


class ServedExplanation(ExplanationRecord):
    html: NotRequired[str]


class PredictOutputs(TypedDict):
    outputs: list[Prediction]


class ExplainOutputs(TypedDict):
    outputs: list[ServedExplanation]


class LinkOutputs(TypedDict):
    outputs: list[list[MentionRecord]]


_EXACT_TYPES = {
    (Prediction, "answer"): str | float | list[str] | list[FoundSpan] | None,
    (ServedExplanation, "prediction"): Prediction,
    (ServedExplanation, "without_knowledge"): Prediction,
}


def responses(answer: Any, *more_refusals: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`. They describe its bodies, and leave them as they are."""
    found: dict[int | str, dict[str, Any]] = {
        200: {"model": _as_pydantic(answer)} if answer else {}
    }
    for status in sorted({401, 413, 422, 500, 503, *more_refusals}):
        found[status] = {"model": _as_pydantic(Refusal), "description": _MEANINGS[status]}
    return found


@functools.cache
def _as_pydantic(kind: Any) -> Any:
    """Before Python 3.12, pydantic takes no `typing.TypedDict`."""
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
        if (kind, name) != (Prediction, "is_partial")  # which is never sent
    }
    return create_model(kind.__name__, __config__=ConfigDict(extra="forbid"), **fields)
