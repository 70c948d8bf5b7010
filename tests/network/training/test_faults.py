"""A kill, a full disk or a loss that is not finite leaves what was saved before whole."""

import os
import signal
from contextlib import contextmanager

import pytest
import torch

import knowgraft
from knowgraft import KnowgraftError
from knowgraft._support.report import log
from knowgraft.network.training import feature_store
from knowgraft.network.training.updater import Updater

import toy
from helpers import QUICK, running

ROWS = toy.kind_rows(toy.SEEN, 1)

KILLED_WHILE_SAVING = """
import os, signal, sys, knowgraft
import safetensors.torch

rows, options = eval(sys.argv[1])
save_file, calls = safetensors.torch.save_file, []

def dying(tensors, path):
    save_file(tensors, path)
    calls.append(path)
    if len(calls) == 7:  # the first file of the third checkpoint
        os.kill(os.getpid(), signal.SIGKILL)

safetensors.torch.save_file = dying
knowgraft.train(rows, checkpoint_seconds=0, **options)
"""


@pytest.fixture
def options(graph, encoder, tmp_path):
    usual = {"graphs": str(graph.path), "method": "kelm", "encoder": encoder, "epochs": 1}
    return usual | QUICK | {"out": str(tmp_path / "model")}


def weights(folder):
    return knowgraft.load(folder).network.module.state_dict()


@contextmanager
def little_room():
    """The system refuses to let any file grow past 2 kB."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_kill_during_a_save_leaves_the_checkpoint_before_it(options, tmp_path, notes):
    with running(KILLED_WHILE_SAVING, repr((ROWS, options))) as run:
        run.join()
    assert run.exitcode == -signal.SIGKILL
    knowgraft.train(ROWS, resume=True, **options)
    assert "Resuming at step 2 of stage 1" in notes.text
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    unbroken = knowgraft.train(ROWS, **options | {"out": None}).network.module.state_dict()
    torch.testing.assert_close(weights(options["out"]), unbroken, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("changes", "large", "message"),
    [
        ({}, 10, "features.* could not be written"),
        ({}, 999, "states could not be cached"),
        ({"frozen_epochs": 0, "checkpoint_seconds": 0}, 999, "checkpoint: could not be written"),
        ({"frozen_epochs": 0}, 999, "model: could not be written"),
    ],
)
def test_a_full_disk_is_named_wherever_it_strikes(
    options, changes, large, message, monkeypatch, tmp_path
):
    before = knowgraft.train(ROWS, **options).network.module.state_dict()
    monkeypatch.setattr(feature_store, "LARGE", large)
    monkeypatch.setattr(log, "disabled", True)  # pytest keeps notes in a file
    with little_room(), pytest.raises(KnowgraftError, match=message):
        knowgraft.train(ROWS, force=True, seed=1, **options | changes)
    torch.testing.assert_close(weights(options["out"]), before, rtol=0, atol=0)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_loss_that_turns_to_nan_leaves_a_sound_checkpoint(options, monkeypatch):
    loss, calls = Updater._loss, []

    def failing(updater, numbers):
        calls.append(numbers)
        return loss(updater, numbers) * (float("nan") if len(calls) == 4 else 1)

    monkeypatch.setattr(Updater, "_loss", failing)
    with pytest.raises(KnowgraftError, match="not finite at step 4"):
        knowgraft.train(ROWS, checkpoint_seconds=0, **options)
    knowgraft.train(ROWS, resume=True, **options)
    assert all(value.isfinite().all() for value in weights(options["out"]).values())
