"""The examples of the manual print what it shows, and its pages leave nothing out."""

import contextlib
import io
import re
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import pytest
import uvicorn
from fastapi.testclient import TestClient

import knowgraft
from knowgraft.cli import main
from knowgraft.cli.demo import shop

from helpers import ROOT, public_data
from manual import examples, first_missing

PATHS = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
PAGES = {path.name: path.read_text("utf-8") for path in PATHS}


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
    for path in ROOT.glob("docs/*.csv"):
        shutil.copy(path, folder)
    return folder


@pytest.fixture
def in_the_shop(demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "shop"))


@pytest.fixture
def follow(in_the_shop, encoder, monkeypatch):
    """Run a page's examples in order, as its reader would, and check the output that it shows."""
    served = []
    monkeypatch.delenv("KNOWGRAFT_LINK_ENCODER")
    monkeypatch.setattr(uvicorn.Server, "run", lambda own, *_, **__: served.append(own.config.app))
    briefly = ["--encoder", encoder, "--steps", "1", "--frozen-epochs", "0"]
    shortcuts = {"train": briefly, "compare": [*briefly, "--seeds", "1"]}

    def run(command, is_checked):
        program, *words = command
        if program == "curl":
            print(curl(served[-1], *words))
            return
        words += ["--port", "0"] if words[0] == "serve" else []
        with pytest.raises(SystemExit) as stop:
            main(words if is_checked else words + shortcuts.get(words[0], []))
        assert stop.value.code == 0, (command, sys.stderr.getvalue())

    def follow(page):
        found = examples(page)
        checked = behind_shown_output(found)
        for example in found:
            printed = io.StringIO()
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                if example.file:
                    Path(example.file).write_text(example.code, "utf-8")
                elif example.language == "python":
                    assert example.shown, f"Say what this prints:\n{example.code}"
                    exec(example.code, {})
                for command in example.commands:
                    run(command, command in checked)
            missing = first_missing(example.shown, printed.getvalue())
            assert not missing, f"{example.code}lacks: {missing}\nIt prints:\n{printed.getvalue()}"

    return follow


def behind_shown_output(found):
    """The commands whose output a page shows, and those that write what these read."""
    commands, words = [], set()
    for example in reversed(found):
        for command in reversed(example.commands):
            if example.shown or dict(pairwise(command)).get("--out") in words:
                commands.append(command)
                words.update(command)
    return commands


def curl(app, address, *flags):
    given = dict(zip(flags[::2], flags[1::2], strict=True))
    with TestClient(app) as client:
        headers = dict([given["-H"].split(": ")])
        answer = client.post(f"http://{address}", content=given["-d"], headers=headers)
    return answer.raise_for_status().text


@pytest.mark.pretrained
@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, page in PAGES.items() if examples(page)])
def test_the_examples_print_what_the_page_shows(page, follow):
    if "--graph symp.obo" in PAGES[page]:
        shutil.copy(public_data("graphs/ontologies/symp.obo"), ".")
    follow(PAGES[page])


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        '```sh\nknowgraft graph show catalogue.csv "Halden 40"\n```\n```text\nid P1001\n```',
        "```python\nprint(1 + 1)  # 2\nprint(2 + 2)  # 5\n```",
    ],
)
def test_a_page_that_shows_the_wrong_output_fails(page, follow):
    with pytest.raises(AssertionError, match=r"lacks: (id P1001|5)\n"):
        follow(page)


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("fever 0.81 S:613 12\nf1 67.0", True),
        ("fever ... 12\n...\ncoverage 86%.", True),
        ("f1 67.0\nfever ...", False),
        ("fever 0.81", False),
        ("fever 0.70 S:613 12", False),
        ("fever 0.81 S:614 12", False),
        ("fever 0.81 S:613 13", False),
        ("f1 62.0", False),
        ("coverage 80%.", False),
    ],
)
def test_shown_output_may_leave_out_lines_and_round_figures(shown, agrees):
    printed = "mention\nfever   0.823  S:613\t12\n\nf1  67.92\ncoverage 87%.\n"
    assert (first_missing(shown.splitlines(), printed) is None) == agrees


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
    measured = "".join(page for name, page in PAGES.items() if name != "README.md")
    assert figures and figures <= set(re.findall(r"\d+\.\d+", measured))


def test_the_site_lists_every_page():
    listed = re.findall(r'"([\w-]+\.md)"', (ROOT / "zensical.toml").read_text("utf-8"))
    assert sorted(listed) == sorted(PAGES.keys() - {"README.md"})


def test_the_python_reference_has_every_public_function_and_class():
    listed = set(re.findall(r"(?m)^::: knowgraft\.(\w+)$", PAGES["python.md"]))
    registries = {name for name in knowgraft.__all__ if name.isupper()}
    assert listed == set(knowgraft.__all__) - registries - {"__version__"}
