"""What `link`, `lookup` and `predict` write for a reviewer, and what `train` makes of it."""

import csv
import datetime
import json
import pickle
from xml.etree import ElementTree

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data

import garden
import toy
from helpers import exported, jsonl

SHEET = """id,=Branch,body,label,answer
a,007,"😀 leaf rust,\r\nand a refund",old,1
b,NA,=a late parcel,,2
"""
KEPT = [["a", "007", "😀 leaf rust,\r\nand a refund", "old"], ["b", "NA", "=a late parcel", ""]]


@pytest.fixture
def run(cli, quick_model, encoder):
    """A command over the garden's graph or the helpdesk's classes."""
    graph = quick_model("tagging") / "graphs" / "0"
    starts = {
        "link": ("link", "--graph", graph),
        "lookup": ("lookup", "--model", quick_model("tagging")),
        "tag": ("predict", quick_model("tagging")),
        "classify": ("predict", quick_model("classification")),
    }

    def run(command, *words):
        outcome = cli(*starts[command], *words)
        assert outcome.status == 0, outcome.err
        return outcome

    return run


def rows_of(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        rows = [[str(cell or "").replace("_x000D_", "\r") for cell in row] for row in rows]
    else:
        with path.open(newline="", encoding="utf-8") as stream:
            header, *rows = ([c.replace("'=", "=") for c in row] for row in csv.reader(stream))
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
@pytest.mark.parametrize("command", ["link", "lookup", "tag", "classify"])
def test_the_inputs_columns_can_be_kept(run, write, tmp_path, command, suffix):
    data, plain, kept = write("in.csv", SHEET), tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    run(command, data, "--out", plain)
    run(command, data, "--out", kept, "--keep")
    results, rows = rows_of(plain), rows_of(kept)
    assert [{name: row[name] for name in results[0]} for row in rows][: len(results)] == results
    id, text = ("document", "document_text") if "document" in rows[0] else ("id", "body")
    label = "input_label" if "label" in results[0] else "label"
    assert [[row[name] for name in (id, "=Branch", text, label)] for row in rows] == KEPT
    assert ("input_answer" in rows[0]) == ("answer" in results[0])


@pytest.mark.parametrize(
    ("name", "to"), [("o.csv", None), ("o.jsonl", None), ("o.xlsx", None), ("o.csv", "mentions")]
)
@pytest.mark.parametrize("task", ["tagging", "classification"])
def test_saved_predictions_are_the_streamed_ones(quick_model, write, tmp_path, task, name, to):
    model, data = knowgraft.load(quick_model(task)), write("in.csv", SHEET)
    model.predict_to(tmp_path / f"a{name}", data, to=to, keep=True)
    predictions = model.predict(data)
    predictions.save(tmp_path / f"b{name}", to=to, keep=True)
    assert rows_of(tmp_path / f"a{name}") == rows_of(tmp_path / f"b{name}")
    assert pickle.loads(pickle.dumps(predictions)).to_table() == predictions.to_table()


def test_kept_cells_of_any_type_are_written(run, tmp_path):
    day, data = datetime.date(2024, 5, 1), tmp_path / "in.parquet"
    pq.write_table(pa.table({"text": ["root rot"], "day": [day], "more": [{"a": [1]}]}), data)
    for suffix, wanted in {".parquet": day, ".jsonl": "2024-05-01", ".xlsx": "2024-05-01"}.items():
        run("classify", data, "--out", tmp_path / f"out{suffix}", "--keep")
        assert rows_of(tmp_path / f"out{suffix}")[0]["day"] == wanted


def test_text_that_has_no_columns_is_kept_as_text(run, write):
    (row,) = run("link", write("lines.txt", "root rot\n"), "--keep", "--json").json
    assert (row["text"], row["mentions"][0]["name"]) == ("root rot", "root rot")


def reviewed(path):
    """The file that comes back."""
    if path.suffix == ".json":
        path.write_text(json.dumps(exported(path)))
    return read_data(path, DataOptions())


@pytest.mark.parametrize(
    ("to", "name"),
    [("label-studio", "o.json"), ("brat", "o"), ("pubtator", "o.txt"), ("mentions", "o.xlsx")],
)
@pytest.mark.parametrize("command", ["link", "lookup", "tag"])
def test_spans_and_ids_come_back(run, write, tmp_path, command, to, name):
    text = "😀 We saw\r\nleaf rust today."
    row = {"id": "d1", "text": text} | ({"start": 10, "end": 19} if command == "lookup" else {})
    run(command, write("in.jsonl", jsonl([row])), "--out", tmp_path / name, "--to", to, "--keep")
    (example,) = reviewed(tmp_path / name).examples
    assert [(*span[:2], span.ids) for span in example.label] == [(10, 19, ("P:1",))]
    assert (example.id, example.texts[0].split()) == ("d1", text.split())


def test_a_term_with_no_answer_is_a_span_with_no_id(run, write, tmp_path):
    data = write("terms.txt", "root rott\n\n  unknown\n")
    run("lookup", data, "--out", tmp_path / "o.json", "--to", "label-studio")
    spans = [[(*s[:2], s.ids) for s in e.label] for e in reviewed(tmp_path / "o.json").examples]
    assert spans == [[(0, 9, ("P:2",))], [], [(2, 9, ())]]


@pytest.mark.parametrize(("to", "name"), [("label-studio", "o.json"), ("mentions", "o.csv")])
@pytest.mark.parametrize(
    "task", ["classification", "multilabel", "typing", "relation", "regression"]
)
def test_classes_and_numbers_come_back(quick_model, tmp_path, task, to, name):
    model = knowgraft.load(quick_model(task))
    rows = [{"text": text} for text in ("-a refund", "😀 late\r\nparcel")]
    rows = toy.task_rows(task, 2) if task in ("typing", "relation") else rows
    rows = [row | {"id": f"t{number}"} for number, row in enumerate(rows)]
    model.predict_to(tmp_path / name, rows, to=to, keep=True)
    data, given = reviewed(tmp_path / name), list(model.examples(rows, labelled=False))
    assert data.task == task
    for back, example, said in zip(data.examples, given, model.predict(rows), strict=True):
        assert (back.id, back.texts, back.marked) == (example.id, example.texts, example.marked)
        assert back.label == (tuple(said.answer) if isinstance(said.answer, list) else said.answer)


@pytest.mark.parametrize("task", ["tagging", "classification"])
def test_predictions_are_no_labels_until_they_are_reviewed(cli, quick_model, tmp_path, task):
    model, out = quick_model(task), tmp_path / "tasks.json"
    knowgraft.load(model).predict_to(out, ["A refund for leaf rust"], to="label-studio")
    for words in (("train", out, "--out", tmp_path / "m"), ("evaluate", model, out)):
        outcome = cli(*words)
        assert outcome.status == 2 and "nobody has reviewed" in outcome.err
    assert cli("evaluate", model, out, "--use-predictions", "--json").json["score"] == 100
    described = cli("data", "info", out, "--json")
    assert described.json["task"] == task and "a model's predictions" in described.err


def test_the_configuration_offers_every_label_by_its_name(quick_model, tmp_path):
    model = knowgraft.load(quick_model("classification"))
    model.predict_to(tmp_path / "o.json", ["a refund"], to="label-studio")
    choices = ElementTree.parse(tmp_path / "o.config.xml").findall(".//Choice")
    assert [choice.get("alias") for choice in choices] == model.labels
    assert choices[0].get("value") == "refund (11)"


def test_a_taggers_ids_are_named_for_the_reviewer(quick_model, tmp_path):
    model = knowgraft.load(quick_model("tagging"))
    model.predict_to(tmp_path / "o.json", [garden.FRAMES[0].format("grey fuzz")], to="label-studio")
    (task,) = json.loads((tmp_path / "o.json").read_bytes())
    assert task["data"]["knowgraft"] == "grey fuzz → powdery mildew (P:3)"


@pytest.mark.parametrize(
    ("task", "to", "message"),
    [
        ("multilabel", "pubtator", "Use --to label-studio or mentions"),
        ("relation", "brat", "has no place for"),
        ("choice", "label-studio", "write a table with --keep"),
    ],
)
def test_a_format_that_cannot_hold_the_answers_says_so(quick_model, tmp_path, task, to, message):
    with pytest.raises(knowgraft.KnowgraftError, match=message):
        knowgraft.load(quick_model(task)).predict_to(tmp_path / "o.json", ["a"], to=to)


@pytest.mark.parametrize("task", ["tagging", "classification", "multilabel"])
def test_predictions_show_themselves_in_a_notebook(quick_model, task):
    rows = [{"id": "<i>", "text": "We saw leaf rust today. refund"}]
    page = knowgraft.load(quick_model(task)).predict(rows)._repr_html_()
    assert "&lt;i&gt;" in page and ("P:1" if task == "tagging" else "refund") in page
