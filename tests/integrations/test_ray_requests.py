"""What `--ray` asks of Ray, which is a mock here. test_ray.py has a real cluster."""

import os
import sys
from unittest.mock import MagicMock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import knowgraft

CLUSTER = "knowgraft.integrations.cluster"


@pytest.fixture
def ray(monkeypatch):
    """A cluster of eight CPUs and two GPUs, whose one actor runs in this process."""
    ray = MagicMock()
    ray.is_initialized.return_value = False
    ray.cluster_resources.return_value = {"CPU": 8.0, "GPU": 2.0}
    ray.exceptions.RayActorError = ChildProcessError

    def run(actor, fn_constructor_args, **_):
        rows = map(actor(*fn_constructor_args), ray.data.from_items.call_args.args[0])
        return MagicMock(iter_rows=lambda: rows)

    ray.data.from_items.return_value.map.side_effect = run
    for name, module in {
        "ray": ray,
        "ray.data": ray.data,
        "ray.exceptions": ray.exceptions,
    }.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setitem(sys.modules, CLUSTER, None)  # so that what was there is put back
    del sys.modules[CLUSTER]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    return ray


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for number in range(3):
        pq.write_table(pa.table({"text": ["we saw root rot"]}), folder / f"{number}.parquet")
    return folder


def asked(ray):
    """Return the number of actors, and the GPUs for each."""
    gpus = ray.data.from_items.return_value.map.call_args.kwargs["num_gpus"]
    return ray.data.ActorPoolStrategy.call_args.kwargs["max_size"], gpus


@pytest.mark.parametrize("address", ["local", "auto"])
def test_no_cluster_is_ever_started(ray, cli, plants, data, tmp_path, monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", "local")
    outcome = cli("link", "--graph", plants.path, data, "--out", tmp_path / "out", "--ray", address)
    assert (outcome.status, "only joins a running cluster" in outcome.err) == (2, True)
    assert not ray.init.called and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("gpus", "device", "expected"), [(2, "auto", (2, 1)), (2, "cpu", (3, 0)), (0, "auto", (3, 0))]
)
def test_a_network_gets_a_gpu_for_each_worker(ray, kind_model, data, gpus, device, expected):
    ray.cluster_resources.return_value["GPU"] = gpus
    out = data.with_name("out")
    knowgraft.map_parquet(out, data, model=kind_model, ray="auto", device=device)
    assert asked(ray) == expected and pq.read_table(out)["error"].null_count == 3
    assert ray.init.call_args.args == ("auto",) and ray.shutdown.called


def test_linking_takes_no_gpu_and_sees_none(ray, plants, data):
    knowgraft.map_parquet(data.with_name("out"), data, plants, ray="auto", approximate=False)
    assert asked(ray) == (3, 0) and os.environ["CUDA_VISIBLE_DEVICES"] == ""


def test_cuda_is_refused_by_a_cluster_with_no_gpu(ray, kind_model, data):
    ray.cluster_resources.return_value = {"CPU": 8.0}
    out = data.with_name("out")
    with pytest.raises(knowgraft.KnowgraftError, match="cluster has no GPU"):
        knowgraft.map_parquet(out, data, model=kind_model, ray="auto", device="cuda")
    assert not ray.data.from_items.called and not out.exists()
