"""Telling apart names that differ only by case, such as "mM" and "mm".

For an ordinary word of four letters or more, only labels are compared. WordNet, NELL and word
vectors keep their priors.
"""

from collections.abc import Sequence

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.text.tokens import ALPHANUMERIC

_OTHER_CASE_SHARE = 0.1
_LONGEST_SYMBOL = 3


def prefer_same_case(
    graph: KnowledgeGraph,
    written: np.ndarray,
    phrases: np.ndarray,
    entities: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Lower the weights of candidates in another letter case, if any has the phrase's case.

    `written` has each phrase's words. The other arrays have a row for each candidate, in the
    order of their phrases.
    """
    starts = ragged.run_starts(phrases)
    ends = np.append(starts[1:], len(phrases))
    is_ambiguous = np.minimum.reduceat(entities, starts) < np.maximum.reduceat(entities, starts)
    starts, ends = starts[is_ambiguous], ends[is_ambiguous]
    bounds, rows = ragged.ranges(starts, ends - starts)
    labels = graph.column("label", entities[rows])
    for words, first, last in zip(written[phrases[starts]], bounds, bounds[1:], strict=False):
        candidates = rows[first:last]
        names = [[label] for label in labels[first:last]]
        if _is_symbol(words):
            aliases = graph.column("aliases", entities[candidates])
            names = [label + others for label, others in zip(names, aliases, strict=True)]
        same, other = _by_case(_letters(words), names)
        if same and other:
            limit = _OTHER_CASE_SHARE * weights[candidates[same]].max()
            weights[candidates[other]] = weights[candidates[other]].clip(max=limit)


def _is_symbol(words: str) -> bool:
    """Tell "Mg" and "Pax6" from "Fever". Many graphs capitalise their labels but not synonyms."""
    letters = _letters(words)
    has_inner_capital = any(word[1:] != word[1:].lower() for word in words.split())
    return len(letters) <= _LONGEST_SYMBOL or not letters.isalpha() or has_inner_capital


def _by_case(letters: str, names: Sequence[list[str]]) -> tuple[list[int], list[int]]:
    """Return which entities have a name with these letters, and which only in another case."""
    same, other, lower = [], [], letters.lower()
    for position, of_entity in enumerate(names):
        spellings = list(map(_letters, of_entity))
        if letters in spellings:
            same.append(position)
        elif lower in map(str.lower, spellings):
            other.append(position)
    return same, other


def _letters(name: str) -> str:
    return name if name.isalnum() else "".join(ALPHANUMERIC.findall(name))
