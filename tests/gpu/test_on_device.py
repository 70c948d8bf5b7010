"""Every method on the best device that is here, in both precisions, beside the CPU.

Without a GPU the same code runs on the CPU, and leaves out the long runs that test_matrix.py has.
"""

import os

import pytest
import torch

import knowgraft
from knowgraft._support.devices import pick_device
from knowgraft.network.training.updater import Updater

import garden
import helpdesk
import toy
from clues import COLOURS, TAUGHT_ONLY, UNSEEN, clue_training
from helpers import BRISK, QUICK, assert_same_logits, python, row_logits

# cuBLAS reads this as it starts, and is deterministic only with it.
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

DEVICE = pick_device().type
METHODS = [*knowgraft.METHODS, "tdlr+kelm"]
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="there is no GPU")
in_both_precisions = pytest.mark.parametrize("precision", ["fp32", "bf16"])


@pytest.fixture
def train(graph, encoder):
    def train(method, task="classification", **more):
        rows, options = clue_training(method, task)
        options |= {"graphs": graph, "encoder": encoder, "device": DEVICE} | more
        return knowgraft.train(rows, method=method, **options)

    return train


@pytest.fixture
def deterministic():
    """A GPU otherwise sums gradients in any order, so that two runs differ in their last bits."""
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def assert_agrees_with_the_cpu(folder, rows):
    on_cpu = knowgraft.load(folder, device="cpu")
    examples = list(on_cpu.examples(rows, labelled=False))
    expected = row_logits(on_cpu, examples)
    for precision, tolerance in (("fp32", 1e-3), ("bf16", 0.3)):
        model = knowgraft.load(folder, device=DEVICE, precision=precision)
        assert model.network.module.device.type == DEVICE
        assert_same_logits(row_logits(model, examples), expected, tolerance)


@in_both_precisions
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.usefixtures("deterministic")
def test_a_method_resumes_exactly_and_predicts_as_on_the_cpu(
    method, precision, train, tmp_path, monkeypatch, notes
):
    options = {"precision": precision, "steps": 4}
    unbroken = train(method, **options).network.module
    assert unbroken.device.type == DEVICE
    update = Updater.update

    def stop_at_the_third_step(updater, batch, step, seed):
        if step == 2:
            raise KeyboardInterrupt
        return update(updater, batch, step, seed)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Updater, "update", stop_at_the_third_step)
        train(method, out=tmp_path / "model", checkpoint_seconds=0, **options)
    resumed = train(method, out=tmp_path / "model", resume=True, **options).network.module
    assert "Resuming at step 2" in notes.text
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)
    assert_agrees_with_the_cpu(tmp_path / "model", toy.kind_rows(toy.UNSEEN[:12], 1))


@needs_gpu
@in_both_precisions
@pytest.mark.parametrize("method", METHODS)
def test_a_method_learns_from_the_text_and_from_the_graph(method, precision, train):
    model = train(method, precision=precision)
    assert model.evaluate(toy.clue_rows("classification", COLOURS, 24, seed=1))["score"] > 80
    if method not in {"plain", *TAUGHT_ONLY}:
        assert model.evaluate(toy.clue_rows("classification", UNSEEN, 60, seed=1))["score"] > 80


@needs_gpu
@in_both_precisions
@pytest.mark.parametrize(
    ("task", "family"), list(zip(knowgraft.TASKS, [*toy.FAMILIES] * 2, strict=False))
)
def test_kelm_learns_each_task(task, family, precision, train, encoder_of, tmp_path):
    options = {"encoder": encoder_of(family), "precision": precision, "out": tmp_path / "model"}
    test = toy.clue_rows(task, UNSEEN, 60, seed=1)
    assert train("kelm", task, **options).evaluate(test)["score"] > 80
    assert_agrees_with_the_cpu(tmp_path / "model", test[:8])


@pytest.mark.parametrize(
    "saving",
    [{"lora": True}, {"frozen_epochs": 2}, {"accumulation": 2, "activation_checkpointing": True}],
    ids=["lora", "frozen stage", "checkpointing"],
)
def test_the_ways_to_save_memory_still_learn_and_explain(saving, train):
    model = train("tdlr+kelm" if "accumulation" in saving else "kelm", precision="auto", **saving)
    assert model.evaluate(toy.clue_rows("classification", UNSEEN, 60, seed=1))["score"] > 80
    assert toy.UNSEEN[0] in str(model.explain(f"we saw {toy.UNSEEN[0]}"))


def test_no_kernel_is_downloaded_from_the_hub(train, tmp_path):
    trained = train("kelm", steps=1, out=tmp_path / "model").network.module
    loaded = knowgraft.load(tmp_path / "model", device=DEVICE).network.module
    for module in (trained, trained.encoder, loaded, loaded.encoder):
        assert not module.use_kernels


def test_a_tagger_with_a_network_tags_as_on_the_cpu(encoder, tmp_path):
    options = QUICK | {"graphs": garden.build(tmp_path), "encoder": encoder, "device": DEVICE}
    knowgraft.train(garden.documents(24), steps=4, out=tmp_path / "model", **options)
    test = garden.documents(6, seed=1)
    here, on_cpu = (knowgraft.load(tmp_path / "model", device=name) for name in (DEVICE, "cpu"))
    assert here.evaluate(test)["score"] == on_cpu.evaluate(test)["score"] > 50


@pytest.mark.parametrize(
    "options",
    [{"fast": True}, {"method": "graft", "graft": {"vectors": "distmult"}, "steps": 100, **BRISK}],
    ids=["fast", "network"],
)
def test_a_classifier_answers_as_on_the_cpu(options, encoder, tmp_path):
    options = options | {"graphs": helpdesk.taxonomy(), "encoder": encoder, "device": DEVICE}
    knowgraft.train(helpdesk.tickets(), labels="leaves", out=tmp_path / "model", **options)
    test = helpdesk.tickets(2, seed=1)
    here, on_cpu = (knowgraft.load(tmp_path / "model", device=name) for name in (DEVICE, "cpu"))
    assert here.evaluate(test)["score"] == on_cpu.evaluate(test)["score"] > 50


@pytest.mark.skipif(DEVICE != "cuda", reason="there is no CUDA device")
def test_training_leaves_the_random_state_of_the_gpu_as_it_was(train):
    before = torch.cuda.get_rng_state()
    train("kelm", steps=2)
    assert torch.equal(torch.cuda.get_rng_state(), before)


@pytest.mark.skipif(DEVICE != "cuda", reason="there is no CUDA device")
def test_a_run_on_the_cpu_never_starts_cuda(graph, encoder, tmp_path):
    code = """
import sys, torch, knowgraft
graph, encoder, out, *names = sys.argv[1:]
rows = [{"text": f"we saw {name}", "label": name} for name in names] * 8
options = {"method": "kelm", "steps": 2, "device": "cpu"}
knowgraft.train(rows, graphs=graph, encoder=encoder, out=out, **options)
knowgraft.load(out, device="cpu").predict(rows[0]["text"])
print(torch.cuda.is_initialized())
"""
    output = python(code, graph.path, encoder, tmp_path / "model", *toy.SEEN[:2])
    assert output.strip() == "False"
