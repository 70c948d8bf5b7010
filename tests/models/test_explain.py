import json
from itertools import cycle

import pytest

import knowgraft

import toy
from helpers import QUICK

NAME = toy.UNSEEN[0]


def test_the_effect_is_the_measured_change_when_the_link_is_removed(kind_model, cli):
    model, text = knowgraft.load(kind_model), f"we saw {NAME}"
    explanation = model.explain(text)
    (mention,) = explanation["mentions"]
    linked, unlinked = model.predict([{"text": text}, {"text": text, "mentions": []}])
    assert mention["effect"] == pytest.approx(
        linked.probabilities[linked.answer] - unlinked.probabilities[linked.answer], abs=1e-5
    )
    assert (
        explanation["without_knowledge"]["answer"] == mention["answer_without"] == unlinked.answer
    )
    (candidate,) = mention["candidates"]
    assert candidate["facts"] == [[NAME, "is a", toy.KIND_OF[NAME]]]
    assert candidate["weight"] + mention["sentinel"] == pytest.approx(1)

    assert cli("explain", kind_model, "--text", text, "--json").json == json.loads(
        json.dumps(explanation)
    )
    printed = cli("explain", kind_model, "--text", text).out
    assert f"{NAME} → is a → {toy.KIND_OF[NAME]}" in printed
    assert "sentinel" in printed


PRACTISING = [name for name in knowgraft.METHODS if knowgraft.METHODS[name].reads_unlabelled]
CASES = [(m, task) for m in knowgraft.METHODS if m not in PRACTISING for task in knowgraft.TASKS]
CASES += list(zip(PRACTISING, knowgraft.TASKS, strict=True))  # they share the tasks out
# The quick tests have each method once, and each task at least once.
QUICK_CASES = set(
    zip([m for m in knowgraft.METHODS if m not in PRACTISING], cycle(knowgraft.TASKS))
)
QUICK_CASES |= set(CASES[-len(PRACTISING) :])
CASES = [c if c in QUICK_CASES else pytest.param(*c, marks=pytest.mark.slow) for c in CASES]


@pytest.mark.parametrize(("method", "task"), CASES)
def test_every_method_and_task_can_be_explained(method, task, graph, encoder):
    rows = toy.task_rows(task, 16)
    options = QUICK | ({method: {"steps": 2}} if method in PRACTISING else {})
    model = knowgraft.train(
        rows, graphs=graph, method=method, encoder=encoder, steps=2, frozen_epochs=0, **options
    )
    explanation = model.explain(rows[0])
    assert explanation["prediction"]["answer"] == model.predict(rows[:1])[0].answer
    assert bool(explanation["mentions"]) == (method not in ("plain", "kadapter", "kepler", "wklm"))
    for mention in explanation["mentions"]:
        assert (
            explanation["texts"][mention["segment"]][mention["start"] : mention["end"]]
            == mention["text"]
        )
        assert mention["text"] in str(explanation)
        assert f">{mention['text']}</" in explanation._repr_html_()
    assert (explanation["attention"] is not None) == (
        method in ("tdlr", "kbert", "graft", "luke", "colake")
    )


def test_a_long_definition_is_shown_in_brief_and_kept_whole_in_the_data(write, encoder):
    article = "A bird. " * 100 + "The end."
    graph = write("terms.csv", f"id,name,definition\n1,{NAME},{article}\n2,{toy.SEEN[0]},A tool.\n")
    rows = toy.kind_rows(toy.SEEN, 1)
    model = knowgraft.train(rows, graphs=graph, encoder=encoder, steps=1, **QUICK)
    explanation = model.explain(f"we saw {NAME}")
    assert explanation["mentions"][0]["candidates"][0]["definition"] == article
    for shown in (str(explanation), explanation.to_html()):
        assert "A bird. A bird." in shown
        assert "The end." not in shown


def test_the_pairs_that_a_mask_or_a_bias_joined_are_listed(graph, encoder):
    rows, text = toy.kind_rows(toy.SEEN, 1), "we saw ba ko today and one bird and one tool"
    masked, biased = (
        knowgraft.train(rows, graphs=graph, encoder=encoder, steps=1, **method, **QUICK).explain(
            text
        )
        for method in ({"recipe": "tdlr-literal"}, {"method": "graft"})
    )
    assert {(pair["from"], pair["to"]) for pair in masked["joined"]} == {("ba", "ko"), ("ko", "ba")}
    assert {(tie["from"], tie["relation"], tie["to"]) for tie in biased["relations"]} == {
        ("ba ko", relation, toy.KIND_OF["ba ko"]) for relation in ("is a", "ancestor")
    }
