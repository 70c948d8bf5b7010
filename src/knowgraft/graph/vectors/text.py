"""Entity vectors from text: the description's embedding, joined with the mean of the ancestors'."""

from pathlib import Path

import numpy as np

from knowgraft._support.batching import slices
from knowgraft._support.files.atomic import write_manifest
from knowgraft._support.numeric import unit
from knowgraft.graph.descriptions import descriptions
from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors.row_cache import RowCache
from knowgraft.graph.vectors.sets import (
    FORMAT_VERSION,
    MANIFEST,
    StoredVectors,
    VectorSet,
    write_table,
)
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import DESCRIPTION_TOKENS
from knowgraft.scoring.vector_cache import cached_vectors

ENCODER_FOLDER = "encoder"
_ANCESTOR_DEPTH = 4
_MAX_MISSING_TO_COMPLETE = 2_000
"""A model gets a table if at most this many of its entities are missing, which takes seconds."""
_BATCH_SIZE = 20_000


class TextVectors(VectorSet):
    """Vectors that are computed on demand, so they exist for any entity of any size of graph.

    A saved model may have a `table` of them, so that it need not embed the descriptions again. The
    table is full or empty, as a partial one would show which entities the model's texts mentioned.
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
        self._description_cache = RowCache(len(graph), self.width // 2)
        self._vector_cache = RowCache(len(graph), self.width)

    def description_vectors(self, entities: np.ndarray) -> np.ndarray:
        """Return the sentence vectors of the entities' descriptions."""
        return self._description_cache(entities, self._embed_descriptions)

    def raw(self, entities: np.ndarray) -> np.ndarray:
        is_missing = self._table.rows(entities) < 0
        if is_missing.all():
            return self._vector_cache(entities, self._compute)
        rows = self._table.raw(entities)
        rows[is_missing] = self._vector_cache(entities[is_missing], self._compute)
        return rows

    def prefetch(self, entities: np.ndarray) -> None:
        """Compute the entities' vectors now, which is far faster than with each batch of texts."""
        missing = entities[self._table.rows(entities) < 0]
        for batch in slices(len(missing), _BATCH_SIZE):
            self.raw(missing[batch])

    def tabulate(self) -> None:
        """Compute as many vectors as a stored table can hold."""
        entities = self._full_table()
        self._table = StoredVectors(entities, self._rows(entities))

    def write(self, folder: Path, *, with_encoder: bool = True) -> None:
        """Write the set. A model's copy includes the encoder, and the table if that is ready."""
        manifest = {
            "kind": self.kind,
            "width": self.width,
            "identity": self.encoder.identity,
            "conventions": self.encoder.config._asdict(),
            "encoder": None if with_encoder else self.encoder.source,
        }
        if with_encoder:
            self.encoder.write(folder / ENCODER_FOLDER)
            entities = self._entities_to_store()
            write_table(folder, entities, self._rows(entities))
            manifest |= {"content": self.encoder.content, "table": True}
        write_manifest(folder / MANIFEST, FORMAT_VERSION, manifest)

    def _full_table(self) -> np.ndarray:
        """Return as many entities as a table holds. Those with most edges tend to be common."""
        degrees = self.graph.degrees(np.arange(len(self.graph)))
        return np.sort(np.argsort(-degrees, kind="stable")[: self._vector_cache.capacity])

    def _entities_to_store(self) -> np.ndarray:
        entities = self._full_table()
        computed = np.union1d(self._table.entities, self._vector_cache.entities())
        is_ready = len(np.setdiff1d(entities, computed)) <= _MAX_MISSING_TO_COMPLETE
        return entities if is_ready else entities[:0]

    def _rows(self, entities: np.ndarray) -> np.ndarray:
        values = np.empty((len(entities), self.width), np.float32)
        for batch in slices(len(entities), _BATCH_SIZE):
            values[batch] = self.raw(entities[batch])
        return values

    def _embed_descriptions(self, entities: np.ndarray) -> np.ndarray:
        max_tokens = min(DESCRIPTION_TOKENS, self.encoder.config.max_tokens)
        return cached_vectors(self.encoder, descriptions(self.graph, entities), max_tokens)

    def _compute(self, entities: np.ndarray) -> np.ndarray:
        from scipy.sparse import csr_array

        owners, ancestor_ids, distance = ancestors(self.graph, entities, _ANCESTOR_DEPTH)
        distinct, inverse = np.unique(np.concatenate([entities, ancestor_ids]), return_inverse=True)
        vectors = self.description_vectors(distinct)
        # Near ancestors say more about an entity than the root does.
        weights = (1 / distance).astype(np.float32), (owners, inverse[len(entities) :])
        ancestor_means = unit(csr_array(weights, (len(entities), len(distinct))) @ vectors)
        return np.concatenate([vectors[inverse[: len(entities)]], ancestor_means], axis=1)
