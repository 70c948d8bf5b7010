"""One pass of the encoder, with the grafts' hooks in place."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from knowgraft.network.injection import Injection, is_kept_causal
from knowgraft.network.layers.attention import AttentionEdit, combine, extend, fact_mask
from knowgraft.network.methods.base import ExtraTokens, Graft
from knowgraft.network.methods.inputs import Inputs

Views = list[tuple[Graft, Inputs]]
IN_LAYERS = frozenset({"text", "hidden", "attention"})
"""The hooks that need an `Injection`."""


def encode(
    encoder: Any,
    hooks: set[str],
    views: Views,
    ids: Tensor,
    mask: Tensor,
    types: Tensor | None,
    first_position: int = 0,
    observed: dict[int, tuple[Tensor, ...]] | None = None,
) -> Tensor:
    """(B, L, hidden): one state for each of the original tokens."""
    length, added = ids.shape[1], 0
    injection = Injection(observed=observed)
    arguments: dict[str, Any] = {}
    owned = [(inputs, part) for graft, inputs in views for part in graft.text(inputs)]
    if parts := [part for _, part in owned]:
        extra = _joined(parts)
        _flag_own_tokens(owned, length)
        added = extra.ids.shape[1]
        own = torch.arange(length, device=ids.device).expand_as(ids)
        last = encoder.config.max_position_embeddings - 1 - first_position
        injection.positions = torch.cat([own, extra.positions.clamp(max=last)], 1)
        injection.visible = fact_mask(mask, extra.owners, extra.groups)
        if is_kept_causal(encoder):
            injection.visible = injection.visible & _not_later(extra, length)
        arguments["position_ids"] = injection.positions + first_position
        ids, mask = torch.cat([ids, extra.ids], 1), torch.cat([mask, extra.groups > 0], 1)
        if types is not None:  # a fact is of its mention's segment
            types = torch.cat([types, (extra.owners * types[:, None]).amax(2)], 1)

    def padded(addition: Tensor) -> Tensor:
        return F.pad(addition, (0, 0, 0, added)) if parts else addition

    def hidden(layer: int, states: Tensor) -> Tensor:
        for graft, inputs in views:
            if (addition := graft.hidden(layer, states[:, :length], inputs)) is not None:
                states = states + padded(addition)
        return states

    def attention(layer: int) -> AttentionEdit:
        edit = combine(graft.attention(layer, inputs) for graft, inputs in views)
        return extend(edit, added) if parts else edit

    if hooks & IN_LAYERS:
        injection.hidden, injection.attention = hidden, attention
        arguments["injection"] = injection
    embed = encoder.get_input_embeddings()
    pieces = embed(ids[:, :length]) if "embeddings" in hooks else None
    for _, inputs in views:
        inputs.pieces = pieces
    additions = [a for graft, inputs in views if (a := graft.embeddings(inputs)) is not None]
    if additions or any(part.vectors is not None for part in parts):
        words = embed(ids[:, :length]) if pieces is None else pieces
        words = words + torch.stack(additions).sum(0) if additions else words
        others = [embed(part.ids) if part.vectors is None else part.vectors for part in parts]
        arguments["inputs_embeds"] = torch.cat([words, *others], 1).to(words.dtype)
    else:
        arguments["input_ids"] = ids
    if types is not None:
        arguments["token_type_ids"] = types
    states = encoder(attention_mask=mask.long(), **arguments).last_hidden_state
    start = length
    for inputs, part in owned:
        end = start + part.ids.shape[1]
        inputs.notes.setdefault("extra_states", []).append(states[:, start:end])
        start = end
    return states[:, :length]


def _not_later(extra: ExtraTokens, length: int) -> Tensor:
    """(B, L + F, L + F). An extra token happens with the last of its owners that it follows."""
    own = torch.arange(length, device=extra.ids.device)
    followed = extra.owners & (own <= extra.positions[..., None])
    times = torch.cat([own.expand(extra.ids.shape[0], -1), (followed * own).amax(2)], 1)
    return times[:, None] <= times[:, :, None]


def _flag_own_tokens(owned: list[tuple[Inputs, ExtraTokens]], length: int) -> None:
    for inputs, _ in owned:
        flags = [inputs.mask.new_full((p.ids.shape[1],), owner is inputs) for owner, p in owned]
        inputs.notes["own_tokens"] = torch.cat([inputs.mask.new_zeros(length), *flags])


def _joined(parts: list[ExtraTokens]) -> ExtraTokens:
    """Number the groups of different parts apart."""
    apart = [
        part._replace(groups=torch.where(part.groups > 0, part.groups * len(parts) + index, 0))
        for index, part in enumerate(parts)
    ]
    columns = zip(*((p.ids, p.positions, p.groups, p.owners) for p in apart), strict=True)
    return ExtraTokens(*(torch.cat(tensors, 1) for tensors in columns))
