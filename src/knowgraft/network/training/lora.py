"""LoRA adapters on the encoder. They are merged when training ends, so loading needs no peft."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn

from knowgraft._support.errors import require


@contextmanager
def adapters(encoder: Any, rank: int) -> Iterator[None]:
    """Freeze the encoder, and add adapters to its linear layers. Merge them on exit."""
    peft = require("peft", "lora")
    linear = [
        n for n, m in encoder.named_modules() if isinstance(m, nn.Linear) and "pooler" not in n
    ]
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=linear)
    adapted = peft.get_peft_model(encoder, config)
    yield
    adapted.merge_and_unload()
