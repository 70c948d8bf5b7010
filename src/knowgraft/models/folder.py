"""The part of a model folder that is not the network: task, tokenizer, graphs and vectors."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from knowgraft._support import options
from knowgraft._support.files import atomic
from knowgraft.classification import files as classifier_files
from knowgraft.classification.classifier import Classifier
from knowgraft.graph import store
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import storage
from knowgraft.models.card import model_card
from knowgraft.network.features.channel import Channel
from knowgraft.network.features.requests import ChannelSpec
from knowgraft.tagging import files
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks import TASKS
from knowgraft.tasks.base import Task
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions
from knowgraft.tasks.labelling import Labelling
from knowgraft.tasks.tagging import Tagging

MANIFEST = "knowgraft.json"
FORMAT_VERSION = 2
"""2 adds the tagger, the classifier, their tasks' rules and a channel's linker.

Their defaults are format 1.
"""


def write(
    folder: Path,
    task: Task,
    tokens: RowEncoder,
    graphs: list[KnowledgeGraph],
    channels: list[Channel],
    tagger: Tagger | None = None,
    classifier: Classifier | None = None,
    **settings: Any,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(tokens.tokenizer.to_str(), "utf-8")
    for index, graph in enumerate(graphs):
        sets = {c.spec.request.vectors: c.vectors for c in channels if c.spec.graph == index}
        with atomic.new_folder(folder / "graphs" / str(index), store.MANIFEST, force=True) as draft:
            graph.write(draft)
            for name, vectors in sets.items():
                if name and vectors:
                    (draft / storage.FOLDER / name).mkdir(parents=True)
                    vectors.write(draft / storage.FOLDER / name)
    if tagger:
        place = next(n for n, graph in enumerate(graphs) if graph is tagger.graph)
        with atomic.new_folder(folder / files.FOLDER, files.MANIFEST, force=True) as draft:
            files.write(draft, tagger, place)
    if classifier:
        with atomic.new_folder(
            folder / classifier_files.FOLDER, classifier_files.MANIFEST, force=True
        ) as draft:
            classifier_files.write(draft, classifier, graphs)
    content = {
        "classifier": classifier is not None,
        "tagger": tagger is not None,
        "task": asdict(task),
        "tokens": asdict(tokens.options),
        "pad_id": tokens.pad_id,
        "graphs": [graph.name for graph in graphs],
        "channels": [asdict(channel.spec) for channel in channels],
    }
    about = settings["task_name"], task.labels, settings["metric"], settings["about"]
    (folder / "README.md").write_text(
        model_card(*about, graphs, tagger), "utf-8", "backslashreplace"
    )
    atomic.write_manifest(folder / MANIFEST, FORMAT_VERSION, settings | content)


def read(folder: Path) -> dict[str, Any]:
    """The fields of a `Processor`."""
    content = atomic.read_manifest(folder / MANIFEST, FORMAT_VERSION, "model")
    mapped = store.CAN_REPLACE_MAPPED
    with atomic.reading(folder, "model"):
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
        tokens = RowEncoder(tokenizer, TokenOptions(**content["tokens"]), content.pop("pad_id"))
        paths = [folder / "graphs" / str(index) for index in range(len(content["graphs"]))]
        graphs = [KnowledgeGraph(path, mapped) for path in paths]
        specs = [options.build(ChannelSpec, values) for values in content["channels"]]
        sets = {
            (index, name): storage.open_set(
                paths[index] / storage.FOLDER / name, graphs[index], mapped
            )
            for index, name in {(spec.graph, spec.request.vectors) for spec in specs}
            if name
        }
        channels = [
            Channel(
                spec, graphs[spec.graph], tokens, sets.get((spec.graph, spec.request.vectors or ""))
            )
            for spec in specs
        ]
        task = TASKS[content["task_name"]](**content["task"])
        content["tagger"] = (
            files.read(folder / files.FOLDER, task, graphs)
            if content.get("tagger") and isinstance(task, Tagging)
            else None
        )
        content["classifier"] = (
            classifier_files.read(folder / classifier_files.FOLDER, task, tokens, graphs)
            if content.get("classifier") and isinstance(task, Labelling)
            else None
        )
    return content | {"task": task, "tokens": tokens, "graphs": graphs, "channels": channels}
