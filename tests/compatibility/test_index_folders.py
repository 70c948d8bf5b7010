"""Stored look-up indexes give the answers that they gave. Never write these folders again."""

import json
import shutil
from pathlib import Path

import pytest

import knowgraft
from knowgraft.mapping.index import FORMAT_VERSION, TermIndex

FOLDERS = sorted(Path(__file__).parent.glob("index-*"))


def test_the_present_format_has_a_folder():
    assert f"index-{FORMAT_VERSION}" in [folder.name for folder in FOLDERS]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_index_gives_the_answers_that_it_gave(folder, tmp_path):
    graph = knowgraft.open_graph(shutil.copytree(folder / "graph", tmp_path / "graph"))
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    answers = knowgraft.lookup(list(expected), TermIndex.read(folder / "index", graph))
    for answer, (id, reason, confidence) in zip(answers, expected.values(), strict=True):
        assert (answer["answer"], answer["reason"]) == (id, reason)
        assert answer["confidence"] == pytest.approx(confidence, abs=1e-3)
