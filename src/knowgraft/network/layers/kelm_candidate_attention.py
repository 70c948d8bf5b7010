"""KELM's Eq. 2 and 3: a token attends to the candidate entities of its mention."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowgraft.network.layers.entities import weighted_sum
from knowgraft.network.layers.pooling import masked_softmax

Scorer = Literal["paper", "bilinear"]


class CandidateAttention(nn.Module):
    """Mix the candidates s_j of a token h_i with a sentinel, which stands for none of them.

        x_i = sum_j alpha_ij W s_j                              (Eq. 2, without its nonlinearity)
        alpha_ij = softmax_j LeakyReLU(a . [W P h_i; W s_j])    (Eq. 3)

    P is `project`, W is `transform` and a is `attend`. Eq. 3 ranks a word's candidates the same way
    in every sentence. The bilinear score, (P h_i) . s_j, lets the context choose.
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
        self, tokens: Tensor, entities: Tensor, candidates: Tensor, is_candidate: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return x as (B, L, width), and alpha as (B, L, 1 + C) with the sentinel first.

        `tokens` is (B, L, hidden) and `entities` is (N, width). `candidates` is (B, L, C), and
        indexes `entities` wherever `is_candidate` is true. A token with no candidate gets zeros.
        """
        sentinel = torch.zeros_like(entities[:1]) if self.sentinel is None else self.sentinel
        entities = torch.cat([sentinel, entities])
        candidates = F.pad(candidates + 1, (1, 0))
        values = self.transform(entities)
        query = self.project(tokens)
        if self.attend is None:
            scores = (F.embedding(candidates, entities) @ query[..., None]).squeeze(-1)
        else:
            # a . [x; y] is a_0 . x + a_1 . y, so each token and each entity is scored only once.
            token_scores = self.attend(self.transform(query))[..., :1]
            entity_scores = self.attend(values)[:, 1]
            scores = F.leaky_relu(token_scores + entity_scores[candidates], 0.2)
        weights = masked_softmax(scores, F.pad(is_candidate, (1, 0), value=True))
        return weighted_sum(values, candidates, weights) * is_candidate[..., :1], weights
