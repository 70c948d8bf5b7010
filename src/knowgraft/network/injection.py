"""Change a stock encoder's hidden states and attention, without copying its code.

Most encoders pass unknown keyword arguments down to their layers and their attention function. An
`Injection` travels that way, as an argument and not as module state, so that a layer replayed by
activation checkpointing sees the same one. Where an encoder drops such arguments, a context
variable relays it to the layers' pre-hooks. Their results become a layer's arguments, and so are
replayed too.
"""

import itertools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

from knowgraft.network.layers.attention import (
    AttentionEdit,
    as_bias,
    attention_weights,
    combine_edits,
)

_IMPLEMENTATION = "knowgraft"
_CAUSAL_IMPLEMENTATION = "knowgraft_causal"

ObservedAttention = dict[int, tuple[Tensor, ...]]
"""Each layer's (B, heads, L, L) attention: before the edit, after it, and from the edit alone."""

Route = Literal["arguments", "mask", "states"]
"""How an injection reaches the layers.

- `arguments`: as a keyword argument.
- `mask`: relayed, with the bias on attention added to the padding mask, as in MPNet.
- `states`: relayed, with attention left unchanged, as in DeBERTa.
"""


@dataclass
class Injection:
    """The changes to make during one forward pass of the encoder."""

    hidden: Callable[[int, Tensor], Tensor] = lambda layer, states: states
    """Maps a layer's number and its (B, L, hidden) input to the input that it gets instead."""
    attention: Callable[[int], AttentionEdit] = lambda layer: AttentionEdit()
    """Maps a layer's number to the change in its self-attention."""
    visible: Tensor | None = None
    """(B, L, L) to replace the padding mask, when tokens have been added after the text."""
    positions: Tensor | None = None
    """(B, L) the position of each token, when tokens have been added after the text."""
    observed: ObservedAttention | None = None
    """If given, it is filled with each layer's attention."""
    layer: int = 0
    """The number of the layer that has received this injection."""
    layer_counter: Iterator[int] = field(default_factory=itertools.count)
    """Numbers the layers of one pass when they are all the same module, as in ALBERT."""


_relayed: ContextVar[Injection | None] = ContextVar("knowgraft_injection", default=None)


