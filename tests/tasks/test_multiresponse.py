"""The sentences that are read, the threshold, and the scores."""

import random

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import knowgraft
from knowgraft import Example, Prediction
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions
from knowgraft.tasks.multiresponse import MultiResponse

import toy
from helpers import QUICK

TASK = MultiResponse.fit([])
FILLER = "We saw one today."


def read(question, passage, kind="wordpiece", **options):
    """The row, and the characters of the passage that it holds."""
    tokens = RowEncoder(toy.make_tokenizer(kind).backend_tokenizer, TokenOptions(**options), 1)
    (row,) = TASK.rows(Example(0, (question, passage)), tokens)
    return row, "".join(passage[start:end] for start, end in row.offsets[row.words(2)])


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_the_sentences_that_match_are_read_in_their_own_order(kind):
    passage = " ".join([*[FILLER] * 9, "A bird is red.", *[FILLER] * 9, "A tool is ba ko.", FILLER])
    row, kept = read("ba ko tool ? bird", passage, kind, max_length=28)
    assert 0 <= kept.index("Abirdisred.") < kept.index("Atoolisbako.")
    assert (len(row.ids), row.truncated) == (28, True)
    assert (
        "bird" not in read("ba ko tool ? bird", passage, kind, max_length=28, cut_passages=True)[1]
    )


def test_a_second_part_of_the_question_comes_before_a_repeat_of_the_first():
    sentences = ["Red bird one.", FILLER, "Red bird again.", FILLER, FILLER, "Blue tool there."]
    assert (
        read("red bird ? tool", " ".join(sentences), max_length=15)[1]
        == "Redbirdone.Bluetoolthere."
    )


@pytest.mark.parametrize(
    ("question", "passage", "wanted"),
    [
        ("bird ?", "A bird. A tool.", "Abird.Atool."),
        ("bird ?", "", ""),
        ("", f"{FILLER} " * 9, "Wesaw"),
        ("bird ?", "we saw " * 40 + "bird " + "we saw " * 40, "bird"),
        ("bird " * 99, f"{FILLER} " * 9 + "A bird.", "Abird."),
    ],
)
def test_odd_passages_and_questions(question, passage, wanted):
    row, kept = read(question, passage, max_length=24)
    assert wanted in kept
    assert len(row.ids) <= 24


def judged(count, shift):
    """Answers, and beliefs that are all too low by `shift`."""
    random = np.random.default_rng(0)
    truth = random.random(count) < 0.4
    beliefs = (1 / (1 + np.exp(shift + 1 - 2 * truth + random.normal(size=count)))).round(2)
    examples = [Example(n, ("",), str(int(t)), question=str(n // 4)) for n, t in enumerate(truth)]
    said = [Prediction(0, str(int(p > 0.5)), {"0": 1 - p, "1": p}) for p in beliefs.tolist()]
    return examples, said, truth, beliefs


def test_scores_are_scikit_learns():
    examples, said, truth, beliefs = judged(200, 0)
    scores, always = TASK.score(examples, said), 100 * f1_score(truth, np.ones(200))
    assert scores["auc"] == pytest.approx(100 * roc_auc_score(truth, beliefs))
    assert scores["f1a"] == pytest.approx(100 * f1_score(truth, beliefs > 0.5))
    assert scores["always_yes_f1a"] == TASK.floor(examples, "f1a") == pytest.approx(always)
    assert TASK.floor(examples, "accuracy") == pytest.approx(100 * np.mean(~truth))


def test_the_threshold_is_as_good_as_any_unless_there_is_too_little_to_tune_on():
    examples, said, truth, beliefs = judged(400, 3)
    task, again = TASK.tuned(examples, said, "f1a")
    best = max(f1_score(truth, beliefs > level) for level in set(beliefs))
    assert task.score(examples, again)["f1a"] == pytest.approx(100 * best, abs=0.5)
    assert TASK.score(examples, said)["f1a"] < 20
    assert TASK.tuned(examples[:20], said[:20], "f1a")[0].threshold == 0.5


def test_a_model_reads_late_evidence_and_keeps_its_threshold(encoder, tmp_path):
    def row(number):
        draw, is_right = random.Random(number), number % 5 == 0
        early = " ".join(f"{toy.sentence(draw, 'we', 'saw').capitalize()}." for _ in range(8))
        passage = f"{early} Bird is {'red' if is_right else 'blue'}."
        return {
            "question": "bird ?",
            "answer": "colour",
            "passage": passage,
            "label": int(is_right),
        }

    rows = [*map(row, range(300))]
    options = QUICK | {"encoder": encoder, "max_length": 12, "steps": 6, "metric": "f1a"}
    trained = knowgraft.train(rows[:100], dev=rows[100:200], out=tmp_path / "model", **options)
    model = knowgraft.load(tmp_path / "model")
    threshold, scores = model.info.task.threshold, model.evaluate(rows[200:])
    assert threshold == trained.info.task.threshold != 0.5
    assert model.evaluate(rows[100:200])["f1a"] == pytest.approx(model.about["dev"])
    assert scores["f1a"] > 80 > scores["always_yes_f1a"]
