"""An entry of the cache is built once, appears whole, and is repaired or done without."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from knowgraft import KnowgraftError
from knowgraft._support.files import checksums
from knowgraft._support.files.cache import BYTES_FILE, cache_path, cached_bytes, cached_folder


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
