"""Stratified splits that keep related examples on one side."""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from knowgraft.data.examples import Example

Stratum = Callable[[Example], Hashable]


def groups(examples: Sequence[Example]) -> list[list[int]]:
    """Return groups of indices. Examples are grouped if they share a `group` or their texts."""
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(range(len(examples)))
    first: dict[Hashable, int] = {}
    for index, example in enumerate(examples):
        texts = sorted(" ".join(text.casefold().split()) for text in example.texts)
        for key in filter(None, [(*texts, *example.choices), example.group]):
            joined.merge(index, first.setdefault(key, index))
    return sorted(map(sorted, joined.subsets()))


def hold_out(
    examples: Sequence[Example], size: int, stratum: Stratum, seed: int
) -> tuple[list[Example], list[Example]]:
    """Return the remaining examples, and about `size` held-out ones. No class is held out whole."""
    strata = [stratum(example) for example in examples]
    totals = Counter(strata)
    wanted = {name: total * size / len(examples) for name, total in totals.items()}
    candidates = groups(examples)
    random.Random(seed).shuffle(candidates)
    taken: Counter[Hashable] = Counter()
    held: set[int] = set()

    def can_spare(counts: Counter[Hashable]) -> bool:
        return all(taken[name] + count < totals[name] for name, count in counts.items())

    for members in candidates:
        counts = Counter(strata[index] for index in members)
        gain = sum(
            abs(taken[name] - wanted[name]) - abs(taken[name] + count - wanted[name])
            for name, count in counts.items()
        )
        if gain > 0 and can_spare(counts):
            taken += counts
            held.update(members)
    # Fill any shortfall from the classes whose share was rounded down.
    for members in sorted(candidates, key=len):
        counts = Counter(strata[index] for index in members)
        has_room = all(taken[name] < wanted[name] for name in counts)
        fits = not held or len(held) + len(members) <= size
        if size and fits and has_room and members[0] not in held and can_spare(counts):
            taken += counts
            held.update(members)
    return (
        [example for index, example in enumerate(examples) if index not in held],
        [example for index, example in enumerate(examples) if index in held],
    )


def folds(examples: Sequence[Example], count: int, stratum: Stratum, seed: int) -> list[list[int]]:
    """Return the examples' indices in `count` folds, for cross-validation."""
    candidates = groups(examples)
    random.Random(seed).shuffle(candidates)
    parts: list[list[int]] = [[] for _ in range(count)]
    held: list[Counter[Hashable]] = [Counter() for _ in range(count)]
    for members in sorted(candidates, key=len, reverse=True):
        counts = Counter(stratum(examples[index]) for index in members)
        crowding = [sum(fold[name] * n for name, n in counts.items()) for fold in held]
        best = min(range(count), key=lambda fold: (crowding[fold], len(parts[fold])))
        parts[best] += members
        held[best] += counts
    return [sorted(part) for part in parts]


def sample(examples: Sequence[Example], size: int | None, seed: int) -> list[Example]:
    """Return at most `size` examples, in their order.

    With the same seed, a larger sample contains a smaller one.
    """
    order = list(range(len(examples)))
    random.Random(seed).shuffle(order)
    return [examples[index] for index in sorted(order[:size])]
