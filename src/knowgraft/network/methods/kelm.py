"""KELM (Lu et al. 2021): an R-GCN, candidate attention and self-matching on top of the encoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.arbiter import Arbiter, believed
from knowgraft.network.layers.candidate_attention import CandidateAttention, Scorer
from knowgraft.network.layers.rgcn import RGCN
from knowgraft.network.layers.self_matching import SelfMatching
from knowgraft.network.methods.base import Graft
from knowgraft.network.methods.inputs import EncoderShape, Inputs

_WORDNET_RELATIONS = ("hypernym", "hyponym", "derivationally_related_form", "instance_hypernym")
_MOST_FULL_MATRICES = 16


@dataclass(frozen=True)
class SubgraphOptions:
    vectors: str = option("auto", "The set of entity vectors.")
    hops: int = option(1, "Hops of the sub-graph, which is also the number of layers.", low=0)
    wordnet_relations: tuple[str, ...] = option(
        _WORDNET_RELATIONS, "The edges to use in a wordnet."
    )
    relations: tuple[str, ...] | None = option(None, "The edges to use elsewhere. All by default.")
    max_neighbours: int = option(8, "For each entity and edge type.", low=1)
    max_candidates: int = option(8, "For each mention.", low=1)
    own_synsets: bool = option(False, "Give a word only the synsets that are named after it.")
    width: int = option(100, "Of an entity's state.", low=1)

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
    scorer: Scorer = option("paper", "Eq. 3, or a bilinear score that depends on the context.")
    trained_sentinel: bool = option(False, "Learn the sentinel's vector rather than fix it at 0.")
    bases: int = option(8, "Basis matrices, for a graph with over 16 edge types.", low=1)
    arbiter: bool = option(False, "Let the graphs' candidates compete, and gate each graph.")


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
            bases = options.bases if types > _MOST_FULL_MATRICES else None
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
        parts, weights = [], []
        for index, graph in enumerate(inputs.graphs):
            entities = self.rgcns[index](graph.vectors, graph.blocks)  # Eq. 1
            candidates, real = graph.per_token(graph.candidates), graph.per_token(graph.priors) > 0
            knowledge, own = self.selectors[index](states, entities, candidates, real)  # Eq. 2, 3
            parts.append(knowledge)
            weights.append(own)
        if self.arbiter is not None:
            linked = torch.stack([graph.linked for graph in inputs.graphs], -1)
            evidence = torch.stack([_odds_against_the_sentinel(own) for own in weights], -1)
            beliefs = self.arbiter(states, inputs.mask, evidence, linked).unbind(-1)
            parts = [part * belief[..., None] for part, belief in zip(parts, beliefs, strict=True)]
            weights = list(map(believed, weights, beliefs))
            inputs.notes["beliefs"] = dict(enumerate(beliefs))
        inputs.notes["weights"] = dict(enumerate(weights))
        return self.matching(torch.cat([states, *parts], dim=-1), inputs.mask)  # Eq. 4


def _odds_against_the_sentinel(weights: Tensor) -> Tensor:
    """Their log is the candidates' scores taken together, on a scale that all graphs share."""
    sentinel = weights[..., 0].float().clamp(1e-6, 1 - 1e-6)
    return (1 - sentinel).log() - sentinel.log()
