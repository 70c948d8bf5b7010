"""Write a filled GraphBuilder as a graph folder.

Each part is written as soon as it is made, and then freed, to keep the peak of memory low.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import marisa_trie
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knowgraft._support import ragged
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cache import digest
from knowgraft._support.report import log
from knowgraft._support.text_columns import chunks, release_memory, text_array
from knowgraft.graph import filters, indexing, placeholder_names, store
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.indexing import Postings
from knowgraft.graph.tries import TriePlan
from knowgraft.text.language_detection import detect_language
from knowgraft.text.names import readable
from knowgraft.text.spelling_variants import index_spellings

_SAMPLED_ENTITIES, _SAMPLED_CHARACTERS = 500, 200


def assemble(builder: GraphBuilder, folder: Path) -> None:
    """Write the graph. The builder is emptied on the way."""
    about = builder.about
    keys = _write_postings(builder, folder).build()
    store.write_trie(folder / store.KEYS, keys)

    arrays = store.read_arrays(folder, store.CAN_REPLACE_MAPPED)
    table = store.read_table(folder, store.CAN_REPLACE_MAPPED)
    about.left_out = {reason: count for reason, count in builder.left_out.items() if count}
    about.fingerprint = _fingerprint(about.relations, arrays, table, keys)
    store.write_about(folder, about)


def _write_postings(builder: GraphBuilder, folder: Path) -> TriePlan:
    """Write all but the trie of keys, which needs most of the memory to itself."""
    about = builder.about
    keys, postings = indexing.keyed(*_write_entities(builder, folder), builder.symbols)
    # A vector file has a key for every inflection, and so no use for lemmas.
    if about.kind != "words" and (spellings := index_spellings(keys, about.languages)):
        store.write_trie(folder / store.SPELLINGS, spellings)
    release_memory()
    plan = TriePlan(keys)
    del keys
    release_memory()
    arrays = indexing.index_postings(plan.numbers(), postings)
    store.write_arrays(folder, store.POSTING_ARRAYS, arrays)
    return plan


def _write_entities(builder: GraphBuilder, folder: Path) -> tuple[pa.ChunkedArray, Postings]:
    """Write the entities with their ids and edges, and return their names."""
    about = builder.about
    _use_current_ids(builder)
    _follow_replacements(builder)
    keep = filters.kept_entities(builder, builder.triple_rows())
    if not keep.any():
        raise KnowgraftError(
            f"{about.name}: no entities were found. Check the sources, --language and the filters."
        )
    other_ids = list(_other_ids(builder, keep))
    xrefs = [(number, text) for number, text in builder.xrefs if keep[number]]
    if retired := _retired_table(builder, keep):
        store.write_table(folder, retired, store.RETIRED)
    linkable = _linkable(builder)
    table = _entity_table(builder)

    # Numbering by id makes the graph the same whatever the order of its sources' rows.
    order = pc.sort_indices(table["id"]).to_numpy().astype(np.int64)
    order = order[keep[order]]
    renumber = np.full(len(keep), -1, np.int32)
    renumber[order] = np.arange(len(order))
    table = table.take(order).combine_chunks()
    _write_ids(table["id"].chunk(0), folder)
    _write_edges(builder, renumber, folder)

    if not builder.knows_language and about.kind == "general":
        _detect_language(about, table)

    aliases, scopes, alias_postings = _aliases(builder, renumber, table["label"])
    bounds, rows = _group(aliases, alias_postings.entities, table["label"], scopes)
    table = table.append_column(
        "aliases", pa.LargeListArray.from_arrays(bounds, aliases.take(rows))
    )
    if scopes.any():
        table = table.append_column(
            store.ALIAS_SCOPES, pa.LargeListArray.from_arrays(bounds, scopes[rows])
        )
    for column, pairs in ((store.OTHER_IDS, other_ids), (store.XREFS, xrefs)):
        if pairs:
            numbers, texts = zip(*pairs, strict=True)
            ids = text_array(texts, about.name)
            bounds, rows = _group(ids, renumber[list(numbers)], table["id"])
            table = table.append_column(
                column, pa.LargeListArray.from_arrays(bounds, ids.take(rows))
            )
    store.write_table(folder, table)

    priors = np.ones(len(keep), np.float32)
    priors[list(builder.priors)] = list(builder.priors.values())
    named = np.flatnonzero(linkable[order]).astype(np.int32)
    about.values = len(order) - len(named)
    if not (is_name := linkable[order][alias_postings.entities]).all():
        aliases, alias_postings = aliases.filter(is_name), alias_postings.take(is_name)
    postings = Postings.of_labels(named).followed_by(alias_postings)
    postings.weights[:] *= priors[order][postings.entities]
    return pa.chunked_array([*table["label"].take(named).chunks, aliases]), postings


def _linkable(builder: GraphBuilder) -> np.ndarray:
    """Mark the entities that texts are linked to: all but values and unnamed stubs."""
    linkable = np.ones(len(builder.labels), bool)
    stubs = (builder.numbers[id] for id, is_stub in builder.is_stub.items() if is_stub)
    linkable[[*builder.unlinkable, *(n for n in stubs if builder.labels[n] is None)]] = False
    return linkable


def _retired_table(builder: GraphBuilder, keep: np.ndarray) -> pa.Table:
    """List the retired ids. Their certain successors have them among their other ids."""

    def is_kept(id: str) -> bool:
        return id in builder.numbers and keep[builder.numbers[id]]

    names = {id: name for id, name in builder.retired.items() if not is_kept(id)}
    suggestions = dict(builder.suggestions)
    # The other ids of a retired entity, such as its catalogue number, are retired with it.
    for other, ids in builder.stands_for.items():
        if other not in names and not is_kept(other) and all(id in names for id in ids):
            names[other] = names[ids[0]]
            suggestions[other] = builder.suggestions.get(ids[0], [])
    ids = sorted(names)
    columns = {
        "id": text_array(ids, builder.about.name),
        "name": text_array([names[id] for id in ids], builder.about.name),
        "consider": pa.array(
            [sorted({*filter(is_kept, suggestions.get(id, ()))}) for id in ids],
            pa.list_(pa.string()),
        ),
    }
    return pa.table(columns)


def _detect_language(about: store.GraphMetadata, table: pa.Table) -> None:
    """Set the language from the labels and definitions of evenly spaced entities."""
    sample = table.take(np.arange(0, len(table), len(table) // _SAMPLED_ENTITIES + 1))
    texts = [*sample["label"].to_pylist(), *sample["definition"].to_pylist()]
    if language := detect_language([text[:_SAMPLED_CHARACTERS] for text in texts]):
        about.language = language
        log.info(
            f"{about.name}: the names seem to be in the language {language}. "
            "If they are not, give --language."
        )


def _write_ids(ids: pa.Array, folder: Path) -> None:
    plan = TriePlan(ids)
    store.write_arrays(folder, store.ID_ARRAYS, [np.argsort(plan.numbers()).astype(np.int32)])
    store.write_trie(folder / store.IDS, plan.build())


def _write_edges(builder: GraphBuilder, renumber: np.ndarray, folder: Path) -> None:
    about, entities = builder.about, int(renumber.max()) + 1
    triples = _renumbered_triples(builder, renumber, entities)
    del builder.triples[:]
    release_memory()
    about.triples = len(triples)
    about.mirrors = indexing.find_mirrors(triples, entities, about.relations)
    arrays = indexing.index_edges(triples, entities, len(about.relations))
    store.write_arrays(folder, store.EDGE_ARRAYS, arrays)


def _aliases(
    builder: GraphBuilder, renumber: np.ndarray, labels: pa.ChunkedArray
) -> tuple[pa.Array, np.ndarray, Postings]:
    """Return the texts, scopes and postings of the kept entities' aliases."""
    texts, owners = pa.concat_arrays(builder.alias_texts.drain()), renumber[builder.alias_entities]
    postings = Postings(owners, np.array(builder.alias_weights), np.zeros(len(owners), np.uint8))
    scopes = np.zeros(len(owners), np.uint8)
    scopes[list(builder.inexact_aliases)] = list(builder.inexact_aliases.values())
    del builder.alias_entities[:], builder.alias_weights[:]
    is_kept = owners >= 0
    is_kept[is_kept] = ~placeholder_names.junk_aliases(
        builder, texts.filter(is_kept), owners[is_kept], labels
    )
    return texts.filter(is_kept), scopes[is_kept], postings.take(is_kept)


