"""Named sets of entity vectors, as they are stored beside a graph."""

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.arrays import load_array
from knowgraft._support.files.atomic import write_manifest

MANIFEST = "vectors.json"
FORMAT_VERSION = 1


class VectorSet(ABC):
    kind: str
    """One of "distmult", "text" and "imported"."""
    width: int

    @abstractmethod
    def raw(self, entities: np.ndarray) -> np.ndarray:
        """Return one unscaled row for each entity, of zeros if the set has no vector for it."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write the set into an empty folder."""

    def __call__(self, entities: np.ndarray) -> np.ndarray:
        """Return the rows as a model takes them: scaled to a mean square of 1."""
        return self.padded(entities)[1:]

    def padded(self, entities: np.ndarray) -> np.ndarray:
        """Return a row of zeros for padding, followed by the scaled rows."""
        rows = self.raw(entities).astype(np.float32, copy=False)
        scales = (np.einsum("ij,ij->i", rows, rows) / self.width + 1e-12) ** -0.5
        found = np.empty((1 + len(rows), self.width), np.float32)
        found[0] = 0
        np.multiply(rows, scales[:, None], out=found[1:])
        return found


class StoredVectors(VectorSet):
    """A table of vectors for some of a graph's entities, or all."""

    kind = "imported"

    def __init__(self, entities: np.ndarray, values: np.ndarray) -> None:
        """Take sorted `entities`, and a row of `values` for each."""
        self.entities, self.values, self.width = entities, values, values.shape[1]

    def rows(self, entities: np.ndarray) -> np.ndarray:
        """Return the index of each entity's row in `values`, or -1 if it has none."""
        if not len(self.entities):
            return np.full(len(entities), -1)
        rows = np.minimum(np.searchsorted(self.entities, entities), len(self.entities) - 1)
        return np.where(self.entities[rows] == entities, rows, -1)

    def raw(self, entities: np.ndarray) -> np.ndarray:
        rows = self.rows(entities)
        if not len(self.entities):
            return np.zeros((len(rows), self.width), np.float32)
        found = self.values.take(rows, axis=0).astype(np.float32, copy=False)
        found[rows < 0] = 0
        return found

    def write(self, folder: Path, **about: Any) -> None:
        write_table(folder, self.entities, self.values)
        about = {"kind": self.kind, "width": self.width, **about}
        write_manifest(folder / MANIFEST, FORMAT_VERSION, about)


def write_table(folder: Path, entities: np.ndarray, values: np.ndarray) -> None:
    np.save(folder / "entities.npy", entities)
    np.save(folder / "values.npy", values)


def read_table(folder: Path, mapped: bool) -> tuple[np.ndarray, np.ndarray]:
    return load_array(folder / "entities.npy", mapped), load_array(folder / "values.npy", mapped)


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise KnowgraftError(f"{name!r} cannot name a set of vectors: use letters, digits and -.")
    return name
