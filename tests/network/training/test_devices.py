"""Choosing a device. tests/gpu trains on it."""

import pytest
import torch

from knowgraft import KnowgraftError
from knowgraft._support.devices import pick_device


@pytest.fixture
def machine(monkeypatch):
    def with_devices(gpus, mps=False):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return with_devices


@pytest.mark.parametrize(
    ("gpus", "mps", "chosen"),
    [
        (4, True, "cuda:3"),
        (2, False, "cuda:1"),
        (1, False, "cuda:0"),
        (0, True, "mps"),
        (0, False, "cpu"),
    ],
)
def test_the_best_device_is_chosen_and_processes_share_out_the_gpus(
    gpus, mps, chosen, machine, monkeypatch
):
    machine(gpus, mps)
    monkeypatch.setenv("LOCAL_RANK", "3")
    assert str(pick_device()) == chosen


@pytest.mark.parametrize("name", ["cuda:2", "cuda:x", "gpu", "mps"])
def test_a_device_that_is_not_here_is_refused(name, machine):
    machine(2)
    with pytest.raises(KnowgraftError, match=name):
        pick_device(name)


def test_choosing_the_cpu_does_not_look_for_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("CUDA was started"))
    assert str(pick_device("cpu")) == "cpu"
