"""A stored tagger keeps its rules: format 1 flattens spans, holds out dev and uses `graft`."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

import knowgraft
from knowgraft.network.training.updater import Updater


@pytest.fixture(params=sorted(Path(__file__).parent.glob("tagging-*")), ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return json.loads(Path("expected.json").read_text())


def assert_same_answers(model, expected, ignored=()):
    assert all(expected["answers"])
    for prediction, stored in zip(
        model.predict(expected["texts"]), expected["answers"], strict=True
    ):
        for span, old in zip(prediction.answer, stored, strict=True):
            kept = {name: value for name, value in old.items() if name not in ignored}
            assert {name: span[name] for name in kept} == pytest.approx(kept, abs=5e-3)
            assert span["id"] == span["text"] or span["label"] == "part"
    assert model.evaluate(expected["rows"])["f1"] == pytest.approx(expected["f1"])


def test_a_stored_tagger_gives_the_same_spans_and_now_their_ids(expected):
    assert_same_answers(knowgraft.load("model", device="cpu"), expected)


@pytest.mark.slow
def test_a_checkpoint_keeps_its_rules_however_often_it_is_resumed(expected, monkeypatch, notes):
    update, calls = Updater.update, []

    def stopping(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(Updater, "update", stopping)
    for _ in range(2):
        with contextlib.suppress(KeyboardInterrupt):
            model = knowgraft.train(
                expected["rows"], out="resumed", resume=True, **expected["options"]
            )
    assert "Resuming at step 3" in notes.text and "Resuming at step 5" in notes.text
    # A checkpoint holds no look-up index. So the current ranker gives the confidence, and the id of
    # a span that is only a part of several names. The ids of whole names are still checked.
    assert_same_answers(model, expected, ignored=["confidence", "id"])
