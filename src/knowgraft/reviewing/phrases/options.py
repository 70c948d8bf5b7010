"""The options of `phrases`."""

from dataclasses import dataclass

from knowgraft._support.errors import KnowgraftError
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
    ask: str | None = option(
        None, "The URL of a chat-completions server, whose model then fills in the decisions."
    )
    ask_model: str | None = option(None, "The name of the model on that server.")

    def __post_init__(self) -> None:
        if (self.ask is None) != (self.ask_model is None):
            raise KnowgraftError("Give --ask URL and --ask-model NAME together.")
