"""The routes for deciding on phrases and terms. The decisions themselves stay with the client."""

import io
from pathlib import Path
from typing import Annotated, Any, TypedDict

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from knowgraft._support.errors import LimitError
from knowgraft.data.writing.records import write_rows
from knowgraft.graph.decisions import read_decisions_by_graph
from knowgraft.reviewing.phrases.rows import phrases as list_phrases
from knowgraft.reviewing.phrases.sheet import PhraseRow
from knowgraft.serving import deciding, files, nodes
from knowgraft.serving.deciding import Place
from knowgraft.serving.finding import Hit
from knowgraft.serving.nodes import NodeSummary
from knowgraft.serving.schemas import AsciiJson, responses
from knowgraft.serving.service import Service

_CANDIDATES, _MAX_TERM_LENGTH = 5, 1000


class DecisionRow(BaseModel):
    phrase: str
    id: str | None = Field(description="Null if the phrase is never linked.")


class WithDecisions(BaseModel):
    decisions: list[DecisionRow] = Field([], description="They beat those that the server has.")

    @property
    def given(self) -> deciding.Given:
        return tuple((row.phrase, row.id) for row in self.decisions)


class PhrasesBody(WithDecisions):
    texts: list[str] = Field(min_length=1)
    count: int = Field(200, ge=1, le=1000)


class PlacesBody(BaseModel):
    phrase: str
    texts: list[str]


class TermsBody(BaseModel):
    terms: list[str]


class CsvBody(BaseModel):
    rows: list[dict[str, str | bool | float]] = Field(min_length=1)
    header: bool = True


class PhraseExample(TypedDict):
    left: str
    text: str
    right: str


class ListedPhrase(TypedDict):
    key: str
    """The same for a phrase's inflections and cases, here and in the other routes."""
    phrase: str
    count: int
    proposed: NodeSummary | None
    alternatives: list[NodeSummary]
    parent: str | None
    """If the phrase is near no name, the id of the alternative that it may go under."""
    examples: list[PhraseExample]


class ListedPhrases(TypedDict):
    phrases: list[ListedPhrase]


class Places(TypedDict):
    key: str
    outputs: list[list[Place]]


class MappedTerm(TypedDict):
    key: str
    candidates: list[NodeSummary]
    is_sure: bool
    """Whether the first candidate may be taken with no review."""
    negated: bool
    is_rejected: bool
    """Whether the server's decisions say that the term has no concept."""


class MappedTerms(TypedDict):
    outputs: list[MappedTerm]


class LoadedDecision(TypedDict):
    key: str
    phrase: str
    node: NodeSummary | None


class LoadedDecisions(TypedDict):
    decisions: list[LoadedDecision]


class Csv(TypedDict):
    text: str


def routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/phrases", responses=responses(ListedPhrases, 400))
    async def phrases(body: PhrasesBody) -> AsciiJson:
        """List the texts' phrases whose decision would change most, as `phrases` does."""
        return AsciiJson({"phrases": await service.read_corpus(lambda: _phrases(service, body))})

    @router.post("/places", responses=responses(Places, 400))
    async def places(body: PlacesBody) -> AsciiJson:
        """Find the places in each text that a decision on the phrase would cover."""

        def work() -> Places:
            found = [deciding.places(service.graphs[0], [body.phrase], t) for t in body.texts]
            return {"key": _key(service, body.phrase), "outputs": found}

        return AsciiJson(await service.run(work))

    @router.post("/lookup", responses=responses(MappedTerms, 400))
    async def lookup(body: TermsBody) -> AsciiJson:
        """List the first graph's candidates for each whole term, as `lookup` ranks them."""
        return AsciiJson({"outputs": await service.search(lambda: _mapped(service, body.terms))})

    @router.post(
        "/upload/decisions", responses=responses(LoadedDecisions), openapi_extra=files.ANY_FILE
    )
    async def upload_decisions(
        request: Request, name: Annotated[str, Query(description="The file's name.")]
    ) -> AsciiJson:
        """Read the file that is sent as the body, as `--decisions` does."""
        async with files.received(request, name) as path:
            return AsciiJson({"decisions": await service.run(lambda: _loaded(service, path))})

    @router.post("/csv", responses=responses(Csv, 400))
    async def csv(body: CsvBody) -> AsciiJson:
        """Write rows as CSV in which a spreadsheet reads no cell as a formula."""
        write_rows(body.rows, stream := io.StringIO())
        text = stream.getvalue()
        return AsciiJson({"text": text if body.header else text.partition("\n")[2]})

    return router


def _key(service: Service, phrase: str) -> str:
    return deciding.phrase_key(service.decisions[0], phrase)


def _summary(service: Service, id: str | None) -> Any:
    found = None if id is None else service.node(id)
    return nodes.summary(*found) if found else None


def _phrases(service: Service, body: PhrasesBody) -> list[ListedPhrase]:
    graph, options = service.graphs[0], service.options
    decided = deciding.merged(service.decisions, body.given).by_graph[0]
    linking: dict[str, Any] = {"approximate": service.approximate, "encoder": options.encoder}
    with files.captured_log():
        rows = list_phrases(
            body.texts, graph, count=body.count, decisions=decided, terms=False, **linking
        )
    return [_listed(service, row) for row in rows]


def _listed(service: Service, row: PhraseRow) -> ListedPhrase:
    return {
        "key": _key(service, row["phrase"]),
        "phrase": row["phrase"],
        "count": row["count"],
        "proposed": _summary(service, row["proposed"]),
        "alternatives": [_summary(service, node["id"]) for node in row["alternatives"]],
        "parent": row["parent"],
        "examples": [
            PhraseExample(left=one["left"], text=one["text"], right=one["right"])
            for one in row["examples"]
        ],
    }


def _mapped(service: Service, terms: list[str]) -> list[MappedTerm]:
    if len(terms) > (limit := service.options.max_inputs):
        raise LimitError(f"At most {limit} terms fit in one request to this route.")
    finder = service.finders[0]
    short = [term for term in terms if len(term) <= _MAX_TERM_LENGTH]
    found = dict(zip(short, finder.match(short, _CANDIDATES) if short else [], strict=True))

    def mapped(term: str, hits: list[Hit]) -> MappedTerm:
        decision = service.decisions[0].find(term)
        return {
            "key": _key(service, term),
            "candidates": [nodes.hit_summary(finder.graph, hit) for hit in hits],
            "is_sure": bool(hits) and hits[0].is_sure,
            "negated": bool(hits) and hits[0].is_negated,
            "is_rejected": decision is not None and decision.id is None,
        }

    return [mapped(term, found.get(term, [])) for term in terms]


def _loaded(service: Service, path: Path) -> list[LoadedDecision]:
    with files.reading(path, service.options.max_upload_bytes):
        by_graph = read_decisions_by_graph(path, service.graphs)
    found = {one.phrase: one.id for decisions in reversed(by_graph) for one in decisions}
    return [
        {"key": _key(service, phrase), "phrase": phrase, "node": _summary(service, id)}
        for phrase, id in found.items()
    ]
