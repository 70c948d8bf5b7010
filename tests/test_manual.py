"""The examples of the README and the manual run, and the pages leave nothing out."""

import contextlib
import gzip
import re
import shlex
import shutil
import zipfile

import pyarrow.csv
import pyarrow.parquet
import pytest
import uvicorn
from fastapi.testclient import TestClient

import knowgraft
from knowgraft.cli.demo import shop
from knowgraft.graph.vectors import embed

import garden
from helpers import ROOT

PATHS = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
PAGES = {path.name: path.read_text("utf-8") for path in PATHS}


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[page])


def commands(page):
    """Each use of knowgraft or curl, as words. Launchers have tests of their own."""
    found = re.findall(r"(?m)(?:^|-m )((?:knowgraft|curl) .*)", "".join(blocks(page, "sh")))
    return [shlex.split(line, comments=True) for line in found]


def write_tutorial_files(folder):
    """The garden's diseases stand in for the public files, under their names and in their layouts."""
    rows = [
        f"{name}\t{id}\t{'|'.join(synonyms)}\n" for id, (name, *synonyms) in garden.TERMS.items()
    ]
    table = "".join(["# DiseaseName\tDiseaseID\tSynonyms\n", *rows])
    (folder / "CTD_diseases.tsv.gz").write_bytes(gzip.compress(table.encode()))
    for split, count in (("train", 40), ("test", 5)):
        lines = []
        for number, document in enumerate(garden.documents(count, seed=count)):
            text = document["text"]
            lines += [f"{number}|t|{text}", f"{number}|a|That is all."]
            for start, end, label, id in map(dict.values, document["spans"]):
                lines.append(f"{number}\t{start}\t{end}\t{text[start:end]}\t{label}\t{id}")
            lines.append("")
        with zipfile.ZipFile(folder / f"NCBI{split}set_corpus.zip", "w") as packed:
            packed.writestr(f"NCBI{split}set_corpus.txt", "\n".join(lines))


@pytest.fixture(scope="module")
def demo_folder(encoder, tmp_path_factory):
    """What `knowgraft demo --out` writes, and the files that the pages ask their reader for."""
    folder = tmp_path_factory.mktemp("manual")
    shop.write_files(folder)
    options = {"method": "kelm", "encoder": encoder, "steps": 1, "out": folder / "router"}
    knowgraft.train(folder / "tickets.csv", graphs=folder / "catalogue.csv", **options)
    catalogue = (folder / "catalogue.csv").read_text()
    (folder / "edited-catalogue.csv").write_text(catalogue + "P9001,Morvane 15,kettle,sand\n")
    (folder / "corpus").mkdir()
    tickets = pyarrow.csv.read_csv(folder / "tickets.csv")
    pyarrow.parquet.write_table(tickets, folder / "corpus" / "part-0.parquet")
    for recipe in blocks("papers.md", "toml"):
        (folder / recipe.splitlines()[0].removeprefix("# ")).write_text(recipe)
    with contextlib.chdir(folder):
        exec(blocks("new-release.md", "python")[0], {})
    write_tutorial_files(folder)
    return folder


@pytest.fixture
def in_the_shop(demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "shop"))


def curl(app, address, *flags):
    given = dict(zip(flags[::2], flags[1::2], strict=True))
    with TestClient(app) as client:
        headers = dict([given["-H"].split(": ")])
        return client.post(f"http://{address}", content=given["-d"], headers=headers)


@pytest.mark.parametrize("page", list(filter(commands, PAGES)))
@pytest.mark.slow
def test_the_commands_run(page, in_the_shop, encoder, cli, monkeypatch):
    served = []
    monkeypatch.setattr(embed, "default_encoder", lambda _: encoder)
    monkeypatch.setattr(uvicorn.Server, "run", lambda own, *_, **__: served.append(own.config.app))
    briefly = ["--encoder", encoder, "--steps", 1, "--frozen-epochs", 0]
    additions = {"train": briefly, "compare": [*briefly, "--seeds", 1], "serve": ["--port", 0]}
    additions["lookup"] = ["--encoder", encoder]
    for program, *words in commands(page):
        if program == "curl":
            assert len(curl(served[-1], *words).json()["outputs"]) == 1
        else:
            job = "lookup" if words[0] == "evaluate" and words[1].endswith(".csv") else words[0]
            outcome = cli(*words, *additions.get(job, ()))
            assert outcome.status == 0, (words, outcome.err)


@pytest.mark.pretrained
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
@pytest.mark.slow
def test_the_python_examples_print_what_their_comments_say(page, in_the_shop, capsys):
    for code in blocks(page, "python"):
        exec(code, {})
        (promised,) = re.findall(r"print\(.*\)  # (.*)", code)
        assert promised in capsys.readouterr().out


def test_the_readmes_links_lead_to_files_and_headings():
    """The site's build checks those of the other pages."""
    for name, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", PAGES["README.md"]):
        assert (ROOT / name).exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", PAGES[name.removeprefix("docs/")])
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_readmes_figures_are_those_of_the_results():
    headline = re.findall(r"(?m)^\|.*", PAGES["README.md"])
    figures = set(re.findall(r"\d+\.\d+", " ".join(headline)))
    assert figures and figures <= set(
        re.findall(r"\d+\.\d+", PAGES["results.md"] + PAGES["assertions.md"])
    )


def test_the_site_lists_every_page():
    listed = re.findall(r'"([\w-]+\.md)"', (ROOT / "zensical.toml").read_text("utf-8"))
    assert sorted(listed) == sorted(PAGES.keys() - {"README.md"})


def test_the_python_reference_has_every_public_function_and_class():
    listed = set(re.findall(r"(?m)^::: knowgraft\.(\w+)$", PAGES["python.md"]))
    registries = {name for name in knowgraft.__all__ if name.isupper()}
    assert listed == set(knowgraft.__all__) - registries - {"__version__"}
