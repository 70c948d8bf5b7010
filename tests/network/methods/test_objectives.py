"""The nine methods that practise an objective of their own before the task."""

import functools
import random

import numpy as np
import pytest
import torch
from transformers import AutoModel, Qwen3Config

import knowgraft
from knowgraft.network.training import updater

import toy
from helpers import BRISK, QUICK, assert_same_logits, row_logits

NINE = ["ernie", "knowbert", "cokebert", "luke", "kadapter", "kepler", "colake", "wklm", "jaket"]
TAUGHT_ONLY = ["kadapter", "kepler", "wklm"]
COLOURS = dict(zip(toy.COLOURS, toy.KINDS, strict=True))
FEW = toy.SEEN[:12]


def raw_texts(count=96):
    """A name always has the same words around it, so what is hidden or swapped can be told."""
    draw = random.Random(0)
    names = [draw.randrange(len(FEW)) for _ in range(count)]
    return [
        f"{toy.FILLERS[n % 7]} {FEW[n]} {toy.COLOURS[n // 7]} a {toy.KIND_OF[FEW[n]]} {'.' * (i % 8)}"
        for i, n in enumerate(names)
    ]


def weights(model, part=""):
    return {n: w for n, w in model.network.module.state_dict().items() if n.startswith(part)}


def is_same(one, other):
    return all(torch.equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def train(graph, encoder):
    def train(method, rows=None, lesson=3, own=None, **more):
        options = {name: {"steps": lesson, **(own or {})} for name in method.split("+")}
        options |= QUICK | {"graphs": graph, "encoder": encoder, "steps": 2} | more
        return knowgraft.train(rows or toy.kind_rows(FEW, 2), method=method, **options)

    return train


@pytest.mark.parametrize("method", NINE)
@pytest.mark.slow
def test_the_objectives_loss_falls_on_unlabelled_text(method, train, notes):
    model = train(method, lesson=50, unlabelled=raw_texts(), **BRISK)
    stage, _ = model.about["stages"]
    ((name, (first, last)),) = model.about["losses"].items()
    assert (stage["name"], stage["steps"]) == (name, 50)
    assert last < 0.85 * first
    assert f"the loss went from {first:.3f} to {last:.3f}" in notes.text


@pytest.mark.parametrize("method", NINE)
@pytest.mark.slow
def test_wrong_links_change_what_the_objective_teaches(method, train):
    def linked(other):
        rows = toy.kind_rows(FEW, 1)
        for row, name in zip(rows, FEW, strict=True):
            start = row["text"].index(name)
            row["mentions"] = [{"start": start, "end": start + len(name), "id": other(name)}]
        return rows

    wrong = dict(zip(FEW, toy.UNSEEN, strict=False))
    frozen = {"frozen_epochs": 0, "learning_rate": 3e-3}
    right, again, other = (train(method, linked(f), **frozen) for f in (str, str, wrong.get))
    examples = list(right.examples(toy.kind_rows(toy.UNSEEN[:4], 1), labelled=False))
    assert is_same(weights(right), weights(again))
    assert (
        np.abs(np.subtract(row_logits(right, examples), row_logits(other, examples))).max() > 1e-5
    )


@pytest.mark.parametrize("method", ["ernie", "knowbert", "cokebert", "jaket", "kadapter"])
def test_a_method_with_no_extra_tokens_starts_as_the_pretrained_encoder(method, train):
    still = {"learning_rate": 0, "new_learning_rate": 0, "frozen_learning_rate": 0}
    model = train(method, lesson=0, **still)
    examples = list(model.examples(toy.kind_rows(FEW, 1), labelled=False))
    batch = model.network.runner.tensors(
        model.network.processor.arrays(
            [row for e in examples for row in model.network.processor.rows(e)]
        )
    )
    network, trace = model.network.module.eval(), {}
    network(**batch, trace=trace)
    stock = network.encoder(batch["input_ids"], batch["attention_mask"]).last_hidden_state
    torch.testing.assert_close(trace["states"][..., : stock.shape[2]], stock, atol=1e-4, rtol=0)


@pytest.mark.parametrize("task", ["typing", "relation", "choice", "tagging", "qa"])
@pytest.mark.slow
def test_three_methods_need_no_graph_to_predict(task, train, tmp_path):
    rows = toy.clue_rows(task, COLOURS, 96)
    rows += toy.clue_rows(task, {name: toy.KIND_OF[name] for name in FEW}, 24)
    model = train("+".join(TAUGHT_ONLY), rows, task=task, out=tmp_path / "m", **BRISK, steps=25)
    loaded, test = knowgraft.load(tmp_path / "m"), toy.clue_rows(task, COLOURS, 24, seed=1)
    assert loaded.evaluate(test)["score"] > 80
    assert not loaded.network.processor.channels
    # In the other tasks the graph is also the output: it has the ids, or the labels.
    assert (tmp_path / "m" / "graphs").exists() == (task not in ("choice", "qa"))
    assert "learnt from the graph toy" in (tmp_path / "m" / "README.md").read_text()
    examples = list(model.examples(test[:4], labelled=False))
    assert_same_logits(row_logits(model, examples), row_logits(loaded, examples), 1e-6)
    assert_same_logits(
        row_logits(model, examples), [row for e in examples for row in row_logits(model, [e])]
    )


def test_kadapter_learns_beside_a_frozen_encoder(train, encoder):
    stock = {f"encoder.{n}": w for n, w in knowgraft.wrap(encoder)[0].encoder.state_dict().items()}
    assert is_same(stock, weights(train("kadapter", own={"frozen_encoder": True}), "encoder."))
    usual = train("kadapter")
    assert [stage["frozen"] for stage in usual.about["stages"]] == [True, False]
    assert not is_same(stock, weights(usual, "encoder."))


def test_a_frozen_encoder_is_refused_beside_a_method_that_must_train_it(graph, encoder):
    options = {"graphs": graph, "encoder": encoder, "kadapter": {"frozen_encoder": True}}
    with pytest.raises(knowgraft.KnowgraftError, match="keeps the encoder frozen"):
        knowgraft.train(toy.kind_rows(FEW, 1), method="kadapter+kepler", **options)


def test_a_given_length_outlasts_the_cap_on_epochs(train):
    assert train("ernie", lesson=5, epochs=1).about["stages"][0]["steps"] == 5


def test_an_objective_does_not_read_the_facts_that_were_added_as_words(graph, encoder):
    def first_loss(method):
        options = {"graphs": graph, "encoder": encoder, "steps": 1, "kadapter": {"steps": 1}}
        rows = [
            {"text": f"{name} a {toy.KIND_OF[name]}", "score": n / 2} for n, name in enumerate(FEW)
        ]
        model = knowgraft.train(rows, method=method, **options, **QUICK)
        return model.about["losses"]["Relations"][0]

    assert first_loss("kadapter+facts") == pytest.approx(first_loss("kadapter"), abs=1e-5)


def test_luke_takes_heads_of_any_size(graph):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 24}
    config = Qwen3Config(vocab_size=300, num_attention_heads=2, num_key_value_heads=1, **sizes)
    network, processor = knowgraft.wrap(
        AutoModel.from_config(config),
        tokenizer=toy.make_tokenizer("wordpiece"),
        graphs=graph,
        method="luke",
        data=toy.kind_rows(FEW, 1),
    )
    network(**processor.collate(processor.dataset(toy.kind_rows(FEW, 1)))).loss.backward()
    assert network.grafts[0].changes.grad.abs().sum() > 0


def test_jakets_memory_is_read_by_the_encoders_lower_layers(train, graph, encoder):
    channel = train("jaket").network.processor.channels[0]
    network, processor = knowgraft.wrap(encoder)
    ids = torch.tensor(processor.tokens.row(f"{FEW[0]}: is a {toy.KIND_OF[FEW[0]]}").ids)[None]
    lower = network.encoder.eval()(ids, output_hidden_states=True).hidden_states[1][0].mean(0)
    own = channel.vectors.description_vectors(np.array([graph.index(FEW[0])]))[0]
    np.testing.assert_allclose(own, (lower / lower.norm()).detach(), atol=1e-5)


@pytest.mark.parametrize("stop", [2, 14, 23])
@pytest.mark.slow
def test_a_run_that_stops_in_a_lesson_resumes_to_the_same_weights(
    stop, all_nine, train, tmp_path, monkeypatch
):
    update, calls = updater.Updater.update, []

    def failing(*arguments):
        calls.append(None)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return update(*arguments)

    run = functools.partial(train, "+".join(NINE), out=tmp_path / "m")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(updater.Updater, "update", failing)
        run(checkpoint_seconds=0)
    resumed = run(resume=True)
    assert is_same(weights(all_nine), weights(resumed))
    assert resumed.about["losses"] == all_nine.about["losses"]


