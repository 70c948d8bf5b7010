"""What test_processes.py runs under torchrun. Each process writes down what it saw."""

import json
import os
import signal
import sys
from pathlib import Path

import torch

import knowgraft
from knowgraft._support import processes
from knowgraft.network.training import feature_store
from knowgraft.network.training.updater import Updater

folder = Path(sys.argv[1])
rows, options = json.loads((folder / "run.json").read_text())
seen = {"features_written": 0}
write, update = feature_store._write, Updater.update


def counted_write(*arguments):
    seen["features_written"] += 1
    return write(*arguments)


def interrupted_update(updater, batch, step, seed):
    if processes.rank() == 1 and step == 3 and not updater.stage.frozen:
        os.kill(os.getpid(), signal.SIGINT)
    return update(updater, batch, step, seed)


def refusal(work):
    try:
        work()
    except (knowgraft.KnowgraftError, KeyboardInterrupt) as error:
        return repr(error)


feature_store.LARGE, feature_store._write = 10, counted_write
unbroken = knowgraft.train(rows, out=folder / "model", **options)
Updater.update = interrupted_update
seen["interrupt"] = refusal(lambda: knowgraft.train(rows, out=folder / "resumed", **options))
Updater.update = update
resumed = knowgraft.train(rows, out=folder / "resumed", resume=True, **options)
seen["exists"] = refusal(lambda: knowgraft.train(rows, out=folder / "model", **options))
seen["differ"] = refusal(lambda: knowgraft.train(rows[:8], seed=processes.rank(), **options))
seen["bad_row"] = refusal(lambda: unbroken.across_processes().predict(["we", ("a", "pair")]))
seen["alone"] = [p.id for p in unbroken.across_processes().predict([{"id": "a", "text": "we"}])]

(folder / f"seen-{processes.rank()}.json").write_text(json.dumps(seen))
weights = [model.network.module.state_dict() for model in (unbroken, resumed)]
torch.save(weights, folder / f"weights-{processes.rank()}.pt")
