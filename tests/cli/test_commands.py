import json
import re
import shlex

import pytest
import typer

from knowgraft.cli import make_app

import toy
from helpers import jsonl, python


def test_from_files_to_predictions(cli, write, encoder, tmp_path):
    source = write("kinds.tsv", "".join("\t".join(triple) + "\n" for triple in toy.TRIPLES))
    data, test = (
        write(f"{n}.jsonl", jsonl(toy.kind_rows(names, 2)))
        for n, names in enumerate([toy.SEEN, toy.UNSEEN])
    )
    graph, model, name = tmp_path / "graph", tmp_path / "model", toy.UNSEEN[0]

    cli("graph", "build", source, "--out", graph)
    assert (
        cli("graph", "info", graph, "--json").json.items()
        >= {"entities": 146, "relations": 1, "triples": 144}.items()
    )
    assert f"{name} → is a → {toy.KIND_OF[name]}" in cli("graph", "show", graph, name.upper()).out
    assert cli("data", "info", data, "--json").json["labels"] == ["bird", "tool"]
    assert "coverage" in cli("data", "info", data, "--graph", graph).out
    (mention,) = cli("link", "--graph", graph, "--text", f"😀 {name}", "--json").json
    assert (mention["start"], mention["graph"], mention["candidates"][0]["id"]) == (
        2,
        "kinds",
        name,
    )

    options = ["--method", "kelm", "--set", "kelm.scorer=bilinear"]
    options += ["--epochs", 4, "--metric", "macro_f1"]
    trained = cli("train", data, "--out", model, "--graph", graph, "--encoder", encoder, *options)
    assert "Training them, once" in trained.err
    assert (
        json.loads((model / "config.json").read_text())["grafts"][0]["options"]["scorer"]
        == "bilinear"
    )
    scores = cli("evaluate", model, test, "--json").json
    assert scores["score"] == scores["macro_f1"] > 90
    assert "precision" in cli("evaluate", model, test).out
    assert cli("predict", model, "--text", f"we saw {name}").out.startswith(toy.KIND_OF[name])
    assert [p["id"] for p in cli("predict", model, test, "--json").json] == list(range(88))
    cli("predict", model, test, "--out", tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 89


@pytest.mark.slow
@pytest.mark.parametrize(
    "task", ["qa", "choice", "multiresponse", "tagging", "regression", "multilabel"]
)
def test_text_repeats_for_each_tasks_inputs(task, cli, write, encoder, tmp_path):
    texts, expected = {
        "qa": (["colour ?", "we saw blue today"], "blue"),
        "choice": (["we saw", "bird", "red", "blue"], "red"),
        "multiresponse": (["colour ?", "red", "we saw"], "1"),
        "tagging": (["we saw blue"], "blue (blue 7-11)"),
        "regression": (["we saw blue today"], "3."),
        "multilabel": (["red blue we saw ba ko"], "blue, red"),
    }[task]
    data = write("data.jsonl", jsonl(toy.task_rows(task, 200)))
    options = ["--encoder", encoder, "--learning-rate", 3e-3, "--epochs", 5]
    cli("train", data, "--out", tmp_path / "model", *options)
    outcome = cli(
        "predict", tmp_path / "model", *(word for text in texts for word in ("--text", text))
    )
    assert outcome.out.startswith(expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train missing.csv --out model", "missing.csv: no such file"),
        ("train data.csv --out taken", "taken already exists"),
        ("train data.csv --out data.csv/model", "data.csv is a file"),
        ("train data.csv --out model --graph missing.obo", "missing.obo: no such file"),
        ("train data.csv --out model --label-column team", "unknown column 'team'"),
        ("train data.csv --out model --set scorer=x", "METHOD.OPTION=VALUE"),
        ("train data.csv --out model --task sorting", "unknown task 'sorting'"),
        ("evaluate taken data.csv", "not a model folder"),
        ("predict taken", "either a data file or --text"),
        ("graph show pets.tsv cap", "no entity with the id or name 'cap'"),
        ("graph build pets.tsv --out g --format gml", "unknown graph format 'gml'"),
        ("graph embed pets.tsv --method transe", "must be one of distmult, text"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(cli, write, tmp_path, monkeypatch, words, message):
    write("data.csv", "text,label\na cat,x\na dog,y\n")
    write("pets.tsv", "cat\tis_a\tpet\n")
    write("taken/notes.txt", "")
    monkeypatch.chdir(tmp_path)
    outcome = cli(*words.split(), "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err.splitlines()[-1]


def test_markup_and_terminal_codes_in_a_label_show_as_text(cli, write):
    graph = write("a.jsonl", jsonl([{"id": "x", "name": "[bold]cat[/]\x1b[2J"}]))
    shown = cli("graph", "show", graph, "x").out
    assert "[bold]cat[/]" in shown
    assert "\x1b" not in shown


def test_help_all_shows_every_flag_and_summary_whole_at_80_columns(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    pending = [((), typer.main.get_command(make_app()))]
    for words, command in pending:
        brief, shown = cli(*words, "--help").out, cli(*words, "--help-all").out
        flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
        assert {flag for flag in flags if flag.startswith("--")} <= {*shown.split(), "--help-all"}
        required = {p.opts[0] for p in command.params if p.required and p.opts[0][0] == "-"}
        assert required <= set(brief.split())
        assert len(re.findall(r"^  --", brief, re.M)) <= 13
        assert max(map(len, (brief + shown).splitlines())) <= 80
        for name, child in getattr(command, "commands", {}).items():
            assert child.help.splitlines()[0] in shown
            pending.append(((*words, name), child))
    assert len(pending) > 10


def test_the_example_in_each_help_is_a_valid_call(cli):
    pending = [((), typer.main.get_command(make_app()))]
    for words, command in pending:
        if children := getattr(command, "commands", None):
            pending += [((*words, name), child) for name, child in children.items()]
            continue
        (example,) = re.findall(r"^  \$ knowgraft (.*)", cli(*words, "--help").out, re.M)
        given = shlex.split(example)
        assert tuple(given[: len(words)]) == words
        assert not command.make_context(words[-1], given[len(words) :]).args


def flags_by_heading(help):
    parts = re.split(r"^(\w[\w -]*):$", help, flags=re.M)[1:]
    return {
        heading: re.findall(r"^  (--[\w-]+)", text, re.M)
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
    }


@pytest.mark.parametrize(
    ("command", "main"),
    [
        ("train", {"--out", "--graph", "--task", "--method", "--encoder"}),
        ("compare", {"--out", "--graph", "--test", "--methods", "--seeds"}),
    ],
)
def test_help_all_has_headings_and_begins_with_the_main_flags(cli, command, main):
    flags = flags_by_heading(cli(command, "--help-all").out)
    assert list(flags)[:3] == ["Arguments", "Options", "Data"]
    assert flags["Options"] == flags_by_heading(cli(command, "--help").out)["Options"]
    assert main | {"--text-column", "--force", "--json"} <= set(flags["Options"])
    assert {"--unlabelled", "--encoding"} <= set(flags["Data"])
    assert {"--recipe", "--batch-size"} <= set(flags["Training"])
    assert flags["Other options"] == ["--plugin", "--threads"]


def test_help_leaves_out_rare_flags_and_says_where_they_are(cli):
    brief = cli("lookup", "--help").out
    assert "--text-column COLUMN" in brief and "--help-all" in brief
    assert "--choice-column" not in brief
    assert "--choice-column" in cli("lookup", "--help-all").out


def test_help_and_the_numpy_layers_do_not_import_torch():
    code = (
        "import sys, knowgraft.models.model, knowgraft.tasks.inspection\n"
        "from knowgraft.cli import make_app\n"
        "for words in (['--help'], ['train', '--help-all']): make_app()(words, standalone_mode=False)\n"
        "print('torch' in sys.modules)"
    )
    printed = python(code)
    assert "--max-examples" in printed
    assert printed.endswith("False\n")


def test_link_takes_the_same_flags_with_one_text_as_with_several(cli, write):
    given = "link", "--graph", write("faults.csv", "id,name\nF1,leak\n"), "--encoding", "cp1252"
    assert "F1" in cli(*given, "--text", "A leak", "--text", "No leak").out
    assert "F1" in cli(*given, "--text", "A leak").out


def test_link_names_each_concept_before_its_definition(cli, write):
    graph = write(
        "faults.csv", "id,name,synonyms,definition\nF1,leak,seepage,An escape of fluid.\n"
    )
    assert "leak: An escape of fluid." in cli("link", "--graph", graph, "--text", "Seepage").out
