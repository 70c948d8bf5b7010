"""The options of `extract`."""

from dataclasses import dataclass

from knowgraft._support.options import option


@dataclass(frozen=True)
class ExtractOptions:
    min_confidence: float = option(
        0.0, "Leave out facts below this confidence, from 0 to 1.", low=0, high=1
    )
    approximate: bool = option(False, "Find misspelt and reordered names too.")
    known: bool = option(False, "Also list the facts that the graph already has.")
