"""The built package is whole, and runs away from the checkout."""

import json
import os
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest

from knowgraft._support.errors import KnowgraftError, require

from helpers import ROOT, python

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
WITHOUT_EXTRAS = """
import sys
from importlib.machinery import PathFinder
find, hidden = PathFinder.find_spec, sys.argv[2].split()
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find(name, *rest)
import knowgraft.cli
assert knowgraft.cli.__file__.startswith(sys.argv[1])
knowgraft.cli.main(sys.argv[3:])
"""


def build(kind, source, out):
    command = [sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", out]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    return next(out.iterdir())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The files of a wheel that was built from the sdist."""
    folder = tmp_path_factory.mktemp("package")
    with tarfile.open(build("sdist", ROOT, folder / "sdist")) as sdist:
        sdist.extractall(folder / "source", filter="data")
    with zipfile.ZipFile(build("wheel", *(folder / "source").iterdir(), folder / "wheel")) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_has_every_file_of_the_source(installed):
    def files(root):
        found = (path for path in (root / "knowgraft").rglob("*") if path.is_file())
        return {path.relative_to(root).as_posix() for path in found if path.suffix != ".pyc"}

    assert files(installed) == files(ROOT / "src") >= {"knowgraft/py.typed"}


@pytest.mark.slow
def test_the_demo_runs_from_an_empty_folder_with_no_extras_on_an_ascii_console(
    installed, encoder, tmp_path
):
    own = {"PYTHONPATH": str(installed), "PYTHONIOENCODING": "ascii", "OMP_NUM_THREADS": "1"}
    extras = "wn fastapi uvicorn onnxscript peft fastexcel pandas sklearn datasets"
    words = installed, extras, "demo", "--encoder", encoder, "--out", "shop"
    assert "with the graph" in python(WITHOUT_EXTRAS, *words, cwd=tmp_path, env=os.environ | own)
    assert json.loads((tmp_path / "shop/router/knowgraft.json").read_text())["graphs"]


def test_the_demo_shows_a_typo_a_negation_and_a_decision_before_it_needs_an_encoder(cli):
    outcome = cli("demo", "--encoder", "./no-such-folder")
    rows = [line.split() for line in outcome.out.splitlines()]
    assert outcome.status == 2 and "no-such-folder" in outcome.err
    assert "Haldne 40 P1000 Halden 40 spelling affirmed".split() in rows
    assert "Arvik 10 P1141 Arvik 10 exact negated".split() in rows
    assert "old kettle P1000 Halden 40 decided affirmed".split() in rows


@pytest.mark.parametrize("extra", ["serve", "onnx", "lora", "spreadsheets"])
def test_a_missing_extra_gives_the_line_that_installs_all_of_it(extra):
    with pytest.raises(KnowgraftError, match=f"`{extra}` extra") as refusal:
        require("no_such_module", extra)
    line = str(refusal.value).partition("pip install ")[2]
    assert line.replace('"', "").split() == PROJECT["optional-dependencies"][extra]
