"""The options of `graph embed`."""

from dataclasses import dataclass
from typing import Literal

from knowgraft._support.options import option


@dataclass(frozen=True)
class EmbedOptions:
    method: Literal["distmult", "text"] = option(
        "distmult", "Train on edges, or read descriptions."
    )
    source: str | None = option(None, "Import this word2vec or GloVe file instead.", flag="--from")
    name: str | None = option(None, "The set's name. By default, the method's or the file's.")
    dimensions: int = option(100, "DistMult: the width of a vector.", low=1)
    epochs: int | None = option(None, "DistMult: passes over the triples. Else by size.", low=1)
    seed: int = option(0, "DistMult: the random seed.", low=0)
    test: str | None = option(None, "DistMult: hold these triples out, and rank them.")
    known: tuple[str, ...] = option(
        (), "More true triples to filter. By default, a valid file beside the test.", flag="--known"
    )
    encoder: str | None = option(
        None, "Text: the sentence encoder. Outside English, the default is multilingual."
    )
    device: str = option("auto", "Text: where the encoder runs: auto, cpu, cuda or mps.")
