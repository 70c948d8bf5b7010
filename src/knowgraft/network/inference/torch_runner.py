"""Running a KnowgraftModel on batches of numpy arrays."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from knowgraft._support.devices import pick_device
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import reading
from knowgraft._support.pretrained import quiet_transformers
from knowgraft._support.thread_state import shared
from knowgraft.network.inference.matmul import OneDnnProducts, prefers_onednn
from knowgraft.network.inference.runner import Trace
from knowgraft.network.model import KnowgraftModel, as_tensors


class TorchRunner:
    threads = 1

    def __init__(self, network: KnowgraftModel, bf16: bool = False) -> None:
        self.network, self.bf16 = network, bf16
        # On a CPU, small batches need less padding and stay in the cache.
        cpu_tokens = 512 * max(2, torch.get_num_threads())
        self.batch_tokens = min(cpu_tokens, 2048) if network.device.type == "cpu" else 16384

    @classmethod
    def load(cls, folder: Path, device: str, bf16: bool) -> "TorchRunner":
        with reading(folder, "model"), quiet_transformers():
            network, found = KnowgraftModel.from_pretrained(
                folder, dtype=torch.float32, output_loading_info=True
            )
        if missing := sorted(found["missing_keys"]):
            raise KnowgraftError(f"{folder}: the saved weights lack {missing[0]}.")
        return cls(network.to(pick_device(device)), bf16)

    def __call__(self, batch: Mapping[str, Any], trace: Trace | None = None) -> np.ndarray:
        if self.network.training:
            self.network.eval()
        kernels = nullcontext() if self.bf16 else _without_onednn()
        is_cpu_fp32 = self.network.device.type == "cpu" and not self.bf16
        products = OneDnnProducts() if is_cpu_fp32 and prefers_onednn() else nullcontext()
        notes: dict[str, Any] = {}
        with torch.inference_mode(), self.precision(), kernels, products:
            output = self.network(**self.tensors(batch), trace=None if trace is None else notes)
            if trace is not None:
                for name, values in traced(self.network, notes).items():
                    trace[name] = values.float().cpu().numpy()
            return output.logits.cpu().numpy()

    def precision(self) -> Any:
        return torch.autocast(self.network.device.type, torch.bfloat16, enabled=self.bf16)

    def tensors(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        return as_tensors(batch, self.network.device)

    def write(self, folder: Path) -> None:
        with quiet_transformers():
            self.network.save_pretrained(folder)


@shared
@contextmanager
def _without_onednn() -> Iterator[None]:
    """Switch oneDNN off, as its kernel for each batch shape makes memory grow. bf16 needs it."""
    before = torch.backends.mkldnn.enabled
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = before


def traced(network: KnowgraftModel, trace: dict[str, Any]) -> dict[str, torch.Tensor]:
    """Return the tensors of a forward pass that explanations show. `Runner` lists them."""
    found = {
        f"{name}.{numbers[place]}": values
        for numbers, notes in zip(network.channel_numbers, trace["notes"], strict=True)
        for name in ("weights", "beliefs")
        for place, values in notes.get(name, {}).items()
    }
    if maps := trace.get("attention"):
        found["attention"] = torch.stack([torch.stack(three).mean(2) for three in maps.values()])
    return found
