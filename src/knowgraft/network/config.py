"""The configuration of a grafted model, as transformers saves it in config.json."""

import importlib
from dataclasses import field
from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from knowgraft._support.migrations import migrate_graft


class KnowgraftConfig(PreTrainedConfig):
    model_type = "knowgraft"

    encoder_config: dict[str, Any] = field(default_factory=dict)
    grafts: list[dict[str, Any]] = field(default_factory=list)
    """The name and the options of each graft."""
    channels: list[dict[str, Any]] = field(default_factory=list)
    head: str | None = None
    """The kind of head, or None for a model that returns only its states."""
    outputs: int = 0
    node_head: bool = False
    """Whether the labels are nodes of a graph. Then `outputs` is the number of their anchors."""
    label_width: int = 0
    """The width of those nodes' vectors. 0 means the width of the encoder's states."""
    spans: int = 0
    """How many marked spans the head reads."""
    pooling: str = "mean"
    class_weights: list[float] | None = None
    first_position: int = 0
    """The position id of a row's first token, which is not 0 in RoBERTa's family."""
    route: str = "arguments"
    """How the grafts reach the encoder's layers. See `injection.Route`."""
    causal: bool = False
    """Whether a token may attend only to the tokens before it."""

    def __post_init__(self, **kwargs: Any) -> None:
        # This registers the model's class, which `AutoModel` looks up once it has a configuration.
        importlib.import_module("knowgraft.network.model")
        self.grafts = [migrate_graft(entry) for entry in self.grafts]
        super().__post_init__(**kwargs)


AutoConfig.register(KnowgraftConfig.model_type, KnowgraftConfig, exist_ok=True)
