"""The options of `load` and `predict`, for adapters that are given a model's folder."""

from dataclasses import dataclass
from typing import Literal

from knowgraft._support.options import option
from knowgraft.graph.options import DECISIONS_HELP


@dataclass(frozen=True)
class PredictOptions:
    top: int | None = option(None, "List this many labels.", low=0)
    min_confidence: float = option(0.0, "Leave out less sure spans and labels.", low=0, high=1)
    under: tuple[str, ...] = option((), "Keep only concepts at or under this id or name.")
    decisions: tuple[object, ...] = option((), DECISIONS_HELP)
    device: str = option("auto", "auto, cpu, cuda or mps.")
    precision: Literal["fp32", "bf16"] = option("fp32", "bf16 is faster and less exact.")
