"""Training on a GPU. Each test skips where its device is missing."""

import pytest
import torch

import knowgraft
from knowgraft._support.devices import pick_device

import toy
from helpers import QUICK, assert_same_logits, row_logits

PRESENT = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
DEVICES = [
    pytest.param(name, marks=pytest.mark.skipif(not there, reason=f"there is no {name} device"))
    for name, there in PRESENT.items()
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", ["kelm", "graft", "tdlr+kbert"])
def test_a_gpu_learns_and_its_model_predicts_the_same_on_a_cpu(
    device, method, graph, encoder, tmp_path
):
    sparing = {"precision": "auto", "accumulation": 2, "activation_checkpointing": True}
    options = QUICK | sparing | {"graphs": graph, "encoder": encoder, "method": method}
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 2), epochs=8, out=tmp_path / "m", **options)
    assert model.network.module.device.type == device
    test = model.examples(toy.kind_rows(toy.UNSEEN, 1), labelled=True)
    assert model.evaluate(test)["score"] > 90
    on_cpu = knowgraft.load(tmp_path / "m", device="cpu")
    assert_same_logits(row_logits(model, test), row_logits(on_cpu, test), 1e-2)


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda:1"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_chosen_and_a_process_takes_its_own_gpu(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert str(pick_device()) == chosen