def _entity_table(builder: GraphBuilder) -> pa.Table:
    ids, count = list(builder.numbers), len(builder.labels)
    builder.numbers.clear()
    labels = [
        label or readable(str(id)) or id for id, label in zip(ids, builder.labels, strict=True)
    ]
    builder.labels.clear()
    definitions = [builder.definitions.get(number, "") for number in range(count)]
    builder.definitions.clear()
    typings = np.frombuffer(builder.typings, np.int32).reshape(-1, 2)
    typed, first = np.unique(typings[:, 0], return_index=True)
    kinds = np.full(count, len(builder.type_numbers))
    kinds[typed] = typings[first, 1]
    columns = {"id": ids, "label": labels, "definition": definitions}
    table = pa.table(
        {name: text_array(texts, builder.about.name) for name, texts in columns.items()}
    )
    types = text_array([*builder.type_numbers, ""], builder.about.name).take(kinds)
    return table.append_column("type", types)


def _use_current_ids(builder: GraphBuilder) -> None:
    """Replace each nameless id in the triples with the entity that it stands for."""

    def is_named(id: str) -> bool:
        return id in builder.numbers and builder.labels[builder.numbers[id]] is not None

    current = {}
    for other in (builder.numbers.keys() & builder.aliased_ids).difference(builder.dropped):
        ids = set(filter(is_named, builder.stands_for[other]))
        if len(ids) == 1 and not is_named(other):
            current[builder.numbers[other]] = builder.numbers[ids.pop()]
            builder.drop(other, "alternative ids, whose edges go to their entities")
    if current:
        moved = np.arange(len(builder.labels), dtype=np.int32)
        moved[list(current)] = list(current.values())
        ends = builder.triple_rows()[:, ::2]
        ends[:] = moved[ends]


