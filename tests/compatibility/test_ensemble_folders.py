"""Stored linear classifiers, blends and indexed graphs give the answers that they gave."""

import json
import shutil
from pathlib import Path

import pytest

import knowgraft

import helpdesk

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("ensembles-*")), ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("name", ["fast", "blend"])
def test_a_classifier_predicts_the_same_and_does_so_when_saved_again(expected, name):
    knowgraft.load(name, device="cpu").save("again")
    for folder in (name, "again"):
        predictions = knowgraft.load(folder, device="cpu").predict(expected["texts"])
        for prediction, stored in zip(predictions, expected[name], strict=True):
            assert prediction.answer == stored["answer"]
            assert prediction.probabilities == pytest.approx(stored["probabilities"], abs=1e-3)


@pytest.mark.parametrize("name", ["fast", pytest.param("blend", marks=pytest.mark.slow)])
def test_a_classifier_goes_on_training(expected, name):
    shutil.copytree(HERE / "format-1" / "encoder", "encoder")
    model = knowgraft.train(helpdesk.tickets(seed=1), from_model=name, steps=1, device="cpu")
    assert [p.answer for p in model.predict(["zorp", "moke"])] == ["11", "22"]


def test_a_graph_with_its_index_answers_the_same_terms(expected):
    shutil.copytree(HERE / "format-1" / "encoder", "encoder")
    answers = knowgraft.lookup(expected["terms"], "graph", encoder="encoder")
    assert [a["answer"] for a in answers] == [a["answer"] for a in expected["lookup"]]
    assert all(a["answer"] for a in answers)
