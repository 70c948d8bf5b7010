"""Reaching inside a stock encoder, with no copy of its code.

Most encoders pass unknown keyword arguments down to their layers and their attention function.
An `Injection` travels that way, as an argument and not as module state, so that a layer replayed
by activation checkpointing sees the same one. Where an encoder drops such arguments, it is relayed
to the layers' hooks, whose results are a layer's arguments and so are replayed too.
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

from knowgraft.network.layers.attention import AttentionEdit, as_bias, attention_weights, combine

_NAME, _CAUSAL_NAME = "knowgraft", "knowgraft_causal"

Route = Literal["arguments", "mask", "states"]
"""How an injection gets in: as an argument; relayed, with a bias on attention added to the
padding mask, as in MPNet; or relayed, with attention left alone, as in DeBERTa."""


@dataclass
class Injection:
    hidden: Callable[[int, Tensor], Tensor] = lambda layer, states: states
    attention: Callable[[int], AttentionEdit] = lambda layer: AttentionEdit()
    visible: Tensor | None = None
    """(B, L, L) in place of the padding mask, when tokens do not stand at their positions."""
    positions: Tensor | None = None
    observed: dict[int, tuple[Tensor, ...]] | None = None
    """If given, takes each layer's attention before the edit, after it, and from the edit alone."""
    layer: int = 0
    """The layer that it has been handed to."""
    turns: Iterator[int] = field(default_factory=itertools.count)
    """Numbers the layers of one pass, where they are one module, as in ALBERT."""


_relayed: ContextVar[Injection | None] = ContextVar("knowgraft_injection", default=None)


def layers_of(encoder: Any) -> list[nn.Module]:
    """The module of each layer. Where layers share their weights, it recurs."""
    depth = getattr(encoder.config, "num_hidden_layers", 0)
    count = getattr(encoder.config, "num_hidden_groups", depth)
    lists = [m for m in encoder.modules() if isinstance(m, nn.ModuleList) and len(m) == count]
    return [lists[0][layer * count // depth] for layer in range(depth)] if lists else []


def prepare(
    encoder: Any, *, attention: bool, route: Route = "arguments", causal: bool = False
) -> None:
    """Make an encoder heed `injection=`. Without that argument it behaves as before."""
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
        encoder.set_attn_implementation(_CAUSAL_NAME if causal else _NAME)


def is_kept_causal(encoder: Any) -> bool:
    return encoder.config._attn_implementation == _CAUSAL_NAME


def _begin_relay(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    _relayed.set(kwargs.get("injection"))
    return args, {name: value for name, value in kwargs.items() if name != "injection"}


def _end_relay(*_: Any) -> None:
    _relayed.set(None)


def _before_layer(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    route, index = layer.knowgraft_route, layer.knowgraft_layer
    injection = kwargs.get("injection") if route == "arguments" else _relayed.get()
    if injection is None or not args:
        return None
    index = next(injection.turns) if index is None else index
    states, rest = injection.hidden(index, args[0]), list(args[1:])
    if route == "arguments":
        kwargs = kwargs | {"injection": replace(injection, layer=index)}
    elif route == "mask" and (bias := injection.attention(index).bias) is not None:
        rest[0] = bias if rest[0] is None else rest[0] + bias
    return (states, *rest), kwargs


def _attend(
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
    scale = scaling or query.shape[-1] ** -0.5
    injection = injection or Injection()
    if (sharing := query.shape[1] // key.shape[1]) > 1:  # several queries' heads to one key's
        key, value = key.repeat_interleave(sharing, 1), value.repeat_interleave(sharing, 1)
    capped = _capped(query, key, scale, softcap) if softcap else None
    unedited = attention_mask
    if injection.visible is not None and injection.positions is not None:
        attention_mask = injection.visible[:, None]
        if sliding_window:
            distance = (injection.positions[:, :, None] - injection.positions[:, None]).abs()
            attention_mask = attention_mask & (distance < sliding_window)[:, None]

    layer = injection.layer
    edit = combine([_padding(attention_mask), capped, injection.attention(layer)])
    edit = edit.scored(query, key, scale)
    if injection.observed is not None:
        stock = combine([_padding(unedited), capped])
        before, after = (attention_weights(query, key, scale, one) for one in (stock, edit))
        injection.observed[layer] = before, after, attention_weights(query, key, 0.0, edit)

    if edit.factor is None:
        bias = None if edit.bias is None else edit.bias.to(query.dtype)
        output = F.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
    else:
        output = (
            F.dropout(attention_weights(query, key, scale, edit), dropout).to(value.dtype) @ value
        )
    return output.transpose(1, 2).contiguous(), None


def _padding(mask: Tensor | None) -> AttentionEdit:
    """Doubly closed, so that padding stays shut in a row where a graph closes all else."""
    return AttentionEdit(
        2 * as_bias(mask) if mask is not None and mask.dtype == torch.bool else mask
    )


def _capped(query: Tensor, key: Tensor, scale: float, cap: float) -> AttentionEdit:
    """The bias that turns logits into cap tanh(logits / cap), as Gemma 2 has them."""
    logits = query @ key.mT * scale
    return AttentionEdit(cap * torch.tanh(logits / cap) - logits)


def _whole_mask(*args: Any, **kwargs: Any) -> Tensor | None:
    """transformers gives no mask where there is no padding, and leaves causality to the kernel."""
    return sdpa_mask(*args, **kwargs | {"allow_is_causal_skip": False})


# Without a mask function under the same name, transformers would leave padding unmasked. Under
# the first name, which stored models rely on, a causal model sees ahead in a batch with no padding.
for _name, _mask in {_NAME: sdpa_mask, _CAUSAL_NAME: _whole_mask}.items():
    AttentionInterface.register(_name, _attend)
    AttentionMaskInterface.register(_name, _mask)
