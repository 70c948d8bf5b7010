"""Limits on input, atomic writes, the cache and downloads."""

import functools
import gzip
import http.server
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import knowgraft
from knowgraft import KnowgraftError, LimitError
from knowgraft._support.files import atomic
from knowgraft._support.files.cache import build_once

from helpers import facts

RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{}</rdf:RDF>'
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
BOMBS = {
    "bomb.csv.gz": (lambda: gzip.compress(b"a,b,c\n" * 2**20) * 2000, "times its stored size"),
    "line.tsv": (lambda: b"a" * (2**26 + 2**21), "bytes in one line"),
    "laughs.owl": (
        lambda: f'<!DOCTYPE r [<!ENTITY e0 "ha">{LAUGHS}]>' + RDF.format("&e10;"),
        "one XML entity",
    ),
    "many.owl": (
        lambda: f'<!DOCTYPE r [<!ENTITY e "{"a" * 60000}">]>' + RDF.format("&e;" * 10**5),
        "amplification",
    ),
    "deep.owl": (lambda: RDF.format("<a>" * 10**5 + "</a>" * 10**5), "levels of nesting"),
    "deep.jsonld": (lambda: '{"@graph":' * 10**5, "levels of nesting"),
    "deep.json": (lambda: "[" * 10**5, "nested too deeply"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_input_past_a_limit_is_refused_in_bounded_memory(name, write):
    make, message = BOMBS[name]
    path = write(name, make())
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match=message):
            knowgraft.open_graph(path)
        assert tracemalloc.get_traced_memory()[1] < 2**28
    finally:
        tracemalloc.stop()


def test_a_limit_can_be_raised(write, monkeypatch):
    path = write(
        "deep.owl",
        RDF.format(
            '<rdf:Description rdf:about="x:a"><rdf:value rdf:resource="x:b"/></rdf:Description>'
        ),
    )
    monkeypatch.setenv("KNOWGRAFT_MAX_NESTING", "2")
    with pytest.raises(LimitError, match="KNOWGRAFT_MAX_NESTING"):
        knowgraft.open_graph(path)
    monkeypatch.setenv("KNOWGRAFT_MAX_NESTING", "3")
    assert facts(knowgraft.open_graph(path)) == {("x:a", "value", "x:b")}


def test_an_external_entity_is_never_loaded(write):
    other = write("other.txt", "text from another file")
    path = write(
        "a.owl", f'<!DOCTYPE r [<!ENTITY e SYSTEM "{other.as_uri()}">]>' + RDF.format("&e;")
    )
    with pytest.raises(KnowgraftError, match="external entities are never loaded"):
        knowgraft.open_graph(path)


@pytest.fixture
def server(tmp_path):
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)
    ) as httpd:
        httpd.url, httpd.requests = f"http://127.0.0.1:{httpd.server_port}", requests
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()


def test_a_remote_context_is_never_loaded(write, server):
    write("context.json", '{"@context": {}}')
    path = write("a.jsonld", f'{{"@context": "{server.url}/context.json", "@id": "x:a"}}')
    with pytest.raises(KnowgraftError, match="remote contexts are never loaded"):
        knowgraft.open_graph(path)
    assert server.requests == []


def test_a_url_is_followed_while_it_is_up_and_cached_once_it_is_down(write, server, notes):
    write("pets.tsv.gz", gzip.compress(b"cat\tis_a\tpet\n"))
    url = f"{server.url}/pets.tsv.gz"
    assert facts(knowgraft.open_graph(url)) == {("cat", "is_a", "pet")}
    write("pets.tsv.gz", gzip.compress(b"dog\tis_a\tpet\n"))
    assert facts(knowgraft.open_graph(url)) == {("dog", "is_a", "pet")}
    with pytest.raises(KnowgraftError, match=r"could not be downloaded.*404"):
        knowgraft.open_graph(f"{server.url}/missing.tsv")
    server.shutdown()
    server.server_close()
    assert facts(knowgraft.open_graph(url)) == {("dog", "is_a", "pet")}
    assert "using the cached copy" in notes.text


def test_force_replaces_only_our_own_folders(write, tmp_path):
    letter = write("documents/letter.txt", "Dear all")
    with pytest.raises(KnowgraftError, match="--force leaves it alone"):
        knowgraft.build_graph([("a", "r", "b")], letter.parent, force=True)
    assert letter.read_text() == "Dear all"


def test_a_failed_write_leaves_the_old_file(write):
    path = write("out.txt", "old")
    with pytest.raises(KeyboardInterrupt), atomic.new_file(path, force=True) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_folder_survives_a_kill_between_the_two_renames(tmp_path):
    knowgraft.build_graph([("a", "r", "b")], tmp_path / "graph")
    (tmp_path / "graph").rename(tmp_path / ".graph.previous")
    assert facts(knowgraft.open_graph(tmp_path / "graph")) == {("a", "r", "b")}


def test_of_several_builders_one_builds(tmp_path):
    built = []

    def build():
        built.append(1)
        time.sleep(0.2)
        (tmp_path / "thing").mkdir()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: build_once(tmp_path / "thing", build), range(3)))
    assert built == [1]
