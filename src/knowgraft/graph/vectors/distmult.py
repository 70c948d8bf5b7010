"""DistMult (Yang et al. 2015), which the KELM paper calls BILINEAR: score = sum(h * r * t)."""

import math

import numpy as np
import torch
from torch import Tensor

from knowgraft._support.report import progress
from knowgraft.graph.vectors.distmult_vectors import PENALTY

_BATCH = 1024
_NEGATIVES = 512
_LEAST_STEPS, _AMPLE_STEPS = 300, 3500
_LEARNING_RATE = 0.7


def train_distmult(
    triples: np.ndarray,
    entities: int,
    relations: int,
    dimensions: int,
    epochs: int | None,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Entity and relation vectors, by a sampled softmax over both ends of every triple.

    A batch shares its negatives, so scoring is one matrix product. Gradients are written out,
    and Adagrad touches only the rows that a batch uses.
    """
    generator = torch.Generator().manual_seed(seed)
    nodes = _Rows(0.1 * torch.randn(entities, dimensions, generator=generator))
    edges = _Rows(1 + 0.1 * torch.randn(relations, dimensions, generator=generator))
    facts = torch.from_numpy(triples).long()
    per_epoch = math.ceil(len(facts) / _BATCH)
    least, ample = math.ceil(_LEAST_STEPS / per_epoch), min(25, _AMPLE_STEPS // per_epoch)
    epochs = epochs or max(least, 5, ample)
    negatives = torch.arange(entities)
    with progress("Training DistMult", epochs * per_epoch) as advance:
        for _ in range(epochs):
            for batch in facts[torch.randperm(len(facts), generator=generator)].split(_BATCH):
                if entities > _NEGATIVES:
                    negatives = torch.randint(entities, (_NEGATIVES,), generator=generator)
                _step(nodes, edges, batch, negatives)
                advance(1)
    return nodes.values.numpy(), edges.values.numpy()


def _step(nodes: "_Rows", edges: "_Rows", batch: Tensor, negatives: Tensor) -> None:
    heads, kinds, tails = batch.T
    anchors, answers, kinds = torch.cat([heads, tails]), torch.cat([tails, heads]), kinds.repeat(2)
    anchor, relation, answer = nodes.values[anchors], edges.values[kinds], nodes.values[answers]
    rivals = nodes.values[negatives]

    query = anchor * relation
    # Each sampled rival stands for many entities. The anchor is always a rival too: a sample
    # seldom holds it, and DistMult is prone to answering a question with its own subject.
    discount = math.log(len(nodes.values) / len(negatives))
    right = (query * answer).sum(1, keepdim=True) - discount
    own = (query * anchor).sum(1, keepdim=True) - discount
    scores = query @ rivals.T
    top = torch.maximum(scores.amax(1, keepdim=True), torch.maximum(right, own))
    weights = scores.sub_(top).clamp_(min=-30).exp_()
    right, own = (right - top).exp(), (own - top).exp()
    total = weights.sum(1, keepdim=True) + right + own
    miss, echo = 1 - right / total, own / total

    to_query = weights @ rivals / total - miss * answer + echo * anchor
    to_anchor = to_query * relation + echo * query + PENALTY * anchor
    to_rivals = weights.T @ (query / total)
    touched = torch.cat([anchors, answers, negatives])
    nodes.update(touched, torch.cat([to_anchor, -miss * query, to_rivals]))
    edges.update(kinds, to_query * anchor + PENALTY * relation)


class _Rows:
    """A table of vectors under sparse Adagrad."""

    def __init__(self, values: Tensor) -> None:
        self.values = values
        self.squares = torch.full((len(values), 1), 1e-10)

    def update(self, rows: Tensor, gradients: Tensor) -> None:
        rows, place = rows.unique(return_inverse=True)
        summed = torch.zeros(len(rows), gradients.shape[1]).index_add_(0, place, gradients)
        squares = self.squares[rows] + summed.square().mean(1, keepdim=True)
        self.squares[rows] = squares
        self.values.index_add_(0, rows, summed * squares.rsqrt(), alpha=-_LEARNING_RATE)
