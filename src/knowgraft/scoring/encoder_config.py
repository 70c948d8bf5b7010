"""A sentence encoder's pooling and prompts, as sentence-transformers' files give them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from knowgraft._support.pretrained import model_setting
from knowgraft._support.report import log

DEFAULT_SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

TextRole = Literal["query", "document"]
"""A user's text is a query. A node's name or description is a document."""

# The keys are sentence-transformers' names, which its older files write as boolean flags.
_POOLINGS = {
    "cls": "cls",
    "cls_token": "cls",
    "lasttoken": "last",
    "weightedmean": "weighted",
    "weightedmean_tokens": "weighted",
    "max": "max",
    "max_tokens": "max",
}
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


class EncoderConfig(NamedTuple):
    """Pooling and prompts. The defaults apply to a stored folder that records none."""

    pooling: str = "mean"
    query: str = ""
    document: str = ""
    pools_prompt: bool = True

    def prompt(self, role: TextRole) -> str:
        return self.query if role == "query" else self.document

    def pool(self, states: np.ndarray, prompt_length: int = 0) -> np.ndarray:
        """Pool a text's (length, d) states, which start with the prompt's, into one vector."""
        if self.pooling in ("cls", "last"):
            return states[0 if self.pooling == "cls" else -1]
        first = 0 if self.pools_prompt else min(prompt_length, len(states) - 1)
        if self.pooling == "max":
            return states[first:].max(0)
        if self.pooling == "weighted":
            return np.average(states[first:], 0, np.arange(first, len(states)) + 1)
        return states[first:].mean(0)


def read_encoder_config(name: str, is_causal: Callable[[], bool]) -> EncoderConfig:
    """Read a model's pooling and prompts from its sentence-transformers files.

    A causal model without them gets a mean weighted by position, as later tokens have seen more.
    """
    modules = model_setting(name, "modules.json") or []
    if not modules and not Path(name).is_dir():  # then the hub lacks the other files too
        return EncoderConfig("weighted" if is_causal() else "mean")
    folders = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if "Dense" in folders:
        log.warning(f"{name} has a dense layer after its pooling, which is left out.")
    pooling = model_setting(name, f"{folders.get('Pooling', '1_Pooling')}/config.json")
    settings = model_setting(name, "config_sentence_transformers.json") or {}
    prompts = settings.get("prompts") or {}
    default_prompt = prompts.get(settings.get("default_prompt_name"), "")
    return EncoderConfig(
        _pooling(pooling) if pooling else "weighted" if is_causal() else "mean",
        prompts.get("query") or default_prompt,
        next(filter(None, map(prompts.get, _DOCUMENT_PROMPTS)), default_prompt),
        (pooling or {}).get("include_prompt", True),
    )


def _pooling(config: dict[str, Any]) -> str:
    flags = [name.removeprefix("pooling_mode_") for name, is_on in config.items() if is_on is True]
    named = config.get("pooling_mode") or flags
    modes = [named] if isinstance(named, str) else named
    return next((_POOLINGS[mode] for mode in modes if mode in _POOLINGS), "mean")
