"""What was stored with a table of text vectors."""

import json
from pathlib import Path

import pytest

import knowgraft

STORED = Path(__file__).with_name("tables-2")


@pytest.mark.parametrize("name", ["model", "int8"])
def test_a_model_answers_from_its_table_alone(name, monkeypatch):
    expected = json.loads((STORED / "expected.json").read_text())
    monkeypatch.delattr("knowgraft.graph.vectors.text.cached_vectors")
    predicted = knowgraft.load(STORED / name, device="cpu").predict(expected["texts"])
    assert [one.probabilities["bird"] for one in predicted] == pytest.approx(
        expected[name], abs=2e-3
    )
