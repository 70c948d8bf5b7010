"""The model card: the README.md of a model folder."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePath

from knowgraft._support.errors import listing
from knowgraft.network.model_info import ModelInfo
from knowgraft.version import __version__


def model_card(info: ModelInfo, counts: Mapping[str, int]) -> str:
    """Return the card as Markdown. It is often published, so it only counts what texts taught."""
    about = info.about
    encoder = PurePath(about["encoder"])
    is_on_hub = not encoder.is_absolute() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", about["encoder"])
    header = ["library_name: knowgraft"]
    header += [f"base_model: {json.dumps(about['encoder'])}"] if is_on_hub else []
    facts = {
        "Task": info.task_name,
        "Labels": listing(info.task.labels, 50),
        "Method": about["method"],
        "Answers from": about.get("answers"),
        "Encoder": about["encoder"] if is_on_hub else encoder.name,
        "Training examples": about.get("examples"),
        **counts,
        "Decided phrases": sum(len(graph.about.decisions) for graph in info.graphs),
        f"Best dev {info.metric}": None if about.get("dev") is None else f"{about['dev']:.1f}",
        "ONNX export": about.get("export"),
    }
    rows = [
        _row(graph.name, f"{len(graph):,}", "; ".join(graph.about.licences) or "not known")
        for graph in info.graphs
    ]
    lines = ["---", *header, "---", "", "# A knowgraft model", ""]
    lines += [f"- {name}: {_text(value)}" for name, value in facts.items() if value]
    lines += ["", f"Made by knowgraft {__version__}. Open it with `knowgraft.load(FOLDER)`."]
    lines += ["Its weights derive from the encoder's, and fall under the encoder's licence."]
    for name, licences in about.get("taught_by", {}).items():
        licence = _text("; ".join(licences) or "not known")
        lines += [f"They have learnt from the graph {_text(name)} (licence: {licence})."]
    if rows:
        lines += ["", "## Graphs", "", "The folder holds each of these graphs whole.", ""]
        lines += [_row("graph", "entities", "licence"), "|---|---|---|", *rows]
    return "\n".join(lines) + "\n"


def _row(*cells: str) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(value: object) -> str:
    """Escape a value, as names come from users' files and must not act as markup."""
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(str(value).split()))
