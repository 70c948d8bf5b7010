"""The rule that keeps a mention: first for the outermost matches, then for those inside them."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from knowgraft.linking.approximate.proposals import Kind, Match, Proposal
from knowgraft.linking.confidence import ConfidenceModels
from knowgraft.scoring.linear import Features, sigmoid

_WHOLE_NAMES = ("exact", "variant", "reordered", "spelling")
_BAR_FOR_WHOLE_NAMES = 0.5
"""Users miss a name whose words are all there sooner than they mind a stray one. And how plain a
word must be to mean nothing differs by field: "death" is no disease, but "neuron" is a cell."""


def overlap_features(matches: Sequence[Match]) -> list[Features]:
    """For each match, how likely its strongest rival of each sort is. Matches are in order."""
    found: list[Features] = [{"alone": match.log_odds} for match in matches]
    chances = [sigmoid(match.strength) for match in matches]
    for one, other in _overlapping(matches):
        for row, rival in ((one, other), (other, one)):
            sort = _relation(matches[row], matches[rival])
            if chances[rival] > found[row].get(sort, 0):
                found[row][sort] = chances[rival]
    return found


def repeat_support(matches: Sequence[Match]) -> list[float]:
    """For each match, how surely the text names its entity somewhere else, in another way."""
    surest: dict[int, dict[Kind, Match]] = {}
    for match in sorted(matches, key=attrgetter("strength")):
        surest.setdefault(match.entities[0], {})[match.kind] = match
    found = []
    for match in matches:
        apart = [
            other.strength
            for other in surest[match.entities[0]].values()
            if other.kind != match.kind and (other.end <= match.start or match.end <= other.start)
        ]
        found.append(sigmoid(max(apart)) if apart else 0.0)
    return found


def nested_features(inner: Match, outer: Match) -> Features:
    return {
        "alone": inner.log_odds,
        "same_entity": inner.entities[0] == outer.entities[0],
        "in_list": outer.kind == "coordinated",
        "same_end": inner.end == outer.end,
        "inexact": inner.kind != "exact",
    }


def outermost(matches: Sequence[Match], chances: Sequence[float], least: float) -> dict[int, Match]:
    """The likeliest matches that do not overlap, under each character that they cover.

    A list goes before the names in it, which are then nested, so that no item is lost.
    """
    kept = [pair for pair in zip(matches, chances, strict=True) if _is_kept(*pair, least)]
    kept.sort(key=lambda pair: ("both_named" in pair[0].features, pair[1]), reverse=True)
    covering: dict[int, Match] = {}
    for match, _ in kept:
        characters = range(match.start, match.end)
        if covering.keys().isdisjoint(characters):
            covering.update(dict.fromkeys(characters, match))
    return covering


def around(match: Match, covering: dict[int, Match]) -> Match | None:
    """The outermost mention that this match is nested in."""
    outer = covering.get(match.start)
    return outer if outer and match.end <= outer.end and match.span != outer.span else None


def choose(
    matches: Sequence[Match], chances: Sequence[float], judges: ConfidenceModels, least: float
) -> Iterator[Proposal]:
    """Matches are in order, with the strongest of each span first."""
    covering, last_span = outermost(matches, chances, least), None
    for match, chance in zip(matches, chances, strict=True):
        if outer := around(match, covering):
            confidence = judges.nested.probability(nested_features(match, outer))
            is_new = match.span != last_span and match.entities[0] != outer.entities[0]
            chosen = is_new and _is_kept(match, confidence, least)
        else:
            confidence, chosen = chance, covering.get(match.start) is match
        last_span = match.span
        found = match.start, match.end, match.entities, match.priors, match.kind
        yield Proposal(*found, confidence, chosen, outer is not None, chance)


def _is_kept(match: Match, confidence: float, least: float) -> bool:
    if match.kind in _WHOLE_NAMES:
        least *= match.priors[0]  # a name is no less a mention for being that of several entities
        if "code" not in match.features:
            least *= _BAR_FOR_WHOLE_NAMES
    return confidence >= least and not match.is_overruled


def _overlapping(matches: Sequence[Match]) -> Iterator[tuple[int, int]]:
    for one, match in enumerate(matches):
        for other in range(one + 1, len(matches)):
            if matches[other].start >= match.end:
                break
            yield one, other


def _relation(match: Match, rival: Match) -> str:
    if match.start == rival.start and match.end == rival.end:
        return "better_on_span" if rival.strength > match.strength else "worse_on_span"
    is_same = match.entities[0] == rival.entities[0]
    if rival.start <= match.start and match.end <= rival.end:
        return "inside_same_entity" if is_same else "inside"
    if match.start <= rival.start and rival.end <= match.end:
        return "around_same_entity" if is_same else "around"
    return "across"
