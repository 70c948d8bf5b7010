"""The options of `phrases`."""

from dataclasses import dataclass

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import option
from knowgraft.graph.options import LANGUAGE_HELP
from knowgraft.text.language import Languages


@dataclass(frozen=True)
class PhraseOptions:
    count: int = option(200, "The most phrases to list.", low=1, high=100_000)
    decisions: tuple[object, ...] = option(
        (), "An earlier sheet. Its decided phrases are not listed again. Can be repeated."
    )
    terms: bool | None = option(
        None,
        "Treat each text as one term. By default this is done if the texts have very few words.",
    )
    approximate: bool | None = option(
        None,
        "Also find misspelt and reworded names. This is on by default, and downloads a sentence "
        "encoder once.",
    )
    encoder: str | None = option(None, 'The sentence encoder that compares phrases, or "none".')
    under: tuple[str, ...] = option(
        (), "Propose only this concept and those below it, by id or name."
    )
    language: Languages = option(None, LANGUAGE_HELP)
    ask: str | None = option(
        None,
        "Let a language model fill in the decisions. Give the URL of its chat-completions "
        "server, and put any key in KNOWGRAFT_ASK_KEY.",
    )
    ask_model: str | None = option(None, "The name of the language model for --ask.")

    def __post_init__(self) -> None:
        if (self.ask is None) != (self.ask_model is None):
            raise KnowgraftError("Give --ask URL and --ask-model NAME together.")
