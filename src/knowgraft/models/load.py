"""`load`: from a model folder to a Model."""

from functools import partial
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft.graph.opening import as_graph_list
from knowgraft.models.model import Model
from knowgraft.network.inference.onnx_runner import OnnxRunner
from knowgraft.network.inference.runner import LazyRunner, NoNetwork, Runner
from knowgraft.network.processor import Processor


def load(
    path: str | Path,
    *,
    graphs: Any = (),
    device: str = "auto",
    precision: str = "fp32",
    lazy: bool = False,
) -> Model:
    """Open a model folder, exported or not. `graphs` are edited ones to replace its own.

    With `lazy`, the network waits for the first prediction. With `workers`, only they load it.
    """
    if precision not in ("fp32", "bf16"):
        raise KnowgraftError(f"precision must be fp32 or bf16, not {precision!r}.")
    processor = Processor.from_pretrained(path)
    processor.use_device(device)
    make = partial(_runner, Path(path), "export" in processor.about, device, precision)
    runner: Runner = NoNetwork()
    if processor.needs_network:
        runner = LazyRunner(make) if lazy else make()
    model = Model(runner, processor)
    return model.with_graphs(graphs) if as_graph_list(graphs) else model


def _runner(folder: Path, is_exported: bool, device: str, precision: str) -> Runner:
    if is_exported:
        return OnnxRunner(folder)
    from knowgraft.network.inference.torch_runner import TorchRunner

    return TorchRunner.load(folder, device, precision == "bf16")
