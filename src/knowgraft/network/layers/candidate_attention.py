"""Attention over a mention's candidate entities: KELM's Eq. 2 and 3."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.entities import mixed
from knowgraft.network.layers.masking import masked_softmax

Scorer = Literal["paper", "bilinear"]


class CandidateAttention(nn.Module):
    """x_i = sum_j alpha_ij W s_j, over the candidates and a sentinel that stands for none of them.

    The paper's score, LeakyReLU(a . [W P h_i; W s_j]), ranks a word's candidates the same way in
    every sentence. The bilinear score, (P h_i) . s_j, lets the context choose.
    """

    def __init__(
        self, hidden: int, width: int, scorer: Scorer = "paper", trained_sentinel: bool = False
    ) -> None:
        super().__init__()
        self.project = nn.Linear(hidden, width, bias=False)
        self.transform = nn.Linear(width, width, bias=False)
        self.attend = nn.Linear(width, 2, bias=False) if scorer == "paper" else None
        self.sentinel = nn.Parameter(torch.zeros(1, width)) if trained_sentinel else None

    def forward(
        self, tokens: Tensor, entities: Tensor, candidates: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Give (B, L, width) knowledge and (B, L, 1 + C) weights, the sentinel's first.

        `tokens` is (B, L, hidden) and `entities` (N, width). `candidates` (B, L, C) indexes
        `entities` wherever `real` is true. A token with no candidate gets zeros.
        """
        sentinel = torch.zeros_like(entities[:1]) if self.sentinel is None else self.sentinel
        entities = torch.cat([sentinel, entities])
        candidates = F.pad(candidates + 1, (1, 0))
        values, query = self.transform(entities), self.project(tokens)
        if self.attend is None:
            scores = (F.embedding(candidates, entities) @ query[..., None]).squeeze(-1)
        else:
            own = self.attend(self.transform(query))[..., :1]
            scores = F.leaky_relu(own + self.attend(values)[:, 1][candidates], 0.2)
        weights = masked_softmax(scores, F.pad(real, (1, 0), value=True))
        return mixed(values, candidates, weights) * real[..., :1], weights
