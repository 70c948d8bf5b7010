"""Carrying a model's vectors over to an edited graph, so that it needs no retraining."""

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.report import log
from knowgraft._support.text_columns import strings
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import storage
from knowgraft.graph.vectors.distmult_vectors import DistMultVectors
from knowgraft.graph.vectors.sets import StoredVectors, VectorSet
from knowgraft.graph.vectors.text import TextVectors

_CHECKED = 200


def transfer(name: str, vectors: VectorSet, old: KnowledgeGraph, new: KnowledgeGraph) -> VectorSet:
    """A set for `new`, in the space that the model was trained on."""
    if isinstance(vectors, TextVectors):
        return TextVectors(new, vectors.encoder, vectors.width)
    assert isinstance(vectors, StoredVectors)
    moved = new.indices(strings(old.table["id"]))
    entities = moved[vectors.entities]
    kept = entities >= 0
    if not kept.any():
        raise KnowgraftError(
            f"{new.name} shares no entity with the model's graph {old.name}, so the model's "
            "vectors cannot be carried over. Give an edited copy of that graph, or retrain."
        )
    if not isinstance(vectors, DistMultVectors):
        table = StoredVectors(entities[kept], vectors.values[kept])
        return _imported(name, table, new, added=len(new) - int((moved >= 0).sum()))

    if name in storage.stored_sets(new):
        log.info(
            f"The DistMult vectors stored with {new.name} are from another training run, and so "
            "from another space. The model's own are used."
        )
    kept &= ~np.isin(entities, _changed(old, new, moved))
    position = {relation: index for index, relation in enumerate(old.about.relations)}
    relations = np.zeros((len(new.about.relations), vectors.width), np.float32)
    for index, relation in enumerate(new.about.relations):
        if relation in position:
            relations[index] = vectors.relations[position[relation]]
    carried = DistMultVectors(new, entities[kept], vectors.values[kept], relations)
    fresh = np.setdiff1d(np.arange(len(new)), moved)[:_CHECKED]
    if len(adrift := fresh[~carried.raw(fresh).any(1)]):
        log.warning(
            f"No fact ties {listing(new.column('label', adrift), 5)} to anything that the model "
            "knows, so it has no vectors for them. Retrain to make use of them."
        )
    return carried


def _changed(old: KnowledgeGraph, new: KnowledgeGraph, moved: np.ndarray) -> np.ndarray:
    """For each fact added or removed between lasting entities, the end with fewer edges.

    When a product changes category it is the product that has changed, not the categories.
    """
    position = {relation: index for index, relation in enumerate(new.about.relations)}
    kinds = np.array([position.get(relation, -1) for relation in old.about.relations], int)
    heads, relations, tails = old.triples().T
    before = np.stack([moved[heads], kinds[relations], moved[tails]], axis=1)
    both = np.concatenate([before, new.triples()])
    both = both[np.isin(both[:, ::2], moved[moved >= 0]).all(1)]
    degree = np.bincount(both[:, ::2].ravel(), minlength=len(new))
    both = both[np.lexsort(both.T[::-1])]
    starts = ragged.run_starts(*both.T)
    heads, _, tails = both[starts[np.diff(starts, append=len(both)) == 1]].T
    return np.unique(np.where(degree[heads] <= degree[tails], heads, tails))


def _imported(name: str, carried: StoredVectors, new: KnowledgeGraph, added: int) -> VectorSet:
    if name not in (stored := storage.stored_sets(new)):
        if added:
            log.warning(
                f"The model's vectors were imported, so {added:,} new entities have none. Import "
                f"the same file into the edited graph: graph embed GRAPH --from FILE --name {name}"
            )
        return carried
    theirs = storage.open_set(stored[name], new)
    sample = carried.entities[:: max(1, len(carried.entities) // 1000)]
    if theirs.width == carried.width:
        agreeing = np.isclose(theirs.raw(sample), carried.raw(sample), atol=1e-3).all(1)
        if agreeing.mean() > 0.5:
            return theirs
    raise KnowgraftError(
        f"The vectors {name!r} of {new.name} are from another space than those that the model was "
        "trained on. Import the original vector file into the edited graph, or retrain."
    )
