"""The fields of an explanation, as `explain --json` prints them."""

from typing import Any, NotRequired, TypedDict

from knowgraft.retrieval.records import FactRecord

Tie = TypedDict("Tie", {"from": str, "relation": str, "to": str, "weight": float})
JoinedPair = TypedDict("JoinedPair", {"from": str, "to": str, "before": float, "after": float})


class WeighedCandidate(TypedDict):
    id: str
    label: str
    definition: str
    prior: float
    weight: float | None  # None under a method that does not weigh candidates
    facts: list[list[str]]


class ExplainedMention(TypedDict):
    segment: int
    start: int
    end: int
    text: str
    graph: str
    sentinel: float | None
    candidates: list[WeighedCandidate]
    effect: float
    answer_without: Any
    belief: NotRequired[float]  # in this graph's link, from 0 to 1, under an arbiter


class Rival(TypedDict):
    graph: str
    id: str  # of its best candidate
    belief: float | None
    effect: float


class Contest(TypedDict):
    """Words that several graphs link."""

    segment: int
    start: int
    end: int
    text: str
    believed: str | None  # None if no link had an effect
    by: str  # belief, or effect
    graphs: list[Rival]  # the believed one first


class LayerAttention(TypedDict):
    layer: int
    tokens: list[str]
    before: list[list[float]]  # (queries, keys), the mean over heads
    after: list[list[float]]


class MatchedLabel(TypedDict):
    label: str
    id: str
    name: str
    confidence: float
    through: str | None  # the id of a node under the label, if it is that one's text that matched
    matched_name: str
    matched_definition: str | None  # one sentence
    shared_words: list[str]


class ExplanationRecord(TypedDict):
    task: str
    texts: list[str]
    marked: list[tuple[int, int]]  # the span that is typed, or the head and the tail
    prediction: dict[str, Any]  # the fields of a `Prediction`, as is the next
    without_knowledge: dict[str, Any]
    is_unfamiliar: bool  # whether the input has few of the training texts' words
    effect_meaning: str
    mentions: list[ExplainedMention]
    contests: list[Contest]
    added_facts: list[FactRecord]
    relations: list[Tie]
    attention: LayerAttention | None
    joined: list[JoinedPair]
    labels: list[MatchedLabel]
    members: dict[str, str]  # in a blend, the label that each favours
    telling_words: list[str]
