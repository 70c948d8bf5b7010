"""Carrying a model's vectors over to an edited graph, so that it needs no retraining.

A new entity's DistMult vector starts from those of the entities that share its facts.
"""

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

_MAX_CHECKED_ENTITIES = 200


def transfer(name: str, vectors: VectorSet, old: KnowledgeGraph, new: KnowledgeGraph) -> VectorSet:
    """Return vectors for the `new` graph, in the space that the model was trained in."""
    if isinstance(vectors, TextVectors):
        return TextVectors(new, vectors.encoder, vectors.width)
    assert isinstance(vectors, StoredVectors)
    new_numbers = new.indices(strings(old.table["id"]))
    entities = new_numbers[vectors.entities]
    kept = entities >= 0
    if not kept.any():
        raise KnowgraftError(
            f"{new.name} shares no entity with the model's graph {old.name}, so the model's "
            "vectors cannot be carried over. Give an edited copy of that graph, or retrain."
        )
    if not isinstance(vectors, DistMultVectors):
        table = StoredVectors(entities[kept], vectors.values[kept])
        return _transfer_imported(name, table, new, added=len(new) - int((new_numbers >= 0).sum()))

    if name in storage.stored_sets(new):
        log.info(
            f"The DistMult vectors stored with {new.name} are from another training run, so they "
            "do not fit the model. The model's own vectors are used."
        )
    kept &= ~np.isin(entities, _changed_entities(old, new, new_numbers))
    position = {relation: index for index, relation in enumerate(old.about.relations)}
    relations = np.zeros((len(new.about.relations), vectors.width), np.float32)
    for index, relation in enumerate(new.about.relations):
        if relation in position:
            relations[index] = vectors.relations[position[relation]]
    carried = DistMultVectors(new, entities[kept], vectors.values[kept], relations)
    added = np.setdiff1d(np.arange(len(new)), new_numbers)[:_MAX_CHECKED_ENTITIES]
    if len(unconnected := added[~carried.raw(added).any(1)]):
        labels = listing(new.column("label", unconnected), 5)
        log.warning(
            f"No fact connects {labels} to an entity that the model knows, so it has no vectors "
            "for them. Retrain to make use of them."
        )
    return carried


def _changed_entities(
    old: KnowledgeGraph, new: KnowledgeGraph, new_numbers: np.ndarray
) -> np.ndarray:
    """Return the end with fewer edges of each triple that was added or removed.

    Only triples between entities of both graphs count. When a product changes category, it is the
    product that has changed, and not the categories.
    """
    position = {relation: index for index, relation in enumerate(new.about.relations)}
    kinds = np.array([position.get(relation, -1) for relation in old.about.relations], int)
    heads, relations, tails = old.triples().T
    before = np.stack([new_numbers[heads], kinds[relations], new_numbers[tails]], axis=1)
    both = np.concatenate([before, new.triples()])
    both = both[np.isin(both[:, ::2], new_numbers[new_numbers >= 0]).all(1)]
    degree = np.bincount(both[:, ::2].ravel(), minlength=len(new))
    both = both[np.lexsort(both.T[::-1])]
    starts = ragged.run_starts(*both.T)
    is_in_one_graph = np.diff(starts, append=len(both)) == 1
    heads, _, tails = both[starts[is_in_one_graph]].T
    return np.unique(np.where(degree[heads] <= degree[tails], heads, tails))


def _transfer_imported(
    name: str, carried: StoredVectors, new: KnowledgeGraph, added: int
) -> VectorSet:
    """Prefer the new graph's set of this name, after checking that it is from the same file."""
    if name not in (stored := storage.stored_sets(new)):
        if added:
            log.warning(
                f"The model's vectors were imported, so {added:,} new entities have none. Import "
                f"the same file into the edited graph: graph embed GRAPH --from FILE --name {name}"
            )
        return carried
    reimported = storage.open_set(stored[name], new)
    sample = carried.entities[:: max(1, len(carried.entities) // 1000)]
    if reimported.width == carried.width:
        agreeing = np.isclose(reimported.raw(sample), carried.raw(sample), atol=1e-3).all(1)
        if agreeing.mean() > 0.5:
            return reimported
    raise KnowgraftError(
        f"The vectors {name!r} of {new.name} are from another space than those that the model was "
        "trained on. Import the original vector file into the edited graph, or retrain."
    )
