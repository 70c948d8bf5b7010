"""The options, inputs and results of fact retrieval."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from knowgraft._support.options import option
from knowgraft.linking.mentions import Mention
from knowgraft.text.tokens import Offsets

FactKind = Literal["tie", "edge", "definition"]


@dataclass(frozen=True)
class FactOptions:
    count: int = option(4, "The maximum number of facts for each input.", low=1)
    background: bool = option(
        True, "Include facts about a single mention, not only relations between two."
    )
    definitions: bool = option(
        True, "Include the first sentence of a mention's definition as a fact."
    )
    min_score: float = option(0.0, "Leave out facts below this score.", low=0)


class LinkedText(NamedTuple):
    """One of an input's texts, with one graph's mentions in it."""

    text: str
    mentions: Sequence[Mention]
    offset: int = 0
    """The start of `text`, if it is a window of the text that the mentions were found in."""
    marked: Collection[Offsets] = ()
    """The mentions that the task asks about."""

    def words(self, mention: Mention) -> str:
        return self.text[mention.start - self.offset : mention.end - self.offset]


class Candidate(NamedTuple):
    """One node that a mention may refer to."""

    segment: int
    """The index of the mention's text in the input."""
    start: int
    end: int
    words: str
    """The mention, in lower case."""
    entity: int
    weight: float
    """How relevant the node's facts are to the input, from 0 to 1."""


class Fact(NamedTuple):
    subject: str
    predicate: str
    """The rest of the sentence."""
    kind: FactKind
    score: float
    candidates: tuple[Candidate, ...]
    """The two ends of a tie, or else the subject."""
    ends: frozenset[int]
    """The entities that it joins, or the one that it defines."""
    graph: int = 0
    """The index of its graph among those that were searched."""

    @property
    def sentence(self) -> str:
        separator = ": " if self.kind == "definition" else " "
        return f"{self.subject}{separator}{self.predicate}."


class FactMention(TypedDict):
    segment: int
    start: int
    end: int
    text: str
    id: str


class FactRecord(TypedDict):
    """A fact as `knowgraft facts --json` prints it."""

    text: str
    kind: FactKind
    score: float
    """It ranks the facts of one input, and is not a probability."""
    graph: str
    mentions: list[FactMention]
