"""Training on several files, and in rounds with `--from`, which forgets nothing."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.cli.demo import shop

import garden
import helpdesk
import toy
from helpers import QUICK, jsonl

FIRST = helpdesk.tickets()
SECOND = [{"text": f"frob {word}", "label": "11"} for word in ("now", "again", "today")]
THIRD = [{"text": f"blick {word}", "label": "22"} for word in ("now", "again", "today")]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, write):
    for name, rows in (("first", FIRST), ("second", SECOND), ("third", THIRD)):
        write(f"project/data/{name}.jsonl", jsonl(rows))
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def fast(encoder):
    def train(data, out=None, **options):
        return knowgraft.train(data, out=out, encoder=encoder, fast=True, **options)

    return train


def beliefs(model):
    return [p.probabilities for p in model.predict(FIRST[:6] + SECOND + THIRD)]


@pytest.mark.parametrize("in_files", [True, False])
def test_rounds_give_the_model_that_all_the_data_gives(fast, in_files):
    files = [f"data/{name}.jsonl" for name in ("first", "second", "third")]
    first, second, third = files if in_files else (FIRST, pd.DataFrame(SECOND), THIRD)
    fast(first).save("one")
    knowgraft.train(second, from_model="one", out="two")
    knowgraft.load("two").save("copy")
    model = knowgraft.train(third, from_model="copy", out="three")
    assert beliefs(model) == beliefs(fast(FIRST + SECOND + THIRD))
    stored = b"".join(path.read_bytes() for path in Path("three").rglob("*.*"))
    assert not any(row["text"].encode() in stored for row in FIRST + SECOND + THIRD)
    assert str(Path.cwd()).encode() not in stored


@pytest.mark.parametrize(
    "task",
    ["tagging", *(pytest.param(t, marks=pytest.mark.slow) for t in ("qa", "classification"))],
)
def test_taggers_and_networks_are_trained_as_on_all_rounds(task, encoder, tmp_path):
    if task == "tagging":
        old, new = garden.documents(8), garden.documents(2, seed=1, names=("leaf rust",))
        options = {"graphs": garden.build(tmp_path), "method": "lexicon"}
    else:
        rows = [*{str(row): row for row in toy.task_rows(task, 16)}.values()]
        old, new, options = rows[:-3], rows[-3:], {"method": "plain", "steps": 2, **QUICK}
    options |= {"encoder": encoder, "task": task}
    knowgraft.train(old, out="one", **options)
    files = sorted(Path("one").rglob("*"))
    again, whole = knowgraft.train(new, from_model="one"), knowgraft.train([old, new], **options)
    assert sorted(Path("one").rglob("*")) == files
    assert again.about["examples"] > len(new)
    assert again.predict(old) == whole.predict(old)


def test_files_may_differ_in_layout_and_share_row_ids(encoder, cli, write):
    old = "ticket,body,team\n" + "".join(
        f"{n},{row['text']},{row['label']}\n" for n, row in enumerate(FIRST)
    )
    sheet = "document,text,label,name,confidence\n0,frob now,11,,0.4\n1,frob again,11,,0.3\n"
    files = write("old.csv", old), write("sheet.csv", sheet), "data/third.jsonl"
    flags = "--text-column", "body", "--label-column", "team", "--fast", "--encoder", encoder
    assert cli("train", *files, *flags, "--out", "m").status == 0
    model = knowgraft.load("m")
    assert sum(model.predictor.classifier.label_counts.values()) == len(FIRST) + 5
    assert [p.answer for p in model.predict(["frob now", "blick now"])] == ["11", "22"]


def test_a_later_label_replaces_an_earlier_and_a_file_counts_once(fast):
    fast(["data/first.jsonl", "data/second.jsonl", "data/second.jsonl"], "one")
    moved = [row | {"text": row["text"] + " ", "label": "22"} for row in SECOND]
    knowgraft.train(moved, from_model="one", out="two")
    model = knowgraft.train(["data/second.jsonl", THIRD], from_model="two")
    assert beliefs(model) == beliefs(fast(FIRST + moved + THIRD))


def test_a_project_that_moved_to_another_machine_finds_its_files(fast, tmp_path, monkeypatch):
    fast("data/first.jsonl", "models/one")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / "other-cache"))
    shutil.move("project", "moved")
    model = knowgraft.train(SECOND, from_model="moved/models/one")
    assert beliefs(model) == beliefs(fast(FIRST + SECOND))


def test_a_file_that_is_gone_is_asked_for(fast, notes):
    fast("data/first.jsonl", "one")
    Path("data/first.jsonl").write_text(jsonl(THIRD))
    with pytest.raises(KnowgraftError, match=r"first\.jsonl \(\d+ examples\), which is missing"):
        knowgraft.train(SECOND, from_model="one")
    pasted = knowgraft.train(FIRST + SECOND, from_model="one")
    assert beliefs(pasted) == beliefs(fast(FIRST + SECOND))
    model = knowgraft.train(SECOND, from_model="one", skip_missing=True, out="two")
    assert model.evaluate(FIRST)["accuracy"] > 85
    notes.clear()
    knowgraft.train(THIRD, from_model="two")
    assert "may forget" in notes.text


def test_an_edited_file_is_read_as_it_is_now(fast, notes):
    fast("data/first.jsonl", "one")
    Path("data/first.jsonl").write_text(jsonl(FIRST[1:] + THIRD))
    model = knowgraft.train(SECOND, from_model="one")
    assert "first.jsonl has changed" in notes.text
    assert beliefs(model) == beliefs(fast(FIRST[1:] + THIRD + SECOND))


def test_a_folder_does_not_show_whose_home_the_data_was_in(fast, tmp_path, monkeypatch, write):
    monkeypatch.setenv("HOME", str(tmp_path / "homes" / "private-user"))
    fast(write("homes/private-user/secret-case/a.jsonl", jsonl(FIRST)), tmp_path / "team" / "m")
    record = (tmp_path / "team" / "m" / "training.json").read_text()
    assert "private-user" not in record and "secret-case" not in record
    model = knowgraft.train(SECOND, from_model=tmp_path / "team" / "m")
    assert beliefs(model) == beliefs(fast(FIRST + SECOND))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_its_owner_can_read_the_copy_of_a_table(fast, tmp_path, monkeypatch):
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(cache := tmp_path / "cache"))
    fast(FIRST, "one")
    files = filter(Path.is_file, cache.rglob("*"))
    (copy,) = (path for path in files if FIRST[0]["text"].encode() in path.read_bytes())
    assert copy.is_relative_to(cache / "rounds")
    assert not (copy.stat().st_mode | (cache / "rounds").stat().st_mode) & 0o077


@pytest.mark.slow
def test_a_classifier_with_no_record_keeps_its_examples_through_small_rounds(fast):
    shop.write_files(Path("data"))
    before = fast("data/tickets.csv", "0").evaluate("data/tickets.csv")["accuracy"]
    Path("0/training.json").unlink()
    new = pd.read_csv("data/new_tickets.csv")
    knowgraft.train(new[:20], from_model="0", out="1")
    model = knowgraft.train(new[20:40], from_model="1")
    assert model.evaluate("data/tickets.csv")["accuracy"] > before - 3 > 80
    assert model.evaluate(new[:40])["accuracy"] > knowgraft.load("0").evaluate(new[:40])["accuracy"]


def test_a_tagger_with_no_record_is_refused(quick_model):
    shutil.copytree(quick_model("tagging"), "old", ignore=shutil.ignore_patterns("training.json"))
    with pytest.raises(KnowgraftError, match="Give all the files"):
        knowgraft.train(garden.documents(2), from_model="old")


@pytest.mark.parametrize("has_record", [True, False])
def test_new_classes_are_named(fast, notes, has_record):
    fast([row | {"label": "garden" if row["label"] < "2" else "kitchen"} for row in FIRST], "one")
    if not has_record:
        Path("one/training.json").unlink()
    rows = [{"text": "frob", "label": "Garden"}, {"text": "blick", "label": "kitchn"}]
    assert set(knowgraft.train(rows, from_model="one").labels) == {"garden", "kitchen", "kitchn"}
    assert "'Garden' and 'garden' are one class" in notes.text
    assert "new to the model: kitchn (is kitchen meant?)" in notes.text


def test_a_test_set_may_write_the_labels_in_another_case(fast):
    rows = [row | {"label": "garden" if row["label"] < "2" else "kitchen"} for row in FIRST]
    fast(rows, "one")
    model, shouted = knowgraft.load("one"), [row | {"label": row["label"].upper()} for row in rows]
    assert model.evaluate(shouted)["accuracy"] == model.evaluate(rows)["accuracy"] > 50


def test_a_taggers_method_names_the_task_that_it_needs():
    with pytest.raises(KnowgraftError, match="lexicon is for tagging, but the task here is class"):
        knowgraft.train(FIRST, graphs=helpdesk.taxonomy(), method="lexicon")


def test_a_model_of_the_graph_alone_keeps_all_its_labels(encoder):
    options = {"graphs": helpdesk.taxonomy(), "task": "classification", "encoder": encoder}
    untaught = knowgraft.train(out="one", **options)
    knowgraft.train(SECOND + THIRD, from_model="one", out="two")
    model = knowgraft.train(FIRST[:4], from_model="two")
    assert model.labels == untaught.labels and model.network is None
