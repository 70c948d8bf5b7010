"""`--force` replaces our own files, and never a user's file or an input."""

import shutil

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft._support.files import ownership
from knowgraft.network.training.updater import Updater

import toy
from helpers import QUICK, ROOT, facts, jsonl

ROWS = toy.kind_rows(toy.SEEN[:8], 1)
STORED = ROOT / "tests/compatibility/format-1"


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture
def train(encoder, tmp_path):
    usual = {"encoder": encoder, "steps": 2, "out": tmp_path / "model", **QUICK}
    return lambda data=ROWS, **options: knowgraft.train(data, **usual | options)


def test_a_replaced_model_keeps_the_user_files_and_none_of_the_old_models(train, write, tmp_path):
    folder = shutil.copytree(STORED / "model", tmp_path / "model")
    own = ["notes.txt", ".git/HEAD", "graphs/0/source.csv", "graphs/0/vectors/text/why.md"]
    for name in own:
        write(f"model/{name}", name)
    knowgraft.build_graph([("a", "r", "b")], folder / "my-graph")
    (folder / "empty").mkdir()
    (folder / "shortcut").symlink_to(tmp_path / "elsewhere")

    train(force=True)
    train(out=tmp_path / "fresh")

    left = {name for name in contents(folder) if not name.startswith("my-graph/")}
    assert left == {*own, *contents(tmp_path / "fresh")}
    assert [(folder / name).read_text() for name in own] == own
    assert facts(knowgraft.open_graph(folder / "my-graph")) == {("a", "r", "b")}
    assert (folder / "empty").is_dir()
    assert (folder / "shortcut").readlink() == tmp_path / "elsewhere"


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("model", "knowgraft.json"),
        ("graph", "graph.json"),
        ("resumed.checkpoint", "checkpoint.json"),
    ],
)
def test_every_file_that_we_stored_is_known_as_ours(name, marker):
    assert ownership.is_marked(STORED / name, marker)
    assert list(ownership.user_files(STORED / name, marker)) == []


@pytest.mark.parametrize("as_onnx", [False, True])
def test_a_model_that_holds_its_sentence_encoder_is_replaced(as_onnx, train, encoder, tmp_path):
    source = shutil.copytree(encoder, tmp_path / "encoder")
    for name in ("special_tokens_map.json", "added_tokens.json"):
        (source / name).write_text("{}")
    model = train(fast=True, steps=None, encoder=source)
    folder = tmp_path / "model"
    if as_onnx:
        knowgraft.export(model, folder := tmp_path / "exported")
    assert (folder / "classifier/encoder").is_dir()
    assert list(ownership.user_files(folder, "knowgraft.json")) == []
    model.save(folder, force=True)


def test_a_graph_is_rebuilt_from_a_source_inside_its_folder(write, tmp_path):
    knowgraft.build_graph([("a", "r", "b")], tmp_path / "graph")
    source = write("graph/facts.tsv", "cat\tis_a\tpet\n")
    rebuilt = knowgraft.build_graph(source, tmp_path / "graph", force=True)
    assert (facts(rebuilt), source.exists()) == ({("cat", "is_a", "pet")}, True)


def test_a_users_file_with_the_name_of_our_manifest_does_not_make_the_folder_ours(write):
    theirs = write("network/graph.json", '{"nodes": []}')
    with pytest.raises(KnowgraftError, match="--force leaves it alone"):
        knowgraft.build_graph([("a", "r", "b")], theirs.parent, force=True)
    assert contents(theirs.parent) == {"graph.json": b'{"nodes": []}'}


@pytest.mark.parametrize("name", ["thesis.txt", "checkpoint.json"])
def test_a_folder_that_only_has_the_checkpoints_name_is_left_alone(
    name, train, write, monkeypatch, notes
):
    theirs, update = write(f"model.checkpoint/{name}", "{}"), Updater.update

    def one_update(updater, batch, step, seed):
        if step:
            raise KeyboardInterrupt
        return update(updater, batch, step, seed)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Updater, "update", one_update)
        train(force=True, checkpoint_seconds=0)
    note = write("model.checkpoint-2/note.txt", "stopped for lunch")
    train(resume=True)
    assert "Resuming at step 1" in notes.text
    assert contents(theirs.parent) == {name: b"{}"}
    assert list(note.parent.iterdir()) == [note]


def test_no_command_writes_over_an_input(cli, train, write, tmp_path):
    data, model = write("data/texts.jsonl", jsonl(ROWS)), tmp_path / "model"
    graph = write("graph.csv", "cat,is_a,pet\n")
    train()
    (tmp_path / "alias.jsonl").symlink_to(data)
    before = contents(tmp_path)
    for words in (
        ["predict", model, data, "--out", data],
        ["predict", model, data, "--out", tmp_path / "alias.jsonl"],
        ["predict", model, data.parent, "--out", data],
        ["predict", model, data, "--out", model / "config.json"],
        ["predict", model, data, "--graph", graph, "--out", graph],
        ["explain", model, "--text", "we", "--html", model / "README.md"],
        ["train", data, "--encoder", model, "--out", model],
    ):
        outcome = cli(*words, "--force")
        assert (outcome.status, "would replace the input" in outcome.err) == (2, True), words
    with pytest.raises(KnowgraftError, match="would replace the input"):
        knowgraft.load(model).predict_to(data, data, force=True)
    assert contents(tmp_path) == before

    earlier = write("model/predictions.jsonl", "old")
    assert cli("predict", model, data, "--out", earlier, "--force").status == 0
    assert len(earlier.read_text().splitlines()) == len(ROWS)


def test_a_comparison_leaves_another_programs_results_alone(graph, encoder, write):
    write("out/runs/events.log", "")
    theirs = write("out/results.csv", "mine")
    with pytest.raises(KnowgraftError, match="did not write it"):
        knowgraft.compare(ROWS, graphs=graph, encoder=encoder, out=theirs.parent, force=True)
    assert theirs.read_text() == "mine"
