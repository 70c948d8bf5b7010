"""The options of `lookup`."""

from dataclasses import dataclass

from knowgraft._support.options import option
from knowgraft.graph.options import DECISIONS_HELP, LANGUAGE_HELP
from knowgraft.text.language import Languages


@dataclass(frozen=True)
class LookupOptions:
    candidates: int = option(5, "The most candidates to list for a term.", low=1, high=100)
    min_confidence: float = option(
        0.0, "Give no answer below this confidence, from 0 to 1.", low=0, high=1
    )
    max_characters: int = option(10_000, "The longest term that is accepted.", low=1)
    encoder: str | None = option(
        None, "The sentence encoder. The default suits the graph's language."
    )
    decisions: tuple[object, ...] = option((), DECISIONS_HELP)
    under: tuple[str, ...] = option(
        (), "Answer only with this concept or one below it, by id or name. Can be repeated."
    )
    leaves: bool = option(False, "Answer only with concepts that have no children.")
    language: Languages = option(None, LANGUAGE_HELP)
