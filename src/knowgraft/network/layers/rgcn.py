"""KELM's Eq. 1: the relational graph convolution (R-GCN) of Schlichtkrull et al. 2018."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Block(NamedTuple):
    """The edges that one layer reads."""

    edges: Tensor
    """(3, E) source, relation and target."""
    weights: Tensor
    """(E,) one over the number of the target's neighbours under that relation."""
    targets: Tensor
    """(targets,) the nodes to update, which are always the first ones: 0, 1, 2 and so on."""


class RGCNLayer(nn.Module):
    """Update each node i from its neighbours N_r(i) under each relation r.

        s_i' = W_0 s_i + sum_r W_r mean(s_j for j in N_r(i))    (Eq. 1, with a self-loop W_0)

    W_0 is `own`, and `neighbours` holds all the W_r. Neighbours are summed before they are
    multiplied, so all relations take one matrix product. With `bases`, each W_r is a learned
    mixture of that many shared matrices.
    """

    def __init__(self, inputs: int, outputs: int, relations: int, bases: int | None = None) -> None:
        super().__init__()
        self.slots = bases or max(relations, 1)
        self.own = nn.Linear(inputs, outputs, bias=False)
        self.neighbours = nn.Linear(self.slots * inputs, outputs, bias=False)
        self.mixtures = nn.Parameter(torch.randn(relations, bases)) if bases else None

    def forward(self, nodes: Tensor, block: Block) -> Tensor:
        """Map (N, inputs) to (targets, outputs)."""
        sources, relations, targets = block.edges.unbind()
        count = block.targets.shape[0]
        self_loop = self.own(nodes.index_select(0, block.targets))
        weights = block.weights.to(nodes.dtype)
        if self.mixtures is None:
            bags = targets * self.slots + relations
            sums = _weighted_sums(nodes, sources, weights[None], bags, count * self.slots)
            return self_loop + self.neighbours(sums.reshape(count, -1))
        weights = self.mixtures.index_select(0, relations).T.to(nodes.dtype) * weights
        if torch.compiler.is_exporting():  # onnxruntime scatters slowly, so narrow the rows first
            messages = self.neighbours(_messages(nodes, sources, weights))
            return self_loop.index_add(0, targets, messages)
        return self_loop + self.neighbours(_weighted_sums(nodes, sources, weights, targets, count))


def _messages(nodes: Tensor, sources: Tensor, weights: Tensor) -> Tensor:
    """Scale each edge's source in (N, d) `nodes` by each of its (K, E) weights, as (E, K d)."""
    return (weights.T[:, :, None] * nodes.index_select(0, sources)[:, None]).flatten(1)


def _weighted_sums(
    nodes: Tensor, sources: Tensor, weights: Tensor, bags: Tensor, size: int
) -> Tensor:
    """Sum the edges' messages into `size` bags, as (size, K d). (E,) `bags` has each edge's bag."""
    if nodes.device.type != "cpu" or torch.compiler.is_exporting():
        messages = _messages(nodes, sources, weights)
        return messages.new_zeros(size, messages.shape[1]).index_add_(0, bags, messages)
    # embedding_bag does not make a row for every edge, which is what takes the time on a CPU.
    order, counts = bags.argsort(stable=True), bags.bincount(minlength=size)
    sources, starts = sources[order], counts.cumsum(0) - counts
    sums = [
        F.embedding_bag(sources, nodes, starts, mode="sum", per_sample_weights=edge_weights)
        for edge_weights in weights[:, order]
    ]
    return torch.cat(sums, 1) if len(sums) > 1 else sums[0]


class RGCN(nn.Module):
    """A stack of R-GCN layers, with a ReLU between them and none after the last."""

    def __init__(
        self, inputs: int, outputs: int, relations: int, layers: int, bases: int | None = None
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            RGCNLayer(outputs if layer else inputs, outputs, relations, bases)
            for layer in range(layers)
        )

    def forward(self, nodes: Tensor, blocks: Sequence[Block]) -> Tensor:
        """Map (N, inputs) to (the last block's targets, outputs). Each layer reads one block."""
        for index, (layer, block) in enumerate(zip(self.layers, blocks, strict=True)):
            nodes = layer(nodes.relu() if index else nodes, block)
        return nodes
