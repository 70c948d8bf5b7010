"""Checkpoints, from which a run continues to the same weights as if it had never stopped."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic, ownership
from knowgraft._support.migrations import migrate_checkpoint
from knowgraft.network import files
from knowgraft.network.training.options import TrainingRules

if TYPE_CHECKING:
    from torch import Tensor

MANIFEST = "checkpoint.json"
FORMAT_VERSION = 3

Tensors = dict[str, "Tensor"]


class DevScore(TypedDict):
    frozen: bool
    step: int
    dev: float


@dataclass
class Progress:
    stage: int = 0
    step: int = 0
    """Updates done in this stage."""
    best: float | None = None
    """The best dev score of this stage."""
    misses: int = 0
    """How many scorings in a row have been below it."""
    history: list[DevScore] = field(default_factory=list)
    losses: dict[str, list[float]] = field(default_factory=dict)
    """The loss of each update in each auxiliary stage, by the stage's name."""


def checkpoint_folder(out: Path) -> Path:
    """Return OUT.checkpoint. If a user's file has that name, try OUT.checkpoint-2, and so on."""
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    folders = (Path(f"{out.resolve()}.checkpoint{ending}") for ending in endings)
    return next(f for f in folders if not f.exists() or ownership.is_marked(f, MANIFEST))


def check_output(out: Path, force: bool, resume: bool, inputs: Sequence[object] = ()) -> None:
    """Refuse to train into a folder that is taken, or that has an unfinished run."""
    checkpoint = checkpoint_folder(out)
    atomic.recover(checkpoint)
    atomic.check_output(out, force, files.MANIFEST, inputs)
    if checkpoint.exists() and not (force or resume):
        raise KnowgraftError(
            f"{checkpoint} holds an unfinished run. Pass --resume, or --force to start again."
        )
    for path in (out, checkpoint):
        atomic.remove_leftovers(path)


def remove_checkpoint(out: Path) -> None:
    atomic.remove_folder(checkpoint_folder(out), MANIFEST)


def stored_rules(out: Path) -> TrainingRules:
    """Return the rules that an unfinished run began with, or today's if there is no such run."""
    folder = checkpoint_folder(out)
    with atomic.reserved(out), atomic.reading(folder, "checkpoint"):
        atomic.recover(folder)
        return TrainingRules(**_read_manifest(folder)["rules"] if folder.exists() else {})


def _read_manifest(folder: Path) -> dict[str, Any]:
    return migrate_checkpoint(atomic.read_manifest(folder / MANIFEST, FORMAT_VERSION, "checkpoint"))


class Checkpoints:
    """Saves and loads the checkpoint of one run."""

    def __init__(self, out: Path, run: str, seconds: float, rules: TrainingRules) -> None:
        """`run` is a digest of the data and settings, which a resumed run must share."""
        self.folder, self.run, self.seconds = checkpoint_folder(out), run, seconds
        self.rules, self._last = rules, time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self._last >= self.seconds

    def save(self, progress: Progress, **groups: Tensors) -> None:
        from safetensors.torch import save_file

        with atomic.new_folder(self.folder, MANIFEST, force=True) as draft:
            for name, tensors in groups.items():
                contiguous = {key: tensor.contiguous() for key, tensor in tensors.items()}
                save_file(contiguous, draft / f"{name}.safetensors")
            content = {
                "run": self.run,
                "progress": asdict(progress),
                "groups": list(groups),
                "rules": asdict(self.rules),
            }
            atomic.write_manifest(draft / MANIFEST, FORMAT_VERSION, content)
        self._last = time.monotonic()

    def load(self) -> tuple[Progress, dict[str, Tensors]] | None:
        from safetensors.torch import load_file

        atomic.recover(self.folder)
        if not self.folder.exists():
            return None
        content = _read_manifest(self.folder)
        if content["run"] != self.run:
            raise KnowgraftError(
                f"{self.folder} is from a run with other data, graphs or options. Repeat that "
                "run's command with --resume, or start again with --force."
            )
        with atomic.reading(self.folder, "checkpoint"):
            groups = {
                name: load_file(self.folder / f"{name}.safetensors") for name in content["groups"]
            }
            return Progress(**content["progress"]), groups
