"""The options of `phrases`."""

from dataclasses import dataclass

from knowgraft._support.options import option
from knowgraft.text.language import Languages


@dataclass(frozen=True)
class PhraseOptions:
    count: int = option(200, "The most phrases to list.", low=1, high=100_000)
    decisions: tuple[object, ...] = option((), "An earlier sheet, whose rows are done. Repeats.")
    terms: bool | None = option(
        None, "Take each text as one term. By default, texts of very few words are."
    )
    approximate: bool | None = option(
        None, "Link as `link` does by default. Off, names are exact and nothing is downloaded."
    )
    encoder: str | None = option(None, "The sentence encoder that compares phrases, or none.")
    under: tuple[str, ...] = option((), "Propose only concepts at or under this id or name.")
    language: Languages = option(
        None, "A language of graphs built from their sources. By default, detected."
    )
