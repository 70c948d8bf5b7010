"""Entity vectors from words: an entity's own description, beside the mean of its ancestors'."""

from pathlib import Path

import numpy as np

from knowgraft._support.files.atomic import write_manifest
from knowgraft._support.numeric import unit
from knowgraft.graph.descriptions import descriptions
from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.lazy import Remembered
from knowgraft.graph.vectors.sets import (
    FORMAT_VERSION,
    MANIFEST,
    StoredVectors,
    VectorSet,
    write_table,
)
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.vector_cache import cached_vectors

ENCODER_FOLDER = "encoder"
_DEPTH = 4
_SOON_EMBEDDED = 2_000
"""A model's table is completed if it lacks no more entities than this: seconds of work."""
_TABULATED_AT_ONCE = 20_000


class TextVectors(VectorSet):
    """Computed when first asked for, so they exist for any entity of any size of graph.

    A saved model brings a `table` of them, so that it need not describe and embed them again.
    """

    kind = "text"

    def __init__(
        self,
        graph: KnowledgeGraph,
        encoder: SentenceEncoder,
        width: int | None = None,
        table: StoredVectors | None = None,
    ) -> None:
        self.graph, self.encoder = graph, encoder
        self.width = width or 2 * encoder.width
        self._table = table or StoredVectors(np.zeros(0, int), np.zeros((0, self.width), "f4"))
        self._own = Remembered(len(graph), self.width // 2)
        self._whole = Remembered(len(graph), self.width)

    def own(self, entities: np.ndarray) -> np.ndarray:
        """The sentence vectors of the entities' descriptions."""
        return self._own(entities, self._embedded)

    def raw(self, entities: np.ndarray) -> np.ndarray:
        is_lacking = self._table.rows(entities) < 0
        if is_lacking.all():
            return self._whole(entities, self._with_lineage)
        rows = self._table.raw(entities)
        rows[is_lacking] = self._whole(entities[is_lacking], self._with_lineage)
        return rows

    def prefetch(self, entities: np.ndarray) -> None:
        """They are far cheaper to compute all at once than batch by batch."""
        lacking = entities[self._table.rows(entities) < 0]
        for start in range(0, len(lacking), _TABULATED_AT_ONCE):
            self.raw(lacking[start : start + _TABULATED_AT_ONCE])

    def tabulate(self) -> None:
        """Compute all that a table has room for."""
        self.prefetch(self._worth_keeping(complete=True))

    def write(self, folder: Path, *, with_encoder: bool = True) -> None:
        """A model's copy has the encoder, and a table of the entities that it has met."""
        if with_encoder:
            self.encoder.write(folder / ENCODER_FOLDER)
            self._write_table(folder, self._worth_keeping(complete=False))
        about = {"kind": self.kind, "width": self.width, "identity": self.encoder.identity}
        about |= {"content": self.encoder.content, "table": True} if with_encoder else {}
        about |= {"conventions": self.encoder.conventions._asdict()}
        source = None if with_encoder else self.encoder.source
        write_manifest(folder / MANIFEST, FORMAT_VERSION, {**about, "encoder": source})

    def _worth_keeping(self, complete: bool) -> np.ndarray:
        """Where there is a choice, those with the most edges: they tend to be the common ones."""

        def best_first(entities: np.ndarray) -> np.ndarray:
            return entities[np.argsort(-self.graph.degrees(entities), kind="stable")]

        kept = best_first(np.union1d(self._table.entities, self._whole.entities()))
        if complete or len(self.graph) - len(kept) <= _SOON_EMBEDDED:
            others = np.setdiff1d(np.arange(len(self.graph)), kept)
            kept = np.concatenate([kept, best_first(others)])
        return np.sort(kept[: self._whole.room])

    def _write_table(self, folder: Path, entities: np.ndarray) -> None:
        values = np.empty((len(entities), self.width), np.float32)
        for start in range(0, len(entities), _TABULATED_AT_ONCE):
            part = slice(start, start + _TABULATED_AT_ONCE)
            values[part] = self.raw(entities[part])
        write_table(folder, entities, values)

    def _embedded(self, entities: np.ndarray) -> np.ndarray:
        return cached_vectors(self.encoder, descriptions(self.graph, entities))

    def _with_lineage(self, entities: np.ndarray) -> np.ndarray:
        from scipy.sparse import csr_array

        owners, above, distance = ancestors(self.graph, entities, _DEPTH)
        distinct, place = np.unique(np.concatenate([entities, above]), return_inverse=True)
        own = self.own(distinct)
        # Near ancestors say more about an entity than the root does.
        weights = (1 / distance).astype(np.float32), (owners, place[len(entities) :])
        lineage = unit(csr_array(weights, (len(entities), len(distinct))) @ own)
        return np.concatenate([own[place[: len(entities)]], lineage], axis=1)
