"""xdist's controller reads this file too, so what needs torch is imported inside the fixtures."""

import contextlib
import functools
import gc
import json
import logging
import os
import socket
import threading
import time
from typing import NamedTuple

import pytest
import uvicorn
from fastapi import FastAPI

import knowgraft
from knowgraft.cli import main

from helpers import QUICK

# Tiny models run faster on one thread, here and in the processes that tests start.
os.environ |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
# Linking downloads nothing, unless a test gives it an encoder.
os.environ["KNOWGRAFT_LINK_ENCODER"] = "none"

SLOWEST = ("test_matrix", "test_export", "test_processes", "test_pretrained", "test_manual")


def pytest_collection_modifyitems(items):
    """Hand out the longest files first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


def pytest_collection_finish():
    """Spare the collector its walks over the million lasting objects that the imports made."""
    gc.freeze()
    gc.set_threshold(20_000)
    # pytest adds its handlers to every logger that does not propagate. With a handler on this one,
    # torch's exporter builds a stack trace for each of its thousands of steps.
    torch_trace = logging.getLogger("torch.__trace")
    torch_trace.propagate, torch_trace.handlers = True, []


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["KNOWGRAFT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def encoder_of(tmp_path_factory):
    import toy

    @functools.cache
    def folder(family):
        path = tmp_path_factory.mktemp(family)
        toy.save_encoder(family, path)
        return str(path)

    return folder


@pytest.fixture(scope="session")
def encoder(encoder_of):
    return encoder_of("bert")


@pytest.fixture(scope="session")
def graph(_own_cache, tmp_path_factory, encoder):
    """The toy graph, with DistMult vectors as its default, and text vectors from a tiny encoder."""
    import toy

    built = knowgraft.build_graph(toy.TRIPLES, tmp_path_factory.mktemp("toy") / "graph", name="toy")
    knowgraft.embed_graph(built, method="text", encoder=encoder)
    knowgraft.embed_graph(built, dimensions=16)
    return built


@pytest.fixture(scope="session")
def wordnet(tmp_path_factory):
    """Built once for all of xdist's workers, whose folders have one parent."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNOWGRAFT_CACHE", str(shared / "wordnet-cache"))
        return knowgraft.open_graph("wordnet")


@pytest.fixture(scope="session")
def kind_model(graph, encoder, tmp_path_factory):
    """The folder of a KELM model that tells the kind of a name."""
    import toy

    folder = tmp_path_factory.mktemp("models") / "kinds"
    rows = toy.kind_rows(toy.SEEN, 2)
    knowgraft.train(
        rows, graphs=graph, method="kelm", encoder=encoder, epochs=4, out=folder, **QUICK
    )
    return folder


@pytest.fixture(scope="session")
def quick_model(encoder, tmp_path_factory):
    """The folder of a model for a task, with no network where the task allows that."""
    import garden
    import helpdesk
    import toy

    @functools.cache
    def folder(task):
        home = tmp_path_factory.mktemp(task)
        if task == "tagging":
            data, how = garden.documents(12), {"graphs": garden.build(home), "method": "lexicon"}
        elif task in ("classification", "multilabel"):
            data = helpdesk.tickets() if task == "classification" else helpdesk.tagged_tickets()
            how = {"graphs": helpdesk.taxonomy(), "labels": "leaves", "fast": True}
        else:
            data, is_fast = toy.task_rows(task, 24), task in ("typing", "relation")
            how = {"fast": True} if is_fast else {"method": "plain", "steps": 1, **QUICK}
        knowgraft.train(data, task=task, encoder=encoder, out=home / "model", **how)
        return home / "model"

    return folder


@pytest.fixture
def write(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def notes(caplog):
    """What knowgraft reports, as `notes.text`."""
    logger = logging.getLogger("knowgraft")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def serve():
    """Start a real server on a free port of this machine, and give its address."""
    yield from _servers()


@pytest.fixture(scope="module")
def serve_for_module():
    yield from _servers()


def _servers():
    with contextlib.ExitStack() as stack:

        def start(model, **options):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            app = model if isinstance(model, FastAPI) else knowgraft.create_app(model, **options)
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            while not server.started and thread.is_alive():
                time.sleep(0.01)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start
