"""DistMult (Yang et al. 2015), which the KELM paper calls BILINEAR: score = sum(h * r * t)."""

import math

import numpy as np
import torch
from torch import Tensor

from knowgraft._support.report import progress
from knowgraft.graph.vectors.distmult_vectors import PENALTY

_BATCH_SIZE = 1024
_NEGATIVES = 512
_MIN_STEPS, _TARGET_STEPS = 300, 3500
_LEARNING_RATE = 0.7


def train_distmult(
    triples: np.ndarray,
    entities: int,
    relations: int,
    dimensions: int,
    epochs: int | None,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Train entity and relation vectors with a sampled softmax over both ends of every triple.

    A batch shares its negatives, so scoring is one matrix product. Gradients are computed by hand,
    and Adagrad touches only the rows that a batch uses.
    """
    generator = torch.Generator().manual_seed(seed)
    nodes = _AdagradTable(0.1 * torch.randn(entities, dimensions, generator=generator))
    edges = _AdagradTable(1 + 0.1 * torch.randn(relations, dimensions, generator=generator))
    rows = torch.from_numpy(triples).long()
    steps_per_epoch = math.ceil(len(rows) / _BATCH_SIZE)
    min_epochs = max(5, math.ceil(_MIN_STEPS / steps_per_epoch))
    epochs = epochs or max(min_epochs, min(25, _TARGET_STEPS // steps_per_epoch))
    negatives = torch.arange(entities)
    with progress("Training DistMult", epochs * steps_per_epoch) as advance:
        for _ in range(epochs):
            for batch in rows[torch.randperm(len(rows), generator=generator)].split(_BATCH_SIZE):
                if entities > _NEGATIVES:
                    negatives = torch.randint(entities, (_NEGATIVES,), generator=generator)
                _step(nodes, edges, batch, negatives)
                advance(1)
    return nodes.values.numpy(), edges.values.numpy()


def _step(nodes: "_AdagradTable", edges: "_AdagradTable", batch: Tensor, negatives: Tensor) -> None:
    """Take one step. Each triple is two queries: (anchor, relation) must pick the answer."""
    heads, kinds, tails = batch.T
    anchors, answers = torch.cat([heads, tails]), torch.cat([tails, heads])
    kinds = kinds.repeat(2)
    anchor, relation, answer = nodes.values[anchors], edges.values[kinds], nodes.values[answers]
    negative = nodes.values[negatives]

    query = anchor * relation
    # Each sampled negative stands for many entities. The anchor is always a negative too: a sample
    # seldom holds it, and DistMult is prone to answering a question with its own subject.
    discount = math.log(len(nodes.values) / len(negatives))
    positive = (query * answer).sum(1, keepdim=True) - discount
    self_score = (query * anchor).sum(1, keepdim=True) - discount
    scores = query @ negative.T
    top = torch.maximum(scores.amax(1, keepdim=True), torch.maximum(positive, self_score))
    weights = scores.sub_(top).clamp_(min=-30).exp_()
    positive, self_score = (positive - top).exp(), (self_score - top).exp()
    total = weights.sum(1, keepdim=True) + positive + self_score
    answer_error, self_probability = 1 - positive / total, self_score / total

    query_gradient = weights @ negative / total - answer_error * answer + self_probability * anchor
    anchor_gradient = query_gradient * relation + self_probability * query + PENALTY * anchor
    negative_gradient = weights.T @ (query / total)
    touched = torch.cat([anchors, answers, negatives])
    nodes.update(touched, torch.cat([anchor_gradient, -answer_error * query, negative_gradient]))
    edges.update(kinds, query_gradient * anchor + PENALTY * relation)


class _AdagradTable:
    """A table of vectors that sparse Adagrad updates."""

    def __init__(self, values: Tensor) -> None:
        self.values = values
        self.squares = torch.full((len(values), 1), 1e-10)

    def update(self, rows: Tensor, gradients: Tensor) -> None:
        rows, place = rows.unique(return_inverse=True)
        summed = torch.zeros(len(rows), gradients.shape[1]).index_add_(0, place, gradients)
        squares = self.squares[rows] + summed.square().mean(1, keepdim=True)
        self.squares[rows] = squares
        self.values.index_add_(0, rows, summed * squares.rsqrt(), alpha=-_LEARNING_RATE)
