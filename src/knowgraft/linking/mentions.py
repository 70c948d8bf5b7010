"""The mentions that linking returns, and its options."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NotRequired, Self, TypedDict

from knowgraft._support.options import option
from knowgraft.data.statuses import MaybeAssertion
from knowgraft.graph.options import DECISIONS_HELP, LANGUAGE_HELP
from knowgraft.graph.store import Entity, KnowledgeGraph
from knowgraft.text.language import Languages

Candidates = tuple[tuple[int, ...], tuple[float, ...]]
"""Entities, likeliest first, and their priors."""


class _MentionFields(NamedTuple):
    start: int
    end: int
    entities: tuple[int, ...]
    """The candidates' rows in the graph, likeliest first."""
    priors: tuple[float, ...]
    """Their probabilities, which sum to 1."""


class Mention(_MentionFields):
    """A span of a text, with the entities that it may name.

    Offsets count code points of the text as it was given, end exclusive. A mention unpacks to, and
    equals, `(start, end, entities, priors)`. One that comes from calling a linker also has its
    `text`, and its candidates' `ids` and `names`.
    """

    _origin: tuple[KnowledgeGraph, str] | None = None

    @cached_property
    def text(self) -> str:
        return self._origin[1][self.start : self.end] if self._origin else ""

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(self._origin[0].column("id", self.entities)) if self._origin else ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self._origin[0].column("label", self.entities)) if self._origin else ()

    @property
    def id(self) -> str | None:
        """The id of the likeliest candidate."""
        return next(iter(self.ids), None)

    @property
    def name(self) -> str | None:
        """The name of the likeliest candidate."""
        return next(iter(self.names), None)

    def _replace(self, **changes: Any) -> Self:
        changed = super()._replace(**changes)
        if self._origin:
            changed._origin = self._origin
        return changed

    __replace__ = _replace

    def __getstate__(self) -> dict[str, Any] | None:
        """Pickle the text, ids and names in place of the graph, which the reader may lack."""
        return {"text": self.text, "ids": self.ids, "names": self.names} if vars(self) else None

    def __repr__(self) -> str:
        named = f", text={self.text!r}, id={self.id!r}, name={self.name!r})" if self.ids else ")"
        return super().__repr__().removesuffix(")") + named

    def _repr_html_(self) -> str | None:
        from knowgraft.linking.rendering import notebook_table

        candidates = zip(self.ids, self.names, self.priors, strict=False)
        rows = [(self.text, id, name, f"{prior:.2f}") for id, name, prior in candidates]
        return notebook_table(["mention", "id", "name", "prior"], rows) if rows else None


class TextMentions(list[Mention]):
    """A linker's mentions in one text. A notebook shows the text, with these marked."""

    text: str = ""

    @classmethod
    def of(cls, mentions: Iterable[Mention], graph: KnowledgeGraph, text: str) -> Self:
        """Collect mentions, and give each its graph and text, so that it can look up its ids."""
        found = cls(mentions)
        found.text = text
        origin = graph, text
        for mention in found:
            mention._origin = origin
        return found

    def _repr_html_(self) -> str:
        from knowgraft.linking.rendering import Highlight, highlighted_text

        spans = [Highlight(m.start, m.end, m.id or "", m.name or "", m.priors[0]) for m in self]
        return highlighted_text(self.text, spans, "prior")


@dataclass(frozen=True)
class LinkOptions:
    max_candidates: int | None = option(8, "The most candidates to keep for a mention.", low=1)
    phrases: bool = option(True, "Match names of several words.")
    stop_words: bool = option(False, "Link stop words too.")
    own_synsets: bool = option(
        False, "In a wordnet, give a single word only the synsets that are named after it."
    )
    categories: bool | None = option(
        None, "Link only named entities, each to its categories. On by default for NELL."
    )
    linker: str = option(
        "exact",
        "The linker: exact, approximate, or one that a plugin registers. Unless this is given, "
        "`link` follows --approximate.",
    )


