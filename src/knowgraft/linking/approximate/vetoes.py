"""Rules that reject a match whatever its score, as its words say something else."""

import re

from knowgraft.linking.approximate.proposals import Match

_NEGATING_PREFIX = re.compile(r"\b(?:non|nicht)[- \u2010\u2011]$", re.I)
_REACH = 6
_IN_ORDER = ("exact", "variant", "spelling", "synonym", "partial")


def is_vetoed(text: str, match: Match) -> bool:
    if _NEGATING_PREFIX.search(text, max(0, match.start - _REACH), match.start):
        return True  # "Hodgkin lymphoma" in "non-Hodgkin lymphoma"
    # A line break may be wrapped prose, but it is likelier to part two findings than to lie
    # inside a name whose words are out of order or apart.
    is_in_order = match.kind in _IN_ORDER and match.features.keys().isdisjoint(
        ["turned", "shuffled"]
    )
    return not is_in_order and "\n" in text[match.start : match.end]