def layers_of(encoder: Any) -> list[nn.Module]:
    """Return the module of each layer. Layers that share their weights repeat the same module."""
    depth = getattr(encoder.config, "num_hidden_layers", 0)
    count = getattr(encoder.config, "num_hidden_groups", depth)
    lists = [m for m in encoder.modules() if isinstance(m, nn.ModuleList) and len(m) == count]
    return [lists[0][layer * count // depth] for layer in range(depth)] if lists else []


def prepare(
    encoder: Any, *, attention: bool, route: Route = "arguments", causal: bool = False
) -> None:
    """Make an encoder accept `injection=`. Without that argument it behaves as before."""
    layers = layers_of(encoder)
    is_shared = len(set(layers)) < len(layers)
    for index, layer in enumerate(layers):
        if not hasattr(layer, "knowgraft_layer"):
            layer.register_forward_pre_hook(_before_layer, with_kwargs=True)
        vars(layer).update(knowgraft_layer=None if is_shared else index, knowgraft_route=route)
    if route != "arguments" and not hasattr(encoder, "knowgraft_relays"):
        encoder.knowgraft_relays = True
        encoder.register_forward_pre_hook(_begin_relay, with_kwargs=True)
        encoder.register_forward_hook(_end_relay, always_call=True)
    if attention and route == "arguments":
        encoder.set_attn_implementation(_CAUSAL_IMPLEMENTATION if causal else _IMPLEMENTATION)


def uses_causal_attention(encoder: Any) -> bool:
    """Return whether `prepare` gave the encoder the attention that never looks ahead."""
    return encoder.config._attn_implementation == _CAUSAL_IMPLEMENTATION


def _begin_relay(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    _relayed.set(kwargs.get("injection"))
    return args, {name: value for name, value in kwargs.items() if name != "injection"}


def _end_relay(*_: Any) -> None:
    _relayed.set(None)


def _before_layer(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Apply the injection to a layer's arguments. This is the layer's forward pre-hook."""
    route, index = layer.knowgraft_route, layer.knowgraft_layer
    injection = kwargs.get("injection") if route == "arguments" else _relayed.get()
    if injection is None or not args:
        return None
    index = next(injection.layer_counter) if index is None else index
    states = injection.hidden(index, args[0])
    rest = list(args[1:])  # on the route "mask", the padding mask comes first
    if route == "arguments":
        kwargs = kwargs | {"injection": replace(injection, layer=index)}
    elif route == "mask" and (bias := injection.attention(index).bias) is not None:
        rest[0] = bias if rest[0] is None else rest[0] + bias
    return (states, *rest), kwargs


def _edited_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    injection: Injection | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Compute attention under the injection's edit, for transformers' `AttentionInterface`.

    `query`, `key` and `value` are (B, heads, L, d), and the output is (B, L, heads, d).
    """
    scale = scaling or query.shape[-1] ** -0.5
    injection = injection or Injection()
    if (groups := query.shape[1] // key.shape[1]) > 1:  # grouped-query attention
        key, value = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1)
    capped = _softcap_bias(query, key, scale, softcap) if softcap else None
    stock_mask = attention_mask
    if injection.visible is not None and injection.positions is not None:
        attention_mask = injection.visible[:, None]
        if sliding_window:
            distance = (injection.positions[:, :, None] - injection.positions[:, None]).abs()
            attention_mask = attention_mask & (distance < sliding_window)[:, None]

    layer = injection.layer
    edit = combine_edits([_padding_bias(attention_mask), capped, injection.attention(layer)])
    edit = edit.with_scores_as_bias(query, key, scale)
    if injection.observed is not None:
        stock = combine_edits([_padding_bias(stock_mask), capped])
        injection.observed[layer] = (
            attention_weights(query, key, scale, stock),
            attention_weights(query, key, scale, edit),
            attention_weights(query, key, 0.0, edit),
        )

    if edit.factor is None:
        bias = None if edit.bias is None else edit.bias.to(query.dtype)
        output = F.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
    else:
        weights = attention_weights(query, key, scale, edit)
        output = F.dropout(weights, dropout).to(value.dtype) @ value
    return output.transpose(1, 2).contiguous(), None


def _padding_bias(mask: Tensor | None) -> AttentionEdit:
    if mask is None or mask.dtype != torch.bool:
        return AttentionEdit(mask)
    # Doubled, so that padding stays masked in a row where a graph masks every other token.
    return AttentionEdit(2 * as_bias(mask))


def _softcap_bias(query: Tensor, key: Tensor, scale: float, cap: float) -> AttentionEdit:
    """Return the bias that turns logits into cap tanh(logits / cap), as in Gemma 2."""
    logits = query @ key.mT * scale
    return AttentionEdit(cap * torch.tanh(logits / cap) - logits)


def _explicit_causal_mask(*args: Any, **kwargs: Any) -> Tensor | None:
    """Build the mask even with no padding, where transformers leaves causality to the kernel."""
    return sdpa_mask(*args, **kwargs | {"allow_is_causal_skip": False})


# Without a mask function under the same name, transformers would leave padding unmasked. Under
# the first name, which stored models rely on, a causal model sees ahead in a batch with no padding.
AttentionInterface.register(_IMPLEMENTATION, _edited_attention)
AttentionMaskInterface.register(_IMPLEMENTATION, sdpa_mask)
AttentionInterface.register(_CAUSAL_IMPLEMENTATION, _edited_attention)
AttentionMaskInterface.register(_CAUSAL_IMPLEMENTATION, _explicit_causal_mask)
