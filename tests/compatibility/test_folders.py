"""What an earlier release stored opens whole, with the same predictions."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import knowgraft
from knowgraft.graph.vectors.embed import open_or_build

from helpers import facts


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return json.loads(Path("expected.json").read_text())


def predicted(model, expected):
    return [p.probabilities["True"] for p in model.predict([*map(tuple, expected["texts"])])]


def test_a_graph_keeps_its_facts_names_and_vectors(expected):
    graph, names = knowgraft.open_graph("graph"), [head for head, _, _ in expected["triples"]]
    assert facts(graph) == {*map(tuple, expected["triples"])}
    assert [
        m["candidates"][0]["id"] for m in knowgraft.link(", ".join(names), graph, approximate=False)
    ] == names
    vectors = open_or_build(graph, "distmult").raw(graph.indices(names))
    np.testing.assert_allclose(vectors, expected["vectors"])


def test_a_model_of_every_method_predicts_the_same(expected):
    model = knowgraft.load("model", device="cpu")
    assert predicted(model, expected) == pytest.approx(expected["model"], abs=1e-4)
    with model.knowledge_off():
        assert predicted(model, expected) != pytest.approx(expected["model"], abs=1e-2)


def test_a_checkpoint_resumes_to_the_same_model(expected, notes):
    model = knowgraft.train(expected["rows"], out="resumed", resume=True, **expected["options"])
    assert "Resuming at step 3" in notes.text
    assert predicted(model, expected) == pytest.approx(expected["resumed"], abs=1e-3)


@pytest.mark.slow
def test_a_resumed_run_links_as_it_began_on_a_graph_that_was_built_again(expected):
    began = knowgraft.open_graph("graph").about.link_rules
    triples = [*map(tuple, expected["triples"])]
    knowgraft.build_graph(triples, "graph", name="toy", licence="MIT", force=True)
    knowgraft.train(expected["rows"], out="resumed", resume=True, **expected["options"])
    assert knowgraft.load("resumed", lazy=True).info.graphs[0].about.link_rules == began


def test_opening_a_folder_leaves_it_unchanged(expected):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    knowgraft.load("model", device="cpu")
    knowgraft.open_graph("graph")
    assert contents() == before