def _follow_replacements(builder: GraphBuilder) -> None:
    """Point the edges that lead to a retired entity at its successor, if it has just one."""
    retired = (builder.numbers.keys() & builder.retired).intersection(builder.dropped)
    if not retired:
        return
    is_live = np.ones(len(builder.labels), bool)
    is_live[[builder.numbers[id] for id in builder.dropped if id in builder.numbers]] = False
    pairs = [(entity, id) for entity, id in _other_ids(builder, is_live) if id in retired]
    counts = Counter(id for _, id in pairs)
    successors = np.arange(len(is_live), dtype=np.int32)
    for entity, id in pairs:
        if counts[id] == 1:
            successors[builder.numbers[id]] = entity
    heads, _, tails = builder.triple_rows().T
    np.copyto(tails, successors[tails], where=successors[tails] != heads)


def _renumbered_triples(builder: GraphBuilder, renumber: np.ndarray, entities: int) -> np.ndarray:
    heads, kinds, tails = builder.triple_rows().T
    heads, tails = renumber[heads], renumber[tails]
    wanted, whole = filters.kept_relations(builder)[kinds], (heads >= 0) & (tails >= 0)
    builder.left_out["edges of other relations"] += int((~wanted).sum())
    builder.left_out["edges of entities left out"] += int((wanted & ~whole).sum())
    heads, kinds, tails = (column[wanted & whole] for column in (heads, kinds, tails))
    names = list(builder.relation_numbers)
    about = builder.about
    about.relations = sorted(names[kind] for kind in np.flatnonzero(np.bincount(kinds)))
    position = {name: index for index, name in enumerate(about.relations)}
    about.relation_labels = {r: text for r, text in about.relation_labels.items() if r in position}
    kinds = np.array([position.get(name, -1) for name in names], np.int32)[kinds]
    sizes = entities, len(position), entities
    return np.stack(indexing.sorted_rows([heads, kinds, tails], sizes), axis=1)


def _other_ids(builder: GraphBuilder, keep: np.ndarray) -> Iterator[tuple[int, str]]:
    """Yield (entity, an id that stands for it). A replacement may have been replaced in turn."""

    def is_kept(id: str) -> bool:
        return id in builder.numbers and keep[builder.numbers[id]]

    reached: dict[str, set[str]] = {}
    for other, ids in builder.stands_for.items():
        pending, seen, live = list(ids), {other}, set()
        while pending:
            if (id := pending.pop()) in seen:
                continue
            seen.add(id)
            if is_kept(id):
                live.add(id)
            elif not is_kept(other):
                pending += reached.get(id, builder.stands_for.get(id, ()))
        if len(seen) > 2:  # only a chain is worth its memory
            reached[other] = live
        yield from ((builder.numbers[id], other) for id in live)


def _group(
    texts: pa.Array, owners: np.ndarray, skip: pa.ChunkedArray, ranks: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Sort texts by entity. Return where each entity's texts start, and their rows in `texts`.

    An entity's text in `skip` is left out. Of equal texts, the one of lowest rank is kept.
    """
    columns = {"owner": owners, "text": texts} | ({} if ranks is None else {"rank": ranks})
    by_all = [(name, "ascending") for name in columns]
    order = pc.sort_indices(pa.record_batch(columns), by_all).to_numpy()
    texts, owners = texts.take(order), owners[order]
    is_kept = np.array(pc.not_equal(texts, skip.take(owners)), bool)
    is_kept[1:] &= (owners[1:] != owners[:-1]) | np.array(pc.not_equal(texts[1:], texts[:-1]), bool)
    return ragged.offsets(owners[is_kept], len(skip)), order[is_kept]


def _fingerprint(
    relations: list[str], arrays: store.Arrays, table: pa.Table, keys: marisa_trie.Trie
) -> str:
    state = hashlib.sha256(keys.tobytes())
    for name in store.STORED_ARRAYS:
        state.update(np.ascontiguousarray(getattr(arrays, name)).data)
    for name in ("id", "label", "definition"):
        for chunk in chunks(table[name]):
            state.update("\0".join([*chunk.to_pylist(), ""]).encode())
    return digest(relations, state.hexdigest())
