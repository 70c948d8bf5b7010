"""`link` and `lookup` reuse what an earlier call opened, and still follow every edit."""

import gc
import os
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import knowgraft
from knowgraft._support.files import checksums
from knowgraft.linking.link import open_job

TEXT = "No rust, but some mildew."


def table(**names):
    return "id,name\n" + "".join(f"{id},{name}\n" for id, name in names.items())


def linked(graph, **options):
    return [(one["text"], one["id"]) for one in knowgraft.link(TEXT, graph, **options)]


def rewrite(path, content):
    """Edit a file in place, and put its time of modification back, as a sync tool may."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(params=["just written", "old"])
def source(request, write, monkeypatch):
    if request.param == "old":
        monkeypatch.setattr(checksums, "_SETTLED_SECONDS", -1)
    return write("plants.csv", table(P1="rust", P2="blight"))


def test_calls_share_their_linker(source):
    assert open_job(source, {}) is open_job(str(source), {})
    assert open_job(source, {}) is not open_job(source, {"nested": False})


def test_an_edited_source_is_read_again(source, encoder):
    assert linked(source) == [("rust", "P1")]
    assert knowgraft.lookup("blight", source, encoder=encoder)[0]["answer"] == "P2"
    rewrite(source, table(P1="blight", P2="rust"))
    assert linked(source) == [("rust", "P2")]
    assert knowgraft.lookup("blight", source, encoder=encoder)[0]["answer"] == "P1"
    source.unlink()
    with pytest.raises(knowgraft.KnowgraftError, match=r"plants\.csv"):
        linked(source)


def test_a_folder_that_is_built_again_is_opened_again(source, tmp_path):
    folder = knowgraft.build_graph(source, tmp_path / "graph").path
    assert linked(folder) == [("rust", "P1")]
    knowgraft.build_graph([{"id": "P3", "name": "mildew"}], folder, force=True)
    assert linked(folder) == [("mildew", "P3")]


def test_a_relative_path_follows_the_working_folder(source, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    (other / source.name).write_text(table(P3="mildew"))
    for folder, expected in [(source.parent, ("rust", "P1")), (other, ("mildew", "P3"))]:
        monkeypatch.chdir(folder)
        assert linked(source.name) == [expected]


def test_edited_decisions_hold_at_the_next_call(source, write, encoder):
    file, given = write("decided.csv", "phrase,decision\nmildew,P1\n"), {"mildew": "P1"}
    for id in ("P1", "P2"):
        rewrite(file, f"phrase,decision\nmildew,{id}\n")
        given["mildew"] = id
        for decisions in (file, given):
            assert linked(source, decisions=decisions)[-1] == ("mildew", id)
            (found,) = knowgraft.lookup("mildew", source, decisions=decisions, encoder=encoder)
            assert found["answer"] == id
    assert linked(source) == [("rust", "P1")]


def test_an_option_is_checked_though_an_equal_one_was_accepted(source):
    linked(source, max_candidates=1)
    with pytest.raises(knowgraft.KnowgraftError, match="whole number"):
        linked(source, max_candidates=True)


def test_changing_a_result_leaves_the_next_one_alone(source):
    (first,) = knowgraft.link(TEXT, source)
    first["candidates"][0]["id"] = first["cues"][0]["text"] = "changed"
    assert "changed" not in str(knowgraft.link(TEXT, source))


def test_threads_get_the_answers_of_one_thread(source):
    texts = [f"Plot {n} has {'rust' if n % 2 else 'blihgt'}." for n in range(60)]
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda text: knowgraft.link(text, source), texts))
    assert found == list(knowgraft.link(texts, source))


def test_only_the_last_few_graphs_are_kept():
    graphs = [knowgraft.open_graph([{"id": f"P{n}", "name": "rust"}]) for n in range(12)]
    references = list(map(weakref.ref, graphs))
    while graphs:
        linked(graphs.pop(), approximate=False)
    gc.collect()
    assert sum(reference() is not None for reference in references) <= 4
