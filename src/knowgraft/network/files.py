"""The files that every model folder has: manifest, card, tokenizer, graphs and vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from tokenizers import Tokenizer

from knowgraft._support import options
from knowgraft._support.files import atomic
from knowgraft._support.migrations import migrate_model
from knowgraft.graph import store
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import storage
from knowgraft.network.card import model_card
from knowgraft.network.features.channel import Channel
from knowgraft.network.features.requests import ChannelSpec
from knowgraft.network.model_info import ModelInfo
from knowgraft.tasks import TASKS
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions

MANIFEST = "knowgraft.json"
FORMAT_VERSION = 2
Kind = Literal["network", "tagger", "classifier"]
"""Which predictor a folder holds."""
_FLAGGED_KINDS: tuple[Kind, ...] = ("classifier", "tagger")
_PLAIN_FIELDS = ("task_name", "metric", "texts", "columns", "about", "vocabulary")


def write(
    folder: Path,
    info: ModelInfo,
    channels: Sequence[Channel],
    kind: Kind = "network",
    card_counts: Mapping[str, int] | None = None,
) -> None:
    """Write the files, the manifest last. `card_counts` are further lines of the model card."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(info.tokens.tokenizer.to_str(), "utf-8")
    for index, graph in enumerate(info.graphs):
        sets = {c.spec.request.vectors: c.vectors for c in channels if c.spec.graph == index}
        with atomic.new_folder(folder / "graphs" / str(index), store.MANIFEST, force=True) as draft:
            graph.write(draft)
            for name, vectors in sets.items():
                if name and vectors:
                    (draft / storage.FOLDER / name).mkdir(parents=True)
                    vectors.write(draft / storage.FOLDER / name)
    card = model_card(info, card_counts or {})
    (folder / "README.md").write_text(card, "utf-8", "backslashreplace")
    content: dict[str, Any] = {
        **{name: getattr(info, name) for name in _PLAIN_FIELDS},
        **{str(name): name == kind for name in _FLAGGED_KINDS},
        "task": asdict(info.task),
        "tokens": asdict(info.tokens.options),
        "pad_id": info.tokens.pad_id,
        "graphs": [graph.name for graph in info.graphs],
        "channels": [asdict(channel.spec) for channel in channels],
    }
    atomic.write_manifest(folder / MANIFEST, FORMAT_VERSION, content)


def read(folder: Path) -> tuple[ModelInfo, list[Channel], Kind]:
    """Read what `write` wrote."""
    content = atomic.read_manifest(folder / MANIFEST, FORMAT_VERSION, "model")
    mapped = store.CAN_REPLACE_MAPPED
    with atomic.reading(folder, "model"):
        content = migrate_model(content)
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
        token_options = TokenOptions(**content["tokens"])
        tokens = RowEncoder(tokenizer, token_options, content["pad_id"], copy=False)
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
        plain = {name: content[name] for name in _PLAIN_FIELDS if name in content}
        info = ModelInfo(task=task, tokens=tokens, graphs=graphs, **plain)
    kinds = [kind for kind in _FLAGGED_KINDS if content[kind]]
    return info, channels, kinds[0] if kinds else "network"
