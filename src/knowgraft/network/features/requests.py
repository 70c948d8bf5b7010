"""What a graft needs from a graph. These are plain data, and are saved with a model."""

from dataclasses import dataclass, field
from typing import Literal

from knowgraft._support.options import option
from knowgraft.linking.mentions import LinkOptions
from knowgraft.retrieval.records import FactOptions

LOWER_LAYERS = "lower-layers"
"""The name of the vectors that the lower half of the model's encoder computes from descriptions."""


@dataclass(frozen=True)
class AddedFactOptions(FactOptions):
    tokens: int = option(64, "The maximum number of tokens that facts add to an input.", low=4)


@dataclass(frozen=True)
class Request:
    """What each batch must hold about one graph. It is plain data, so an export can keep it."""

    link: LinkOptions = field(default_factory=LinkOptions)
    vectors: str | None = None
    """The set of entity vectors: a name, `auto` for the graph's default, or None for none."""
    hops: int = 0
    """How many hops the sub-graph reaches from the candidates."""
    relations: tuple[str, ...] | None = None
    """The relations of the sub-graph and of `pairs`. None stands for all."""
    max_neighbours: int = 8
    """The most neighbours in the sub-graph, for each entity and edge type."""
    pairs: bool = False
    """Whether to list the token pairs whose entities the graph relates."""
    paths: bool = False
    """Whether `pairs` also lists two-hop paths between the two texts."""
    nested: bool = False
    """Whether names inside and across mentions are linked too. Tokens go to the outer mention."""
    facts: int = 0
    """How many facts of each mention to write out as tokens."""
    neighbours: int = 0
    """If not 0, the sub-graph comes as tables, with up to this many neighbours for each entity."""
    spacing: int = 0
    """If not 0, a row keeps one mention per this many tokens: marked ones, then the longest."""
    lessons_only: bool = False
    """Whether only the graft's lessons use the graph, so that the trained model does not need it.
    """
    words: AddedFactOptions | None = None
    """If given, the facts that are most relevant to a row are added to it as text."""
    words_first: bool = False
    """Whether those facts come before the text. It is set for a causal model, which cannot attend
    to later tokens.
    """
    as_tokens: Literal["none", "entities", "facts"] = "none"
    """Which nodes the graft adds to a row as tokens, so that explanations can name them."""
    mends_spelling: bool = False
    """Whether exact linking also finds names with a misspelt word."""
    window: int = 0
    """If not 0, the model learnt from short texts alone. A longer text is read in windows of this
    many tokens, and each counts by how much the graph changes its answer.
    """


@dataclass(frozen=True)
class ChannelSpec:
    """One graft's request for one graph, with that graph's edge types and vector width."""

    graft: int
    graph: int
    request: Request
    edge_types: tuple[str, ...] = ()
    width: int = 0
    """The width of an entity's vector, or 0 if the request has no vectors."""
