"""Metrics against scikit-learn, scipy, seqeval and worked examples; and decoding."""

import numpy as np
import pytest
from scipy import stats
from seqeval import metrics as seqeval
from sklearn import metrics as sklearn

from knowgraft import TASKS, Example, Prediction, Span
from knowgraft.data.spans import from_tags
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions

import toy


def scored(task, gold, predicted):
    examples = [Example(i, ("",), label) for i, label in enumerate(gold)]
    predictions = [Prediction(0, answer) for answer in predicted]
    return TASKS[task].fit(examples).score(examples, predictions)


def percent(value):
    return pytest.approx(100 * value)


@pytest.mark.parametrize("classes", ["01", "abcd"])
def test_classification_agrees_with_scikit_learn(classes):
    gold, predicted = np.random.default_rng(0).choice(list(classes), (2, 200)).tolist()
    scores = scored("classification", gold, predicted)
    assert scores["accuracy"] == percent(sklearn.accuracy_score(gold, predicted))
    assert scores["macro_f1"] == percent(sklearn.f1_score(gold, predicted, average="macro"))
    assert scores["mcc"] == percent(sklearn.matthews_corrcoef(gold, predicted))
    assert scores["majority"] == percent(max(map(gold.count, classes)) / 200)
    columns = sklearn.precision_recall_fscore_support(gold, predicted)
    for name, precision, recall, f1, support in zip(classes, *columns, strict=True):
        expected = {"precision": 100 * precision, "recall": 100 * recall, "f1": 100 * f1}
        assert scores["per_class"][name] == pytest.approx(expected | {"support": support})
    if classes == "01":
        assert scores["f1"] == percent(sklearn.f1_score(gold, predicted, pos_label="1"))


def test_multilabel_agrees_with_scikit_learn():
    gold, predicted = np.random.default_rng(0).random((2, 100, 3)) < 0.4
    names = [[list(np.array(["a", "b", "c"])[row]) for row in table] for table in (gold, predicted)]
    scores = scored("multilabel", *names)
    assert scores["f1"] == percent(sklearn.f1_score(gold, predicted, average="micro"))
    assert scores["macro_f1"] == percent(sklearn.f1_score(gold, predicted, average="macro"))
    assert scores["accuracy"] == percent(sklearn.accuracy_score(gold, predicted))


def test_regression_agrees_with_scipy_also_on_ties():
    gold, noise = np.random.default_rng(0).integers(6, size=(2, 80)).astype(float)
    scores = scored("regression", gold, gold + noise)
    assert scores["pearson"] == percent(stats.pearsonr(gold, gold + noise).statistic)
    assert scores["spearman"] == percent(stats.spearmanr(gold, gold + noise).statistic)
    assert scored("regression", gold, gold * 0)["pearson"] == 0


def test_span_f1_agrees_with_seqeval():
    tags = ["O", "O", "O", "B-A", "I-A", "B-B", "I-B"]
    gold, predicted = np.random.default_rng(0).choice(tags, (2, 60, 8)).tolist()
    spans = [[from_tags(["w"] * 8, row, "")[1] for row in table] for table in (gold, predicted)]
    scores = scored("tagging", spans[0], [[span._asdict() for span in row] for row in spans[1]])
    assert scores["precision"] == percent(seqeval.precision_score(gold, predicted))
    assert scores["recall"] == percent(seqeval.recall_score(gold, predicted))
    assert scores["macro_f1"] == percent(seqeval.f1_score(gold, predicted, average="macro"))


def test_squad_scores_on_a_worked_example():
    texts = ("?", "The Denver Broncos beat Carolina.")
    examples = [Example(i, texts, (Span(0, 18), Span(11, 18))) for i in range(3)]
    predicted = [
        Prediction(0, answer) for answer in ("denver broncos!", "Broncos beat Carolina", "beat")
    ]
    # Exact; then 1 of 3 words against "Broncos", for an F1 of 1/2; then nothing.
    expected = {"em": 100 / 3, "f1": 50, "em_f1": (100 / 3 + 50) / 2}
    assert TASKS["qa"]().score(examples, predicted) == pytest.approx(expected)


def test_multirc_scores_on_a_worked_example():
    rows = [
        ("q1", "1", "1"),
        ("q1", "0", "0"),
        ("q2", "1", "1"),
        ("q2", "1", "0"),
        ("q2", "0", "0"),
    ]
    examples = [Example(0, ("",), gold, question=question) for question, gold, _ in rows]
    scores = TASKS["multiresponse"](["0", "1"]).score(examples, [Prediction(0, r[2]) for r in rows])
    assert (scores["em"], scores["f1a"], scores["em_f1a"]) == (50, 80, 65)


@pytest.mark.parametrize(
    ("marked", "longest", "abstains", "answer"),
    [
        ((), 30, False, "saw one red bird"),
        ((), 2, False, "red bird"),
        (((0, 2), (11, 14)), 30, False, "red"),
        ((), 30, True, ""),
    ],
)
def test_the_answer_is_the_best_allowed_span(marked, longest, abstains, answer):
    tokenizer = toy.make_tokenizer("wordpiece").backend_tokenizer
    tokens, task = (
        RowEncoder(tokenizer, TokenOptions(max_answer_length=longest), 1),
        TASKS["qa"]([], abstains),
    )
    example = Example(0, ("colour", "we saw one red bird"), marked=marked)
    # The first token and the question score highest, but are no part of the passage.
    starts, ends = [9, 9, 0, 0, 5, 0, 3, 0, 0], [9, 9, 0, 0, 0, 0, 1, 5, 0]
    prediction = task.decode(
        example, task.rows(example, tokens), [np.array([starts, ends], float).T], tokens
    )
    assert prediction.answer == answer == example.texts[1][prediction.start : prediction.end]
