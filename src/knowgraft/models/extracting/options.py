"""The options of `extract`."""

from dataclasses import dataclass

from knowgraft._support.options import option


@dataclass(frozen=True)
class ExtractOptions:
    min_confidence: float = option(0.0, "Drop the facts with a lower confidence.", low=0, high=1)
    approximate: bool = option(False, "Find misspelt and reordered names too.")
    known: bool = option(False, "Also list the facts that the graph already has.")
