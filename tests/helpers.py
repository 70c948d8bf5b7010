import contextlib
import io
import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
QUICK = {"learning_rate": 3e-3, "new_learning_rate": 3e-3, "precision": "fp32", "dev_fraction": 0}
BRISK = QUICK | {"learning_rate": 7e-3, "new_learning_rate": 2e-2, "batch_size": 24}
"""Rates at which a toy encoder learns from the toy graph in a few dozen steps."""

# torch and transformers take longer to import than most tests take to run. So one idle process
# imports them, though never knowgraft, and the processes that tests need are forked from it.
_FORKS = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_FORKS.set_forkserver_preload(["pytest", "transformers.models.bert.modeling_bert"])
# Looking for a GPU in the usual way would leave it unusable after a fork.
_FORKS_ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}


def public_data(name):
    """A file of the public data sets, which are not part of the project."""
    folder = Path(os.environ.get("KNOWGRAFT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / name).exists():
        pytest.skip(f"needs the public data file {name}: set KNOWGRAFT_TEST_DATA to its folder")
    return folder / name


def facts(graph):
    ids = graph.column("id")
    return {(ids[h], graph.about.relations[r], ids[t]) for h, r, t in graph.triples().tolist()}


def entity(graph, id):
    return graph.entity(graph.index(id))


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def exported(path):
    """Tasks as Label Studio exports them, once a reviewer has accepted every prediction."""
    return [
        {"id": number, "data": task["data"], "predictions": [number]}
        | {"annotations": [{"result": task["predictions"][0]["result"], "was_cancelled": False}]}
        for number, task in enumerate(json.loads(path.read_bytes()), 900)
    ]


def python(code, *arguments, **options):
    """What `code` prints in a new interpreter. Where it needs torch, `forked` is quicker."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def forked(code, *arguments):
    """What `code` prints in an offline process that has imported torch, but not knowgraft."""
    with mock.patch.dict(os.environ, _FORKS_ENVIRONMENT), ProcessPoolExecutor(1, _FORKS) as pool:
        return pool.submit(_execute, code, arguments, dict(os.environ)).result()


@contextlib.contextmanager
def running(code, *arguments):
    """The same sort of process, to signal or to watch. It is waited for at the end."""
    with mock.patch.dict(os.environ, _FORKS_ENVIRONMENT):
        process = _FORKS.Process(target=_execute, args=(code, arguments, dict(os.environ)))
        process.start()
    try:
        yield process
    finally:
        process.join()


def _execute(code, arguments, environment):
    os.environ.update(environment)
    sys.argv = ["-c", *map(str, arguments)]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {"__name__": "__main__"})
    return printed.getvalue()


def row_logits(model, examples):
    """Each row's logits, from one batch of all the examples' rows, without the padding."""
    rows = [row for example in examples for row in model.network.processor.rows(example)]
    logits = model.network.runner(model.network.processor.arrays(rows))
    per_token = logits.ndim == 3
    return [
        own[: len(row.ids)] if per_token else own for row, own in zip(rows, logits, strict=True)
    ]


def assert_same_logits(left, right, tolerance=1e-4):
    """To within `tolerance`. A float32 has seven digits, so large logits get more room."""
    for one, other in zip(left, right, strict=True):
        size = np.abs(other).max()
        room = max(tolerance, tolerance * size / 20, 4 * np.finfo(np.float32).eps * size)
        np.testing.assert_allclose(one, other, atol=room, rtol=0)
