"""What a model folder records of its training, so that `--from` can learn from all of it again.

It holds the options, and each round's place and checksum, but never a text. Examples that were in
no file are copied to the cache when the model is saved.

A round's place is relative to the model, and its whole path is kept in the cache. Short hashes of a
few texts identify a file that was renamed or pasted into another.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from knowgraft._support.files import atomic
from knowgraft._support.options import names
from knowgraft.data.examples import ColumnChoices
from knowgraft.data.options import DataOptions
from knowgraft.models.rounds import places
from knowgraft.models.rounds.places import Place
from knowgraft.models.rounds.reading import Round
from knowgraft.network.training.options import Settings

FILE = "training.json"
_OF_ONE_RUN = {"from_model", "device", "checkpoint_seconds", "max_examples", *names(DataOptions)}
PATH_OPTIONS = ("encoder", "word_vectors", "labels", "cues")


class RoundRecord(TypedDict):
    name: str
    examples: int
    checksum: str
    sketch: list[int]
    place: Place | None
    reading: dict[str, Any]
    columns: ColumnChoices


@dataclass(frozen=True)
class History:
    rounds: list[RoundRecord] = field(default_factory=list)
    options: dict[str, Any] | None = None
    """The options of `train`, with a `Place` for each path. None if the model has learnt from
    examples that `rounds` lacks, and so can only go on from its weights.
    """
    inputs: dict[str, list[Place | None]] = field(default_factory=dict)
    """Where `dev`, `unlabelled`, and any `graphs` that the model dropped were."""
    unsaved: Sequence[Round] = ()
    """The rounds that were in no file."""

    @classmethod
    def of(
        cls,
        rounds: Sequence[Round],
        settings: Settings,
        inputs: Mapping[str, Sequence[Any]],
        out: Path | None,
    ) -> "History":
        def place(source: Any) -> Place | None:
            path = places.lasting_path(getattr(source, "path", source))
            return places.place_of(path, out) if path else None

        records = [_record(one, place(one.source)) for one in rounds]
        options = None
        if not settings.model.from_model:
            options = given_options(settings) | {"encoder": [settings.model.encoder]}
            options = {name: value for name, value in options.items() if name not in _OF_ONE_RUN}
            for name in options.keys() & PATH_OPTIONS:
                options[name] = [place(value) or value for value in options[name]]
        return cls(
            records,
            options,
            {name: [*map(place, sources)] for name, sources in inputs.items() if sources},
            [one for one, record in zip(rounds, records, strict=True) if not record["place"]],
        )

    @classmethod
    def read(cls, folder: Path) -> "History":
        """Read a model folder's history. A folder with none has learnt from unknown examples."""
        if not (folder / FILE).is_file():
            return cls()
        with atomic.reading(folder, "model"):
            return cls(**json.loads((folder / FILE).read_bytes()))

    def write(self, folder: Path) -> None:
        for one in self.unsaved:
            places.keep(one.checksum, one.to_bytes())
        content = {"rounds": self.rounds, "options": self.options, "inputs": self.inputs}
        if any(content.values()):
            (folder / FILE).write_text(json.dumps(content, indent=1, default=str) + "\n", "utf-8")


def _record(one: Round, place: Place | None) -> RoundRecord:
    return {
        "name": one.name,
        "examples": len(list(one.data.examples)),
        "checksum": one.checksum,
        "sketch": one.sketch,
        "place": place,
        "reading": {k: v for k, v in asdict(one.options).items() if v not in (None, ())},
        "columns": one.data.columns,
    }


def given_options(settings: Settings) -> dict[str, Any]:
    """Return the options that the user or a recipe set. `recipe` only says that there was one."""
    values: dict[str, Any] = {"recipe": True}
    for group in (settings.model, settings.training, settings.tokens, settings.data):
        values |= asdict(group)
    return {name: values[name] for name in settings.given} | settings.grafts
