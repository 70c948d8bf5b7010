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

ENCODER_HOOKS = ("text", "embeddings", "hidden", "attention")
"""The hooks that act inside the encoder."""
VECTORS_HELP = "The entity vectors: distmult, text, or the name of an imported set."


@dataclass(frozen=True)
class NoOptions:
    pass


class ExtraTokens(NamedTuple):
    """F tokens to append to each row's text."""

    ids: Tensor
    """(B, F) the token ids."""
    positions: Tensor
    """(B, F) the position that the encoder gives each token."""
    groups: Tensor
    """(B, F) group numbers. Tokens in the same group see each other, and 0 is padding."""
    owners: Tensor
    """(B, F, L) the tokens of the text that each added token sees, and is seen by."""
    vectors: Tensor | None = None
    """(B, F, embedding) to replace the embeddings of `ids`, for tokens that are not words."""


class Graft(nn.Module):
    """The base class of a method: a module that adds a graph's knowledge to an encoder.

    Override `request` to say what you need from a graph. Then override any of the hooks `text`,
    `embeddings`, `hidden`, `attention`, `output` and `summary`. In their shapes, B is the number of
    rows in a batch, and L the number of tokens in a row.

    Hooks must keep no state on the module, since activation checkpointing replays them. Use
    `inputs.notes` to pass a value from one hook to another.
    """

    Options: ClassVar[type] = NoOptions
    """A frozen dataclass. Users set its fields with `--set METHOD.FIELD=VALUE` or in a recipe."""
    among_choices: ClassVar[Mapping[str, Any]] = {}
    """Defaults that replace those of `Options` in a multiple-choice task."""
    reads_word_vectors: ClassVar[bool] = False
    """Whether the files of `--word-vectors` are offered to `request`, as graphs with no edges."""
    reads_unlabelled: ClassVar[bool] = False
    """Whether the graft's lessons use the texts of `--unlabelled`."""
    starts_frozen: ClassVar[bool] = True
    """Whether training begins with the encoder frozen, if the model has no hook inside it."""
    bias_is_optional: ClassVar[bool] = False
    """Whether `attention` returns only a bias, which can be left out if the encoder takes none."""

    def __init__(
        self, options: Any, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ):
        """`channels` has an entry for each requested graph. `output` gets states of `width`."""
        super().__init__()
        self.options, self.channels = options, channels
        self.width = width
        """The width of the states that `output` returns."""
        self.summary_width = 0
        """The width of the vector that `summary` returns."""
        self.keeps_encoder = False
        """Whether the encoder must stay frozen in every stage."""

    @classmethod
    def request(cls, options: Any, graph: KnowledgeGraph) -> Request | None:
        """Return what each batch must hold about a graph, or None to leave the graph unused."""
        return Request(vectors="auto")

    @classmethod
    def hooks(cls, options: Any) -> set[str]:
        """Return the names of the hooks that the graft uses inside the encoder."""
        return {name for name in ENCODER_HOOKS if getattr(cls, name) is not getattr(Graft, name)}

    def lessons(self, material: Material) -> list[Lesson]:
        """Return the graft's training stages, which run before those of the task."""
        return []

    def text(self, inputs: Inputs) -> list[ExtraTokens]:
        """Return tokens to append to the input.

        `inputs.notes["own_tokens"]` then flags them in the longer row. They are dropped after the
        last layer, and `inputs.notes["extra_states"]` gets (B, F, hidden) states for each item that
        was returned.
        """
        return []

    def embeddings(self, inputs: Inputs) -> Tensor | None:
        """Return (B, L, embedding) to add to the word-piece embeddings, or None."""
        return None

    def hidden(self, layer: int, states: Tensor, inputs: Inputs) -> Tensor | None:
        """Return (B, L, hidden) to add to the input of a layer, or None. Layers count from 0."""
        return None

    def attention(self, layer: int, inputs: Inputs) -> AttentionEdit | None:
        """Return a change to a layer's self-attention, or None."""
        return None

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        """Map the last layer's (B, L, d) to (B, L, self.width)."""
        return states

    def summary(self, inputs: Inputs) -> Tensor | None:
        """Return (B, self.summary_width) features of each whole row for the head, or None."""
        return None
