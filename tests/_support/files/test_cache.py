"""An entry of the cache is built once, appears whole, and is repaired or done without."""

import http.server
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft._support.files import checksums
from knowgraft._support.files.cache import BYTES_FILE, cache_path, cached_bytes, cached_folder
from knowgraft._support.files.download import local_path


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / "cache"))


@pytest.mark.skipif(sys.platform != "linux", reason="each platform has its own place")
def test_the_default_place_on_linux(tmp_path, monkeypatch):
    monkeypatch.delenv("KNOWGRAFT_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_path("graphs", "key") == tmp_path / ".cache/knowgraft/graphs/key"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    assert cache_path("graphs", "key") == tmp_path / "other/knowgraft/graphs/key"


def test_of_several_callers_one_writes_the_folder():
    calls = []

    def write(folder):
        calls.append(folder)
        time.sleep(0.1)
        (folder / "a.txt").write_text("whole")

    def read(_):
        return (cached_folder("kind", "key", write) / "a.txt").read_text()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read, range(3))) == ["whole"] * 3
    assert len(calls) == 1


def test_a_failed_write_leaves_no_entry():
    def write(folder):
        (folder / "a.txt").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder("kind", "key", write)
    assert not any(cache_path("kind", "key").parent.iterdir())


@pytest.mark.parametrize("name", [BYTES_FILE, checksums.FILE])
@pytest.mark.parametrize(
    "damage",
    [
        lambda old: old[:-2],
        lambda old: b"",
        lambda old: bytes(len(old)),
        lambda old: bytes(4),
        None,
    ],
    ids=["cut", "empty", "zeroed", "cut and zeroed", "deleted"],
)
def test_damaged_bytes_are_made_again(name, damage):
    cached_bytes("kind", "key", lambda: b"first")
    assert cached_bytes("kind", "key", lambda: b"unused") == b"first"
    path = cache_path("kind", "key") / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    assert cached_bytes("kind", "key", lambda: b"second") == b"second"
    assert cached_bytes("kind", "key", lambda: b"unused") == b"second"


def test_a_file_in_the_place_of_an_entry_is_replaced(write):
    write("cache/kind/key", "not a folder")
    assert cached_bytes("kind", "key", lambda: b"first") == b"first"
    assert cached_bytes("kind", "key", lambda: b"unused") == b"first"


def test_without_a_writable_cache_bytes_are_made_and_a_folder_is_refused(write):
    write("cache", "a file where the folder should be")
    assert cached_bytes("kind", "key", lambda: b"made") == b"made"
    with pytest.raises(KnowgraftError, match="Set KNOWGRAFT_CACHE"):
        cached_folder("kind", "key", print)


@pytest.mark.parametrize("name", ["graph.json", "entities.arrow", "keys.trie", checksums.FILE])
@pytest.mark.parametrize("content", [b"{", None], ids=["cut", "deleted"])
def test_a_damaged_graph_is_built_again_and_keeps_its_vectors(write, notes, name, content):
    source = write("pets.tsv", "cat\tis_a\tpet\n")
    knowgraft.embed_graph(source, source=write("own.txt", "cat 1 2\npet 3 4\n"))
    (path := knowgraft.open_graph(source).path / name).unlink()
    if content:
        path.write_bytes(content)
    info = knowgraft.graph_info(source)
    assert (info["entities"], info["vectors"]) == (2, ["own"])
    assert "WARNING" not in notes.text


_FILL = """
import sys
from knowgraft._support.files import cache_size
from knowgraft._support.files.cache import cached_folder
for key in sys.argv[1:]:
    folder = cached_folder("kind", key, lambda draft: (draft / "a.txt").write_bytes(bytes(1000)))
    if key == "embedded":
        cache_size.keep(folder)
"""


@pytest.mark.slow
def test_the_least_recently_used_entries_go_but_none_that_is_in_use_or_kept(write, monkeypatch):
    def another_process_uses(*keys):
        subprocess.run([sys.executable, "-c", _FILL, *keys], check=True)
        return sorted(path.name for path in cache_path("kind", "").iterdir())

    write("cache/kind/users-own/a.txt", "mine" * 1000)
    cached_bytes("kind", "open-here", lambda: bytes(1000))
    another_process_uses("embedded", "b", "c")
    another_process_uses("b")
    monkeypatch.setenv("KNOWGRAFT_MAX_CACHE_BYTES", "3500")
    assert another_process_uses("d") == ["b", "d", "embedded", "open-here", "users-own"]


@pytest.fixture
def url():
    """Yield the address of a file with an ETag, and a list of statuses to answer with first."""
    statuses = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status = statuses.pop() if statuses else 304 if "If-None-Match" in self.headers else 200
            self.send_response(status)
            self.send_header("ETag", "1")
            self.end_headers()
            self.wfile.write(b"name\ncat\n" if status == 200 else b"")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/a.csv", statuses
        server.shutdown()


def test_an_old_download_is_used_only_on_a_fault_that_may_pass(url):
    address, statuses = url
    path = local_path(address)
    for status in (429, 500, 503):
        statuses.append(status)
        assert local_path(address) == path
    for status in (401, 403, 404, 410):
        statuses.append(status)
        with pytest.raises(KnowgraftError, match=f"could not be downloaded.*{status}"):
            local_path(address)


def test_a_damaged_download_is_fetched_again_and_never_used(url):
    address, statuses = url
    local_path(address).write_bytes(b"name\nc")
    statuses.append(503)
    with pytest.raises(KnowgraftError, match="503"):
        local_path(address)
    assert local_path(address).read_bytes() == b"name\ncat\n"
