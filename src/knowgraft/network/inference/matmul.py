"""Float32 matrix products through oneDNN, on the processors where torch's default is slow.

torch uses MKL, which leaves AVX-512 unused on AMD processors. oneDNN can be twice as fast there.
"""

import platform
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_MIN_WEIGHTS = 2**16
_ROW_MULTIPLE = 64
"""oneDNN keeps a kernel for each shape, so rows are padded to a multiple of this."""


def onednn_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `F.linear` with oneDNN, for inference only."""
    rows = input.reshape(-1, weight.shape[1])
    is_small = weight.numel() < _MIN_WEIGHTS or len(rows) < _ROW_MULTIPLE
    if is_small or input.dtype != torch.float32:
        return F.linear(input, weight, bias)
    padded = torch.cat([rows, rows.new_zeros(-len(rows) % _ROW_MULTIPLE, rows.shape[1])])
    # The public way, through `to_mkldnn`, copies its input and output, which costs a tenth more.
    product = torch.ops.mkldnn._linear_pointwise(padded, weight, bias, "none", [], "")
    return product[: len(rows)].view(*input.shape[:-1], len(weight))


class OneDnnProducts(TorchFunctionMode):
    """Within this context, any model's linear layers use `onednn_linear`."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (onednn_linear if function is F.linear else function)(*args, **(kwargs or {}))


@cache
def prefers_onednn() -> bool:
    """Return whether torch would use MKL on an AMD processor that has AVX-512."""
    has_operator = hasattr(torch.ops.mkldnn, "_linear_pointwise")  # private, so torch may drop it
    if not (has_operator and torch.backends.mkl.is_available()):
        return False
    cpuinfo = Path("/proc/cpuinfo")
    processor = cpuinfo.read_text() if cpuinfo.exists() else platform.processor()
    return "AuthenticAMD" in processor and torch.backends.cpu.get_cpu_capability() == "AVX512"
