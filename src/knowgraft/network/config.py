"""The configuration of a grafted model, as transformers saves it in config.json."""

from dataclasses import field
from typing import Any

from transformers import PreTrainedConfig


class KnowgraftConfig(PreTrainedConfig):
    model_type = "knowgraft"

    encoder_config: dict[str, Any] = field(default_factory=dict)
    grafts: list[dict[str, Any]] = field(default_factory=list)
    """The name and options of each."""
    channels: list[dict[str, Any]] = field(default_factory=list)
    head: str | None = None
    """None for a model that returns only its states."""
    outputs: int = 0
    node_head: bool = False
    """Whether the labels are a graph's. Then `outputs` counts their anchors."""
    spans: int = 0
    """How many marked spans the head reads."""
    pooling: str = "mean"
    class_weights: list[float] | None = None
    first_position: int = 0
    """The position id of a row's first token, which is not 0 in RoBERTa's family."""
    route: str = "arguments"
    """How the grafts reach into the encoder's layers: a `Route`."""
    causal: bool = False
    """Whether the encoder is kept from seeing ahead."""
