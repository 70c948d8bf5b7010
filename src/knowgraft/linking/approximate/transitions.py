"""Which tokens may follow each other in a name: neighbours, or those with something between."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.linking.approximate.vocabulary import Shape

_MAX_FILLERS = 3
_LONGEST_LIST = 9
_LONGEST_CONJUNCT = 3
_LONGEST_ASIDE = 6
MARGIN = _LONGEST_CONJUNCT + 3
"""How many tokens that end a text must follow the last one, so that looking ahead is safe."""


class Skip(IntEnum):
    """What a path skips. A path skips at most once."""

    NOTHING = 0
    WORD = 1
    ASIDE = 2
    """A short form in brackets."""
    LATER_CONJUNCTS = 3
    """ "and plantar" in "palmar and plantar pits"."""
    EARLIER_CONJUNCTS = 4
    """ "skin or" in "pallor of skin or hair"."""


class Transitions(NamedTuple):
    firsts: np.ndarray
    """(tokens + 1,) where each token's transitions start."""
    targets: np.ndarray
    skips: np.ndarray


_Found = tuple[np.ndarray, np.ndarray, Skip]
"""Transitions of one kind: the tokens just after their sources, their targets, and the kind."""


def find_transitions(
    shapes: np.ndarray, is_lower_case: np.ndarray, fillers: np.ndarray, is_in_phrases: np.ndarray
) -> Transitions:
    """Find the transitions between tokens where `is_in_phrases` is set. Arguments are by token."""
    nexts = 1 + (is_in_phrases[:-1] & (fillers[1:] <= _MAX_FILLERS)).nonzero()[0]
    words = nexts[shapes[nexts] == Shape.CONTENT]
    found = [
        (nexts, nexts, Skip.NOTHING),
        (words, words + 1, Skip.WORD),
        *_over_lists(nexts, shapes, fillers),
        _over_asides(nexts, shapes, is_lower_case),
    ]
    nexts, targets = (np.concatenate([group[column] for group in found]) for column in (0, 1))
    skips = np.repeat([group[2] for group in found], [len(group[0]) for group in found])
    (kept,) = (is_in_phrases[targets] & (targets - nexts <= _LONGEST_LIST)).nonzero()
    kept = kept[nexts[kept].argsort(kind="stable")]
    return Transitions(ragged.offsets(nexts[kept] - 1, len(shapes)), targets[kept], skips[kept])


def _over_lists(nexts: np.ndarray, shapes: np.ndarray, fillers: np.ndarray) -> Iterator[_Found]:
    """Skip items of a list such as "a, b or c", which has only commas and short items."""
    is_content, is_comma = shapes == Shape.CONTENT, shapes == Shape.COMMA
    is_too_long = is_content.copy()
    for further in range(1, _LONGEST_CONJUNCT + 1):
        is_too_long[:-further] &= is_content[further:]
    ends = _next(is_too_long | ~(is_content | is_comma), nexts)
    is_list = (shapes[ends] == Shape.CONJUNCTION) & (ends - nexts <= _LONGEST_LIST)
    nexts, conjunctions = nexts[is_list], ends[is_list]

    has_first_item = is_content[nexts]
    starts, lasts = nexts[has_first_item], conjunctions[has_first_item]
    owner, place = ragged.spread(lasts + 1 - starts)
    inside = starts[owner] + place
    is_separator = ~is_content[inside]
    yield starts[owner[is_separator]], inside[is_separator] + 1, Skip.EARLIER_CONJUNCTS

    # The words that the items share begin a word or more into the last item.
    starts, skipped = nexts[~has_first_item], conjunctions[~has_first_item] + 1
    for _ in range(_LONGEST_CONJUNCT):
        goes_on = (shapes[skipped] < Shape.SIGN) & (fillers[skipped + 1] == 0)
        starts, skipped = starts[goes_on], skipped[goes_on] + 1
        yield starts, skipped, Skip.LATER_CONJUNCTS


def _over_asides(nexts: np.ndarray, shapes: np.ndarray, is_lower_case: np.ndarray) -> _Found:
    opened = nexts[(shapes[nexts] == Shape.OPENING) & ~is_lower_case[nexts + 1]]
    closed = _next((shapes == Shape.CLOSING) | (shapes == Shape.END), opened)
    is_aside = (shapes[closed] == Shape.CLOSING) & (closed - opened < _LONGEST_ASIDE)
    return opened[is_aside], closed[is_aside] + 1, Skip.ASIDE


def _next(is_wanted: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the first wanted token from each place on."""
    (wanted,) = is_wanted.nonzero()
    return wanted[wanted.searchsorted(places)]
