"""Choose which of the collected entities and triples go into the graph."""

import numpy as np

from knowgraft._support.errors import listing, unknown
from knowgraft._support.files.table import plain_name
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.relations import direction

_FEW_ENTITIES = 5


def kept_entities(builder: GraphBuilder, triples: np.ndarray) -> np.ndarray:
    keep = np.ones(len(builder.labels), bool)
    doubtful = builder.dropped_unless_named.items()
    unnamed = {id: why for id, why in doubtful if builder.labels[builder.numbers[id]] is None}
    for id, reason in (unnamed | builder.dropped).items():
        keep[builder.numbers[id]] = False
        builder.left_out[reason] += 1
    if builder.options.vocabularies and not builder.knows_vocabularies:
        _narrow(builder, keep, _in_vocabularies(builder), "entities of other vocabularies")
    if builder.options.types:
        _narrow(builder, keep, _in_types(builder, triples), "entities of other types")
        _warn_if_nearly_empty(builder, int(keep.sum()))
    return keep


def _warn_if_nearly_empty(builder: GraphBuilder, kept: int) -> None:
    total = kept + builder.left_out["entities of other types"]
    if not 0 < kept < total or kept > min(_FEW_ENTITIES, max(1, total / 100)):
        return
    has_hierarchy = any(map(direction, builder.relation_numbers))
    cause = "" if has_hierarchy else " The graph has no hierarchy: see --parents-column."
    builder.warn(
        f"{builder.about.name}: --type {listing(builder.options.types)} keeps only {kept} of "
        f"{total:,} entities.{cause}"
    )


def kept_relations(builder: GraphBuilder) -> np.ndarray:
    options, labels = builder.options, builder.about.relation_labels
    spellings = [{plain_name(r), plain_name(labels.get(r, r))} for r in builder.relation_numbers]
    for name in (*options.skip_relations, *options.relations):
        if not any(plain_name(name) in forms for forms in spellings):
            raise unknown("relation", name, sorted(builder.relation_numbers))

    def among(names: tuple[str, ...]) -> np.ndarray:
        return np.array([not forms.isdisjoint(map(plain_name, names)) for forms in spellings], bool)

    return ~among(options.skip_relations) & (among(options.relations) | (not options.relations))


def _narrow(builder: GraphBuilder, keep: np.ndarray, wanted: np.ndarray, reason: str) -> None:
    builder.left_out[reason] += int((keep & ~wanted).sum())
    keep &= wanted


def _in_vocabularies(builder: GraphBuilder) -> np.ndarray:
    """Mark the wanted entities. HP:0000005, or an IRI that ends in HP_0000005, belongs to HP."""
    local = (id.rpartition("/")[2].replace("_", ":") for id in builder.numbers)
    prefixes = [name.partition(":")[0].upper() if ":" in name else "" for name in local]
    wanted = {name.upper() for name in builder.options.vocabularies}
    for name in wanted.difference(prefixes):
        raise unknown("vocabulary", name, sorted(set(prefixes) - {""}))
    return np.array([prefix in wanted for prefix in prefixes])


def _in_types(builder: GraphBuilder, triples: np.ndarray) -> np.ndarray:
    """Mark the entities that have one of the types, or are one, or are below one."""
    typings = np.frombuffer(builder.typings, np.int32).reshape(-1, 2)
    typed, below = np.zeros((2, len(builder.labels)), bool)
    for name in map(str.casefold, builder.options.types):
        kinds = [number for kind, number in builder.type_numbers.items() if kind.casefold() == name]
        named = enumerate(zip(builder.numbers, builder.labels, strict=True))
        roots = [n for n, (id, label) in named if name in (id.casefold(), (label or "").casefold())]
        if not kinds and not roots:
            raise unknown("type or entity", name, sorted(builder.type_numbers))
        typed[typings[np.isin(typings[:, 1], kinds), 0]] = True
        below[[] if kinds else roots] = True
    directions = np.array([direction(name) for name in builder.relation_numbers], int)[
        triples[:, 1]
    ]
    children, parents = np.concatenate(
        [triples[directions > 0][:, ::2], triples[directions < 0][:, ::-2]]
    ).T
    while (reached := below[parents] & ~below[children]).any():
        below[children[reached]] = True
    return typed | below
