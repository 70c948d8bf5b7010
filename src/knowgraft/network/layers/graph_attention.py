"""Graph attention over typed edges, and the gate that merges it into the text (SKG-style)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.rgcn import Block


class GraphAttention(nn.Module):
    """Update each node i from its neighbours j, whose edges have the relation vectors r_ij.

        m_ij = V s_j + r_ij
        alpha_ij = softmax_j LeakyReLU(a . [W s_i; m_ij])
        s_i' = W s_i + sum_j alpha_ij m_ij

    W is `own`, V is `other` and a is `attend`.
    """

    def __init__(self, inputs: int, outputs: int, relations: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, outputs, bias=False)
        self.other = nn.Linear(inputs, outputs, bias=False)
        self.relations = nn.Parameter(0.1 * torch.randn(max(relations, 1), outputs))
        self.attend = nn.Linear(2 * outputs, 1, bias=False)

    def forward(self, nodes: Tensor, block: Block) -> Tensor:
        """Map (N, inputs) to (targets, outputs)."""
        sources, relations, targets = block.edges.unbind()
        centres = self.own(nodes[block.targets]).float()
        messages = self.other(nodes)[sources] + self.relations[relations]
        scores = self.attend(torch.cat([centres[targets], messages], -1))
        scores = F.leaky_relu(scores, 0.2).float()
        # Bounded scores need no running maximum to keep the exponential finite.
        weights = (10 * torch.tanh(scores / 10)).exp() * (block.weights[:, None] > 0)
        totals = torch.zeros_like(centres[:, :1]).index_add(0, targets, weights)
        alphas = weights / totals[targets].clamp(min=1e-12)
        return centres.index_add(0, targets, alphas * messages)


class Gate(nn.Module):
    """h' = g * h + (1 - g) * P k, with g = sigmoid(W [h; k]), for the tokens that are linked."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, hidden)
        self.gate = nn.Linear(hidden + width, hidden)

    def forward(self, tokens: Tensor, knowledge: Tensor, linked: Tensor) -> Tensor:
        """Merge (B, L, width) knowledge into (B, L, hidden) tokens where (B, L) `linked` holds."""
        gate = self.gate(torch.cat([tokens, knowledge], -1)).sigmoid()
        merged = gate * tokens + (1 - gate) * self.project(knowledge)
        return torch.where(linked[..., None], merged, tokens)
