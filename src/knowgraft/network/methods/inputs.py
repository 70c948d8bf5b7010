"""What a graft receives: the sizes of the encoder, and the graphs' tensors for each batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from knowgraft.network.layers.arbiter import Arbiter
from knowgraft.network.layers.rgcn import Block


class EncoderShape(NamedTuple):
    """The sizes and properties of the encoder that a graft is built for."""

    hidden: int
    embedding: int
    layers: int
    heads: int
    causal: bool = False
    """Whether a token sees only those before it. Then a graft should not reveal later tokens."""
    takes_bias: bool = True
    """Whether its attention can be changed. See `Graft.bias_is_optional`."""
    head_size: int = 0
    """The width of one head's queries, which in Qwen and Gemma is not `hidden / heads`."""


class Knowledge:
    """One graph's tensors for a batch of B rows of L tokens, with up to M mentions in a row.

    Mention 0 and node 0 are padding: they have no candidates and a vector of zeros.
    """

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self._tensors = tensors
        self.mention = tensors["mention"]
        """(B, L) the mention that each token is in, from 1 to M, or 0."""
        self.priors = tensors["priors"]
        """(B, 1 + M, C) the candidates' priors, likeliest first, and 0 for padding."""

    @property
    def linked(self) -> Tensor:
        """(B, L) whether a token is in a mention."""
        return self.mention > 0

    @property
    def candidates(self) -> Tensor:
        """(B, 1 + M, C) rows of `vectors`. Needs `Request.vectors`."""
        return self._tensors["candidates"]

    @property
    def entities(self) -> Tensor:
        """(B, 1 + M) the likeliest of each mention's `candidates`."""
        return self.candidates[..., 0]

    @property
    def covers(self) -> Tensor:
        """(B, 1 + M, L) whether a token is in a mention."""
        return (self._numbers[:, None] == self.mention[:, None]) & self.linked[:, None]

    @property
    def real(self) -> Tensor:
        """(B, 1 + M) whether a mention has tokens."""
        return self.covers.any(2)

    @property
    def slots(self) -> Tensor:
        """(B, 1 + M) the real mentions and mention 0: a mask for attention that is never empty."""
        return self.real | (self._numbers == 0)

    @property
    def _numbers(self) -> Tensor:
        return torch.arange(self.priors.shape[1], device=self.priors.device)

    @property
    def neighbours(self) -> Tensor:
        """(N, n) each node's neighbours, as rows of `vectors`. Needs `Request.neighbours`."""
        return self._tensors["neighbours"]

    @property
    def relations(self) -> Tensor:
        """(N, n) the edge types that lead to `neighbours`."""
        return self._tensors["relations"]

    @property
    def vectors(self) -> Tensor:
        """(N, width) the batch's distinct candidates, and then their neighbours."""
        return self._tensors["vectors"]

    @property
    def blocks(self) -> list[Block]:
        """The sub-graph, as the edges of one layer for each of `Request.hops`."""
        hops = sum(name.startswith("edges_") for name in self._tensors)
        parts = ("edges", "weights", "targets")
        return [Block(*(self._tensors[f"{part}_{hop}"] for part in parts)) for hop in range(hops)]

    @property
    def pairs(self) -> tuple[Tensor, Tensor]:
        """(4, P) row, token, other token and kind, with (P,) weights. Needs `Request.pairs`."""
        return self._tensors["pairs"], self._tensors["pair_weights"]

    @property
    def paths(self) -> Tensor:
        """(B, 14) features of the paths between the two texts. Needs `Request.paths`."""
        return self._tensors["paths"]

    @property
    def facts(self) -> Tensor:
        """(4, B, F) token id, mention, fact and position. Needs `Request.facts`."""
        return self._tensors["facts"]

    def per_token(self, by_mention: Tensor) -> Tensor:
        """Map (B, 1 + M, d) to (B, L, d): each token takes its mention's values."""
        return by_mention.gather(1, self.mention[..., None].expand(-1, -1, by_mention.shape[2]))

    def per_mention(self, by_token: Tensor) -> Tensor:
        """Map (B, L, d) to (B, 1 + M, d): each mention takes the mean of its tokens."""
        covers = self.covers.to(by_token.dtype)
        return covers / covers.sum(2, keepdim=True).clamp(min=1) @ by_token

    def expected(self, nodes: Tensor) -> Tensor:
        """Map (N, d) to (B, L, d): the mean over a token's candidates, weighted by their priors."""
        chosen = torch.nn.functional.embedding(self.candidates, nodes)
        return self.per_token((self.priors[:, :, None] @ chosen).squeeze(2))

    def replaced(self, **tensors: Tensor) -> "Knowledge":
        """Return a copy in which these tensors are replaced."""
        return Knowledge({**self._tensors, **tensors})

    def masked(self, mentions: Tensor) -> "Knowledge":
        """Return a copy in which the mentions flagged in (B, 1 + M) have only node 0."""
        return self.replaced(candidates=self.candidates.masked_fill(mentions[..., None], 0))

    def emptied(self) -> "Knowledge":
        """Return the same batch as if nothing in it had been linked."""
        kept = ("edges", "weights", "targets", "vectors")
        return Knowledge(
            {
                name: tensor if name.startswith(kept) else torch.zeros_like(tensor)
                for name, tensor in self._tensors.items()
            }
        )


@dataclass
class Inputs:
    """What one graft's hooks receive in one forward pass."""

    mask: Tensor
    """(B, L) False at padding."""
    segments: Tensor
    """(B, L) 0 for a special token, otherwise 1 or 2: which text the token is from."""
    graphs: list[Knowledge]
    """The tensors of each graph, in the order of the graft's channels."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Values that one hook leaves for another. Explanations show two of them, which are dicts keyed
    by a graph's index in `graphs`. "weights" holds the (B, L, 1 + C) weights of the sentinel and
    the candidates, and "beliefs" holds the (B, L) belief in the graph.
    """
    pieces: Tensor | None = None
    """(B, L, embedding) the word-piece embeddings. They are set before the hook `embeddings`."""
    spans: Tensor | None = None
    """(B, S, 2) the first token of each marked span, and the one after its last. S is 1 for
    `typing` and 2 for `relation`. An unlabelled text in a method's lesson has (0, 0).
    """


def arbitrate(
    arbiter: Arbiter, states: Tensor, inputs: Inputs, evidence: list[Tensor]
) -> tuple[Tensor, ...]:
    """Map each graph's (B, L) evidence to a (B, L) belief in it, and note the beliefs."""
    linked = torch.stack([graph.linked for graph in inputs.graphs], -1)
    beliefs = arbiter(states, inputs.mask, torch.stack(evidence, -1), linked).unbind(-1)
    inputs.notes["beliefs"] = dict(enumerate(beliefs))
    return beliefs
