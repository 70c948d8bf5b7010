import os

import pytest
import torch

import knowgraft
from knowgraft.network.training.frozen_states import FrozenStates
from knowgraft.network.training.updater import Updater

import toy
from helpers import QUICK

LIMIT = 10_000


@pytest.fixture
def train(graph, encoder):
    options = QUICK | {"method": "kelm", "frozen_epochs": 3, "steps": 1, "batch_size": 8}
    options |= {"graphs": graph, "encoder": encoder, "checkpoint_seconds": 0}
    rows = toy.kind_rows(toy.SEEN[:32], 1)
    return lambda **more: knowgraft.train(rows, **options, **more).network.module.state_dict()


def test_the_cache_stays_within_its_bound_and_the_model_is_the_same(train, monkeypatch, notes):
    sizes, close = [], FrozenStates.close

    def measured(cache):
        sizes.append(os.fstat(cache._file.fileno()).st_size)
        close(cache)

    monkeypatch.setattr(FrozenStates, "close", measured)
    whole = train()
    assert "computed in each epoch" not in notes.text
    for limit in (LIMIT, 0):
        monkeypatch.setenv("KNOWGRAFT_MAX_STATE_BYTES", str(limit))
        torch.testing.assert_close(train(), whole, atol=1e-2, rtol=0)
    assert sizes[0] > LIMIT >= sizes[1] > 0.9 * LIMIT > sizes[2] == 0
    assert "computed in each epoch" in notes.text


def test_a_run_with_a_full_cache_resumes_exactly(train, monkeypatch, tmp_path):
    monkeypatch.setenv("KNOWGRAFT_MAX_STATE_BYTES", str(LIMIT))
    unbroken, update = train(), Updater.update

    def stopping(updater, batch, step, seed):
        if step == 6:
            raise KeyboardInterrupt
        return update(updater, batch, step, seed)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Updater, "update", stopping)
        train(out=tmp_path / "model")
    resumed = train(out=tmp_path / "model", resume=True)
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)
