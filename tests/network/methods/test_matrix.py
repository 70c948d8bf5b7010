"""Every method, on every task and every family of encoder.

Each model learns from two sorts of clue. A colour tells the answer by itself. A name tells it only
through the graph, and the names that are tested were never seen in training.
"""

import functools
from itertools import product

import pytest

import knowgraft

import toy
from clues import COLOURS, SEEN, TAUGHT_ONLY, UNSEEN, clue_training
from helpers import BRISK, assert_same_logits, row_logits

METHODS = [*(name for name in knowgraft.METHODS if name not in TAUGHT_ONLY), "tdlr+kelm"]
PRACTISING = [name for name in METHODS[:-1] if knowgraft.METHODS[name].reads_unlabelled]
# One model serves for a task and for a family. The families shift by one for each method, so that
# each also meets each task.
TASKS, FAMILIES = [t for t in knowgraft.TASKS if t != "classification"], list(toy.FAMILIES)
SPAN_TASKS = ["typing", "relation"]
CASES = [(method, "classification", "bert") for method in METHODS]
CASES += [
    (method, task, FAMILIES[(shift + place) % len(FAMILIES)])
    for shift, method in enumerate(METHODS)
    for place, task in enumerate(TASKS)
    # Methods know nothing of tasks. To save time these meet their own two, and share out the rest.
    if method not in PRACTISING or task in SPAN_TASKS or (shift + place) % 6 == 0
]
LEARNED = 80


@pytest.fixture(scope="module")
def trained(graph, encoder_of):
    @functools.cache
    def train(method, task, family):
        rows, options = clue_training(method, task)
        encoder = encoder_of(family)
        return knowgraft.train(rows, graphs=graph, method=method, encoder=encoder, **options)

    return train


def test_every_method_meets_every_task_and_every_family():
    others = [method for method in METHODS if method not in PRACTISING]
    assert {(m, task) for m, task, _ in CASES} >= {*product(others, knowgraft.TASKS)}
    assert {(m, family) for m, _, family in CASES} >= {*product(others, toy.FAMILIES)}
    assert {task for m, task, _ in CASES if m in PRACTISING} == {*knowgraft.TASKS}
    assert {family for m, _, family in CASES if m in PRACTISING} == {*toy.FAMILIES}


def quick_or_slow(method, task, family):
    """Each method meets one task in the quick tests, and the default method meets a few."""
    is_quick = task == "classification" or (method, family) == ("graft", "bert")
    return pytest.param(method, task, family, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("method", "task", "family"), [quick_or_slow(*case) for case in CASES])
def test_learns_from_text_and_graph_ignores_padding_and_survives_saving(
    method, task, family, trained, tmp_path
):
    model = trained(method, task, family)
    assert model.task == task
    assert model.evaluate(toy.clue_rows(task, COLOURS, 24, seed=1))["score"] > LEARNED

    test = toy.clue_rows(task, UNSEEN, 60, seed=1)
    if method != "plain":
        assert model.evaluate(test)["score"] > LEARNED, "the graph did not reach the answer"
    with model.knowledge_off():
        assert model.evaluate(test)["score"] < LEARNED, "the answer can be had without the graph"

    examples = list(model.examples(test[:6], labelled=False))
    examples[0].texts = tuple("we saw" for _ in examples[0].texts)  # nothing links here
    examples[0].choices = tuple("one" for _ in examples[0].choices)
    examples[0].marked = ((0, 2), (3, 6))[: len(examples[0].marked)]
    together = row_logits(model, examples)
    assert_same_logits(together, [row for one in examples for row in row_logits(model, [one])])

    model.save(tmp_path / "model")
    assert_same_logits(together, row_logits(knowgraft.load(tmp_path / "model"), examples), 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_only_a_graph_tells_the_kind_of_an_unseen_name(method, trained):
    model, test = trained(method, "classification", "bert"), toy.kind_rows(toy.UNSEEN, 2)
    score = model.evaluate(test)["score"]
    assert score < 70 if method == "plain" else score > 90
    with model.knowledge_off():
        assert model.evaluate(test)["score"] < 70


@pytest.mark.parametrize("method", [method for method in METHODS if method != "plain"])
def test_a_link_to_an_entity_of_the_other_kind_turns_the_answer(method, trained):
    rows = []
    for name, row in zip(toy.UNSEEN, toy.kind_rows(toy.UNSEEN, 1), strict=True):
        start = row["text"].index(name)
        other = next(other for other in SEEN if SEEN[other] != row["label"])
        rows.append(row | {"mentions": [{"start": start, "end": start + len(name), "id": other}]})
    assert trained(method, "classification", "bert").evaluate(rows)["score"] < 20


@pytest.mark.parametrize("family", toy.OTHER_FAMILIES)
@pytest.mark.slow
def test_output_methods_work_with_any_encoder(family, graph, encoder_of):
    options = {"graphs": graph, "method": "kelm", "encoder": encoder_of(family), **BRISK}
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 2), epochs=2, **options)
    assert model.evaluate(toy.kind_rows(toy.UNSEEN, 1))["score"] > 90


@pytest.mark.parametrize("family", ["deberta", "mpnet"])
@pytest.mark.parametrize("method", ["tdlr", "kbert"])
def test_a_pairing_that_cannot_work_is_refused(method, family, graph, encoder_of):
    with pytest.raises(
        knowgraft.KnowgraftError, match=r"cannot work with.*: plain, kelm, ktnet, skg, graft, facts"
    ):
        knowgraft.wrap(encoder_of(family), graphs=graph, method=method)


@pytest.mark.slow
def test_several_graphs_and_all_grafts_at_once(graph, encoder):
    colours = [("red", "is_a", "colour"), ("blue", "is_a", "colour"), ("today", "is_a", "day")]
    method = "kbert+tdlr+skg+kelm"
    options = {"graphs": [graph, colours], "method": method, "encoder": encoder, **BRISK}
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 2), epochs=3, kelm={"hops": 2}, **options)
    test = toy.kind_rows(toy.UNSEEN, 1)
    assert len(model.network.processor.channels) == 8
    assert model.evaluate(test)["score"] > 90
    examples = list(model.examples(test[:6], labelled=False))
    assert_same_logits(row_logits(model, examples), [row_logits(model, [e])[0] for e in examples])
