"""The method `facts`: its words join a row, and leave the text and its offsets alone."""

import numpy as np
import pytest
import torch

import knowgraft
from knowgraft.network.features.added_facts import FACT_SEGMENT

import toy
from helpers import QUICK

NAME, OTHER = toy.UNSEEN[:2]
KIND = toy.KIND_OF[NAME]


def added(processor, row):
    return processor.tokens.tokenizer.decode(row.ids[row.segments == FACT_SEGMENT].tolist())


def rows_of(processor, example):
    return processor.rows(next(iter(processor.examples([example], labelled=False))))


@pytest.mark.parametrize("task", list(knowgraft.TASKS))
def test_a_row_is_plains_row_and_then_the_facts(task, graph, encoder):
    data = toy.clue_rows(task, {name: toy.KIND_OF[name] for name in toy.SEEN}, 8)
    plain, told = (
        knowgraft.wrap(encoder, graphs=graph, data=data, task=task, method=method)[1]
        for method in ("plain", "facts")
    )
    before, after = (rows_of(processor, data[0])[0] for processor in (plain, told))
    own = after.segments != FACT_SEGMENT
    assert " is a " in added(told, after)
    np.testing.assert_array_equal(after.ids[own], before.ids)
    np.testing.assert_array_equal(after.offsets[own], before.offsets)
    assert not after.offsets[~own].any()


@pytest.mark.parametrize("task", ["qa", "tagging"])
def test_no_answer_lies_in_the_facts_however_much_the_network_wants_it(task, graph, encoder):
    data = toy.task_rows(task, 8)
    _, processor = knowgraft.wrap(encoder, graphs=graph, data=data, method="facts")
    (example,) = processor.examples(data[:1], labelled=False)
    (row,) = processor.rows(example)
    logits = np.random.default_rng(0).normal(size=(len(row.ids), processor.task.outputs))
    eager = np.where((row.segments == FACT_SEGMENT)[:, None], 100.0, logits)
    calm, tempted = (
        processor.task.decode(example, [row], [own], processor.tokens) for own in (logits, eager)
    )
    assert (row.segments == FACT_SEGMENT).any()
    assert calm == tempted


def test_each_window_has_the_facts_of_its_own_words(graph, encoder):
    data = toy.task_rows("qa", 8)
    options = {"data": data, "method": "facts", "max_length": 16}
    _, processor = knowgraft.wrap(encoder, graphs=graph, **options)
    passage = f"{NAME} {'we saw ' * 12}{OTHER}"
    first, middle, *_, last = rows_of(processor, {"question": "one ?", "context": passage})
    assert [added(processor, row)[:5] for row in (first, middle, last)] == [NAME, "", OTHER]


def test_a_marked_span_is_told_of_first(graph, encoder):
    options = {"data": toy.task_rows("typing", 8), "task": "typing", "facts": {"count": 1}}
    _, processor = knowgraft.wrap(encoder, graphs=graph, method="facts", **options)
    for name, start in [(NAME, 0), (OTHER, 8)]:
        (row,) = rows_of(processor, {"text": f"{NAME} , {OTHER}", "start": start, "end": start + 5})
        assert added(processor, row).startswith(name)


def test_facts_keep_to_their_tokens_and_the_row_to_the_encoders_length(graph, encoder):
    options = {"graphs": graph, "method": "facts", "facts": {"count": 50, "tokens": 20}}
    _, processor = knowgraft.wrap(encoder, **options)
    (row,) = rows_of(processor, " , ".join(toy.NAMES))
    assert 10 < (row.segments == FACT_SEGMENT).sum() <= 20
    assert added(processor, row).endswith(("bird . </s>", "tool . </s>"))
    assert 120 < len(row.ids) <= 130
    with pytest.raises(
        knowgraft.KnowgraftError, match="at most 130 tokens, not 120 and 20 of facts"
    ):
        knowgraft.wrap(encoder, max_length=120, **options)


def test_with_knowledge_off_the_network_is_plain(graph, encoder):
    states = []
    for method in ("plain", "facts"):
        model, processor = knowgraft.wrap(encoder, graphs=graph, method=method)
        batch = processor.collate(processor.dataset([f"we saw {NAME}"], labelled=False))
        with model.knowledge_off():
            states.append(model.eval()(**batch).last_hidden_state[:, :6])
    torch.testing.assert_close(*states)
    assert not torch.allclose(model(**batch).last_hidden_state[:, :6], states[0], atol=1e-4)


def test_an_explanation_lists_them_and_an_edited_graph_changes_them(graph, encoder):
    options = {"method": "facts", "encoder": encoder, "steps": 1}
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 1), graphs=graph, **options, **QUICK)
    assert [stage["frozen"] for stage in model.about["stages"]] == [False]
    found = model.explain(f"we saw {NAME}")
    assert [fact["text"] for fact in found["added_facts"]] == [f"{NAME} is a {KIND}."]
    assert found["mentions"][0]["effect"] != 0
    assert all(f"Facts added: {NAME} is a {KIND}." in s for s in (str(found), found.to_html()))
    edited = model.with_graphs([[*toy.TRIPLES, (NAME, "colour", "red")]])
    assert f"{NAME} has colour red." in str(edited.explain(f"we saw {NAME}"))


def test_a_choice_gets_only_strong_facts_unless_the_user_wants_more(graph, encoder):
    data = toy.task_rows("choice", 8)
    asked = {"question": f"{'we saw ' * 12}{NAME}", "choices": ["one", "two"]}

    def told(**own):
        _, processor = knowgraft.wrap(encoder, graphs=graph, data=data, method="facts", facts=own)
        return [added(processor, row)[:5] for row in rows_of(processor, asked)]

    assert told() == ["", ""]
    assert told(min_score=0) == [NAME, NAME]
