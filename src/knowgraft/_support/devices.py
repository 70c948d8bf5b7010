"""Choosing a torch device and precision. torch is imported only when a function is called."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from knowgraft._support.errors import KnowgraftError


def pick_device(wanted: str = "auto") -> Any:
    """Return the named device. "auto" prefers CUDA, then Apple's GPU, then the CPU.

    Only the wanted kind is looked for, so "cpu" never starts CUDA.
    """
    import torch

    is_present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if wanted == "auto":
        wanted = next(kind for kind in is_present if is_present[kind]())
    kind, _, number = wanted.partition(":")
    is_known = kind in is_present and (not number or number.isdecimal())
    if not is_known or not is_present[kind]():
        raise KnowgraftError(f"The device {wanted!r} is not available here. Try --device auto.")
    if kind != "cuda":
        return torch.device(wanted)
    count = torch.cuda.device_count()
    if number and int(number) >= count:
        raise KnowgraftError(f"There is no device {wanted!r}. The last GPU is cuda:{count - 1}.")
    # A launcher may start more processes than there are GPUs, or show each process only its own.
    return torch.device("cuda", int(number or int(os.environ.get("LOCAL_RANK", 0)) % count))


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


def fork_random_state(device: str = "cpu") -> AbstractContextManager[None]:
    """Restore the random state of the CPU and the device after the block, for the host's sake."""
    import torch

    chosen = pick_device(device)
    if chosen.type == "cpu":
        return torch.random.fork_rng([])
    return torch.random.fork_rng([chosen], device_type=chosen.type)


def seed_random_state(seed: int, device: Any = None) -> None:
    """Seed the CPU and one device. `torch.manual_seed` would seed every GPU, and is slower."""
    import torch

    torch.default_generator.manual_seed(seed)
    if device is not None and device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device is not None and device.type == "mps":
        torch.mps.manual_seed(seed)
