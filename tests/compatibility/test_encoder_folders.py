"""What was stored before causal models stayed causal, and encoders pooled in their own ways."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import knowgraft
from knowgraft.graph.vectors.embed import open_or_build


@pytest.fixture
def expected(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("encoders-1"), tmp_path / "stored"))
    return json.loads(Path("expected.json").read_text())


def predicted(model, expected):
    return [one.probabilities["bird"] for one in model.predict(expected["texts"])]


def test_a_model_keeps_its_direction_of_attention_and_its_pooling(expected):
    knowgraft.load("model", device="cpu").save("again")
    for folder in ("model", "again"):
        model = knowgraft.load(folder, device="cpu")
        assert predicted(model, expected) == pytest.approx(expected["said"], abs=1e-4)


def test_a_checkpoint_goes_on_as_it_began_and_a_new_run_does_not(expected, notes):
    model = knowgraft.train(expected["rows"], out="resumed", resume=True, **expected["options"])
    assert "Resuming at step 3" in notes.text
    assert predicted(model, expected) == pytest.approx(expected["said"], abs=1e-3)
    assert not model.network.module.config.causal
    assert knowgraft.train(expected["rows"], **expected["options"]).network.module.config.causal


@pytest.mark.parametrize(("name", "encoder"), [("pooled", "sentences"), ("text", "causal")])
def test_text_vectors_stay_a_plain_mean_beside_new_ones_in_one_cache(name, encoder, expected):
    graph = knowgraft.open_graph("graph")
    nodes = graph.indices(expected["names"])
    knowgraft.embed_graph(graph, method="text", encoder=encoder, name="new")
    np.testing.assert_allclose(open_or_build(graph, name).raw(nodes), expected[name], atol=1e-5)
    assert not np.allclose(open_or_build(graph, "new").raw(nodes), expected[name], atol=1e-3)
