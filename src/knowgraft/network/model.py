"""KnowgraftModel: a PreTrainedModel that the stock Trainer accepts."""

import inspect
from collections.abc import Mapping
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
from knowgraft.network.encoding import IN_LAYERS, Views, encode
from knowgraft.network.features.added_facts import ADDED
from knowgraft.network.features.requests import ChannelSpec
from knowgraft.network.heads import Head, at_spans, head_class, pool_windows
from knowgraft.network.injection import Route, prepare
from knowgraft.network.methods import METHODS
from knowgraft.network.methods.base import Graft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge
from knowgraft.network.node_head import NodeHead


@dataclass
class KnowgraftOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    last_hidden_state: Tensor | None = None
    """(B, L, model.width), one state for each token. Only from a model with no head."""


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
        shape = _shape(self.encoder)._replace(
            causal=config.causal, takes_bias=config.route != "states"
        )
        channels = [options.build(ChannelSpec, values) for values in config.channels]
        self.channel_numbers = [
            [number for number, channel in enumerate(channels) if channel.graft == index]
            for index in range(len(config.grafts))
        ]
        self._lessons_only = {n for n, spec in enumerate(channels) if spec.request.lessons_only}
        self.width, self.hooks = shape.hidden, set[str]()
        grafts: list[Graft] = []
        for entry, numbers in zip(config.grafts, self.channel_numbers, strict=True):
            kind = METHODS[entry["name"]]
            chosen: Any = options.build(
                kind.Options, options.former(kind.Options) | entry["options"]
            )
            grafts.append(kind(chosen, shape, [channels[n] for n in numbers], self.width))
            self.width = grafts[-1].width
            self.hooks |= kind.hooks(chosen)
        self.grafts = nn.ModuleList(grafts)
        self._summary_width = sum(graft.summary_width for graft in grafts)
        self.head = self._new_head(config.head) if config.head else None

        if self.hooks & IN_LAYERS:
            attention, route = bool(self.hooks & {"attention", "text"}), cast(Route, config.route)
            prepare(self.encoder, attention=attention, route=route, causal=config.causal)
        self._takes_types = "token_type_ids" in inspect.signature(self.encoder.forward).parameters
        self._takes_types &= getattr(self.encoder.config, "type_vocab_size", 0) > 1
        with no_init_weights():  # or post_init would overwrite the grafts' own starting values
            self.post_init()

    def save_pretrained(
        self, save_directory: Any, is_main_process: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        """As any model's, and the folder's checksums follow."""
        recording = checksums.refreshing(Path(save_directory), below=False)
        with recording if is_main_process else nullcontext():
            super().save_pretrained(save_directory, is_main_process, *args, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        checksums.verify(Path(pretrained_model_name_or_path))
        return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    @torch.no_grad()
    def widen_head(self, outputs: int) -> None:
        """Add outputs after those that the head has. They start at 0."""
        assert self.head is not None and self.config.head
        old, self.config.outputs = self.head.state_dict(), outputs
        self.head = self._new_head(self.config.head).to(self.device)
        for name, weights in self.head.state_dict().items():
            weights.zero_()[: len(old[name])] = old[name]

    @torch.no_grad()
    def start_head_as_plain(self) -> None:
        """Draw the head's weights as if there were no grafts, so that a seed gives all methods
        the same ones. Those for the width that grafts add stay as they are.
        """
        kind = self.config.head
        if self.head is None or kind is None or self.config.node_head:  # a node head draws none
            return
        parts = 1 + 2 * self.config.spans  # the head reads so many states, side by side
        width = parts * min(self.width, self.encoder.config.hidden_size)
        plain = head_class(kind)(kind, width, 0, self.config.outputs, self.config.pooling)
        own = self.head.state_dict()
        for name, weights in plain.state_dict().items():
            if (target := own.get(name)) is None:
                continue
            if weights.shape[1:] == (width,):
                weights, target = (each.unflatten(1, (parts, -1)) for each in (weights, target))
            target[tuple(map(slice, weights.shape))] = weights

    def knowledge_off(self) -> AbstractContextManager[None]:
        """In this thread, run as if nothing in the text were in any graph."""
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
        """Take a batch from `Processor.collate`.

        `encoder_states` stand in for running a frozen encoder. A dict given as `trace` receives
        each graft's notes under "notes", attention before and after editing under "attention", and
        the states that the head reads under "states".
        """
        mask = attention_mask.bool()
        if thread_state.is_off(self):
            mask = mask & (segments != ADDED)
        views = self._views(mask, segments, knowledge or {}, spans)
        states = encoder_states
        if states is None:
            types = token_type_ids if self._takes_types else None
            observed = None if trace is None else trace.setdefault("attention", {})
            first = self.config.first_position
            states = encode(
                self.encoder, self.hooks, views, input_ids, mask, types, first, observed
            )
        for graft, inputs in views:
            states = graft.output(states, inputs)
        if trace is not None:
            trace |= {"notes": [inputs.notes for _, inputs in views], "states": states}
        if self.head is None:
            return KnowgraftOutput(last_hidden_state=states)
        summaries = [s for graft, inputs in views if (s := graft.summary(inputs)) is not None]
        if spans is not None:
            states, mask = at_spans(states, mask, spans, self.config.pooling), mask[:, :1]
        logits = self.head(states, mask, torch.cat(summaries, -1) if summaries else None)
        if labels is None:
            return KnowgraftOutput(logits=logits)
        judged = self.head.label_logits(logits)
        if windows is not None:
            judged, labels = pool_windows(judged, windows), labels[windows == 0]
        return KnowgraftOutput(self.head.loss(judged, labels, self.config.class_weights), logits)

    def encoder_states(self, batch: Mapping[str, Any], views: Views | None = None) -> Tensor:
        """The last layer's states, with no graft inside the encoder but those of `views`."""
        types = batch["token_type_ids"] if self._takes_types else None
        ids, mask, first = (
            batch["input_ids"],
            batch["attention_mask"].bool(),
            self.config.first_position,
        )
        hooks = self.hooks if views else set()
        return encode(self.encoder, hooks, views or [], ids, mask, types, first)

    def inputs_of(self, graft: Graft, batch: Mapping[str, Any]) -> Inputs:
        """One graft's view of a batch."""
        numbers = self.channel_numbers[list(self.grafts).index(graft)]
        graphs = self._graphs(numbers, batch.get("knowledge", {}))
        return Inputs(
            batch["attention_mask"].bool(), batch["segments"], graphs, spans=batch.get("spans")
        )

    def _new_head(self, kind: str) -> Head:
        width = self.width * (1 + 2 * self.config.spans)
        sizes, pooling = (width, self._summary_width, self.config.outputs), self.config.pooling
        if self.config.node_head:
            return NodeHead(kind, *sizes, pooling, self.encoder.config.hidden_size)
        return head_class(kind)(kind, *sizes, pooling)

    def _views(
        self,
        mask: Tensor,
        segments: Tensor,
        tensors: Mapping[str, Tensor],
        spans: Tensor | None = None,
    ) -> Views:
        return [
            (graft, Inputs(mask, segments, self._graphs(numbers, tensors), spans=spans))  # type: ignore[misc]
            for graft, numbers in zip(self.grafts, self.channel_numbers, strict=True)
        ]

    def _graphs(self, numbers: list[int], tensors: Mapping[str, Tensor]) -> list[Knowledge]:
        prefixes = [f"{number}." for number in numbers if number not in self._lessons_only]
        found = [
            Knowledge({k.removeprefix(own): v for k, v in tensors.items() if k.startswith(own)})
            for own in prefixes
        ]
        return [graph.emptied() for graph in found] if thread_state.is_off(self) else found


def _shape(encoder: Any) -> EncoderShape:
    config = encoder.config
    heads = getattr(config, "num_attention_heads", 0)
    return EncoderShape(
        hidden=config.hidden_size,
        embedding=getattr(config, "embedding_size", None) or config.hidden_size,
        layers=getattr(config, "num_hidden_layers", 0),
        heads=heads,
        head_size=getattr(config, "head_dim", None) or config.hidden_size // max(heads, 1),
    )


AutoConfig.register(KnowgraftConfig.model_type, KnowgraftConfig, exist_ok=True)
AutoModel.register(KnowgraftConfig, KnowgraftModel, exist_ok=True)


def as_tensors(batch: Mapping[str, Any], device: Any = None) -> dict[str, Any]:
    return {
        name: as_tensors(value, device)
        if isinstance(value, Mapping)
        else torch.as_tensor(value, device=device)
        for name, value in batch.items()
    }
