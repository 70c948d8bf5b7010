"""Find out which hooks work on an encoder, by trying each one.

Some encoders ignore a registered attention function, and some give wrong results with one. A hook
works if a neutral injection gives the stock output, and a real injection changes it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.pretrained import is_causal, quiet_transformers
from knowgraft._support.report import log
from knowgraft.network.injection import Injection, Route, layers_of, prepare
from knowgraft.network.layers.attention import AttentionEdit
from knowgraft.network.methods import METHODS

_LENGTH = 6


class Capabilities(NamedTuple):
    """The hooks that work on an encoder, and the settings in `KnowgraftConfig` that they need."""

    hooks: set[str]
    first_position: int = 0
    route: Route = "arguments"
    causal: bool = False


def check_compatibility(
    encoder: Any, name: str, method: str, grafts: Mapping[str, Any], keeps_causal: bool = True
) -> Capabilities:
    """Probe the encoder, and refuse a method that cannot work with it.

    `grafts` maps the name of each of the method's grafts to its options.
    """
    config = encoder.config
    if getattr(config, "is_encoder_decoder", False) or not hasattr(config, "hidden_size"):
        raise KnowgraftError(f"{name} is a {config.model_type} model. Expected a text encoder.")
    causal = keeps_causal and is_causal(encoder)
    used = {hook for graft, options in grafts.items() for hook in METHODS[graft].hooks(options)}
    if used <= {"words"}:
        return Capabilities(used, causal=causal)
    found = probe(encoder, causal)
    needed = {hook for graft, options in grafts.items() for hook in _required_hooks(graft, options)}
    if missing := needed - found.hooks:
        usable = [m for m in METHODS if _required_hooks(m, METHODS[m].Options()) <= found.hooks]
        raise KnowgraftError(
            f"The method {method} cannot work with {name}, whose {' and '.join(sorted(missing))} "
            "cannot be changed from outside. Choose another encoder. These methods work with it: "
            f"{listing(usable)}."
        )
    if "attention" in used and found.route == "states":
        log.info(
            f"{name} takes no bias on its attention, so {method} is trained without its attention "
            "bias."
        )
    return found


def _required_hooks(graft: str, options: Any) -> set[str]:
    kind = METHODS[graft]
    return kind.hooks(options) - ({"attention"} if kind.bias_is_optional else set())


@torch.no_grad()
def probe(encoder: Any, causal: bool = False) -> Capabilities:
    """Try every hook on the encoder, in evaluation mode."""
    was_training = encoder.training
    encoder.eval()
    try:
        with quiet_transformers():
            return _probe(encoder, causal)._replace(causal=causal)
    finally:
        encoder.train(was_training)


@contextmanager
def _restoring_attention(encoder: Any) -> Iterator[None]:
    implementation = encoder.config._attn_implementation
    try:
        yield
    finally:
        if encoder.config._attn_implementation != implementation:
            encoder.set_attn_implementation(implementation)


def _probe(encoder: Any, causal: bool) -> Capabilities:
    trial = _Trial(encoder)
    hooks = {"words"}
    if trial.takes_embeddings():
        hooks.add("embeddings")
    if not layers_of(encoder):
        return Capabilities(hooks, route="states")
    prepare(encoder, attention=False)
    if trial.takes_states():
        hooks.add("hidden")
        with _restoring_attention(encoder), suppress(ValueError):
            prepare(encoder, attention=True, causal=causal)
            if trial.takes_bias():
                first = trial.first_position()
                if first is None:
                    return Capabilities(hooks | {"attention"})
                return Capabilities(hooks | {"attention", "text"}, first)
    prepare(encoder, attention=False, route="mask")
    route: Route = "mask" if trial.takes_bias() else "states"
    prepare(encoder, attention=False, route=route)
    if trial.takes_states():
        hooks.add("hidden")
    return Capabilities(hooks, route=route)


class _Trial:
    """Two short rows, one of them padded, and the encoder's stock output for them."""

    def __init__(self, encoder: Any) -> None:
        self.encoder, device = encoder, encoder.device
        self.positions = torch.arange(_LENGTH, device=device).expand(2, -1)
        self.mask = self.positions < torch.tensor([[_LENGTH], [_LENGTH - 2]], device=device)
        self.arguments = {"input_ids": 5 + self.positions, "attention_mask": self.mask.long()}
        self.stock_output = encoder(**self.arguments).last_hidden_state[self.mask]

    def takes_embeddings(self) -> bool:
        words = self.encoder.get_input_embeddings()(self.arguments["input_ids"])
        neutral = {"input_ids": None, "inputs_embeds": words}
        return self._works(neutral, neutral | {"inputs_embeds": words.flip(1)})

    def takes_states(self) -> bool:
        def reverse(_: int, states: Tensor) -> Tensor:
            return states.flip(1)

        return self._works({"injection": Injection()}, {"injection": Injection(hidden=reverse)})

    def takes_bias(self) -> bool:
        eye = torch.eye(_LENGTH, device=self.encoder.device)[None, None]
        zero = Injection(attention=lambda _: AttentionEdit(0 * eye))
        strong = Injection(attention=lambda _: AttentionEdit(20 * eye))
        return self._works({"injection": zero}, {"injection": strong})

    def first_position(self) -> int | None:
        """Return the position id of a row's first token, or None if the encoder takes none."""
        for first in (0, (self.encoder.config.pad_token_id or 0) + 1):
            neutral = {"position_ids": self.positions + first}
            if self._works(neutral, {"position_ids": 2 * self.positions + first}):
                return first
        return None

    def _works(self, neutral: dict[str, Any], active: dict[str, Any]) -> bool:
        noise = self._difference(neutral)
        return noise < 1e-4 and self._difference(active) > max(10 * noise, 1e-6)

    def _difference(self, changes: dict[str, Any]) -> float:
        """Return the relative distance from the stock output, or NaN if the encoder refuses."""
        try:
            output = self.encoder(**self.arguments | changes).last_hidden_state[self.mask]
        except Exception:  # an encoder can refuse in any way
            return float("nan")
        return float((output - self.stock_output).abs().max() / self.stock_output.abs().max())
