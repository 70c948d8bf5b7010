"""Which of torch's two libraries multiplies float32 matrices on this processor.

torch takes MKL, which can leave an AMD processor's widest instructions unused. oneDNN uses them.
"""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_CLEAR_LEAD = 1.3
"""The two round differently, so a close race must not be settled anew in each process."""
_TURNS = 5
_FEWEST_WEIGHTS = 2**16
_ROWS_AT_A_STEP = 64
"""oneDNN keeps a kernel for each shape, so shapes are kept few."""


def onednn_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """F.linear, with no gradient."""
    if weight.numel() < _FEWEST_WEIGHTS or input.dtype != torch.float32:
        return F.linear(input, weight, bias)
    rows = input.reshape(-1, weight.shape[1])
    whole = F.pad(rows, (0, 0, 0, -len(rows) % _ROWS_AT_A_STEP))
    product = torch.ops.mkldnn._linear_pointwise(whole, weight, bias, "none", [], "")
    return product[: len(rows)].view(*input.shape[:-1], len(weight))


class OneDnnProducts(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (onednn_linear if function is F.linear else function)(*args, **(kwargs or {}))


@cache
def is_onednn_faster() -> bool:
    return onednn_speed() > _CLEAR_LEAD


def onednn_speed() -> float:
    """As a multiple of MKL's, on one of a small encoder's products. 0 if there is no choice."""
    if not (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()):
        return 0
    rows, weight = torch.ones(256, 384), torch.ones(1536, 384)

    def seconds(linear: Callable[[Tensor, Tensor], Tensor]) -> float:
        started = time.perf_counter()
        linear(rows, weight)
        return time.perf_counter() - started

    turns = [(seconds(F.linear), seconds(onednn_linear)) for _ in range(_TURNS)]
    mkl, onednn = map(min, zip(*turns, strict=True))
    return mkl / onednn