@dataclass(frozen=True)
class MentionOptions:
    """The options that `link` takes in addition to `LinkOptions`."""

    approximate: bool | None = option(
        None,
        "Also find misspelt and reworded names. This is on by default, and downloads a sentence "
        "encoder once.",
    )
    encoder: str | None = option(
        None, 'The sentence encoder that checks approximate matches, or "none".'
    )
    nested: bool = option(True, "Keep the mentions that lie inside others.")
    min_confidence: float | None = option(
        None, "Leave out mentions below this confidence, from 0 to 1.", low=0, high=1
    )
    disambiguate: bool = option(False, "Rank a mention's candidates by the words around it.")
    assertions: bool = option(True, "Say whether each mention is negated, uncertain and so on.")
    decisions: tuple[object, ...] = option((), DECISIONS_HELP)
    cues: tuple[str, ...] = option(
        (), "A file of your own cue words for negation and the other statuses. Can be repeated."
    )
    under: tuple[str, ...] = option(
        (), "Keep only this concept and those below it, by id or name. Can be repeated."
    )
    language: Languages = option(None, LANGUAGE_HELP)


class CandidateRecord(TypedDict):
    id: str
    label: str
    score: float
    definition: str


class MentionRecord(MaybeAssertion):
    """A mention as `knowgraft link --json` prints it."""

    start: int
    end: int
    text: str
    graph: str
    id: str
    name: str
    """The id and the name are those of the first candidate."""
    confidence: float
    """The probability that the span and the id are right."""
    candidates: list[CandidateRecord]
    match: NotRequired[str]
    """From approximate linking: how the words differ from a name. Or else "decided"."""
    nested: NotRequired[bool]
    """From approximate linking: whether it lies inside another mention."""
    segment: NotRequired[int]
    """Which of an example's texts it is in."""


class MentionRecords(list[MentionRecord]):
    """The mentions that `link` finds in one input. A notebook shows them marked in its texts."""

    def __init__(self, mentions: Iterable[MentionRecord] = (), texts: Sequence[str] = ()) -> None:
        super().__init__(mentions)
        self._texts = texts

    def _repr_html_(self) -> str:
        from knowgraft.linking.rendering import Highlight, highlighted_text

        parts = []
        for segment, text in enumerate(self._texts):
            spans = [
                Highlight(m["start"], m["end"], m["id"], m["name"], m["confidence"], m)
                for m in self
                if m.get("segment", 0) == segment
            ]
            parts.append(highlighted_text(text, spans, "confidence"))
        return "".join(parts)


class LinkedExample(TypedDict):
    id: str | int
    mentions: list[MentionRecord]


def describe(
    mention: Mention,
    text: str,
    graph: KnowledgeGraph,
    confidence: float | None = None,
    look_up: Callable[[int], Entity] | None = None,
) -> MentionRecord:
    """Return a mention as a record. `look_up` may be a cached form of `graph.entity`."""
    entities = list(map(look_up or graph.entity, mention.entities))
    return {
        "start": mention.start,
        "end": mention.end,
        "text": text[mention.start : mention.end],
        "graph": graph.name,
        "id": entities[0].id,
        "name": entities[0].label,
        "confidence": mention.priors[0] if confidence is None else confidence,
        "candidates": [
            {"id": one.id, "label": one.label, "score": score, "definition": one.definition}
            for one, score in zip(entities, mention.priors, strict=True)
        ],
    }


def ranked(weights: dict[int, float], most: int | None) -> Candidates:
    """Return the `most` entities with the highest weights, and those weights scaled to sum to 1."""
    best = sorted(sorted(weights), key=weights.__getitem__, reverse=True)[:most]
    shares = [weights[entity] for entity in best]
    total = sum(shares)
    return tuple(best), tuple([share / total for share in shares])


def without_overlaps(mentions: list[Mention]) -> list[Mention]:
    """Return mentions that do not overlap. Reading from the left, the longest wins."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept
