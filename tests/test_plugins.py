"""A linker, a head and an objective come from a user's own file."""

import re

import pytest
import torch

import knowgraft
from knowgraft._support.registry import load_plugin
from knowgraft.network.training.loop import Loop

import toy
from helpers import QUICK, ROOT


@pytest.fixture(autouse=True)
def own_parts(monkeypatch):
    for name in ("LINKERS", "HEADS", "TASKS", "OBJECTIVES", "METHODS"):
        registry = getattr(knowgraft, name)
        monkeypatch.setattr(registry, "_parts", dict(registry._parts))
    load_plugin(ROOT / "examples" / "own_parts.py")


def test_flat_arrays_hold_what_the_linker_finds_in_each_text(graph):
    texts = [f"{toy.SEEN[0]} is a bird", "", "we", f"the {toy.SEEN[1]}"]
    linker = knowgraft.Linker(graph)
    linked = linker.link_many(texts)
    assert linked.first_mentions.tolist() == [0, 2, 2, 2, 3]
    assert linked.by_text() == [linker(text) for text in texts]
    assert linker.link_many([]).by_text() == []


def test_a_model_links_with_the_users_linker_many_texts_at_a_time(
    graph, encoder, tmp_path, monkeypatch
):
    assert [m["text"] for m in knowgraft.link("bird #tool", graph, linker="tags")] == ["#tool"]
    rows = [{"text": f"we saw #{kind} bird", "label": kind} for kind in toy.KINDS * 2]
    options = {"graphs": graph, "encoder": encoder, "steps": 2, "out": tmp_path / "model"}
    knowgraft.train(rows, linker="tags", **options, **QUICK)

    kind, calls = knowgraft.LINKERS["tags"], []
    link_many = kind.link_many
    monkeypatch.setattr(kind, "link_many", lambda *a: calls.append(a[1]) or link_many(*a))
    model = knowgraft.load(tmp_path / "model")
    model.predict(["#tool bird", "#bird", "we"])
    assert calls == [["#tool bird", "#bird", "we"]]
    assert [m["text"] for m in model.explain("#tool bird")["mentions"]] == ["#tool"]


def test_the_users_head_learns_and_is_loaded_again(encoder, tmp_path):
    def examples(count, seed):
        rows = enumerate(toy.task_rows("classification", count, seed))
        return [knowgraft.Example(n, (row["text"],), row["label"]) for n, row in rows]

    rows = examples(64, seed=0)
    knowgraft.train(rows, task="cosine", encoder=encoder, epochs=6, out=tmp_path / "m", **QUICK)
    model = knowgraft.load(tmp_path / "m")
    assert type(model.network.module.head).__name__ == "CosineHead"
    assert model.evaluate(examples(32, seed=1))["score"] > 90


def test_a_methods_lesson_has_its_own_examples_objective_and_weights(
    graph, encoder, monkeypatch, notes
):
    moved, run_stage = {}, Loop._run_stage

    def watched(loop, stage, moments):
        before = {name: value.clone() for name, value in loop.trained.items()}
        run_stage(loop, stage, moments)
        changed = [n for n, value in loop.trained.items() if not torch.equal(value, before[n])]
        moved[stage.name] = {name.partition(".")[0] for name in changed}

    monkeypatch.setattr(Loop, "_run_stage", watched)
    rows = toy.kind_rows(toy.SEEN[:16], 1)
    model = knowgraft.train(rows, graphs=graph, method="primed", encoder=encoder, steps=2, **QUICK)
    assert moved == {"Names": {"encoder"}, "Training": {"encoder", "grafts", "head"}}
    assert model.about["stages"][0]["steps"] == 3 * -(-len(graph) // 16)
    first, *_, last = map(float, re.findall(r"Names: step .* loss (\S+)", notes.text))
    assert last < 0.95 * first
