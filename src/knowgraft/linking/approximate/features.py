"""The features that say whether a phrase is meant as a concept, from its meaning and its case."""

import math
import re
from collections.abc import Sequence

from knowgraft.linking.approximate.proposals import WHOLE_NAMES, Match
from knowgraft.scoring.linear import Features
from knowgraft.text.names import looks_like_code

_UNCHECKED = {"name": -0.2, "parents": -0.4, "graph": -0.4}
"""What is assumed of a reworded name where there is no encoder. An exact one is trusted."""
_UNIT = 5
"""Brings similarities to the scale of the other features."""
_DOUBTS_OF_SINGLE_WORDS = "derived_word", "other_ending"
_AFTER_CAPITAL = re.compile(r"[\w,] [A-Z][a-z]*\.? $")
_BEFORE_CAPITAL = re.compile(r" [A-Z][a-z]")
_CLAUSE_START = re.compile(r"(?:^|[:;,.(\n])\s*$")
_CLAUSE_END = re.compile(r"\s*(?:$|[;,.)\n])")
_REACH = 24
_USUAL_LENGTH, _LONG = 10, 30


def is_readable(match: Match, words: str) -> bool:
    """Tell whether an encoder can know the words. It knows no misspelt word and no code."""
    is_misspelt = match.kind == "spelling" and "slip_is_a_word" not in match.features
    return not (is_misspelt or looks_like_code(words))


def of_meaning(
    match: Match, words: str, similarities: Sequence[Features], chance_scale: float
) -> Features:
    """Turn the encoder's similarities for a match's candidates into features.

    A small graph's names seldom match by chance, so `chance_scale` scales the doubts on them.
    """
    is_exact = match.kind == "exact" or "same_words" in match.features
    is_word = words.isalpha()
    features: Features = {}
    if not is_exact:
        # The longer the words, the less likely they are to come near a name by chance.
        shape = "misspelt" if match.kind == "spelling" else "inexact"
        shape += "_word" if is_word else "_phrase"
        length = math.log(min(len(words), _LONG) / _USUAL_LENGTH)
        scale = chance_scale if match.kind in WHOLE_NAMES else 1
        features |= {shape: scale, f"{shape}_length": scale * length}
    for name in _DOUBTS_OF_SINGLE_WORDS:
        if name in match.features:
            features[name] = chance_scale
    if (is_exact and not similarities) or not is_readable(match, words):
        return features
    nearest = max(similarities, key=lambda row: row["name"], default=_UNCHECKED)
    prefix = "word" if is_word else "exact" if is_exact else "phrase"
    for name, similarity in nearest.items():
        scale = 1 if name == "name" and not is_exact else chance_scale
        features[f"{prefix}_like_{name}"] = _UNIT * scale * similarity
    return features


def of_clause(text: str, match: Match) -> Features:
    """Tell whether an inexact match fills its clause, as a finding in a list does."""
    starts = bool(_CLAUSE_START.search(text, max(0, match.start - _REACH), match.start))
    ends = bool(_CLAUSE_END.match(text, match.end))
    return {"clause_edges": starts + ends, "whole_clause": starts and ends}


def of_case(text: str, match: Match, written: set[str], proper_scale: float) -> Features:
    """Describe a match's capitals, as far as the graph's names are proper nouns.

    `written` has the text's words.
    """
    words = text[match.start : match.end]
    if words.islower():
        return {"proper_in_lower_case": proper_scale * (not text.islower())}
    after_capital = _AFTER_CAPITAL.search(text, max(0, match.start - _REACH), match.start)
    return {
        "proper_misspelt": proper_scale * (match.kind == "spelling"),
        "proper_also_in_lower_case": proper_scale * (words.lower() in written),
        "proper_after_capital": proper_scale * bool(after_capital),
        "proper_before_capital": proper_scale * bool(_BEFORE_CAPITAL.match(text, match.end)),
    }
