"""The rule that keeps a mention: first for the outermost matches, then for those inside them."""

from collections.abc import Callable, Iterator, Sequence

from knowgraft.linking.approximate.proposals import WHOLE_NAMES, Kind, Match, Proposal
from knowgraft.linking.confidence import ConfidenceModels
from knowgraft.scoring.linear import Features, sigmoid

_BAR_FOR_WHOLE_NAMES = 0.5
"""A name whose words are all there needs this share of the usual confidence. Users would sooner
see a stray one than miss one. One that seems to be a person's name needs all of it."""


def overlap_features(matches: Sequence[Match]) -> list[Features]:
    """Return how likely each match's strongest rival of each sort is. Matches are in order."""
    found: list[Features] = [{"alone": match.log_odds} for match in matches]
    probs = [sigmoid(match.strength) for match in matches]
    for one, other in _overlapping(matches):
        for row, rival in ((one, other), (other, one)):
            sort = _relation(matches[row], matches[rival])
            if probs[rival] > found[row].get(sort, 0):
                found[row][sort] = probs[rival]
    return found


def repeat_support(matches: Sequence[Match]) -> list[float]:
    """Return how surely the text names each match's entity somewhere else, in another way."""
    surest: dict[int, dict[Kind, Match]] = {}
    # Rounded, so that a tie is not settled by floating-point noise, which depends on the batch.
    for match in sorted(matches, key=lambda match: round(match.strength, 3)):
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


def outermost(
    matches: Sequence[Match], probs: Sequence[float], is_kept: Callable[[Match, float], bool]
) -> dict[int, Match]:
    """Return the likeliest matches that do not overlap, under each character that they cover.

    A list goes before the names in it, which are then nested, so that no item is lost.
    """
    kept = [pair for pair in zip(matches, probs, strict=True) if is_kept(*pair)]
    kept.sort(key=lambda pair: ("both_named" in pair[0].features, pair[1]), reverse=True)
    covering: dict[int, Match] = {}
    for match, _ in kept:
        characters = range(match.start, match.end)
        if covering.keys().isdisjoint(characters):
            covering.update(dict.fromkeys(characters, match))
    return covering


def around(match: Match, covering: dict[int, Match]) -> Match | None:
    """Return the outermost mention that this match is nested in."""
    outer = covering.get(match.start)
    return outer if outer and match.end <= outer.end and match.span != outer.span else None


def choose(
    matches: Sequence[Match], rows: Sequence[Features], models: ConfidenceModels, least: float
) -> Iterator[Proposal]:
    """Yield a proposal for each match. They are in order, with the strongest of each span first."""

    def is_kept(match: Match, prob: float) -> bool:
        return prob >= _threshold(match, models, least) and not match.is_overruled

    probs = list(map(models.outermost.probability, rows))
    covering, last_span = outermost(matches, probs, is_kept), None
    for match, as_outermost in zip(matches, probs, strict=True):
        if outer := around(match, covering):
            prob = models.nested.probability(nested_features(match, outer))
            is_new = match.span != last_span and match.entities[0] != outer.entities[0]
            chosen = is_new and is_kept(match, prob)
        else:
            prob, chosen = as_outermost, covering.get(match.start) is match
        last_span = match.span
        # The candidates of a list are not rivals.
        share = match.priors[0] if models.candidate and "both_named" not in match.features else 1
        found = match.start, match.end, match.entities, match.priors, match.kind
        yield Proposal(*found, share * prob, chosen, outer is not None, share * as_outermost)


def _threshold(match: Match, models: ConfidenceModels, least: float) -> float:
    """Return the probability from which a match is kept. A shared name is no less a mention."""
    is_whole_list = bool(models.candidate) and "both_named" in match.features
    if match.is_person or (match.kind not in WHOLE_NAMES and not is_whole_list):
        return least
    if not models.candidate:  # the probability is then that of the first candidate alone
        least *= match.priors[0]
    return least if "code" in match.features else least * _BAR_FOR_WHOLE_NAMES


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
