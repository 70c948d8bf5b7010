"""For one seed, methods differ by their grafts alone."""

import pytest
import torch

import knowgraft
from knowgraft.network.training.updater import Updater

import toy
from helpers import QUICK

ROWS = toy.kind_rows(toy.SEEN[:16], 1)


@pytest.fixture
def first_steps(graph, encoder, monkeypatch):
    """The batch and the loss of each update of the main stage."""
    steps, update = [], Updater.update

    def watched(updater, batch, step, seed):
        loss = update(updater, batch, step, seed)
        steps.extend([] if updater.stage.frozen else [(batch, loss)])
        return loss

    def train(method, **options):
        steps.clear()
        options = QUICK | {"steps": 3, "batch_size": 4, "learning_rate": 0} | options
        knowgraft.train(ROWS, graphs=graph, encoder=encoder, method=method, **options)
        return tuple(zip(*steps, strict=True))

    monkeypatch.setattr(Updater, "update", watched)
    return train


@pytest.mark.parametrize("method", ["graft", "tdlr", "kelm"])
def test_a_seed_gives_every_method_plains_head(method, graph, encoder):
    plain, own, reseeded = (
        knowgraft.wrap(encoder, graphs=graph, data=ROWS, method=name, seed=seed)[0].head.linear
        for name, seed in (("plain", 1), (method, 1), (method, 2))
    )
    assert torch.equal(own.weight[:, : plain.in_features], plain.weight)
    assert torch.equal(own.bias, plain.bias)
    assert not torch.equal(reseeded.bias, plain.bias)


def test_a_method_that_adds_nothing_yet_has_plains_batches_and_dropout(first_steps):
    batches, losses = first_steps("plain", new_learning_rate=0)
    for method in ("graft", "tdlr"):
        assert first_steps(method, new_learning_rate=0) == (
            batches,
            pytest.approx(losses, abs=1e-5),
        )


def test_an_earlier_stage_leaves_the_order_of_the_main_one(first_steps):
    assert first_steps("kelm")[0] == first_steps("plain")[0] != first_steps("plain", seed=1)[0]


def test_a_head_that_reads_spans_shares_the_weights_of_each_state(graph, encoder):
    rows = toy.task_rows("typing", 8)
    plain, own = (
        knowgraft.wrap(encoder, graphs=graph, data=rows, task="typing", method=name)[0].head.linear
        for name in ("plain", "kelm")
    )
    by_state = [linear.weight.unflatten(1, (3, -1)) for linear in (plain, own)]
    assert torch.equal(by_state[1][..., : by_state[0].shape[2]], by_state[0])
