"""The training set's features, packed. A large set's are cached on disk and read when needed."""

import io
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from safetensors.numpy import load, save

from knowgraft._support.files import atomic
from knowgraft._support.files.cache import cache_folder, cache_path, cached_folder, digest
from knowgraft._support.report import log, progress
from knowgraft.data.examples import Example
from knowgraft.network.features.alignment import AlignedMentions, Links
from knowgraft.network.processor import Feature, Processor
from knowgraft.tasks.encoding.rows import Row
from knowgraft.version import __version__

LARGE = 5000
"""From this many examples on, features go to disk."""
_FEATURES, _INDEX = "features.bin", "index.json"
_MAX_CACHED_SETS = 4
_PROBES = 20


class Index(NamedTuple):
    """What training needs to know of all the features at once."""

    offsets: list[int]
    lengths: list[int]
    """Each feature's longest row, without added facts, so that all methods batch alike."""
    token_ids: list[int]
    entities: list[list[int]]
    """Each channel's distinct candidates."""
    truncated: int
    """How many examples were cut to fit."""
    tokens: list[int]
    """The number of tokens in each feature, over all its rows."""


class FeatureStore:
    """Packed features, by number. They lack texts and offsets, which only decoding needs."""

    def __init__(self, packed: BinaryIO, index: Index) -> None:
        self._packed, self.index = packed, index

    def __len__(self) -> int:
        return len(self.index.lengths)

    def __getitem__(self, number: int) -> Feature:
        start, end = self.index.offsets[number : number + 2]
        self._packed.seek(start)
        return _unpack(self._packed.read(end - start), len(self.index.entities))

    @property
    def linked(self) -> list[np.ndarray]:
        """Each channel's distinct candidates."""
        return [np.array(entities, np.int64) for entities in self.index.entities]

    def close(self) -> None:
        self._packed.close()


def prepare_features(processor: Processor, examples: Sequence[Example]) -> FeatureStore:
    """Tokenise and link the examples, or open the cached result of doing so."""
    packed: BinaryIO
    if len(examples) < LARGE:
        packed = io.BytesIO()
        return FeatureStore(packed, _write(processor, examples, packed))
    if processor.edit:  # a control's links serve one run only
        packed = tempfile.TemporaryFile(dir=cache_folder("states"))  # noqa: SIM115
        return FeatureStore(packed, _write(processor, examples, packed))

    def write(draft: Path) -> None:
        _evict_oldest(draft.parent)
        with (draft / _FEATURES).open("wb") as stream:
            index = _write(processor, examples, stream)
        (draft / _INDEX).write_text(json.dumps(index._asdict()))

    key = _key(processor, examples)
    if (folder := cache_path("features", key)).exists():
        log.info(f"Using the features cached in {folder}.")
        os.utime(folder)
    folder = cached_folder("features", key, write)
    with atomic.reading(folder, "features"):
        index = Index(**json.loads((folder / _INDEX).read_text()))
        return FeatureStore((folder / _FEATURES).open("rb"), index)


def examples_digest(examples: Sequence[Example]) -> str:
    return digest(
        [
            digest(e.id, e.texts, e.choices, e.label, e.marked, e.mentions, *e.marked_ids)
            for e in examples
        ]
    )


def _key(processor: Processor, examples: Sequence[Example]) -> str:
    """Return the cache key. It covers a few features, to notice a change in a plugin's code."""
    probes = examples[:: len(examples) // _PROBES + 1]
    return digest(
        __version__,
        Index._fields,
        examples_digest(examples),
        [_pack(feature).hex() for example in probes for feature in processor.features(example)],
        [processor.task_name, asdict(processor.task)],
        [processor.tokens.tokenizer.to_str(), asdict(processor.tokens.options)],
        [(asdict(c.spec), c.graph.about.fingerprint) for c in processor.channels],
        [channel.graph.about.link_rules for channel in processor.channels],
        [(c.graph.about.listed, c.graph.about.decisions) for c in processor.channels],
    )


def _evict_oldest(cache: Path) -> None:
    """Delete the least recently used sets. Drafts, whose names start with a dot, are left."""
    with suppress(FileNotFoundError):
        sets = sorted(cache.glob("[!.]*"), key=lambda path: -path.stat().st_mtime)
        for path in sets[_MAX_CACHED_SETS - 1 :]:
            shutil.rmtree(path, ignore_errors=True)


def _write(processor: Processor, examples: Sequence[Example], stream: BinaryIO) -> Index:
    offsets, lengths, sizes, truncated = [0], [], [], 0
    tokens: set[int] = set()
    entities: list[set[int]] = [set() for _ in processor.channels]
    with progress("Tokenising and linking", len(examples)) as advance:
        for example in processor.prelinked(examples):
            features = processor.features(example)
            for feature in features:
                offsets.append(offsets[-1] + stream.write(_pack(feature)))
                lengths.append(max(int((row.segments >= 0).sum()) for row in feature.rows))
                sizes.append(sum(len(row.ids) for row in feature.rows))
            rows = [row for feature in features for row in feature.rows]
            truncated += any(row.truncated for row in rows)
            for row in rows:
                tokens.update(row.ids.tolist())
                for found, links in zip(entities, row.links, strict=True):
                    found.update(links.mentions.entities.ravel().tolist())
                    tokens.update(() if links.facts is None else links.facts[0].tolist())
            advance(1)
    linked = [sorted(found - {-1}) for found in entities]
    return Index(offsets, lengths, sorted(tokens), linked, truncated, sizes)


def _pack(feature: Feature) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    for number, row in enumerate(feature.rows):
        parts = {"ids": row.ids, "types": row.type_ids, "segments": row.segments}
        if row.first:
            parts["first"] = np.array([row.first])
        if row.spans is not None:
            parts["spans"] = row.spans
        for channel, links in enumerate(row.links):
            parts |= {f"{channel}.{name}": part for name, part in links.mentions._asdict().items()}
            if links.facts is not None:
                parts[f"{channel}.facts"] = links.facts
        arrays |= {f"{number}.{name}": np.ascontiguousarray(part) for name, part in parts.items()}
    targets = [row.target for row in feature.rows]
    return save(arrays if targets[0] is None else arrays | {"targets": np.array(targets)})


def _unpack(packed: bytes, channels: int) -> Feature:
    arrays, rows = load(packed), []
    unlabelled = [None for name in arrays if name.endswith(".ids")]
    for number, target in enumerate(arrays.get("targets", unlabelled)):
        links = [
            Links(
                AlignedMentions(
                    *(arrays[f"{number}.{channel}.{name}"] for name in AlignedMentions._fields)
                ),
                arrays.get(f"{number}.{channel}.facts"),
            )
            for channel in range(channels)
        ]
        ids, types, segments = (arrays[f"{number}.{name}"] for name in ("ids", "types", "segments"))
        rows.append(Row(ids, types, segments, np.zeros((0, 2)), (), target=target, links=links))
        rows[-1].first = int(arrays.get(f"{number}.first", [0])[0])
        rows[-1].spans = arrays.get(f"{number}.spans")
    return Feature(rows)