@pytest.fixture(scope="module")
def all_nine(train):
    return train("+".join(NINE))


def test_replaying_layers_gives_the_same_gradients(all_nine):
    network, processor = all_nine.network.module, all_nine.network.processor
    batch = processor.collate(processor.dataset(toy.kind_rows(FEW, 1)))

    def gradients():
        torch.manual_seed(0)
        network.train().requires_grad_().zero_grad()
        network(**batch).loss.backward()
        return {n: w.grad.clone() for n, w in network.named_parameters() if w.grad is not None}

    kept = gradients()
    network.encoder.activation_checkpointing_enable({"use_reentrant": False})
    torch.testing.assert_close(gradients(), kept)
    network.encoder.activation_checkpointing_disable()


def test_an_explanation_has_effects_and_knowberts_weights(all_nine):
    (mention,) = all_nine.explain(f"we saw {FEW[0]}")["mentions"]
    assert mention["effect"] != 0
    assert mention["candidates"][0]["weight"] + (mention["sentinel"] or 0) == pytest.approx(1)


def test_an_explanation_names_the_tokens_that_are_nodes(all_nine):
    tokens = all_nine.explain(f"we saw {FEW[0]}")["attention"]["tokens"]
    lukes, colakes = (
        ["<pad>", f"[{FEW[0]}]"],
        ["[is a]", "<pad>", f"[{toy.KIND_OF[FEW[0]]}]", "<pad>"],
    )
    assert tokens[tokens.index("</s>") + 1 :] == lukes + colakes


@pytest.mark.slow
def test_several_graphs_long_texts_and_texts_with_no_link(train, graph, encoder, tmp_path):
    colours = knowgraft.build_graph([(c, "is_a", "colour") for c in toy.COLOURS], tmp_path / "g")
    knowgraft.embed_graph(colours, method="text", encoder=encoder)
    texts = ["we saw", " ".join(raw_texts()), "one"]
    more = {"graphs": [graph, colours], "unlabelled": texts, "batch_size": 1, "max_length": 32}
    model = train("+".join(NINE), toy.task_rows("regression", 12), lesson=4, **more)
    assert len(model.network.processor.channels) == 12
    assert np.isfinite([*model.about["losses"].values()]).all()


def test_compare_gives_the_objective_the_unlabelled_texts(graph, encoder, tmp_path):
    def predictions(texts):
        rows = toy.task_rows("regression", 12)
        options = {"graphs": graph, "encoder": encoder, "wklm": {"steps": 3}, "steps": 1, **QUICK}
        summary = knowgraft.compare(
            rows,
            test=rows,
            methods=["wklm"],
            controls=["none"],
            seeds=1,
            unlabelled=texts,
            out=tmp_path,
            **options,
        )
        return summary["arms"]["wklm"]["mean"]

    assert predictions(raw_texts(20)) != predictions(raw_texts(40))


@pytest.mark.parametrize("method", ["kepler", "kadapter", "cokebert", "colake", "jaket"])
def test_a_graph_with_no_facts_is_refused_by_those_that_learn_from_facts(method, train, write):
    glossary = write(
        "terms.csv", "id,name\n" + "".join(f"t{n},{name}\n" for n, name in enumerate(FEW))
    )
    with pytest.raises(knowgraft.KnowgraftError, match="learns from a graph's facts"):
        train(method, graphs=glossary)


def test_wrap_says_that_it_runs_no_objective(graph, encoder, notes):
    with pytest.raises(
        knowgraft.KnowgraftError, match=r"only through its own objective.*Use `train`"
    ):
        knowgraft.wrap(encoder, graphs=graph, method="kepler")
    knowgraft.wrap(encoder, graphs=graph, method="ernie")
    assert "leaves out the pretraining objective of ernie" in notes.text
