"""Graft: the base class of every method."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.attention import AttentionEdit
from knowgraft.network.methods.inputs import EncoderShape, Inputs
from knowgraft.network.objectives import Lesson, Material

INSIDE = ("text", "embeddings", "hidden", "attention")
"""The hooks that act inside the encoder."""


@dataclass(frozen=True)
class NoOptions:
    pass


class ExtraTokens(NamedTuple):
    """F tokens to put after each row's text."""

    ids: Tensor
    """(B, F)"""
    positions: Tensor
    """(B, F) where the encoder should take them to stand."""
    groups: Tensor
    """(B, F) tokens with the same number see each other. 0 is padding."""
    owners: Tensor
    """(B, F, L) the tokens of the text that each one sees, and is seen by."""
    vectors: Tensor | None = None
    """(B, F, embedding) in place of the embeddings of `ids`, for tokens that are not words."""


class Graft(nn.Module):
    """Say what you need of a graph in `request`, and override the hooks where you act.

    Hooks keep no state on the module, since activation checkpointing replays them.
    """

    Options: ClassVar[type] = NoOptions
    """A frozen dataclass. Users set its fields with `--set METHOD.FIELD=VALUE` or in a recipe."""
    among_choices: ClassVar[Mapping[str, Any]] = {}
    """The options that have other defaults where the task is to pick one of several choices."""
    reads_word_vectors: ClassVar[bool] = False
    """Whether the files of `--word-vectors` are offered to `request`, as graphs with no edges."""
    reads_unlabelled: ClassVar[bool] = False
    """Whether its lessons have a use for `--unlabelled`."""
    starts_frozen: ClassVar[bool] = True
    """Whether training begins with the encoder frozen, in a model with no hook inside it."""
    bias_is_optional: ClassVar[bool] = False
    """Whether `attention` gives only a bias, which the method does without where it must."""

    def __init__(
        self, options: Any, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ):
        """`channels` has an entry for each graph requested. `width` is that of `output`'s input."""
        super().__init__()
        self.options, self.channels = options, channels
        self.width = width
        """Of the states that `output` returns."""
        self.summary_width = 0
        """Of the vector that `summary` returns."""
        self.keeps_encoder = False
        """Whether the encoder must stay frozen in every stage."""

    @classmethod
    def request(cls, options: Any, graph: KnowledgeGraph) -> Request | None:
        """What to prepare from a graph, or None to leave it unused."""
        return Request(vectors="auto")

    @classmethod
    def hooks(cls, options: Any) -> set[str]:
        """The hooks inside the encoder that are in use."""
        return {name for name in INSIDE if getattr(cls, name) is not getattr(Graft, name)}

    def lessons(self, material: Material) -> list[Lesson]:
        """Stages of the method's own, which come before those of the task."""
        return []

    def text(self, inputs: Inputs) -> list[ExtraTokens]:
        """Tokens to add to the input.

        `inputs.notes["own_tokens"]` then flags them in the longer row. After the last layer they
        are dropped, and `inputs.notes["extra_states"]` has (B, F, hidden) for each item here.
        """
        return []

    def embeddings(self, inputs: Inputs) -> Tensor | None:
        """(B, L, embedding) to add to the word-piece embeddings."""
        return None

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> Tensor | None:
        """(B, L, hidden) to add to the states that enter a layer, counted from 0."""
        return None

    def attention(self, layer: int, inputs: Inputs) -> AttentionEdit | None:
        """A change to a layer's self-attention."""
        return None

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        """Map the last layer's (B, L, d) to (B, L, self.width)."""
        return states

    def summary(self, inputs: Inputs) -> Tensor | None:
        """(B, self.summary_width) about the whole row, for the head."""
        return None


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A projection that starts at zero, so that step 0 is exactly the pretrained encoder."""
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer
