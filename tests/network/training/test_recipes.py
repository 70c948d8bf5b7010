"""Recipes bring their graphs, and the manual's commands repeat the rows of the papers' tables."""

import re
import shlex
import shutil

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.graph.formats import wndb
from knowgraft.network.training import recipes
from knowgraft.network.training.recipes import papers

import paper_files
import toy
from helpers import ROOT

PAGE = (ROOT / "docs/repeat-papers.md").read_text("utf-8")
ENCODERS = [f"google-bert/bert-{size}" for size in ("large-cased", "large-uncased", "base-uncased")]
BRIEFLY = ["--max-length", 64, "--steps", 2, "--epochs", 1, "--force", "--json"]


def commands(text):
    return [shlex.split(line) for line in re.findall(r"(?m)^\$ knowgraft (.*)", text)]


def tables():
    """Return each recipe's command, and the name and the flags of each of its rows."""
    found = {}
    for section in re.split(r"(?m)^#+ ", PAGE):
        if "| row | flags |" in section:
            (command,) = commands(section)
            table = section[section.index("| row | flags |") :].split("\n\n")[0]
            cells = [line.split("|")[1:3] for line in table.splitlines()[2:]]
            rows = {name.strip(): flags.strip(" `").split() for name, flags in cells}
            found[command[command.index("--recipe") + 1]] = command, rows
    return found


TABLES = tables()


@pytest.fixture(scope="module")
def downloads(encoder, tmp_path_factory):
    """The files that the page asks for. A tiny encoder stands under each real one's name."""
    folder = tmp_path_factory.mktemp("papers")
    paper_files.write_files(folder)
    for name in [*ENCODERS, "FacebookAI/roberta-large"]:
        shutil.copytree(encoder, folder / name)
    return folder


@pytest.fixture(autouse=True)
def _among_the_downloads(downloads, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(downloads, tmp_path / "work"))
    monkeypatch.setattr(wndb, "_search_paths", lambda: [downloads / "wordnet-3.0"])


def train_copa(**options):
    options = {"recipe": "kelm-copa", "steps": 1, "frozen_steps": 1, "dev_fraction": 0} | options
    return knowgraft.train("COPA/train.jsonl", **options)


def test_the_manual_has_every_row_of_every_paper():
    listed = {recipe: list(rows) for recipe, (_, rows) in TABLES.items()}
    assert listed == {recipe: [row.name for row in rows] for recipe, rows in papers.ROWS.items()}
    assert {*listed, "tdlr-literal"} == set(recipes.recipe_names())


@pytest.mark.slow
def test_the_first_example_prints_what_the_manual_shows(cli):
    example = re.search(r"(?s)```console\n(.*?)```", PAGE)[1]
    training, scoring = commands(example)
    assert example.splitlines()[1] in " ".join(cli(*training).err.split())
    assert cli(*scoring, "--json").json["examples"] == len(paper_files.SENTENCES)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", TABLES)
def test_each_rows_command_trains_that_row(recipe, cli):
    for words in commands(PAGE):
        assert words[0] != "graph" or cli(*words).status == 0
    command, rows = TABLES[recipe]
    command = [word.replace("TASK", "RTE") for word in command]
    for row, (name, flags) in zip(papers.ROWS[recipe], rows.items(), strict=True):
        outcome = cli(*command, *flags, *BRIEFLY)
        assert outcome.json["method"] == row.method
        said = " ".join(outcome.err.split())
        assert f'repeats the row "{name}"' in said and "settings: encoder" not in said
        model = knowgraft.load("MODEL")
        assert len(model.about["stages"]) == 1 + recipe.startswith("kelm")
        assert len(model.graphs) == len(row.graphs) + (papers.WORDS in row.graphs)


@pytest.mark.slow
def test_the_case_studys_command_runs_on_a_record_model(cli):
    assert cli(*TABLES["kelm-record"][0], *BRIEFLY).status == 0
    (words,) = (words for words in commands(PAGE) if words[0] == "explain")
    words[-1] += " We saw the bird."
    (mention,) = cli(*words, "--json").json["mentions"]
    assert mention["candidates"][0]["weight"] + mention["sentinel"] == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_each_glue_task_trains_with_the_metric_that_the_manual_gives(cli):
    metrics = dict(re.findall(r"(?m)^\| `([\w-]+)`[^|]*\| `(\w+)` \|", PAGE))
    assert metrics.keys() == paper_files.GLUE.keys()
    for task, metric in metrics.items():
        words = [word.replace("TASK", task) for word in TABLES["tdlr-glue"][0]]
        words = [word.replace("MNLI/dev", "MNLI/dev_matched") for word in words]
        assert cli(*words, *BRIEFLY).json["metric"] == metric


def test_each_equation_is_in_the_file_that_the_manual_names():
    places = re.findall(r"(?m)`([\w/]+\.py)` \| `(\w+)` \|$", PAGE)
    assert len(places) == len(re.findall(r"(?m)^\| (?:KELM|TDLR) \|", PAGE)) > 0
    for path, name in places:
        assert re.search(rf"(?m)^(class|def) {name}\b", (ROOT / "src/knowgraft" / path).read_text())


@pytest.mark.parametrize(
    ("layers", "graphs"),
    [
        (["kelm-squad"], ["wordnet"]),
        (["kelm-squad", {"graphs": "nell"}], ["nell"]),
        (["kelm-squad", {"method": "plain"}], []),
        (["kelm-squad", {"from_model": "earlier"}], []),
        (["tdlr-glue", {"word_vectors": "glove.txt"}], []),
        ([None, {"graphs": ["nell"]}, "kelm-squad"], ["nell"]),
        (["mine.toml", {"method": "plain"}], ["a.csv"]),
        (["mine.toml", {"graphs": ["nell"]}], ["nell"]),
        ([None, {"graphs": ["nell"]}, "mine.toml"], ["a.csv"]),
        (["mine.toml", {"graphs": []}], []),
    ],
)
def test_which_graphs_a_run_gets(layers, graphs, write):
    write("work/mine.toml", 'graphs = ["a.csv"]\n')
    assert recipes.resolve_with_graphs(*layers)[1] == graphs


def test_a_run_names_its_changes_and_the_graphs_that_it_lacks(notes):
    options = {"recipe": "kelm-record", "max_length": 64, "epochs": 1, "kelm": {"hops": 2}}
    knowgraft.train("ReCoRD/train.jsonl", device="cpu", **options)
    assert "KELM's Table 1, but with other settings: epochs, max_length, kelm.hops." in notes.text
    assert "The paper also uses NELL (--graph FILE, from http://rtw.ml.cmu.edu" in notes.text


def test_a_run_on_another_graph_repeats_no_row(notes):
    graph = knowgraft.open_graph([("bird", "is_a", "tool")], name="mine")
    assert [own.name for own in train_copa(graphs=graph).graphs] == ["mine"]
    assert "repeats no row of the KELM paper: it is kelm with mine." in notes.text


def test_only_a_method_that_needs_wordnet_asks_for_its_extra(monkeypatch):
    monkeypatch.setattr(wndb, "_search_paths", list)
    with pytest.raises(KnowgraftError, match="Get knowgraft's `wordnet` extra with: pip"):
        train_copa()
    assert train_copa(method="plain").graphs == []


def test_wrap_takes_a_recipes_graphs(encoder):
    _, processor = knowgraft.wrap(encoder, recipe="tdlr-literal")
    assert [graph.about.kind for graph in processor.graphs] == ["wordnet"]


def test_train_takes_the_graphs_of_a_recipe_file(graph, encoder, write):
    recipe = write("mine.toml", f'method = "ktnet"\ngraphs = ["{graph.path.as_posix()}"]\n')
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 1), recipe=recipe, encoder=encoder, steps=1)
    assert [own.name for own in model.graphs] == ["toy"]


@pytest.mark.slow
def test_compare_takes_a_recipes_graphs():
    options = {"steps": 1, "frozen_steps": 1, "seeds": 1, "controls": "none", "out": "report"}
    summary = knowgraft.compare(
        "COPA/train.jsonl", test="COPA/val.jsonl", recipe="kelm-copa", **options
    )
    assert list(summary["arms"]) == ["plain", "kelm"]
