"""Graph attention over typed edges, and the gate that merges it into the text (SKG-style)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.rgcn import Block


class GraphAttention(nn.Module):
    """s_i' = W s_i + sum_j alpha_ij m_ij, m_ij = V s_j + r_ij, alpha from a . [W s_i; m_ij]."""

    def __init__(self, inputs: int, outputs: int, relations: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, outputs, bias=False)
        self.other = nn.Linear(inputs, outputs, bias=False)
        self.relations = nn.Parameter(0.1 * torch.randn(max(relations, 1), outputs))
        self.attend = nn.Linear(2 * outputs, 1, bias=False)

    def forward(self, nodes: Tensor, block: Block) -> Tensor:
        """Map (N, inputs) to (targets, outputs)."""
        sources, relations, targets = block.edges.unbind()
        own = self.own(nodes[block.targets]).float()
        messages = self.other(nodes)[sources] + self.relations[relations]
        scores = F.leaky_relu(self.attend(torch.cat([own[targets], messages], -1)), 0.2).float()
        # Bounded scores need no running maximum to keep the exponential finite.
        weights = (10 * torch.tanh(scores / 10)).exp() * (block.weights[:, None] > 0)
        totals = torch.zeros_like(own[:, :1]).index_add(0, targets, weights)
        return own.index_add(0, targets, weights / totals[targets].clamp(min=1e-12) * messages)


class Gate(nn.Module):
    """h' = g * h + (1 - g) * P k, with g = sigmoid(W [h; k]), for the tokens that are linked."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, hidden)
        self.gate = nn.Linear(hidden + width, hidden)

    def forward(self, tokens: Tensor, knowledge: Tensor, linked: Tensor) -> Tensor:
        gate = self.gate(torch.cat([tokens, knowledge], -1)).sigmoid()
        merged = gate * tokens + (1 - gate) * self.project(knowledge)
        return torch.where(linked[..., None], merged, tokens)
