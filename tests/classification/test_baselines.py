"""The linear baselines, calibration, thresholds and long texts."""

import csv
import json
import random
import shutil

import httpx
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

import knowgraft
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import to_probabilities
from knowgraft.classification.embedding import TextEmbedder
from knowgraft.classification.training import calibration, ridge
from knowgraft.classification.training.logistic import fit_logistic
from knowgraft.classification.zero_shot import sharpened
from knowgraft.data.examples import Example
from knowgraft.scoring.linear import Prior
from knowgraft.tasks import TASKS

import helpdesk
from helpers import BRISK, jsonl, python

TICKETS = helpdesk.tickets(15)


def test_a_network_that_has_learnt_nothing_does_not_sink_the_model(encoder, cli, write, tmp_path):
    data, test = write("d.jsonl", jsonl(TICKETS)), helpdesk.tickets(seed=1)
    words = "train", data, "--task", "classification", "--encoder", encoder, "--steps", 1, "--json"
    by_default = cli(*words, "--out", tmp_path / "a").json
    named = cli(*words, "--out", tmp_path / "b", "--method", "plain").json
    assert by_default["held_out"]["tfidf"] == named["held_out"]["tfidf"]
    assert named["held_out"]["tfidf"]["cross_validated"] > 90 and named["answers"] == "network"
    scores = [knowgraft.load(tmp_path / name).evaluate(test)["score"] for name in "ab"]
    assert scores[0] > 90 and scores[1] < 60


