"""Build the arrays that make edges and names quick to look up."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knowgraft._support import ragged
from knowgraft._support.text_columns import chunks, strings
from knowgraft.graph.store import LOOSE, OWN_LABEL
from knowgraft.text.name_forms import plain_forms
from knowgraft.text.names import SIMPLE, name_keys

_MIRROR_SHARE = 0.9
_MIRROR_SAMPLE = 100_000
_CASE_SAMPLE = 1 << 17


class Postings(NamedTuple):
    """The entity, weight and flags of each of some names or keys."""

    entities: np.ndarray
    weights: np.ndarray
    flags: np.ndarray

    @classmethod
    def of_labels(cls, entities: np.ndarray) -> "Postings":
        count = len(entities)
        return cls(entities, np.ones(count, np.float32), np.full(count, OWN_LABEL, np.uint8))

    def followed_by(self, other: "Postings") -> "Postings":
        return Postings(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def take(self, rows: np.ndarray) -> "Postings":
        return Postings(*(column[rows] for column in self))


def sorted_rows(columns: Sequence[np.ndarray], sizes: Sequence[int]) -> list[np.ndarray]:
    """Return the distinct rows in order. The numbers of each column are below its size."""
    if not 0 < math.prod(sizes) < 2**63:
        return list(ragged.distinct_rows(np.stack(columns, axis=1)).T)
    # As one number, a row sorts ten times as fast.
    packed = np.ravel_multi_index(tuple(columns), sizes)
    packed.sort()
    packed = packed[ragged.run_starts(packed)]
    unpacked = []
    for column, size in zip(columns[::-1], sizes[::-1], strict=True):
        unpacked.append((packed % size).astype(column.dtype))
        packed //= size
    return unpacked[::-1]


def index_edges(triples: np.ndarray, entities: int, relations: int) -> tuple[np.ndarray, ...]:
    """Return the four edge arrays of `Arrays`, with every triple listed from both its ends."""
    heads, kinds, tails = triples.T
    both_ways = [(heads, tails), (kinds, kinds + relations), (tails, heads)]
    sizes = entities, 2 * relations, entities
    origins, types, neighbours = sorted_rows([*map(np.concatenate, both_ways)], sizes)
    starts = ragged.run_starts(origins, types)
    runs = ragged.offsets(origins[starts], entities)
    return runs, types[starts], np.append(starts, len(origins)), neighbours


def find_mirrors(triples: np.ndarray, entities: int, names: list[str]) -> dict[str, str]:
    """Pair each relation with the one, perhaps itself, that holds nearly all its facts reversed."""
    sample = triples[:: max(1, len(triples) // _MIRROR_SAMPLE)].astype(np.int64)
    pairs = triples[:, 0].astype(np.int64) * entities + triples[:, 2]
    sampled, reversed_ = ragged.join(sample[:, 2] * entities + sample[:, 0], pairs)
    matches = np.stack([sample[sampled, 1], triples[reversed_, 1]], axis=1)
    totals = np.bincount(sample[:, 1], minlength=len(names))
    found, counts = np.unique(matches, axis=0, return_counts=True)
    return {
        names[relation]: names[mirror]
        for count, (relation, mirror) in sorted(zip(counts.tolist(), found.tolist(), strict=True))
        if count >= _MIRROR_SHARE * totals[relation]
    }


def keyed(
    texts: pa.ChunkedArray, postings: Postings, symbols: Collection[str] = ()
) -> tuple[pa.Array, Postings]:
    """Return the look-up keys of names, each with its name's posting.

    A name among `symbols` is its own key, which keeps its case.
    """
    # Where names are capitals throughout, capitals do not mark an acronym.
    long_names = [text for text in itertools.islice(strings(texts), _CASE_SAMPLE) if len(text) > 6]
    acronyms = sum(map(str.isupper, long_names)) <= 0.8 * len(long_names)

    parts, start = [_keys(pa.array([], texts.type), acronyms)], 0
    for chunk in chunks(texts):
        keys, rows, is_loose = _keys(chunk, acronyms)
        if symbols:
            names = chunk.take(rows)
            keys = pc.if_else(pc.is_in(names, pa.array(symbols, names.type)), names, keys)
        parts.append((keys, start + rows, is_loose))
        start += len(chunk)
    all_keys, all_rows, are_loose = zip(*parts, strict=True)
    postings = postings.take(np.concatenate(all_rows))
    postings.flags[np.concatenate(are_loose)] = LOOSE
    return pa.concat_arrays(all_keys), postings


def _keys(texts: pa.Array, acronyms: bool) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Apply `name_keys` to each text. Return the keys, their texts' rows, and which are loose."""
    is_simple = _matches(texts, SIMPLE.pattern)
    simple = np.flatnonzero(is_simple)
    lowered = pc.ascii_lower(texts.filter(is_simple))
    is_compound = _matches(lowered, "[a-z]+ [a-z]+") & (pc.binary_length(lowered).to_numpy() > 6)
    joined = pc.replace_substring(lowered.filter(is_compound), " ", "")

    others, rows, is_loose = [], [], []
    complex_rows = np.flatnonzero(~is_simple).tolist()
    for row, text in zip(complex_rows, strings(texts.filter(~is_simple)), strict=True):
        for place, key in enumerate(_keys_in_each_gender(text, acronyms)):
            others.append(key)
            rows.append(row)
            is_loose.append(place > 0)
    return (
        pa.concat_arrays([lowered, joined, pa.array(others, lowered.type)]),
        np.concatenate([simple, simple[is_compound], rows]).astype(np.int32),
        np.concatenate([np.zeros(len(lowered)), np.ones(len(joined)), is_loose]).astype(bool),
    )


def _keys_in_each_gender(name: str, acronyms: bool) -> list[str]:
    """List a name's keys. "Bäcker/Bäckerin" also has those of both its forms."""
    if "/" not in name:
        return name_keys(name, acronyms=acronyms)
    forms = dict.fromkeys([name, *plain_forms(name)])
    return [key for form in forms for key in name_keys(form, acronyms=acronyms)]


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def index_postings(keys: np.ndarray, postings: Postings) -> tuple[np.ndarray, ...]:
    """Return the four posting arrays of `Arrays`, from the number of each posting's key."""
    order = np.argsort(keys.astype(np.int64) << 32 | postings.entities)
    keys, (entities, weights, flags) = keys[order], postings.take(order)
    del order

    # One posting for each key and entity: its greatest weight, loose only if all of them are.
    starts = ragged.run_starts(keys, entities)
    all_loose = np.minimum.reduceat(flags & LOOSE, starts)
    flags = np.maximum.reduceat(flags & (0xFF ^ LOOSE), starts) | all_loose
    keys, entities, weights = keys[starts], entities[starts], np.maximum.reduceat(weights, starts)

    counts = np.bincount(keys)
    shared = np.flatnonzero((counts > 1)[keys])
    heaviest_first = shared[np.lexsort((-weights[shared], keys[shared]))]
    for column in (entities, weights, flags):
        column[shared] = column[heaviest_first]
    return ragged.starts(counts), entities, weights, flags
