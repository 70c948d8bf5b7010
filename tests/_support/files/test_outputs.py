"""Outputs and caches: one writer at a time, no drafts left, and damage that is named."""

import csv
import http.server
import os
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft._support.files import atomic, checksums
from knowgraft._support.files.cache import build_once, cache_folder
from knowgraft._support.files.download import local_path
from knowgraft.data.writing.records import write_records
from knowgraft.scoring.encoder import SentenceEncoder, open_encoder
from knowgraft.scoring.vector_cache import cached_vectors

from helpers import QUICK

ROWS = [{"text": "a cat", "label": "pet"}, {"text": "an oak", "label": "tree"}]
TRIPLES = [("cat", "is_a", "pet")]


def damage(path):
    content = bytearray(path.read_bytes())
    content[-4000:] = bytes(len(content[-4000:]))
    path.write_bytes(content)


class TestDamage:
    @pytest.mark.parametrize("name", ["model.safetensors", "graphs/0/neighbours.npy"])
    def test_a_damaged_file_of_a_model_is_named(self, kind_model, tmp_path, name):
        folder = shutil.copytree(kind_model, tmp_path / "model")
        damage(folder / name)
        with pytest.raises(KnowgraftError, match=f"{name.rpartition('/')[2]} is damaged"):
            knowgraft.load(folder)

    def test_save_pretrained_refreshes_the_checksums(self, kind_model, tmp_path):
        folder = shutil.copytree(kind_model, tmp_path / "model")
        network = knowgraft.KnowgraftModel.from_pretrained(folder)
        next(network.parameters()).data += 1
        network.save_pretrained(folder)
        assert knowgraft.load(folder).predict("a cat")
        damage(folder / "model.safetensors")
        with pytest.raises(KnowgraftError, match="is damaged"):
            knowgraft.KnowgraftModel.from_pretrained(folder)

    def test_a_remembered_checksum_does_not_hide_a_change(self, write, monkeypatch):
        monkeypatch.setattr(checksums, "_WORTH_REMEMBERING", 0)
        monkeypatch.setattr(checksums, "_SETTLED_SECONDS", -1)
        path = write("a.npy", "one")
        before = checksums.checksum(path)
        assert checksums.checksum(path) == before
        path.write_text("two")
        os.utime(path, (0, 0))
        assert checksums.checksum(path) != before

    def test_a_damaged_encoder_does_not_poison_the_cache(self, encoder, tmp_path):
        intact, texts = SentenceEncoder(encoder), ["a text that no other test embeds"]
        damage(shutil.copytree(encoder, tmp_path / "copy") / "model.safetensors")
        copy = open_encoder(str(tmp_path / "copy"), intact.identity, intact.content)
        assert copy.content != intact.content
        cached_vectors(copy, texts)
        np.testing.assert_allclose(cached_vectors(intact, texts), intact(texts), atol=1e-6)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o027, 0o640)])
def test_the_umask_decides_who_can_read_a_model(kind_model, tmp_path, umask, mode):
    before = os.umask(umask)
    try:
        knowgraft.load(kind_model).save(tmp_path / "model")
    finally:
        os.umask(before)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {mode}


@pytest.mark.parametrize("job", ["train", "build", "write"])
def test_a_second_run_with_one_output_is_refused_at_its_start(tmp_path, job):
    out = tmp_path / "new" / "out.json"
    jobs = {
        "train": lambda: knowgraft.train(
            ROWS, out=out, encoder="no such encoder", force=True, **QUICK
        ),
        "build": lambda: knowgraft.build_graph(TRIPLES, out, force=True),
        "write": lambda: write_records(ROWS, out, force=True),
    }
    with (
        atomic.reserved(out),
        ThreadPoolExecutor(1) as other,
        pytest.raises(KnowgraftError, match="Another run"),
    ):
        other.submit(jobs[job]).result()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["file/model", "m" * 250])
def test_an_output_that_cannot_be_written_is_found_before_training(write, name):
    out = write("file", "").parent / name
    with pytest.raises(KnowgraftError, match="cannot be written"):
        knowgraft.train(ROWS, out=out, encoder="no such encoder")


def test_the_next_writer_clears_a_killed_runs_drafts(write, tmp_path):
    write(".0123abcd.out.json", "half")
    write(".out.json.lock", "")
    write_records(ROWS, tmp_path / "out.json")
    assert [path.name for path in tmp_path.iterdir()] == ["out.json"]


def test_the_cache_clears_the_drafts_of_dead_writers_only():
    folder = cache_folder("drafts")
    (folder / ".0123abcd.dead").mkdir()
    with atomic.new_folder(folder / "alive", "graph.json") as draft, ThreadPoolExecutor(1) as other:
        other.submit(build_once, folder / "third", (folder / "third").mkdir).result()
        assert {path.name for path in folder.iterdir()} == {draft.name, "third"}


def test_a_lone_carriage_return_leaves_an_id_one_cell_of_text(tmp_path):
    write_records([{"id": "a\r=1+1", "answer": "=2"}], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as stream:
        assert list(csv.reader(stream)) == [["id", "answer"], ["a\r=1+1", "'=2"]]


@pytest.mark.parametrize("page", [b"\n<!-- portal -->\n<!DOCTYPE html><p>Sign in", b"<HTML>", b""])
def test_a_login_page_never_replaces_a_download(page, notes):
    bodies = [b"name\ncat\n", page, page]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(bodies.pop(0))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{len(page)}.csv"
        assert local_path(url).read_bytes() == local_path(url).read_bytes() == b"name\ncat\n"
        assert "using the cached copy" in notes.text
        with pytest.raises(KnowgraftError, match="the server sent"):
            local_path(url + "?new")
        server.shutdown()
