"""An explanation warns of a text that is unlike the training data, or that the graph left alone."""

import pytest

import knowgraft
from knowgraft.models.explaining.doubts import doubts

import helpdesk

UNLIKE, NO_DIFFERENCE = "unlike those that the model was trained on", "made no real difference"


@pytest.mark.slow
def test_a_saved_model_tells_an_off_topic_text_from_an_ordinary_one(encoder, tmp_path):
    knowgraft.train(helpdesk.tickets(each=20), encoder=encoder, fast=True, out=tmp_path / "model")
    model = knowgraft.load(tmp_path / "model")
    assert UNLIKE in str(model.explain("Which team won the football match today?"))
    assert not any(UNLIKE in str(model.explain(row["text"])) for row in helpdesk.tickets(3, seed=1))
    assert "reimbursement" not in (tmp_path / "model" / "knowgraft.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("with_graph", "without", "is_doubted"),
    [(0.85, 0.84, True), (0.85, 0.2, False), (0.9999, 0.995, False)],
    ids=["a word that links changes nothing", "the graph decides", "the graph confirms"],
)
def test_a_link_silences_the_warnings_only_if_it_mattered(with_graph, without, is_doubted):
    answers = [
        {"answer": "a", "probabilities": {"a": p, "b": 1 - p}} for p in (with_graph, without)
    ]
    said = " ".join(doubts(*answers, is_linked=True, is_unfamiliar=True))
    assert (NO_DIFFERENCE in said, UNLIKE in said) == (is_doubted, is_doubted)
