"""The options of `serve`."""

from dataclasses import dataclass

from knowgraft._support.options import option
from knowgraft.graph.options import DECISIONS_HELP, LANGUAGE_HELP
from knowgraft.text.language import Languages


@dataclass(frozen=True)
class ServeOptions:
    host: str = option("127.0.0.1", "The address to listen on.")
    port: int = option(8000, "The port to listen on.", low=0, high=65535)
    token: str | None = option(
        None, "A bearer token that requests must carry. KNOWGRAFT_TOKEN also sets it."
    )
    no_token: bool = option(
        False, "Require no token, even if other machines can reach the server.", flag="--no-token"
    )
    allow_hosts: tuple[str, ...] = option(
        (),
        "Another host name to accept besides localhost, such as a proxy's. Can be repeated.",
        flag="--allow-host",
    )
    max_body_bytes: int = option(1_000_000, "The largest request body.", low=1)
    max_text_length: int = option(20_000, "The most characters in one input's texts.", low=1)
    max_inputs: int = option(
        256, "The most inputs in one request to /predict, /link or /reconcile.", low=1
    )
    max_queue: int = option(
        128, "The most requests that may wait. Further ones get status 503.", low=1
    )
    stuck_seconds: float = option(
        60.0, "/health gives status 503 once a job has run for this many seconds.", low=0
    )
    max_upload_bytes: int = option(50_000_000, "The largest upload, packed or unpacked.", low=1)
    max_upload_texts: int = option(50_000, "The most texts in one upload.", low=1)
    allow_origins: tuple[str, ...] = option(
        (),
        "A site whose pages may call the server, such as OpenRefine's http://127.0.0.1:3333. Can "
        "be repeated.",
        flag="--allow-origin",
    )
    approximate: bool | None = option(
        None, "Link misspelt and reworded names too. On by default for graphs served alone."
    )
    decisions: tuple[object, ...] = option((), DECISIONS_HELP)
    assertions: bool = option(True, "Say whether each linked mention is negated and so on.")
    cues: tuple[str, ...] = option(
        (), "A file of your own cue words for negation and the other statuses. Can be repeated."
    )
    nested: bool = option(True, "Keep the mentions that lie inside others.")
    by_meaning: bool = option(
        True,
        "Rank search and reconciliation results as `lookup` does, with a sentence encoder. "
        "Otherwise only words are matched.",
    )
    encoder: str | None = option(None, "The sentence encoder for linking and for searches.")
    language: Languages = option(None, LANGUAGE_HELP)
