"""Ties: facts that connect two mentions.

The mentions name the same node, or their nodes are joined by an edge, a chain of ancestors or a
shared neighbour.
"""

import itertools
from collections.abc import Iterator, Sequence

from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import Candidate, Fact
from knowgraft.retrieval.sentences import INCLUDES, IS_KIND_OF, MEANS

_SCALE = 4.0
"""The factor on a tie's score, which ranks ties above facts about one mention."""
_SAME_TEXT_WEIGHT = 0.1
_TWO_HOP_WEIGHT = 0.3
_MAX_TWO_HOP_CANDIDATES = 12
"""Paths of two edges are sought from this many candidates of each text."""

_Tie = tuple[Candidate, Candidate, str, str, float]
"""The two ends, the sentence's subject and predicate, and the strength."""


def ties(
    neighbourhood: Neighbourhood, candidates: Sequence[Candidate], text_count: int
) -> Iterator[Fact]:
    """Yield the ties between `candidates`, which are sorted by falling weight.

    If the input has several texts, a tie within one of them scores lower.
    """
    for one, other, subject, predicate, strength in itertools.chain(
        _direct_ties(neighbourhood, candidates), _two_hop_ties(neighbourhood, candidates)
    ):
        if one.words == other.words or _overlap(one, other):
            continue
        if text_count > 1 and one.segment == other.segment:
            strength *= _SAME_TEXT_WEIGHT
        score = _SCALE * strength * (one.weight * other.weight) ** 0.5
        ends = frozenset([one.entity, other.entity])
        yield Fact(subject, predicate, "tie", score, (one, other), ends)


def _direct_ties(neighbourhood: Neighbourhood, candidates: Sequence[Candidate]) -> Iterator[_Tie]:
    by_entity: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        by_entity.setdefault(candidate.entity, []).append(candidate)
    for one in candidates:
        neighbours = neighbourhood.neighbours(one.entity)
        ancestors = neighbourhood.ancestors(one.entity)
        reached = (neighbours.keys() & by_entity.keys()) | (ancestors.keys() & by_entity.keys())
        reached.add(one.entity)
        for other in (other for entity in sorted(reached) for other in by_entity[entity]):
            name, other_name = _name(neighbourhood, one), _name(neighbourhood, other)
            phrase = neighbours.get(other.entity)
            if other.entity == one.entity:
                if one < other and name != other_name:
                    yield one, other, name, f"{MEANS} {other_name}", 1.0
            elif other.entity in ancestors and (phrase is None or phrase.verb == IS_KIND_OF):
                strength = ancestors[other.entity]
                # The earlier text is the subject, so the verb alone says which text is broader.
                if other.segment < one.segment:
                    yield other, one, other_name, f"{INCLUDES} {name}", strength
                else:
                    yield one, other, name, f"{IS_KIND_OF} {other_name}", strength
            elif phrase and not (phrase.is_backwards and phrase.verb == IS_KIND_OF):
                yield one, other, *phrase.clause(name, other_name), phrase.weight


def _two_hop_ties(neighbourhood: Neighbourhood, candidates: Sequence[Candidate]) -> Iterator[_Tie]:
    """Yield ties through a shared neighbour, between different texts only.

    Within one text, the facts about each mention already give the same information.
    """
    by_text: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        by_text.setdefault(candidate.segment, []).append(candidate)
    groups = [by_text[segment][:_MAX_TWO_HOP_CANDIDATES] for segment in sorted(by_text)]
    mentioned = {candidate.entity for candidate in candidates}
    for earlier, later in itertools.combinations(groups, 2):
        for one, other in itertools.product(earlier, later):
            out, back = neighbourhood.neighbours(one.entity), neighbourhood.neighbours(other.entity)
            shared = (out.keys() & back.keys()) - mentioned
            if one.entity == other.entity or not shared:
                continue
            weights = {m: neighbourhood.rarity(m) * out[m].weight * back[m].weight for m in shared}
            middle = max(sorted(weights), key=weights.__getitem__)
            label = neighbourhood.entity(middle).label
            subject, first = out[middle].clause(_name(neighbourhood, one), label)
            second = " ".join(back[middle].clause(_name(neighbourhood, other), label))
            yield one, other, subject, f"{first}, and {second}", _TWO_HOP_WEIGHT * weights[middle]


def _name(neighbourhood: Neighbourhood, candidate: Candidate) -> str:
    return neighbourhood.name(candidate.entity, candidate.words)


def _overlap(one: Candidate, other: Candidate) -> bool:
    return one.segment == other.segment and one.start < other.end and other.start < one.end
