"""The sentence encoder runs without torch, and gives sentence-transformers' vectors."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import knowgraft
from knowgraft.scoring import encoder_config, encoder_export
from knowgraft.scoring.encoder import SentenceEncoder, open_encoder
from knowgraft.scoring.vector_cache import cached_vectors

import toy
from helpers import QUICK, python

TEXTS = ["we saw", "Red", "one red bird, we saw", "we saw a colour " * 20, "red " * 200]
SLOW_FAMILIES = [
    pytest.param(family, marks=pytest.mark.slow)
    for family in ("roberta", "distilbert", "modernbert", *toy.OTHER_FAMILIES)
]
PROMPTS = {"query": "the colour ", "document": "one "}


def save(folder, *parts, **settings):
    SentenceTransformer(modules=list(parts), device="cpu", **settings).save(
        str(folder), create_model_card=False
    )
    return str(folder)


def assert_agrees(folder, tmp_path):
    """Compare the model and a stored copy of it with the oracle, in both roles."""
    oracle, ours = SentenceTransformer(folder, device="cpu"), SentenceEncoder(folder)
    ours.write(tmp_path / "copy")
    stored = json.loads(json.dumps(ours.config._asdict()))
    copy = open_encoder(str(tmp_path / "copy"), ours.identity, config=stored)
    for role in ("query", "document"):
        expected = getattr(oracle, f"encode_{role}")(TEXTS, normalize_embeddings=True)
        np.testing.assert_allclose(ours(TEXTS, role=role), expected, atol=1e-5)
        np.testing.assert_allclose(copy(TEXTS, role=role), expected, atol=1e-5)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", *SLOW_FAMILIES])
def test_every_family_is_exported_and_agrees(family, encoder_of, tmp_path):
    transformer = modules.Transformer(encoder_of(family), max_seq_length=100)
    folder = save(tmp_path / "model", transformer, modules.Pooling(32))
    assert_agrees(folder, tmp_path)
    SentenceEncoder(folder).write_onnx(tmp_path / "copy")


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_several_poolings_and_prompts_agree(family, include_prompt, encoder_of, tmp_path):
    pooling = modules.Pooling(32, modules.Pooling.POOLING_MODES[::-1], include_prompt)
    transformer = modules.Transformer(encoder_of(family), max_seq_length=24)
    transformer.tokenizer.eos_token = "</s>"  # or the oracle counts it as part of the prompt
    assert_agrees(save(tmp_path / "model", transformer, pooling, prompts=PROMPTS), tmp_path)


def test_the_older_files_agree(encoder_of, tmp_path):
    transformer = modules.Transformer(encoder_of("bert-cased"))
    folder = save(tmp_path / "model", transformer, modules.Pooling(32))
    flags = {f"pooling_mode_{mode}": True for mode in ("mean_tokens", "cls_token", "max_tokens")}
    for name, content in {
        "1_Pooling/config.json": {"word_embedding_dimension": 32, **flags},
        "sentence_bert_config.json": {"max_seq_length": 9, "do_lower_case": True},
    }.items():
        (tmp_path / "model" / name).write_text(json.dumps(content))
    assert_agrees(folder, tmp_path)


@pytest.fixture
def dense(encoder, tmp_path):
    return save(
        tmp_path / "model",
        modules.Transformer(encoder),
        modules.Pooling(32),
        modules.Dense(32, 20),
        modules.Normalize(),
        modules.Dense(20, 24, bias=False, activation_function=torch.nn.GELU(), use_residual=True),
        modules.Normalize(),
    )


def test_dense_layers_agree(dense, tmp_path):
    assert_agrees(dense, tmp_path)
    sentences, (words,) = SentenceEncoder(dense).with_spans(["we saw"], [[(3, 6)]])
    assert sentences.shape == words.shape == (1, 24)


def test_a_stored_config_without_layers_has_none(dense, encoder):
    stored = open_encoder(dense, "", config={"pooling": "mean"})
    np.testing.assert_allclose(stored(TEXTS), SentenceEncoder(encoder)(TEXTS, 64), atol=1e-6)


@pytest.mark.parametrize("options", [{"fast": True}, {"steps": 1, **QUICK}])
def test_a_classifier_keeps_its_dense_layers(options, dense, graph, tmp_path):
    rows = toy.kind_rows(toy.SEEN, 1)
    model = knowgraft.train(rows, graphs=graph, encoder=dense, out=tmp_path / "out", **options)
    shutil.rmtree(dense)
    before, after = (one.predict("we saw")[0] for one in (model, knowgraft.load(tmp_path / "out")))
    assert after.probabilities == pytest.approx(before.probabilities, abs=1e-5)


def test_a_static_model_agrees(encoder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    static = modules.StaticEmbedding(tokenizer, embedding_dim=12)
    assert_agrees(save(tmp_path / "model", static, modules.Normalize()), tmp_path)


def test_an_unknown_module_is_refused(encoder, tmp_path):
    parts = modules.Transformer(encoder), modules.Pooling(32), modules.LayerNorm(32)
    with pytest.raises(knowgraft.KnowgraftError, match="LayerNorm module"):
        SentenceEncoder(save(tmp_path / "model", *parts))(TEXTS)


def test_e5_gets_its_prefixes(encoder, tmp_path):
    config = SentenceEncoder(str(shutil.copytree(encoder, tmp_path / "e5-small-v2"))).config
    assert (config.query, config.document) == ("query: ", "passage: ")


def test_the_default_is_multilingual_unless_all_is_english():
    assert encoder_config.default_encoder(["en", "en-GB"]).endswith("all-MiniLM-L6-v2")
    assert "multilingual" in encoder_config.default_encoder(["en", "de"])


@pytest.mark.slow
def test_once_exported_it_needs_no_torch(encoder):
    SentenceEncoder(encoder)(["red"])
    code = """
