"""Stored runs of TDLR and of MultiRC keep the defaults and the recipes that they began with."""

import json
import shutil
from pathlib import Path

import pytest
import transformers

import knowgraft

STORED = Path(__file__).with_name("papers-1")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def assert_as_stored(model, run, tolerance):
    predicted = model.predict(EXPECTED["rows"][run["rows"]])
    assert [one.answer for one in predicted] == run["answers"]
    for one, stored in zip(predicted, run["probabilities"], strict=True):
        assert one.probabilities == pytest.approx(stored, abs=tolerance)


@pytest.mark.parametrize("name", ["tdlr-soft", "multirc"])
def test_a_model_predicts_the_same(name):
    assert_as_stored(knowgraft.load(f"{name}-model", device="cpu"), EXPECTED["runs"][name], 1e-4)


def test_transformers_reads_the_options_that_a_stored_network_implies():
    (graft,) = transformers.AutoModel.from_pretrained("tdlr-soft-model").config.grafts
    assert graft["options"].items() >= {"mask": "soft", "place": "first", "bound": 0}.items()


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_checkpoint_resumes_to_the_same_model(name, notes):
    run = EXPECTED["runs"][name]
    knowgraft.train(EXPECTED["rows"][run["rows"]], out=name, resume=True, **run["options"])
    assert "Resuming at step" in notes.text
    assert_as_stored(knowgraft.load(name, device="cpu"), run, 1e-3)
