"""KELM (Lu et al. 2021): an R-GCN, candidate attention and self-matching on top of the encoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.arbiter import Arbiter, scale_by_belief
from knowgraft.network.layers.kelm_candidate_attention import CandidateAttention, Scorer
from knowgraft.network.layers.rgcn import RGCN
from knowgraft.network.layers.self_matching import SelfMatching
from knowgraft.network.methods.base import VECTORS_HELP, Graft
from knowgraft.network.methods.inputs import EncoderShape, Inputs, arbitrate

_WORDNET_RELATIONS = ("hypernym", "hyponym", "derivationally_related_form", "instance_hypernym")
_MAX_TYPES_WITHOUT_BASES = 16


@dataclass(frozen=True)
class SubgraphOptions:
    vectors: str = option("auto", VECTORS_HELP)
    hops: int = option(1, "The depth of the sub-graph. Each hop adds one graph layer.", low=0)
    wordnet_relations: tuple[str, ...] = option(
        _WORDNET_RELATIONS, "The relations to follow in a wordnet."
    )
    relations: tuple[str, ...] | None = option(
        None, "The relations to follow in other graphs. By default, all."
    )
    max_neighbours: int = option(8, "The most neighbours for each entity and edge type.", low=1)
    max_candidates: int = option(8, "The most candidates for each mention.", low=1)
    own_synsets: bool = option(False, "Give a word only the synsets that are named after it.")
    width: int = option(100, "The width of an entity's state.", low=1)

    def request(self, graph: KnowledgeGraph) -> Request:
        kind = graph.about.kind
        return Request(
            LinkOptions(self.max_candidates, own_synsets=self.own_synsets),
            self.vectors,
            hops=0 if kind == "nell" else self.hops,  # NELL is a look-up from names to categories
            relations=self.wordnet_relations if kind == "wordnet" else self.relations,
            max_neighbours=self.max_neighbours,
        )


@dataclass(frozen=True)
class KelmOptions(SubgraphOptions):
    own_synsets: bool = option(True, "Give a word only the synsets that are named after it.")
    scorer: Scorer = option(
        "paper", "How to score candidates. Only bilinear lets the context reorder them."
    )
    trained_sentinel: bool = option(False, "Learn the sentinel's vector rather than fix it at 0.")
    bases: int = option(
        8, "The number of basis matrices, for a graph with over 16 edge types.", low=1
    )
    arbiter: bool = option(False, "Learn which graph to trust where several link the same words.")


class Kelm(Graft):
    Options = KelmOptions

    def __init__(
        self, options: KelmOptions, encoder: EncoderShape, channels: list[ChannelSpec], width: int
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.rgcns, self.selectors = nn.ModuleList(), nn.ModuleList()
        enriched = width
        for channel in channels:
            types, hops = len(channel.edge_types), channel.request.hops
            bases = options.bases if types > _MAX_TYPES_WITHOUT_BASES else None
            size = options.width if hops else channel.width
            self.rgcns.append(RGCN(channel.width, size, types, hops, bases))
            self.selectors.append(
                CandidateAttention(width, size, options.scorer, options.trained_sentinel)
            )
            enriched += size
        self.matching = SelfMatching(enriched)
        self.width = 6 * enriched
        self.arbiter = Arbiter(width, len(channels), encoder.causal) if options.arbiter else None

    @classmethod
    def request(cls, options: KelmOptions, graph: KnowledgeGraph) -> Request:
        return options.request(graph)

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        """Map (B, L, d) states to (B, L, 6 (d + the sum of the graphs' widths))."""
        parts, weights = [], []
        for rgcn, selector, graph in zip(self.rgcns, self.selectors, inputs.graphs, strict=True):
            entities = rgcn(graph.vectors, graph.blocks)  # Eq. 1
            candidates = graph.per_token(graph.candidates)
            is_candidate = graph.per_token(graph.priors) > 0
            knowledge, alphas = selector(states, entities, candidates, is_candidate)  # Eq. 2, 3
            parts.append(knowledge)
            weights.append(alphas)
        if self.arbiter is not None:
            evidence = [_candidate_log_odds(alphas) for alphas in weights]
            beliefs = arbitrate(self.arbiter, states, inputs, evidence)
            parts = [part * belief[..., None] for part, belief in zip(parts, beliefs, strict=True)]
            weights = list(map(scale_by_belief, weights, beliefs))
        inputs.notes["weights"] = dict(enumerate(weights))
        enriched = torch.cat([states, *parts], dim=-1)  # Eq. 4
        return self.matching(enriched, inputs.mask)  # section 3.2.4


def _candidate_log_odds(weights: Tensor) -> Tensor:
    """Map (B, L, 1 + C) weights to the (B, L) log odds of the candidates against the sentinel.

    This is the candidates' joint score, on a scale that all graphs share.
    """
    sentinel = weights[..., 0].float().clamp(1e-6, 1 - 1e-6)
    return (1 - sentinel).log() - sentinel.log()
