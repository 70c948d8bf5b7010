import json
import pickle

import numpy as np
import pytest

import knowgraft

import toy
from helpers import BRISK, QUICK, assert_same_logits, jsonl, python, row_logits

# Every method, every task and every family of encoder occurs at least once.
CASES = [
    ("plain", "regression", "distilbert"),
    ("kelm", "qa", "bert"),
    ("tdlr", "tagging", "modernbert"),
    ("ktnet", "multilabel", "xlm-roberta"),
    ("skg", "multiresponse", "bert-cased"),
    ("kbert", "classification", "roberta"),
    ("graft+facts", "choice", "bert"),
    ("ernie+luke+kepler", "relation", "bert"),
    ("wklm+knowbert+colake", "typing", "roberta"),
    ("cokebert+kadapter+jaket", "classification", "distilbert"),
]


def test_the_cases_cover_every_method_and_task():
    joined, tasks, families = map(set, zip(*CASES, strict=True))
    methods = {name for names in joined for name in names.split("+")}
    assert (methods, tasks, families) == (
        set(knowgraft.METHODS),
        set(knowgraft.TASKS),
        set(toy.FAMILIES),
    )


@pytest.mark.parametrize(
    ("method", "task", "family"),
    [CASES[0], *(pytest.param(*case, marks=pytest.mark.slow) for case in CASES[1:])],
)
def test_onnx_gives_torchs_logits_and_explanations(
    method, task, family, graph, encoder_of, tmp_path
):
    options = {
        "method": method,
        "encoder": encoder_of(family),
        "kelm": {"hops": 2, "arbiter": True},
        "graft": {"arbiter": True},
        "tdlr": {"neighbours": True},
        "task": task,
    }
    model = knowgraft.train(toy.task_rows(task, 48), graphs=graph, epochs=2, **QUICK, **options)
    exported = knowgraft.export(model, tmp_path / "onnx")

    examples = list(model.examples(toy.task_rows(task, 40, seed=1), labelled=False))
    examples[0].texts = tuple("we" for _ in examples[0].texts)  # no links
    examples[1].texts = tuple(" bird ".join(toy.SEEN[:20]) for _ in examples[1].texts)
    for batch in (examples[:1], examples[1:2], examples[:3], examples):
        assert_same_logits(row_logits(exported, batch), row_logits(model, batch), 1e-3)

    ours, theirs = (one.explain([examples[2]]) for one in (model, exported))
    assert [m["effect"] for m in theirs["mentions"]] == pytest.approx(
        [m["effect"] for m in ours["mentions"]], abs=1e-3
    )
    if ours["attention"]:
        np.testing.assert_allclose(
            theirs["attention"]["after"], ours["attention"]["after"], atol=1e-3
        )


@pytest.mark.slow
def test_an_int8_folder_with_text_vectors_runs_every_command_without_torch(
    graph, encoder, write, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(
        "knowgraft.graph.vectors.text._MAX_MISSING_TO_COMPLETE", 0
    )  # as for a large graph
    rows, out = toy.kind_rows(toy.SEEN, 2), tmp_path / "onnx"
    options = {"graphs": graph, "method": "graft", "encoder": encoder, "epochs": 7, **BRISK}
    knowgraft.train(rows, out=tmp_path / "model", **options)
    assert (
        cli("export", tmp_path / "model", "--out", out, "--int8", "--json").json["precision"]
        == "int8"
    )
    assert b"MatMulInteger" in (out / "model.onnx").read_bytes()
    assert not list(out.rglob("*.safetensors"))
    code = """
import json, os, sys
os.environ["KNOWGRAFT_CACHE"] = sys.argv[3]
import knowgraft, knowgraft.cli
model = knowgraft.load(sys.argv[1])
knowgraft.create_app(model)
model.explain("we saw ba ko").to_html()
model.save(sys.argv[3] + "/copy")
print(json.dumps([knowgraft.load(sys.argv[3] + "/copy").evaluate(sys.argv[2])["score"], "torch" in sys.modules]))
"""
    test = write("test.jsonl", jsonl(toy.kind_rows(toy.UNSEEN, 1)))
    score, used_torch = json.loads(python(code, out, test, tmp_path / "empty"))
    assert score > 90
    assert not used_torch
    assert pickle.loads(pickle.dumps(knowgraft.load(out))).evaluate(test)["score"] == score

    texts = [f"we saw {name}" + " red" * n for n, name in enumerate(toy.NAMES[:9])]
    exported = knowgraft.load(out)
    together = [one.probabilities for one in exported.predict(texts)]
    alone = [exported.predict([text])[0].probabilities for text in texts]
    assert together == [pytest.approx(one, abs=1e-6) for one in alone]
    assert "already exported" in cli("export", out, "--out", tmp_path / "again").err


@pytest.mark.slow
def test_an_int8_export_that_is_far_from_the_original_is_refused(encoder, tmp_path):
    rows = toy.task_rows("classification", 96)
    model = knowgraft.train(rows, method="plain", encoder=encoder, steps=30, **BRISK)
    toy.add_outlier(model.network.module.encoder)
    assert model.evaluate(rows)["score"] > 90
    with pytest.raises(knowgraft.KnowgraftError, match="without --int8"):
        knowgraft.export(model, tmp_path / "int8", int8=True)
    assert not (tmp_path / "int8").exists()