import sys
from knowgraft.scoring.encoder import SentenceEncoder
encoder = SentenceEncoder(sys.argv[1], precision="int8")
print(encoder(["red"]).shape, encoder.input_embeddings()[1].shape[1], {"torch", "transformers"} & set(sys.modules))
"""
    assert python(code, encoder).strip() == "(1, 32) 32 set()"


def test_threads_export_once_and_leave_torch_as_it_was(encoder, empty_cache):
    before = torch.get_rng_state(), torch.get_num_threads()
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: SentenceEncoder(encoder)(TEXTS), range(3))
    assert all(np.array_equal(first, other) for other in others)
    assert len(list(empty_cache.rglob("*.onnx"))) == 1
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


def test_a_damaged_export_is_made_again(encoder, empty_cache):
    expected = SentenceEncoder(encoder)(TEXTS)
    next(empty_cache.rglob("*.onnx")).write_bytes(b"damaged")
    np.testing.assert_array_equal(SentenceEncoder(encoder)(TEXTS), expected)


def test_it_runs_with_no_cache(encoder, monkeypatch):
    expected = SentenceEncoder(encoder)(TEXTS)
    monkeypatch.setenv("KNOWGRAFT_CACHE", f"{encoder}/config.json")
    np.testing.assert_array_equal(cached_vectors(SentenceEncoder(encoder), TEXTS), expected)


def test_torch_runs_a_model_whose_export_is_wrong(encoder, tmp_path, monkeypatch):
    expected = SentenceEncoder(encoder)(TEXTS)
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path))
    monkeypatch.setattr(encoder_export, "_TOLERANCE", 0)
    np.testing.assert_allclose(SentenceEncoder(encoder)(TEXTS), expected, atol=1e-5)
    assert not list(tmp_path.rglob("*.onnx"))


def test_int8_is_close_ignores_the_batch_and_is_cached_apart(encoder):
    exact, rounded = (SentenceEncoder(encoder, precision=name) for name in ("fp32", "int8"))
    texts = ["we saw", "one red", "red one", "we saw"]
    expected, found = cached_vectors(exact, texts), cached_vectors(rounded, texts)
    assert 1e-5 < abs(found - expected).max() < 0.02
    np.testing.assert_allclose(found, [rounded([text])[0] for text in texts], atol=1e-6)
    assert cached_vectors(exact, []).shape == (0, 32)


def test_an_encoder_that_int8_would_spoil_stays_exact(encoder, tmp_path):
    tokenizer, model = SentenceEncoder(encoder).parts
    toy.add_outlier(model)
    for layer in model.encoder.layer:  # a random encoder otherwise hardly uses its attention
        layer.attention.output.dense.weight.data *= 10
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    texts = ["we saw a red bird", "the great war"]
    exact, rounded = (SentenceEncoder(str(tmp_path), precision=name) for name in ("fp32", "int8"))
    np.testing.assert_allclose(rounded(texts), exact(texts), atol=1e-5)
