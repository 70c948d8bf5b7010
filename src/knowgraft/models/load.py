"""`load`: from a model folder to a Model."""

from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.graph.opening import as_graph_list
from knowgraft.models.model import Model
from knowgraft.models.rounds.history import History
from knowgraft.network import files
from knowgraft.network.predictor import NetworkPredictor
from knowgraft.network.processor import Processor
from knowgraft.network.protocol import LoadOptions, Predictor
from knowgraft.tagging.predictor import TaggerPredictor
from knowgraft.tasks import CLASSIFYING


def load(
    path: str | Path,
    *,
    graphs: Any = (),
    decisions: Any = None,
    device: str = "auto",
    precision: str = "fp32",
    lazy: bool = False,
) -> Model:
    """Open a model folder, exported or not.

    Args:
        path: The folder that `train`, `Model.save` or `export` wrote.
        graphs: Edited graphs, to replace those that the model was trained with.
        decisions: Phrases with their ids, as for `link`. They win over those that the model keeps.
        device: "auto", "cpu", "cuda" or "mps".
        precision: "fp32" or "bf16".
        lazy: Load the network only at the first prediction. If that is made with `workers`, only
            the workers load it.
    """
    if precision not in ("fp32", "bf16"):
        raise KnowgraftError(f"precision must be fp32 or bf16, not {precision!r}.")
    predictor = _load_predictor(Path(path), LoadOptions(device, precision, lazy))
    model = Model(predictor, history=History.read(Path(path)))
    model = model.with_graphs(graphs) if as_graph_list(graphs) else model
    return model.with_decisions(decisions)


def network_as_predictor(network: NetworkPredictor) -> Predictor:
    """Return the predictor for a network that was trained alone, as by `wrap`."""
    is_classifying = type(network.info.task) in CLASSIFYING
    return ClassifierPredictor.of_network(network) if is_classifying else network


def _load_predictor(folder: Path, options: LoadOptions) -> Predictor:
    info, channels, kind = files.read(folder)
    processor = Processor.from_info(info, channels)
    if kind == "tagger":
        return TaggerPredictor.load(folder, processor, options)
    if kind == "classifier":
        return ClassifierPredictor.load(folder, processor, options)
    return network_as_predictor(NetworkPredictor.load(folder, processor, options))
