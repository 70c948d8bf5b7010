"""KnowgraftModel: a PreTrainedModel that the stock Trainer accepts."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedModel
from transformers.initialization import no_init_weights
from transformers.utils import ModelOutput

from knowgraft._support import options, thread_state
from knowgraft._support.files import checksums
from knowgraft.network.config import KnowgraftConfig
from knowgraft.network.encoder_pass import LAYER_HOOKS, ActiveGrafts, encode
from knowgraft.network.features.added_facts import FACT_SEGMENT
from knowgraft.network.features.requests import ChannelSpec
from knowgraft.network.heads import HEADS, Head, pool_spans, pool_windows
from knowgraft.network.injection import ObservedAttention, Route, prepare
from knowgraft.network.methods import METHODS
from knowgraft.network.methods.base import Graft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge
from knowgraft.network.node_head import NodeHead


@dataclass
class KnowgraftOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    last_hidden_state: Tensor | None = None
    """(B, L, model.width), one state for each token. Only a model with no head returns it."""


class KnowgraftModel(PreTrainedModel):
    """An encoder with its grafts and its head, as a transformers model. `wrap` makes one."""

    config_class = KnowgraftConfig
    base_model_prefix = "knowgraft"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _supports_sdpa = True

    def __init__(self, config: KnowgraftConfig, encoder: Any = None) -> None:
        super().__init__(config)
        self.encoder = encoder or AutoModel.from_config(
            AutoConfig.for_model(**config.encoder_config)
        )
        if (pooler := getattr(self.encoder, "pooler", None)) is not None:
            pooler.requires_grad_(False)  # no head reads it
        shape = _encoder_shape(self.encoder, config)
        channels = [options.build(ChannelSpec, values) for values in config.channels]
        self.channel_numbers = [
            [number for number, channel in enumerate(channels) if channel.graft == index]
            for index in range(len(config.grafts))
        ]
        self._lessons_only = {n for n, spec in enumerate(channels) if spec.request.lessons_only}
        self.width = shape.hidden
        self.hooks: set[str] = set()
        grafts: list[Graft] = []
        for entry, numbers in zip(config.grafts, self.channel_numbers, strict=True):
            method = METHODS[entry["name"]]
            graft_options: Any = options.build(method.Options, entry["options"])
            grafts.append(method(graft_options, shape, [channels[n] for n in numbers], self.width))
            self.width = grafts[-1].width
            self.hooks |= method.hooks(graft_options)
        self.grafts = nn.ModuleList(grafts)
        self._summary_width = sum(graft.summary_width for graft in grafts)
        self.head = self._new_head(config.head) if config.head else None

        if self.hooks & LAYER_HOOKS:
            attention = bool(self.hooks & {"attention", "text"})
            route = cast(Route, config.route)
            prepare(self.encoder, attention=attention, route=route, causal=config.causal)
        self._takes_types = "token_type_ids" in inspect.signature(self.encoder.forward).parameters
        self._takes_types &= getattr(self.encoder.config, "type_vocab_size", 0) > 1
        with no_init_weights():  # or post_init would overwrite the grafts' own starting values
            self.post_init()

    def save_pretrained(
        self, save_directory: Any, is_main_process: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        """Save the model as transformers does, and update the folder's checksums."""
        recording = checksums.refreshing(Path(save_directory))
        with recording if is_main_process else nullcontext():
            super().save_pretrained(save_directory, is_main_process, *args, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Verify the folder's checksums, and load the model as transformers does."""
        checksums.verify(Path(pretrained_model_name_or_path))
        kwargs.setdefault("use_kernels", False)  # or a GPU would download them from the hub
        return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    @torch.no_grad()
    def widen_head(self, outputs: int) -> None:
        """Widen the head to `outputs` outputs. The new ones come last, and their weights are 0."""
        assert self.head is not None and self.config.head
        old = self.head.state_dict()
        self.config.outputs = outputs
        self.head = self._new_head(self.config.head).to(self.device)
        for name, weights in self.head.state_dict().items():
            weights.zero_()[: len(old[name])] = old[name]

    @torch.no_grad()
    def init_head_like_plain(self) -> None:
        """Initialise the head as if there were no grafts, so that methods share a seed's weights.

        The weights that read the width which grafts add are left as they are.
        """
        kind = self.config.head
        if self.head is None or kind is None or self.config.node_head:  # a node head starts at 0
            return
        parts = 1 + 2 * self.config.spans  # the number of states that `pool_spans` concatenates
        width = parts * min(self.width, self.encoder.config.hidden_size)
        plain = HEADS[kind](kind, width, 0, self.config.outputs, self.config.pooling)
        current = self.head.state_dict()
        for name, weights in plain.state_dict().items():
            if (target := current.get(name)) is None:
                continue
            if weights.shape[1:] == (width,):
                weights = weights.unflatten(1, (parts, -1))
                target = target.unflatten(1, (parts, -1))
            target[tuple(map(slice, weights.shape))] = weights

    def knowledge_off(self) -> AbstractContextManager[None]:
        """Return a context in which this thread runs the model as if no text had any link."""
        return thread_state.switched_off(self)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        segments: Tensor,
        knowledge: Mapping[str, Tensor] | None = None,
        labels: Tensor | None = None,
        encoder_states: Tensor | None = None,
        trace: dict[str, Any] | None = None,
        windows: Tensor | None = None,
        spans: Tensor | None = None,
    ) -> KnowgraftOutput:
        """Run the model on a batch from `Processor.collate`. With `labels`, return the loss too.

        If `encoder_states` is given, it is used in place of running the (frozen) encoder. A dict
        given as `trace` receives each graft's notes under "notes", the attention before and after
        editing under "attention", and the states that the head reads under "states".
        """
        mask = attention_mask.bool()
        if thread_state.is_off(self):
            mask = mask & (segments != FACT_SEGMENT)
        grafts = cast(Sequence[Graft], self.grafts)
        active = [
            (graft, Inputs(mask, segments, self._graphs(index, knowledge or {}), spans=spans))
            for index, graft in enumerate(grafts)
        ]
        states = encoder_states
        if states is None:
            observed = None if trace is None else trace.setdefault("attention", {})
            states = self._encode(active, input_ids, mask, token_type_ids, observed)
        for graft, inputs in active:
            states = graft.output(states, inputs)
        if trace is not None:
            trace |= {"notes": [inputs.notes for _, inputs in active], "states": states}
        if self.head is None:
            return KnowgraftOutput(last_hidden_state=states)
        summaries = [s for graft, inputs in active if (s := graft.summary(inputs)) is not None]
        if spans is not None:
            states = pool_spans(states, mask, spans, self.config.pooling)
            mask = mask[:, :1]
        logits = self.head(states, mask, torch.cat(summaries, -1) if summaries else None)
        if labels is None:
            return KnowgraftOutput(logits=logits)
        label_logits = self.head.label_logits(logits)
        if windows is not None:
            label_logits = pool_windows(label_logits, windows)
            labels = labels[windows == 0]
        loss = self.head.loss(label_logits, labels, self.config.class_weights)
        return KnowgraftOutput(loss, logits)

    def encoder_states(
        self, batch: Mapping[str, Any], active: ActiveGrafts | None = None
    ) -> Tensor:
        """Return the last layer's (B, L, hidden) states. Only the grafts in `active` act."""
        mask = batch["attention_mask"].bool()
        return self._encode(active or [], batch["input_ids"], mask, batch.get("token_type_ids"))

    def inputs_of(self, graft: Graft, batch: Mapping[str, Any]) -> Inputs:
        """Return what one graft's hooks receive for a batch."""
        graphs = self._graphs(list(self.grafts).index(graft), batch.get("knowledge", {}))
        mask = batch["attention_mask"].bool()
        return Inputs(mask, batch["segments"], graphs, spans=batch.get("spans"))

    def _new_head(self, kind: str) -> Head:
        width = self.width * (1 + 2 * self.config.spans)
        arguments = kind, width, self._summary_width, self.config.outputs, self.config.pooling
        if self.config.node_head:
            return NodeHead(*arguments, self.config.label_width or self.encoder.config.hidden_size)
        return HEADS[kind](*arguments)

    def _encode(
        self,
        active: ActiveGrafts,
        ids: Tensor,
        mask: Tensor,
        types: Tensor | None,
        observed: ObservedAttention | None = None,
    ) -> Tensor:
        hooks = self.hooks if active else set()
        types = types if self._takes_types else None
        first_position = self.config.first_position
        return encode(self.encoder, hooks, active, ids, mask, types, first_position, observed)

    def _graphs(self, graft_index: int, tensors: Mapping[str, Tensor]) -> list[Knowledge]:
        """Split a batch's "CHANNEL.NAME" tensors into the `Knowledge` of one graft's channels."""
        numbers = self.channel_numbers[graft_index]
        prefixes = [f"{number}." for number in numbers if number not in self._lessons_only]
        graphs = [Knowledge(_with_prefix(tensors, prefix)) for prefix in prefixes]
        return [graph.emptied() for graph in graphs] if thread_state.is_off(self) else graphs


def _with_prefix(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def _encoder_shape(encoder: Any, model_config: KnowgraftConfig) -> EncoderShape:
    config = encoder.config
    heads = getattr(config, "num_attention_heads", 0)
    return EncoderShape(
        hidden=config.hidden_size,
        embedding=getattr(config, "embedding_size", None) or config.hidden_size,
        layers=getattr(config, "num_hidden_layers", 0),
        heads=heads,
        causal=model_config.causal,
        takes_bias=model_config.route != "states",
        head_size=getattr(config, "head_dim", None) or config.hidden_size // max(heads, 1),
    )


AutoModel.register(KnowgraftConfig, KnowgraftModel, exist_ok=True)


def as_tensors(batch: Mapping[str, Any], device: Any = None) -> dict[str, Any]:
    """Convert the arrays of a batch, including those in nested dicts, to tensors on a device."""
    return {
        name: as_tensors(value, device)
        if isinstance(value, Mapping)
        else torch.as_tensor(value, device=device)
        for name, value in batch.items()
    }
