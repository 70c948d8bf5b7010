"""The model card: the README.md of a model folder."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import TypedDict

from knowgraft._support.errors import listing
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tagging.tagger import Tagger
from knowgraft.version import __version__


class Provenance(TypedDict, total=False):
    """How a model was made."""

    method: str
    encoder: str
    examples: int
    seed: int
    stages: Sequence[object]
    history: Sequence[object]
    dev: float | None
    export: str
    held_out: Mapping[str, Mapping[str, float | None]]
    """Scores on texts that were not learnt from, by who answered."""
    answers: str
    """Which of those a classifier keeps."""
    losses: Mapping[str, Sequence[float]]
    """At the start and at the end of each stage that has an objective of its own."""
    taught_by: Mapping[str, Sequence[str]]
    """The graphs that only such stages used, with their licences."""


def model_card(
    task: str,
    labels: Sequence[str],
    metric: str,
    about: Provenance,
    graphs: Sequence[KnowledgeGraph],
    tagger: Tagger | None = None,
) -> str:
    encoder = PurePath(about["encoder"])
    is_on_hub = not encoder.is_absolute() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", about["encoder"])
    header = ["library_name: knowgraft"]
    header += [f"base_model: {json.dumps(about['encoder'])}"] if is_on_hub else []
    facts = {
        "Task": task,
        "Labels": listing(labels, 50),
        "Method": about["method"],
        "Answers from": about.get("answers"),
        "Encoder": about["encoder"] if is_on_hub else encoder.name,
        "Training examples": about.get("examples"),
        f"Best dev {metric}": None if about.get("dev") is None else f"{about['dev']:.1f}",
        "ONNX export": about.get("export"),
    }
    rows = [
        _row(graph.name, f"{len(graph):,}", "; ".join(graph.about.licences) or "not known")
        for graph in graphs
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
    if tagger:
        lines += _learnt_names(tagger)
    return "\n".join(lines) + "\n"


def _learnt_names(tagger: Tagger) -> list[str]:
    """All that the folder holds of the training texts."""
    if (correction := tagger.correction) is None:
        return []
    with_ids = sorted(tagger.namer.index.learnt_names)
    ids = tagger.graph.column("id", [node for _, node in with_ids])
    lists = {
        "Names learnt from the labels": sorted(correction.names),
        "Their ids": [f"{name}: {id}" for (name, _), id in zip(with_ids, ids, strict=True)],
        "Names that were linked, but never labelled": correction.never,
    }
    lines = []
    for title, names in lists.items():
        lines += ["", f"## {title}", "", *(f"- {_text(name)}" for name in names)] if names else []
    return lines


def _row(*cells: str) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(value: object) -> str:
    """Names come from users' files, and must not act as markup."""
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(str(value).split()))
