"""The options of `load` and `predict`, for adapters that are given a model's folder."""

from dataclasses import dataclass
from typing import Literal

from knowgraft._support.options import option
from knowgraft.graph.options import DECISIONS_HELP


@dataclass(frozen=True)
class PredictOptions:
    top: int | None = option(None, "List this many of the likeliest labels.", low=0)
    min_confidence: float = option(
        0.0, "Leave out spans and labels below this confidence.", low=0, high=1
    )
    under: tuple[str, ...] = option((), "Keep only this concept and those below it, by id or name.")
    decisions: tuple[object, ...] = option((), DECISIONS_HELP)
    device: str = option("auto", "Where the model runs: auto, cpu, cuda or mps.")
    precision: Literal["fp32", "bf16"] = option(
        "fp32", "The network's number format. bf16 is faster and less exact."
    )
