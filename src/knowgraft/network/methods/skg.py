"""SKG-style (after Qiu et al. 2019): graph attention over the sub-graph, merged by a gate."""

from torch import Tensor, nn

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.graph_attention import Gate, GraphAttention
from knowgraft.network.methods.base import Graft
from knowgraft.network.methods.inputs import EncoderShape, Inputs
from knowgraft.network.methods.kelm import SubgraphOptions


class Skg(Graft):
    Options = SubgraphOptions

    def __init__(
        self,
        options: SubgraphOptions,
        encoder: EncoderShape,
        channels: list[ChannelSpec],
        width: int,
    ) -> None:
        super().__init__(options, encoder, channels, width)
        self.layers, self.gates = nn.ModuleList(), nn.ModuleList()
        for channel in channels:
            sizes = [channel.width, *[options.width] * channel.request.hops]
            layers = (
                GraphAttention(size, options.width, len(channel.edge_types)) for size in sizes[:-1]
            )
            self.layers.append(nn.ModuleList(layers))
            self.gates.append(Gate(width, sizes[-1]))

    @classmethod
    def request(cls, options: SubgraphOptions, graph: KnowledgeGraph) -> Request:
        return options.request(graph)

    def output(self, states: Tensor, inputs: Inputs) -> Tensor:
        for layers, gate, graph in zip(self.layers, self.gates, inputs.graphs, strict=True):
            nodes = graph.vectors
            for layer, block in zip(layers.children(), graph.blocks, strict=True):
                nodes = layer(nodes, block).tanh()
            states = gate(states, graph.expected(nodes), graph.linked)
        return states
