"""knowgraft leaves its host's process as it found it."""

import ast
import gc
import logging
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import torch
from transformers.utils import logging as transformers_logging

import knowgraft
from knowgraft._support import processes
from knowgraft._support.report import log, without_notes

import toy
from helpers import QUICK, python

TEXT = f"we saw {toy.SEEN[0]}"


def in_another_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_a_log_level_set_before_the_import_holds():
    code = """
import logging, sys
sys.stderr = sys.stdout
ours = logging.getLogger("knowgraft")
ours.setLevel(logging.ERROR)
from knowgraft._support.report import log
log.warning("hidden")
print(ours.level, logging.getLogger().level)
ours.setLevel(logging.NOTSET)
log.info("shown")
"""
    assert python(code).split() == ["40", "30", "shown"]


@contextmanager
def another_parse_at_each_collection():
    """Do on purpose what another thread can do by chance, which breaks a parse on Python 3.11.7."""
    threshold = gc.get_threshold()
    gc.callbacks.append(lambda *_: ast.parse("1"))
    gc.set_threshold(5, 10**9, 10**9)
    try:
        yield
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.pop()


def test_files_are_read_while_another_thread_parses_python(graph, encoder, write):
    table = write("plants.csv", "id,name,synonyms\nP1,rust,\"['brown rust', 'leaf rust']\"\n")

    def read_all():
        plants = knowgraft.build_graph(table, table.with_name("plants"), force=True)
        found = knowgraft.link(f"{TEXT} and leaf rusts", [graph.path, plants.path], encoder=encoder)
        return [mention["text"] for mention in found]

    assert read_all() == [toy.SEEN[0], "leaf rusts"]
    with another_parse_at_each_collection():
        assert read_all() == [toy.SEEN[0], "leaf rusts"]
    assert gc.isenabled()


def test_notes_are_held_back_in_one_thread_only(notes):
    with without_notes():
        log.info("held back")
        in_another_thread(lambda: log.info("elsewhere"))
    assert notes.messages == ["elsewhere"]


def test_training_leaves_the_allocator_the_logs_and_the_random_state(encoder, monkeypatch):
    def state():
        levels = logging.getLogger("knowgraft").level, transformers_logging.get_verbosity()
        return levels, torch.get_rng_state().tolist()

    monkeypatch.setattr(processes.ctypes, "CDLL", lambda *_: pytest.fail("the allocator changed"))
    before = state()
    knowgraft.train(toy.task_rows("classification", 8), encoder=encoder, steps=1, **QUICK)
    assert state() == before


def test_predictions_that_overlap_leave_onednn_on(kind_model):
    """The first to begin is the first to end, so the second begins with the flag off."""
    model = knowgraft.load(kind_model)
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def pause(*_):
        is_first = not first_in.is_set()
        (first_in if is_first else second_in).set()
        assert (second_in if is_first else first_out).wait(60)

    model.network.module.register_forward_pre_hook(pause)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(model.predict, TEXT)
        assert first_in.wait(60)
        second = pool.submit(model.predict, TEXT)
        first.result()
        first_out.set()
        assert second.result() == first.result()
    assert torch.backends.mkldnn.enabled


@pytest.mark.parametrize("switch", [lambda model: model, lambda model: model.network.module])
def test_knowledge_off_stays_in_its_thread(kind_model, switch):
    model = knowgraft.load(kind_model)
    usual = model.predict(TEXT)
    with switch(model).knowledge_off():
        assert model.predict(TEXT) != usual
        assert in_another_thread(lambda: model.predict(TEXT)) == usual
    assert model.predict(TEXT) == usual


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.slow
def test_a_loaded_model_works_after_its_folder_is_gone(
    exported, graph, encoder, tmp_path, monkeypatch
):
    rows, folder = toy.kind_rows(toy.SEEN[:16], 1), tmp_path / "model"
    options = {"method": "kelm", "kelm": {"vectors": "text"}, "encoder": encoder, "steps": 2}
    trained = knowgraft.train(rows, graphs=graph, **options, **QUICK)
    knowgraft.export(trained, folder) if exported else trained.save(folder)
    text = f"we saw {toy.UNSEEN[0]}"
    expected = pytest.approx(trained.predict(text)[0].probabilities, abs=1e-3)

    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / "no vectors yet"))
    model = knowgraft.load(folder)
    shutil.rmtree(folder)
    assert model.predict(text)[0].probabilities == expected
    assert model.explain(text)["mentions"]
    model.save(tmp_path / "again")
    assert knowgraft.load(tmp_path / "again").predict(text)[0].probabilities == expected
