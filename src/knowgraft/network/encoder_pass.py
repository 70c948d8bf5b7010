"""One pass of the encoder, with the grafts' hooks in place."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from knowgraft.network.injection import Injection, ObservedAttention, uses_causal_attention
from knowgraft.network.layers.attention import (
    AttentionEdit,
    combine_edits,
    pad_edit,
    visible_matrix,
)
from knowgraft.network.methods.base import ExtraTokens, Graft
from knowgraft.network.methods.inputs import Inputs

ActiveGrafts = list[tuple[Graft, Inputs]]
"""The grafts that act in a pass, each with its inputs."""
LAYER_HOOKS = frozenset({"text", "hidden", "attention"})
"""The hooks that need an `Injection`."""


def encode(
    encoder: Any,
    hooks: set[str],
    active: ActiveGrafts,
    ids: Tensor,
    mask: Tensor,
    types: Tensor | None,
    first_position: int = 0,
    observed: ObservedAttention | None = None,
) -> Tensor:
    """Map (B, L) token ids, mask and type ids to the last layer's (B, L, hidden) states.

    Tokens that grafts add are left out of the result. Their states go to the grafts' notes.
    """
    length = ids.shape[1]
    additions = [(inputs, part) for graft, inputs in active for part in graft.text(inputs)]
    parts = [part for _, part in additions]
    injection = _injection(active, length, parts, observed)
    arguments: dict[str, Any] = {"injection": injection} if hooks & LAYER_HOOKS else {}
    if parts:
        extra = _concatenate(parts)
        _flag_added_tokens(additions, length)
        text_positions = torch.arange(length, device=ids.device).expand_as(ids)
        last = encoder.config.max_position_embeddings - 1 - first_position
        injection.positions = torch.cat([text_positions, extra.positions.clamp(max=last)], 1)
        injection.visible = visible_matrix(mask, extra.owners, extra.groups)
        if uses_causal_attention(encoder):
            injection.visible = injection.visible & _causal_mask(extra, length)
        arguments["position_ids"] = injection.positions + first_position
        mask = torch.cat([mask, extra.groups > 0], 1)
        if types is not None:  # an added token takes the type id of its mention
            types = torch.cat([types, (extra.owners * types[:, None]).amax(2)], 1)
    if types is not None:
        arguments["token_type_ids"] = types
    arguments |= _ids_or_embeddings(encoder, hooks, active, ids, parts)

    states = encoder(attention_mask=mask.long(), **arguments).last_hidden_state
    start = length
    for inputs, part in additions:
        end = start + part.ids.shape[1]
        inputs.notes.setdefault("extra_states", []).append(states[:, start:end])
        start = end
    return states[:, :length]


def _injection(
    active: ActiveGrafts, length: int, parts: list[ExtraTokens], observed: ObservedAttention | None
) -> Injection:
    """Gather the grafts' hooks `hidden` and `attention`, which see only the text's tokens."""
    added = sum(part.ids.shape[1] for part in parts)

    def hidden(layer: int, states: Tensor) -> Tensor:
        for graft, inputs in active:
            if (addition := graft.hidden(layer, states[:, :length], inputs)) is not None:
                states = states + (F.pad(addition, (0, 0, 0, added)) if parts else addition)
        return states

    def attention(layer: int) -> AttentionEdit:
        edit = combine_edits(graft.attention(layer, inputs) for graft, inputs in active)
        return pad_edit(edit, added) if parts else edit

    return Injection(hidden, attention, observed=observed)


def _ids_or_embeddings(
    encoder: Any, hooks: set[str], active: ActiveGrafts, ids: Tensor, parts: list[ExtraTokens]
) -> dict[str, Tensor]:
    """Return the encoder's `input_ids`, or its `inputs_embeds` if a graft supplies vectors."""
    embed = encoder.get_input_embeddings()
    pieces = embed(ids) if "embeddings" in hooks else None
    for _, inputs in active:
        inputs.pieces = pieces
    additions = [a for graft, inputs in active if (a := graft.embeddings(inputs)) is not None]
    if not additions and all(part.vectors is None for part in parts):
        return {"input_ids": torch.cat([ids, *(part.ids for part in parts)], 1) if parts else ids}
    words = embed(ids) if pieces is None else pieces
    if additions:
        words = words + torch.stack(additions).sum(0)
    added = [embed(part.ids) if part.vectors is None else part.vectors for part in parts]
    return {"inputs_embeds": torch.cat([words, *added], 1).to(words.dtype)}


def _causal_mask(extra: ExtraTokens, length: int) -> Tensor:
    """Build the (B, L + F, L + F) mask under which no token sees a later one.

    An added token is as late as the last of its owners that stands at or before its position.
    """
    positions = torch.arange(length, device=extra.ids.device)
    followed = extra.owners & (positions <= extra.positions[..., None])
    times = torch.cat([positions.expand(extra.ids.shape[0], -1), (followed * positions).amax(2)], 1)
    return times[:, None] <= times[:, :, None]


def _flag_added_tokens(additions: list[tuple[Inputs, ExtraTokens]], length: int) -> None:
    """Give each graft the (L + F,) flags of the tokens that it added, as the note "own_tokens"."""
    for inputs, _ in additions:
        flags = [inputs.mask.new_full((p.ids.shape[1],), owner is inputs) for owner, p in additions]
        inputs.notes["own_tokens"] = torch.cat([inputs.mask.new_zeros(length), *flags])


def _concatenate(parts: list[ExtraTokens]) -> ExtraTokens:
    """Concatenate added tokens, and renumber the groups so that no two parts share one."""
    renumbered = [
        part._replace(groups=torch.where(part.groups > 0, part.groups * len(parts) + index, 0))
        for index, part in enumerate(parts)
    ]
    columns = zip(*((p.ids, p.positions, p.groups, p.owners) for p in renumbered), strict=True)
    return ExtraTokens(*(torch.cat(tensors, 1) for tensors in columns))
