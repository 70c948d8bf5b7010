"""Keeping, copying and extending an index."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.mapping.index import TermIndex
from knowgraft.scoring.encoder import SentenceEncoder

from helpers import python

TERMS = ["pnuemonia", "renal stone", "sugar sickness", ""]


def first(index, term):
    return index.graph.entity(index.search([term]).nodes[0, 0]).id


def test_a_copied_graph_folder_looks_up_without_torch(index, ailments, encoder, tmp_path):
    copy = shutil.copytree(ailments.path, tmp_path / "copy")
    code = """if True:
        import sys, knowgraft
        (answer,) = knowgraft.lookup("pnuemonia", sys.argv[1], encoder=sys.argv[2])
        print(answer["answer"], answer["confidence"], "torch" in sys.modules)
    """
    expected = knowgraft.lookup("pnuemonia", index)[0]["confidence"]
    assert python(code, copy, encoder).split() == ["X:03", str(expected), "False"]


def test_building_again_gives_the_same_index(index, ailments, encoder):
    again = TermIndex.build(ailments, SentenceEncoder(encoder))
    assert knowgraft.lookup(TERMS, again) == knowgraft.lookup(TERMS, index.quick())


def test_a_written_index_outlives_its_folder_and_keeps_its_weights(
    index, ailments, tmp_path, monkeypatch
):
    taught = index.with_names([("sugar sickness", ailments.index("X:09"))])
    taught.write(tmp_path / "index")
    monkeypatch.delattr(type(index.ranker), "default")
    read = TermIndex.read(tmp_path / "index", ailments)
    shutil.rmtree(tmp_path / "index")
    assert knowgraft.lookup(TERMS, read) == knowgraft.lookup(TERMS, taught.quick())


@pytest.mark.parametrize("name", ["tokenizer.json", "table.safetensors", "names.safetensors"])
def test_a_damaged_index_is_reported(index, ailments, tmp_path, name):
    index.write(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:200])
    with pytest.raises(KnowgraftError, match="damaged or incomplete"):
        TermIndex.read(tmp_path, ailments)


def test_learnt_names_are_found_and_leave_the_first_index_alone(index, ailments):
    taught = index.with_names([("sugar sickness", ailments.index("X:09")), (" ", 0)])
    (answer,) = knowgraft.lookup("Sugar sicknesses", taught)
    assert (answer["answer"], answer["candidates"][0]["name"]) == ("X:09", "sugar sickness")
    assert knowgraft.lookup("suger sickness", taught)[0]["reason"] == "spelling"
    assert knowgraft.lookup("sugar sickness", index)[0]["answer"] is None


def test_labels_overrule_the_graph_and_the_commonest_wins(index, ailments):
    wilson, cold, hypothermia = ailments.indices(["X:07", "X:12", "X:13"]).tolist()
    assert first(index.with_names([("WD", wilson)]), "WD") == "X:07"
    taught = index.with_names({("cold", cold): 9, ("cold", hypothermia): 1})
    assert first(taught, "cold") == "X:12"
    more = taught.with_names([("cold", hypothermia)] * 80)
    assert more.learnt_names == Counter({("cold", cold): 9, ("cold", hypothermia): 81})
    assert first(more, "cold") == "X:13"
    with pytest.raises(KnowgraftError, match="numbered from 0"):
        index.with_names([("cold", -1)])


def test_an_updated_graph_is_indexed_with_the_learnt_names_that_it_still_has(
    index, ailments, edited_ailments, notes, tmp_path
):
    learnt = [("sugar sickness", ailments.index("X:09")), ("acid", ailments.index("X:16"))]
    taught = index.with_names(learnt)
    taught.write(tmp_path)
    added = ("X:00", "frozen shoulder", [], "X:01")
    updated = edited_ailments(lambda terms: [added, *(t for t in terms if t[0] != "X:16")])
    for fresh in taught.for_graph(updated), TermIndex.read(tmp_path, updated):
        assert first(fresh, "frozen sholder") == "X:00"
        assert fresh.learnt_names == {("sugar sickness", updated.index("X:09")): 1}
    assert "lacks their ids: X:16" in notes.text


def test_rebuilding_a_graph_folder_replaces_its_index(encoder, tmp_path):
    for name in "steel bolt", "brass screw":
        graph = knowgraft.build_graph([(name, "is_a", "part")], tmp_path / "graph", force=True)
        assert knowgraft.lookup(name + "s", graph, encoder=encoder)[0]["label"] == name
        assert len(list((graph.path / "lookup").iterdir())) == 1


def test_an_index_stored_in_format_1_gives_the_answers_that_it_gave(ailments):
    """Models hold such folders. Never write this one again: a new format gets a new one."""
    folder = Path(__file__).with_name("format-1")
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    answers = knowgraft.lookup(list(expected), TermIndex.read(folder, ailments))
    for answer, (id, reason, confidence) in zip(answers, expected.values(), strict=True):
        assert (answer["answer"], answer["reason"]) == (id, reason)
        assert answer["confidence"] == pytest.approx(confidence, abs=1e-3)


def test_an_index_keeps_its_stemmer_when_it_is_written_again(ailments, edited_ailments, tmp_path):
    updated = edited_ailments(lambda terms: terms[:-1])
    TermIndex.read(Path(__file__).with_name("format-1"), ailments).for_graph(updated).write(
        tmp_path
    )
    again = TermIndex.read(tmp_path, updated)
    assert again.analyzer.stemmer == "suffix"
    assert knowgraft.lookup("kidney stones", again)[0]["reason"] == "variant"
