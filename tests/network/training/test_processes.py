"""Two real processes, joined by gloo on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

import knowgraft

import toy
from helpers import QUICK, ROOT, assert_same_logits, jsonl, row_logits

pytestmark = pytest.mark.slow

# The last batch has one example, and so leaves a process idle. Some batches link nothing.
ROWS = toy.kind_rows(toy.SEEN[:30], 1) + [{"text": "we saw", "label": "bird"}] * 19


def start(*words, **environment):
    command = [sys.executable, *map(str, words)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def torchrun(script, *arguments):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", 2]
    launch += ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    return start(*launch, Path(__file__).with_name(script), *arguments)


@pytest.fixture(scope="module")
def run(graph, encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    steady = shutil.copytree(encoder, folder / "encoder")
    config = json.loads((steady / "config.json").read_text())
    config |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    (steady / "config.json").write_text(json.dumps(config))
    options = QUICK | {"graphs": str(graph.path), "encoder": str(steady), "method": "kelm"}
    options |= {"batch_size": 6, "accumulation": 2, "epochs": 2, "dev": ROWS[:5], "device": "cpu"}
    (folder / "run.json").write_text(json.dumps([ROWS, options]))
    done = torchrun("on_two_processes.py", folder)
    seen = [json.loads((folder / f"seen-{rank}.json").read_text()) for rank in (0, 1)]
    return folder, options, seen, done.stderr


def test_both_ranks_and_a_resumed_run_end_with_the_saved_weights(run):
    folder, _, seen, notes = run
    saved = knowgraft.load(folder / "model").network.module.state_dict()
    for rank in (0, 1):
        assert seen[rank]["interrupt"] == "KeyboardInterrupt()"
        for weights in torch.load(folder / f"weights-{rank}.pt"):
            torch.testing.assert_close(weights, saved, rtol=0, atol=0)
    assert notes.count("Resuming at step 4 of stage 2") == 1


def test_two_processes_learn_what_one_does(run):
    folder, options, _, _ = run
    together, alone = knowgraft.load(folder / "model"), knowgraft.train(ROWS, **options)
    examples = alone.examples(ROWS, labelled=True)
    assert together.about["history"] == alone.about["history"]
    assert_same_logits(row_logits(together, examples), row_logits(alone, examples), 1e-3)


def test_one_rank_fills_the_cache_of_features(run):
    # Both also wrote the few features of the run that was refused, in memory.
    assert [seen["features_written"] for seen in run[2]] == [2, 1]


def test_a_mistake_that_one_rank_finds_stops_both(run):
    for seen in run[2]:
        assert "already exists" in seen["exists"]
        assert "different data, graphs or options" in seen["differ"]
        assert "takes one text" in seen["bad_row"]
        assert seen["alone"] == ["a"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can hold a thread back.")
def test_processes_that_exit_right_after_sharing_a_result_do_not_abort():
    assert torchrun("with_late_threads.py").stdout.count("shared") == 2


def test_accelerate_gives_every_prediction_once_and_in_order(kind_model, write, tmp_path):
    rows = [row | {"id": f"r{n}"} for n, row in enumerate(toy.kind_rows(toy.NAMES, 8)[:1101])]
    data, out = write("new.jsonl", jsonl(rows)), tmp_path / "out.jsonl"
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", free_port()]
    done = start(*launch, "-m", "knowgraft", "predict", kind_model, data, "--out", out, "--json")
    assert json.loads(done.stdout) == {"out": str(out)}
    said = [json.loads(line) for line in out.read_text().splitlines()]
    expected = knowgraft.load(kind_model).predict(data)
    assert [(p["id"], p["answer"]) for p in said] == [(p.id, p.answer) for p in expected]


def test_the_example_labels_a_dataset_in_worker_processes(kind_model, tmp_path):
    texts, out = tmp_path / "texts.csv", tmp_path / "labelled.csv"
    pd.DataFrame(toy.kind_rows(toy.UNSEEN, 1)).to_csv(texts, index=False)
    own = {"HF_DATASETS_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    start(ROOT / "examples/map_dataset.py", kind_model, texts, out, **own)
    expected = [prediction.answer for prediction in knowgraft.load(kind_model).predict(texts)]
    assert pd.read_csv(out)["answer"].tolist() == expected


def test_compare_is_refused_under_a_launcher(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(knowgraft.KnowgraftError, match="runs in one process"):
        knowgraft.compare(ROWS, out=tmp_path)