@pytest.mark.slow
def test_the_linear_models_also_stand_beside_a_network_of_many_examples(encoder):
    rows = helpdesk.tickets(6000 // len(helpdesk.CLUES))
    model = knowgraft.train(rows, task="classification", encoder=encoder, steps=1)
    assert model.evaluate(helpdesk.tickets(seed=1))["score"] > 90


def test_fast_trains_no_network_and_keeps_no_word_of_the_data(encoder, tmp_path):
    rows = helpdesk.tagged_tickets()
    trained = knowgraft.train(rows, encoder=encoder, fast=True, out=tmp_path / "m")
    model, test = knowgraft.load(tmp_path / "m"), helpdesk.tagged_tickets(seed=1)
    assert model.evaluate(test)["f1"] > 90 and not (tmp_path / "m/model.safetensors").exists()
    assert model.predict(test) == trained.predict(test)
    assert not any(b"zorp" in path.read_bytes() for path in (tmp_path / "m").rglob("*.*"))
    assert "zorp" in model.explain("hello zorp")["telling_words"][:1]


def test_the_linear_models_are_ridge_regression():
    texts = [row["text"] for row in TICKETS]
    features, vocabulary, _ = ridge.tfidf(texts, len(texts), None)
    targets = np.random.default_rng(0).integers(2, size=(len(texts), 2)).astype(np.float32)
    regression, rows, held = (
        ridge.RidgeFit(features, targets, None, 0),
        np.arange(40),
        np.arange(40, 60),
    )
    dense = features.toarray()
    wanted = Ridge(0.4, fit_intercept=False).fit(dense[rows], targets[rows]).predict(dense[held])
    model = regression.model(rows, vocabulary)
    np.testing.assert_allclose(regression.scores(rows, held), wanted, atol=1e-4)
    np.testing.assert_allclose(model.scores(model.tfidf(texts[40:])), wanted, atol=1e-4)


def test_ridge_by_blocks_keeps_the_largest_weights_of_the_exact_solution(monkeypatch):
    texts = [row["text"] for row in TICKETS]
    features, _, _ = ridge.tfidf(texts, len(texts), None)
    targets = np.eye(5)[np.random.default_rng(0).integers(5, size=len(texts))]
    wanted = Ridge(0.4, fit_intercept=False).fit(features.toarray(), targets).coef_.T
    limits = {"MAX_KERNEL_EXAMPLES": 0, "_BLOCK_SIZE": 16, "_PASSES": 30, "_LABELS_AT_ONCE": 2}
    for name, value in (limits | {"_MAX_WEIGHTS": wanted.size // 2}).items():
        monkeypatch.setattr(ridge, name, value)
    found = ridge.RidgeFit(features, targets, None, 0).model(np.arange(len(texts))).weights
    is_kept = found.toarray() != 0
    assert is_kept.mean() == pytest.approx(0.5, abs=0.05)
    np.testing.assert_allclose(found.toarray()[is_kept], wanted[is_kept], atol=1e-3)
    assert np.abs(wanted[is_kept]).sum() > 3 * np.abs(wanted[~is_kept]).sum()


def test_logistic_regression_tells_apart_close_classes_in_uneven_noise():
    draw = np.random.default_rng(0)
    centres, noise = draw.normal(size=(40, 16)), np.geomspace(0.2, 3, 16)
    labels = np.tile(np.arange(40), 40)
    features = (centres[labels] + noise * draw.normal(size=(1600, 16))).astype(np.float32)
    model = fit_logistic(features[:800], np.eye(41)[labels[:800]])
    scores = model.scores(features[800:])
    peer = LogisticRegression(max_iter=500).fit(features[:800], labels[:800])
    assert (
        np.mean(scores.argmax(1) == labels[800:]) > peer.score(features[800:], labels[800:]) - 0.05
    )
    assert not scores[:, 40].any()


def test_a_long_tail_of_labels_does_not_hide_a_clear_answer():
    scores = np.random.default_rng(0).normal(size=(1, 10_000))
    scores[0, 0] = 7
    before, after = softmax(scores, 1), softmax(sharpened(scores), 1)
    assert before[0, 0] < 0.1 and after[0, 0] > 0.5
    assert (np.argsort(before) == np.argsort(after)).all()


def test_a_named_method_embeds_no_example_for_its_floor(encoder, monkeypatch):
    monkeypatch.delattr(TextEmbedder, "read")
    model = knowgraft.train(TICKETS, encoder=encoder, method="plain", steps=1, **BRISK)
    assert model.about["held_out"]["tfidf"]["cross_validated"] > 90


@pytest.mark.parametrize(("task", "nothing"), [("classification", None), ("multilabel", [])])
def test_a_blank_text_gets_no_label(quick_model, task, nothing):
    model = knowgraft.load(quick_model(task))
    assert [one.answer for one in model.predict(["", " \n", None])] == [nothing] * 3
    assert model.explain(" ")["prediction"]["answer"] == nothing
    rows = (helpdesk.tickets() if nothing is None else helpdesk.tagged_tickets())[:3]
    assert model.evaluate([*rows, rows[0] | {"text": " "}])["accuracy"] == 75


def test_calibration_finds_the_temperature_from_a_sample_of_many_labels():
    draw = np.random.default_rng(0)
    logits = 6 * draw.normal(size=(600, 1000))
    gold = draw.multinomial(1, softmax(logits / 2, 1)).astype(bool)
    sampled = calibration.LabelSample.of(logits, gold)
    priors, terms = {"a": Prior(1, 1)}, {"a": sampled.take(logits)}
    found = calibration.fit_weights(
        terms, priors, sampled.take(gold), sampled.counts, np.ones(600), True
    )
    assert found["a"] == pytest.approx(0.5, abs=0.03)


def test_calibration_of_several_labels_is_logistic_regression():
    draw = np.random.default_rng(0)
    logits = draw.normal(size=(200, 3))
    gold = logits + draw.normal(size=logits.shape) > 1
    terms = {"slope": logits, "constant": np.ones_like(logits)}
    priors = dict.fromkeys(terms, Prior(0, 100))
    found = calibration.fit_weights(terms, priors, gold, np.ones(3), np.ones(200), False)
    wanted = LogisticRegression(C=1e4).fit(logits.reshape(-1, 1), gold.ravel())
    assert [*found.values()] == pytest.approx(
        [wanted.coef_.item(), wanted.intercept_.item()], abs=0.01
    )


@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_a_rare_class_gets_a_lower_threshold(task):
    is_rare = np.arange(400) % 10 == 0
    shares = np.where(is_rare, 0.3, 0.05)
    logits = np.log(np.stack([1 - shares, shares], 1))
    labels = np.where(is_rare, "yes", "no").tolist()
    if task == "multilabel":
        logits, labels = logits - logits[:, ::-1], [("no", "yes")[: 1 + rare] for rare in is_rare]
    examples = [Example(number, ("a",), label) for number, label in enumerate(labels)]
    classifier = Classifier(TASKS[task](["no", "yes"]))
    tuned = calibration.with_thresholds(classifier, examples, logits, "f1")
    assert 0.05 < tuned.label_thresholds[1] < 0.3
    assert calibration.metric_score(tuned, examples, to_probabilities(tuned, logits), "f1") == 100


def long_tickets(count, seed):
    draw, filler = random.Random(seed), "we saw one today there again " * 6
    colours = [draw.choice(["red", "blue"]) for _ in range(count)]
    return [{"text": f"{filler}{c} {'we ' * draw.randint(0, 9)}", "label": c} for c in colours]


@pytest.mark.parametrize("options", [{"method": "plain"}, {"fast": True}], ids=str)
def test_a_clue_past_the_first_window_decides(encoder, options, notes):
    options |= {"encoder": encoder, "max_length": 24, "steps": 40, **BRISK}
    model = knowgraft.train(long_tickets(24, 0), **options)
    assert model.evaluate(long_tickets(20, 1))["accuracy"] == 100
    assert (
        not any(p.truncated for p in model.predict(long_tickets(3, 1))) and "cut" not in notes.text
    )


def test_the_loss_of_a_long_text_is_that_of_its_prediction(encoder):
    rows = [*long_tickets(2, 0), {"text": "red", "label": "red"}, {"text": "we", "label": "blue"}]
    model = knowgraft.train(rows, method="plain", encoder=encoder, max_length=24, steps=1, **BRISK)
    batch = model.network.processor.collate(model.network.processor.dataset(rows))
    shares = [
        p.probabilities[row["label"]] for p, row in zip(model.predict(rows), rows, strict=True)
    ]
    assert len(batch["input_ids"]) > len(rows)
    assert model.network.module(**batch).loss.item() == pytest.approx(
        -np.log(shares).mean(), abs=1e-4
    )


@pytest.mark.parametrize("lengths", [(22,), (23,), (100,), (3, 90), (90, 3), (60, 50)], ids=str)
def test_windows_hold_every_token_of_the_longer_text(encoder, lengths):
    _, processor = knowgraft.wrap(encoder, max_length=24)
    texts = ["we " * length for length in lengths]
    rows, longer = processor.tokens.cover(*texts), int(np.argmax(lengths))
    starts = {start for row in rows for start in row.offsets[row.segments == longer + 1, 0]}
    assert len(starts) == max(lengths) and max(len(row.ids) for row in rows) <= 24
    assert {row.truncated for row in rows} == {lengths == (60, 50)}


def test_a_prediction_says_that_its_text_was_cut(encoder, serve, tmp_path):
    rows = [{"text": text, "score": score} for text, score in [("red", 0.5), ("blue", 1.5)]]
    model = knowgraft.train(rows, encoder=encoder, max_length=8, steps=1, dev_fraction=0)
    texts = ["red", "we " * 20]
    assert [p.truncated for p in model.predict(texts)] == [False, True]
    outputs = httpx.post(f"{serve(model)}/predict", json={"inputs": texts}).json()["outputs"]
    assert [one.get("truncated") for one in outputs] == [None, True]
    model.predict_to(tmp_path / "p.csv", texts)
    written = csv.DictReader((tmp_path / "p.csv").read_text().splitlines())
    assert [row["truncated"] for row in written] == ["False", "True"]


WITHOUT_TORCH = """
import json, sys
sys.modules["torch"] = None
import knowgraft
graph, encoder, folder, *data = sys.argv[1:]
options = {"fast": True} if data else {"task": "classification"}
knowgraft.train(*data, graphs=graph, labels="leaves", encoder=encoder, out=folder, **options)
print(json.dumps(knowgraft.load(folder).predict("my kettle")[0].probabilities))
"""


@pytest.mark.slow
@pytest.mark.parametrize("has_examples", [True, False], ids=["fast", "zero-shot"])
def test_linear_models_train_and_predict_without_torch(encoder, write, tmp_path, has_examples):
    data = [write("d.jsonl", jsonl(TICKETS))] if has_examples else []
    graph = knowgraft.build_graph(helpdesk.taxonomy(), tmp_path / "graph")
    options = {"fast": True} if data else {"task": "classification"}
    model = knowgraft.train(*data, graphs=graph, labels="leaves", encoder=encoder, **options)
    printed = python(WITHOUT_TORCH, tmp_path / "graph", encoder, tmp_path / "m", *data)
    assert json.loads(printed) == pytest.approx(model.predict("my kettle")[0].probabilities)


def test_a_static_encoder_serves_the_linear_models(encoder, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from transformers import AutoTokenizer

    static = StaticEmbedding(AutoTokenizer.from_pretrained(encoder), embedding_dim=16)
    SentenceTransformer(modules=[static]).save(str(tmp_path / "static"), create_model_card=False)
    options = {"graphs": helpdesk.taxonomy(), "labels": "leaves", "fast": True}
    trained = knowgraft.train(TICKETS, encoder=tmp_path / "static", out=tmp_path / "m", **options)
    test = [*helpdesk.tickets(seed=1), {**TICKETS[0], "text": TICKETS[0]["text"] + " we" * 400}]
    expected = trained.predict(test)
    shutil.rmtree(tmp_path / "static")
    model = knowgraft.load(tmp_path / "m")
    assert model.predict(test) == expected and model.evaluate(test)["score"] > 90
