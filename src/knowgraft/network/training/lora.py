"""LoRA adapters on the encoder. They are merged when training ends, so loading needs no peft."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn

from knowgraft._support.errors import require


@contextmanager
def adapters(encoder: Any, rank: int) -> Iterator[None]:
    """Within this context the encoder is frozen, apart from adapters on its linear layers."""
    peft = require("peft", "lora")
    linear = [
        n for n, m in encoder.named_modules() if isinstance(m, nn.Linear) and "pooler" not in n
    ]
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=linear)
    adapted = peft.get_peft_model(encoder, config)
    yield
    adapted.merge_and_unload()
