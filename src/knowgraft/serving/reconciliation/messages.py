"""The requests and responses, with the specification's field names."""

from typing import Literal, NotRequired, Self, TypedDict

from pydantic import BaseModel, Field, model_validator

_MAX_CONDITIONS = 20


class EntityValue(BaseModel):
    id: str


PropertyValue = str | bool | int | float | EntityValue


class PropertyCondition(BaseModel):
    pid: str
    v: PropertyValue | list[PropertyValue]

    @property
    def texts(self) -> list[str]:
        values = self.v if isinstance(self.v, list) else [self.v]
        return [value.id if isinstance(value, EntityValue) else str(value) for value in values]


class ReconcileQuery(BaseModel):
    query: str | None = None
    type: str | list[str] | None = None
    type_strict: Literal["any", "should", "all"] = "any"
    limit: int = Field(5, ge=1)
    properties: list[PropertyCondition] = Field([], max_length=_MAX_CONDITIONS)

    @model_validator(mode="after")
    def asks_for_something(self) -> Self:
        if self.query is None and not self.properties:
            raise ValueError("a query needs `query` or `properties`")
        if len(self.types) + sum(len(one.texts) for one in self.properties) > 5 * _MAX_CONDITIONS:
            raise ValueError(f"a query takes at most {5 * _MAX_CONDITIONS} types and values")
        return self

    @property
    def types(self) -> list[str]:
        return list(filter(None, self.type if isinstance(self.type, list) else [self.type]))


class ExtensionQuery(BaseModel):
    ids: list[str]
    properties: list[EntityValue] = Field(max_length=_MAX_CONDITIONS)


class IdAndName(TypedDict):
    id: str
    name: str


class ReconcileCandidate(IdAndName):
    description: str
    type: list[IdAndName]
    score: float
    match: bool


class ReconcileResult(TypedDict):
    result: list[ReconcileCandidate]


class Completion(IdAndName):
    description: NotRequired[str]
    notable: NotRequired[list[IdAndName]]


class Completions(TypedDict):
    result: list[Completion]


class ProposedProperties(TypedDict):
    type: NotRequired[str]
    limit: NotRequired[int]
    properties: list[IdAndName]


class Extension(TypedDict):
    meta: list[IdAndName]
    rows: dict[str, dict[str, list[dict[str, str]]]]


class ServiceManifest(TypedDict):
    versions: list[str]
    name: str
    identifierSpace: str
    schemaSpace: str
    serviceVersion: str
    batchSize: int
    defaultTypes: list[IdAndName]
    view: dict[str, str]
    preview: dict[str, str | int]
    suggest: dict[str, dict[str, str]]
    extend: dict[str, dict[str, str]]
    authentication: NotRequired[dict[str, str]]
