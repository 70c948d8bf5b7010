"""The options of `graph embed`."""

from dataclasses import dataclass
from typing import Literal

from knowgraft._support.options import option


@dataclass(frozen=True)
class EmbedOptions:
    method: Literal["distmult", "text"] = option(
        "distmult", "Train DistMult on the triples, or embed each entity's description as text."
    )
    source: str | None = option(None, "Import this word2vec or GloVe file instead.", flag="--from")
    name: str | None = option(
        None, "The name under which the vectors are stored. By default, the method's or the file's."
    )
    dimensions: int = option(100, "The size of DistMult's vectors.", low=1)
    epochs: int | None = option(
        None, "DistMult's passes over the triples. The default depends on the graph's size.", low=1
    )
    seed: int = option(0, "DistMult's random seed.", low=0)
    test: str | None = option(
        None, "A file of triples to hold out, on which DistMult's link prediction is scored."
    )
    known: tuple[str, ...] = option(
        (),
        'More true triples, which do not count as errors in that score. By default, the "valid" '
        "file beside the test file.",
        flag="--known",
    )
    encoder: str | None = option(
        None,
        "The sentence encoder for --method text. Outside English, the default is multilingual.",
    )
    device: str = option("auto", "Where the sentence encoder runs: auto, cpu, cuda or mps.")
