"""A sentence encoder is read as its own files say, and runs where it is told to."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import knowgraft
from knowgraft._support.numeric import unit
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import EncoderConfig
from knowgraft.scoring.vector_cache import cached_vectors

import toy
from helpers import QUICK

PROMPTS = {"prompts": {"query": "the colour ", "passage": "one "}}


@pytest.fixture
def described(encoder, tmp_path):
    def folder(pooling, about=PROMPTS):
        path = shutil.copytree(encoder, tmp_path / "encoder")
        (path / "1_Pooling").mkdir()
        (path / "1_Pooling/config.json").write_text(json.dumps(pooling))
        (path / "config_sentence_transformers.json").write_text(json.dumps(about))
        return str(path)

    return folder


@torch.no_grad()
def states_of(folder, text):
    ids = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")["input_ids"]
    return AutoModel.from_pretrained(folder).eval()(ids).last_hidden_state[0].numpy()


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
        ({"pooling_mode_max_tokens": True, "include_prompt": True}, lambda s: s.max(0)),
        ({"pooling_mode_weightedmean_tokens": True}, lambda s: np.arange(1, 7) @ s),
        ({"pooling_mode_mean_tokens": True, "include_prompt": False}, lambda s: s[3:].mean(0)),
    ],
)
def test_the_pooling_and_the_prompt_are_the_models_own(pooling, pool, described, encoder):
    ours = SentenceEncoder(described(pooling))(["we saw"], role="query")[0]
    np.testing.assert_allclose(ours, unit(pool(states_of(encoder, "the colour we saw"))), atol=1e-5)


def test_the_cache_keeps_roles_and_conventions_apart(described, encoder):
    prompted, plain = SentenceEncoder(described({"pooling_mode": "mean"})), SentenceEncoder(encoder)
    assert prompted.content == plain.content
    for role, text in {"query": "the colour red", "document": "one red"}.items():
        cached_vectors(plain, ["red"], role=role)
        found = cached_vectors(prompted, ["red"], role=role)
        np.testing.assert_allclose(found, plain([text]), atol=1e-6)
    assert pickle.loads(pickle.dumps(prompted)).config.document == "one "


def test_a_span_is_found_behind_the_prompt(described, encoder):
    _, (words,) = SentenceEncoder(described({})).with_spans(["we saw"], [[(3, 6)]])
    np.testing.assert_allclose(
        words[0], unit(states_of(encoder, "the colour we saw")[4]), atol=1e-5
    )


def test_a_saved_model_keeps_them(described, tmp_path):
    encoder = described({"pooling_mode": "cls"})
    graph = knowgraft.build_graph(toy.TRIPLES, tmp_path / "graph")
    knowgraft.embed_graph(graph, method="text", encoder=encoder)
    options = {"graphs": graph, "encoder": encoder, "steps": 1, "out": tmp_path / "model"}
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 1), **options, **QUICK)
    shutil.rmtree(encoder)
    loaded, own = (
        knowgraft.load(tmp_path / "model"),
        EncoderConfig("cls", "the colour ", "one ", max_tokens=130),
    )
    assert loaded.network.processor.channels[0].vectors.encoder.config == own
    assert loaded.predictor.classifier.embedder.encoder.config == own
    before, after = (one.predict(f"we saw {toy.UNSEEN[0]}")[0] for one in (model, loaded))
    assert after.probabilities == pytest.approx(before.probabilities, abs=1e-5)


def test_every_sentence_encoder_runs_on_the_device_that_was_named(encoder, tmp_path, monkeypatch):
    asked, run = [], SentenceEncoder._token_states
    monkeypatch.setattr(
        SentenceEncoder, "_token_states", lambda one, ids: asked.append(one.device) or run(one, ids)
    )
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / "cache"))
    graph = knowgraft.build_graph(toy.TRIPLES, tmp_path / "graph")
    knowgraft.embed_graph(graph, method="text", encoder=encoder, device="cpu")
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / "second"))
    options = {"graphs": graph, "encoder": encoder, "steps": 1, "out": tmp_path / "model"}
    knowgraft.train(toy.kind_rows(toy.SEEN, 1), device="cpu", **options, **QUICK)
    trained = len(asked)
    knowgraft.load(tmp_path / "model", device="cpu").predict(f"we saw {toy.UNSEEN[0]}")
    assert len(asked) > trained
    assert set(asked) == {"cpu"}
