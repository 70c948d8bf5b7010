"""Choosing a torch device and precision. torch is imported only when a function is called."""

import os
from contextlib import AbstractContextManager
from typing import Any

from knowgraft._support.errors import KnowgraftError


def pick_device(wanted: str = "auto") -> Any:
    """Return the named device. "auto" prefers CUDA, then Apple's GPU, then the CPU."""
    import torch

    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if wanted == "auto":
        wanted = next(kind for kind in available if available[kind])
    if not available.get(wanted.partition(":")[0]):
        raise KnowgraftError(f"The device {wanted!r} is not available here. Try --device auto.")
    return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if wanted == "cuda" else wanted)


def fast_precision(device: Any) -> str:
    """Return "bf16" if the hardware supports it, or else "fp32", which beats emulated bf16."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        checks = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
        native = any(getattr(torch.cpu, check, bool)() for check in checks)
    return "bf16" if native else "fp32"


def fork_random_state() -> AbstractContextManager[None]:
    """Restore torch's random state after the block, so that seeding does not affect the host."""
    import torch

    return torch.random.fork_rng([torch.cuda.current_device()] if torch.cuda.is_available() else [])
