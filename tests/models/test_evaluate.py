"""What `evaluate` adds for a classifier, against scikit-learn and sums done by hand."""

import numpy as np
import pytest
from sklearn.metrics import top_k_accuracy_score

import knowgraft
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import to_predictions
from knowgraft.classification.evaluation import label_scores
from knowgraft.data.examples import Example
from knowgraft.models.evaluating.answers import check_labels
from knowgraft.network.protocol import DecodeOptions
from knowgraft.tasks import TASKS
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.labels.scheme import Scheme

import helpdesk
from helpers import jsonl


def classifier(task, label_counts=()):
    scheme = Scheme.from_nodes(knowgraft.open_graph(helpdesk.taxonomy()), ["all"], [])
    return Classifier(
        TASKS[task](scheme.labels), scheme, label_counts=dict.fromkeys(label_counts, 1)
    )


def test_recall_at_k_is_top_k_accuracy():
    draw, own = np.random.default_rng(0), classifier("classification")
    logits, gold = draw.normal(size=(200, 8)), draw.choice(own.task.labels, 200).tolist()
    examples = [Example(number, ("a",), label) for number, label in enumerate(gold)]
    scores = label_scores(own, examples, to_predictions(own, examples, logits, DecodeOptions()))
    for k in (1, 5):
        assert scores[f"recall_at_{k}"] == pytest.approx(
            100 * top_k_accuracy_score(gold, logits, k=k)
        )


def test_scores_of_several_labels_in_a_hierarchy():
    examples = [Example(0, ("a",), ("11", "31")), Example(1, ("b",), ("21",))]
    predictions = [
        Prediction(0, ["11"], {"11": 0.9, "12": 0.2, "31": 0.1}),
        Prediction(1, ["22"], {"22": 0.6, "21": 0.3}),
    ]
    own = classifier("multilabel", ["11", "21"])
    scores = label_scores(own, examples, predictions)
    scores |= check_labels(own.task, examples, predictions).scores(None)
    assert (scores["recall_at_1"], scores["r_precision_at_1"]) == (25, 50)
    # Right are 11, 1 and 2, of four that are said and six that are wanted.
    assert scores["hierarchical_f1"] == 60
    assert [scores[f"unseen_{name}"] for name in ("examples", "recall", "recall_at_5")] == [
        1,
        0,
        100,
    ]
    assert scores["coverage"]["0.5"] == {"coverage": 100, "precision": 50}
    assert scores["coverage"]["0.7"] == {"coverage": 50, "precision": 100}
    assert scores["calibration_error"] == 35
    assert scores["confusions"] == [
        {"label": "21 (late parcel)", "answer": "22 (damaged parcel)", "count": 1}
    ]
    assert [wrong["id"] for wrong in scores["wrong"]] == [1, 0]


def test_the_page_has_plots_and_keeps_texts_as_text(encoder, cli, write, tmp_path):
    options = {"graphs": helpdesk.taxonomy(), "task": "multilabel", "encoder": encoder}
    knowgraft.train(out=tmp_path / "m", **options)
    rows = [
        *helpdesk.tagged_tickets(6),
        {"text": "<script>refund</script>", "labels": ["password"]},
    ]
    words = "evaluate", tmp_path / "m", write("t.jsonl", jsonl(rows)), "--html", tmp_path / "e.html"
    assert "31 (password)" in cli(*words).out
    page = (tmp_path / "e.html").read_text()
    assert page.count("<svg") == 2 and "&lt;script&gt;refund" in page and "<script" not in page
    assert cli(*words).status == 2
