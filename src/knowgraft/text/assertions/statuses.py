"""The statuses that a text can give a span, and the records that report them."""

from collections.abc import Mapping
from typing import TypedDict

STATUSES = ("negated", "uncertain", "hypothetical", "historical", "other_person")


class Cue(TypedDict):
    """The words that give a span one of its statuses, with their offsets in the text."""

    text: str
    start: int
    end: int
    status: str


class Assertion(TypedDict):
    """What a text asserts of a span. The statuses are None if its language has no cues."""

    negated: bool | None
    uncertain: bool | None
    hypothetical: bool | None
    historical: bool | None
    other_person: bool | None
    cues: list[Cue]


def is_affirmed(mention: Mapping[str, object]) -> bool:
    """Tell whether the text states a mention as a fact about its subject, now or in the past."""
    return not any(mention.get(status) for status in STATUSES if status != "historical")
