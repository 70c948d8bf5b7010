"""A format-1 classifier cuts long texts, has thresholds of a half, and is its network alone."""

import json
import shutil
from pathlib import Path

import pytest

import knowgraft

HERE = Path(__file__).parent


@pytest.fixture
def expected(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "classifier-1", tmp_path / "stored"))
    shutil.copytree(HERE / "format-1" / "encoder", "encoder")
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("name", ["model", "resumed"])
def test_a_stored_model_or_checkpoint_gives_the_same_answers(expected, name):
    if name == "resumed":
        knowgraft.train(expected["rows"], out=name, resume=True, **expected["options"])
    model = knowgraft.load(name, device="cpu")
    for asked in ({}, {"top": 2}):
        predictions = model.predict(expected["texts"], **asked)
        for predicted, stored in zip(predictions, expected[name], strict=True):
            assert predicted.answer == stored["answer"]
            assert predicted.probabilities == pytest.approx(stored["probabilities"], abs=1e-3)
        assert [predicted.truncated for predicted in predictions] == [False, False, True, False]


def test_a_stored_model_goes_on_training(expected):
    rows = [{"text": "red bird", "labels": ["red", "bird"]}, {"text": "blue", "labels": ["blue"]}]
    model = knowgraft.train(rows, from_model="model", steps=1, dev_fraction=0, device="cpu")
    assert model.labels == ["blue", "red", "bird"]
    for predicted, stored in zip(
        model.predict(expected["texts"][:2]), expected["model"], strict=False
    ):
        assert predicted.probabilities["red"] == pytest.approx(
            stored["probabilities"]["red"], abs=0.05
        )
