"""Rules learnt from a graph's synonyms: which words can be swapped, dropped or added.

"Renal cyst" and "kidney cyst" name one entity, which is evidence that "renal" may stand for
"kidney". "Left arm" and "right arm" name two, which is evidence against that swap.
"""

from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.linking.approximate.stem_bags import ACRONYM, Bags

_MOST_COMPARED = 12
"""Of an entity's names that differ in one word, each is compared with this many others."""
_MOST_SWAPS = 8
_MIN_ENTITIES = 2
_WEAKEST_SWAP = 0.25
_SMOOTHING = 3
"""Counted against every rule, so that a rule with few examples is weak."""
_SMOOTHING_PER_USE = 0.03
"""Counted against it for each entity that uses the word, as most of those never apply the rule."""


class Swaps(NamedTuple):
    """Sorted by `stems`. A weight is the chance that the swap keeps a name's meaning."""

    stems: np.ndarray
    others: np.ndarray
    weights: np.ndarray


class SynonymRules:
    def __init__(self, bags: Bags) -> None:
        self._bags, self._size = bags, len(bags.vocabulary)
        self._entity_codes = np.random.default_rng(1).integers(
            1 << 62, size=bags.entities.max(initial=0) + 1
        )
        self._names = np.unique(bags.codes)
        self._name_matches = np.unique(bags.codes ^ self._entity_codes[bags.entities])

        # Each word of each name of several words, once for all the orders of that name.
        is_usable = (bags.remainders != 0) & (bags.flags[bags.owners] & ACRONYM == 0)
        entities = bags.entities[bags.owners]
        rows = np.stack([entities, bags.remainders, bags.stems], axis=1)[is_usable]
        self._entities, self._remainders, self._stems = ragged.distinct_rows(rows).T
        self.uses = self._count_entities(self._stems, self._entities, self._size)
        """For each stem, how many entities have it in a name of several words."""
        self._smoothing = _SMOOTHING + _SMOOTHING_PER_USE * self.uses

    def swaps(self) -> Swaps:
        stems, others = self._swaps_seen()
        first = ragged.offsets(stems, self._size)
        counts = np.diff(first)
        same, named = np.zeros(len(stems)), np.zeros(len(stems))
        for place in range(_MOST_SWAPS):
            words = np.flatnonzero(counts[self._stems] > place)
            swap = first[self._stems[words]] + place
            swapped = self._remainders[words] + self._bags.stem_codes[others[swap]]
            is_name, is_same = self._look_up(swapped, self._entities[words])
            named += np.bincount(swap[is_name], minlength=len(stems))
            same += self._count_entities(swap[is_same], self._entities[words][is_same], len(stems))
            named -= np.bincount(swap[is_same], minlength=len(stems))
        weights = same / (same + named + self._smoothing[stems])
        is_kept = weights >= _WEAKEST_SWAP
        return Swaps(stems[is_kept], others[is_kept], weights[is_kept].astype(np.float32))

    def drops(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each stem's `Usage.drop` and `Usage.narrowings`."""
        is_name, is_same = self._look_up(self._remainders, self._entities)
        is_other = is_name & ~is_same
        same = self._count_entities(self._stems[is_same], self._entities[is_same], self._size)
        other = self._count_entities(self._stems[is_other], self._entities[is_other], self._size)
        return (same / (same + other + self._smoothing)).astype(np.float32), other.astype(np.int32)

    def _swaps_seen(self) -> tuple[np.ndarray, np.ndarray]:
        """Pair each stem with those that most often replace it in an entity's other names."""
        found = []
        for gap in range(1, _MOST_COMPARED + 1):
            is_pair = self._entities[gap:] == self._entities[:-gap]
            is_pair &= self._remainders[gap:] == self._remainders[:-gap]
            here = np.flatnonzero(is_pair)
            one, other, entities = self._stems[here], self._stems[here + gap], self._entities[here]
            found += [np.stack([one, other, entities], 1), np.stack([other, one, entities], 1)]
        rows = np.concatenate(found)
        stems, others, _ = ragged.distinct_rows(rows[self._bags.is_word[rows[:, :2]].all(1)]).T
        starts = ragged.run_starts(stems, others)
        counts = np.diff(starts, append=len(stems))
        starts, counts = starts[counts >= _MIN_ENTITIES], counts[counts >= _MIN_ENTITIES]
        starts = starts[np.lexsort((-counts, stems[starts]))]
        _, rank = ragged.spread(np.bincount(stems[starts]))
        starts = starts[rank < _MOST_SWAPS]
        return stems[starts], others[starts]

    def _look_up(self, codes: np.ndarray, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tell whether each bag is a name at all, and whether it is a name of its entity."""
        meanings = codes ^ self._entity_codes[entities]
        return ragged.among(codes, self._names), ragged.among(meanings, self._name_matches)

    @staticmethod
    def _count_entities(rules: np.ndarray, entities: np.ndarray, size: int) -> np.ndarray:
        """Count the distinct entities that support each rule."""
        distinct = ragged.distinct_rows(np.stack([rules, entities], axis=1))
        return np.bincount(distinct[:, 0], minlength=size)
