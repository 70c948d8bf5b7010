"""What a graft asks to be told about a graph. Plain data, so that it is saved with a model."""

from dataclasses import dataclass, field
from typing import Literal

from knowgraft._support.options import option
from knowgraft.linking.mentions import LinkOptions
from knowgraft.retrieval.records import FactOptions

LOWER_LAYERS = "lower-layers"
"""The set of vectors that the lower half of the model's own encoder reads from descriptions."""


@dataclass(frozen=True)
class AddedFactOptions(FactOptions):
    tokens: int = option(64, "The most tokens that the facts add to a row.", low=4)


@dataclass(frozen=True)
class Request:
    """What a graft needs of one graph in each batch. It is plain data, so an export can hold it."""

    link: LinkOptions = field(default_factory=LinkOptions)
    vectors: str | None = None
    """The set of entity vectors: a name, `auto` for the graph's default, or None for none."""
    hops: int = 0
    """How far from the candidates the sub-graph reaches."""
    relations: tuple[str, ...] | None = None
    """The relations of the sub-graph and of `pairs`. None stands for all."""
    max_neighbours: int = 8
    """For each entity and edge type in the sub-graph."""
    pairs: bool = False
    """Whether to list the token pairs whose entities the graph relates."""
    paths: bool = False
    """Whether `pairs` has two-hop paths between the two texts too."""
    nested: bool = False
    """Whether names inside and across mentions count too. Tokens belong to the outer mention."""
    facts: int = 0
    """How many facts of each mention to spell out in tokens."""
    neighbours: int = 0
    """If not 0, the sub-graph comes as tables, with this many neighbours of each entity in all."""
    spacing: int = 0
    """If not 0, a row keeps one mention for this many tokens: marked ones, then the longest."""
    lessons_only: bool = False
    """Whether only the graft's lessons use the graph. The trained model then does without it."""
    words: AddedFactOptions | None = None
    """If given, the facts that bear most on a row are added to it in plain words."""
    words_first: bool = False
    """Whether they come before the text. That is set for a causal model, which reads no later."""
    as_tokens: Literal["none", "entities", "facts"] = "none"
    """The nodes that the graft adds to a row, so that explanations can name them."""


@dataclass(frozen=True)
class ChannelSpec:
    """One graft's view of one graph: its request, and the sizes that the graph gave it."""

    graft: int
    graph: int
    request: Request
    edge_types: tuple[str, ...] = ()
    width: int = 0
    """Of an entity's vector."""
