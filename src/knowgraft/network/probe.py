"""Finding out, by trial, which hooks work on an encoder.

Some encoders ignore a registered attention function, and some are corrupted by one. A hook
counts as working if a neutral injection gives the stock output, and a real one changes it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.pretrained import hushed, is_causal
from knowgraft._support.report import log
from knowgraft.network.injection import Injection, Route, layers_of, prepare
from knowgraft.network.layers.attention import AttentionEdit
from knowgraft.network.methods import METHODS

_LENGTH = 6


class Abilities(NamedTuple):
    hooks: set[str]
    first_position: int = 0
    route: Route = "arguments"
    causal: bool = False


def check_pairing(
    encoder: Any, name: str, method: str, grafts: Mapping[str, Any], keeps_causal: bool = True
) -> Abilities:
    """Refuse a method that cannot work on this encoder. `grafts` has each one's options."""
    config = encoder.config
    if getattr(config, "is_encoder_decoder", False) or not hasattr(config, "hidden_size"):
        raise KnowgraftError(f"{name} is a {config.model_type} model. Expected a text encoder.")
    causal = keeps_causal and is_causal(encoder)
    used = {hook for graft, own in grafts.items() for hook in METHODS[graft].hooks(own)}
    if used <= {"words"}:
        return Abilities(used, causal=causal)
    found = probe(encoder, causal)
    needed = {hook for graft, own in grafts.items() for hook in _needed(graft, own)}
    if missing := needed - found.hooks:
        usable = [m for m in METHODS if _needed(m, METHODS[m].Options()) <= found.hooks]
        raise KnowgraftError(
            f"The method {method} cannot work with {name}, whose {' and '.join(sorted(missing))} "
            f"cannot be changed from outside. These methods work with it: {listing(usable)}."
        )
    if "attention" in used and found.route == "states":
        log.info(f"{name} takes no bias on its attention, so {method} leaves that part out.")
    return found


def _needed(graft: str, options: Any) -> set[str]:
    kind = METHODS[graft]
    return kind.hooks(options) - ({"attention"} if kind.bias_is_optional else set())


@torch.no_grad()
def probe(encoder: Any, causal: bool = False) -> Abilities:
    was_training = encoder.training
    encoder.eval()
    try:
        with hushed():
            return _probe(encoder, causal)._replace(causal=causal)
    finally:
        encoder.train(was_training)


@contextmanager
def _own_attention_afterwards(encoder: Any) -> Iterator[None]:
    implementation = encoder.config._attn_implementation
    try:
        yield
    finally:
        if encoder.config._attn_implementation != implementation:
            encoder.set_attn_implementation(implementation)


def _probe(encoder: Any, causal: bool) -> Abilities:
    trial, hooks = _Trial(encoder), {"words"}
    if trial.takes_embeddings():
        hooks.add("embeddings")
    if not layers_of(encoder):
        return Abilities(hooks, route="states")
    prepare(encoder, attention=False)
    if trial.takes_states():
        hooks.add("hidden")
        with _own_attention_afterwards(encoder), suppress(ValueError):
            prepare(encoder, attention=True, causal=causal)
            if trial.takes_bias():
                first = trial.first_position()
                more = {"attention"} if first is None else {"attention", "text"}
                return Abilities(hooks | more, first or 0)
    prepare(encoder, attention=False, route="mask")
    route: Route = "mask" if trial.takes_bias() else "states"
    prepare(encoder, attention=False, route=route)
    return Abilities(hooks | {"hidden"} if trial.takes_states() else hooks, route=route)


class _Trial:
    """Two short rows, one of them padded, and the encoder's stock output for them."""

    def __init__(self, encoder: Any) -> None:
        self.encoder, device = encoder, encoder.device
        self.places = torch.arange(_LENGTH, device=device).expand(2, -1)
        self.mask = self.places < torch.tensor([[_LENGTH], [_LENGTH - 2]], device=device)
        self.usual = {"input_ids": 5 + self.places, "attention_mask": self.mask.long()}
        self.stock = encoder(**self.usual).last_hidden_state[self.mask]

    def takes_embeddings(self) -> bool:
        words = self.encoder.get_input_embeddings()(self.usual["input_ids"])
        return self._works(
            *({"input_ids": None, "inputs_embeds": w} for w in (words, words.flip(1)))
        )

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
        """The id of a row's first position, if positions can be given."""
        for first in (0, (self.encoder.config.pad_token_id or 0) + 1):
            if self._works(*({"position_ids": step * self.places + first} for step in (1, 2))):
                return first
        return None

    def _works(self, neutral: dict[str, Any], active: dict[str, Any]) -> bool:
        noise = self._difference(neutral)
        return noise < 1e-4 and self._difference(active) > max(10 * noise, 1e-6)

    def _difference(self, arguments: dict[str, Any]) -> float:
        """From the stock output. NaN if the encoder cannot take these arguments."""
        try:
            output = self.encoder(**self.usual | arguments).last_hidden_state[self.mask]
        except Exception:  # an encoder can refuse in any way
            return float("nan")
        return float((output - self.stock).abs().max() / self.stock.abs().max())
