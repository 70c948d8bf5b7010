"""Facts that join two mentions: one entity, an edge, a line of ancestors, or a shared neighbour."""

import itertools
from collections.abc import Iterator, Sequence

from knowgraft.retrieval import sentences
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import Anchor, Fact

_GAIN = 4.0
"""Of a tie over a fact about one mention."""
_WITHIN_ONE_OF_SEVERAL = 0.1
_TWO_HOPS = 0.3
_MOST_WALKED = 12
"""The anchors of each text from which paths of two edges are sought."""


def ties(around: Neighbourhood, anchors: Sequence[Anchor], texts: int) -> Iterator[Fact]:
    """`anchors` come heaviest first. Of several texts, what joins two of them counts most."""
    for one, other, subject, predicate, strength in itertools.chain(
        _direct(around, anchors), _two_hops(around, anchors)
    ):
        if one.words == other.words or _overlap(one, other):
            continue
        if texts > 1 and one.segment == other.segment:
            strength *= _WITHIN_ONE_OF_SEVERAL
        score = _GAIN * strength * (one.weight * other.weight) ** 0.5
        ends = frozenset([one.entity, other.entity])
        yield Fact(subject, predicate, "tie", score, (one, other), ends)


_Found = tuple[Anchor, Anchor, str, str, float]


def _direct(around: Neighbourhood, anchors: Sequence[Anchor]) -> Iterator[_Found]:
    at: dict[int, list[Anchor]] = {}
    for anchor in anchors:
        at.setdefault(anchor.entity, []).append(anchor)
    for one in anchors:
        near, above = around.neighbours(one.entity), around.above(one.entity)
        reached = {one.entity} | (near.keys() & at.keys()) | (above.keys() & at.keys())
        for other in (other for entity in sorted(reached) for other in at[entity]):
            own, theirs = _name(around, one), _name(around, other)
            step = near.get(other.entity)
            if other.entity == one.entity:
                if one < other and own != theirs:
                    yield one, other, own, f"{sentences.SAME} {theirs}", 1.0
            elif other.entity in above and (step is None or step.verb == sentences.ABOVE):
                strength = above[other.entity]
                # Told from the earlier text's side, the verb alone says which text is the broader.
                if other.segment < one.segment:
                    yield other, one, theirs, f"{sentences.BELOW} {own}", strength
                else:
                    yield one, other, own, f"{sentences.ABOVE} {theirs}", strength
            elif step and not (step.is_backwards and step.verb == sentences.ABOVE):
                yield one, other, *step.clause(own, theirs), step.worth


def _two_hops(around: Neighbourhood, anchors: Sequence[Anchor]) -> Iterator[_Found]:
    """Only between texts: within one, the facts about each mention say as much."""
    by_text: dict[int, list[Anchor]] = {}
    for anchor in anchors:
        by_text.setdefault(anchor.segment, []).append(anchor)
    walked = [own[:_MOST_WALKED] for _, own in sorted(by_text.items())]
    mentioned = {anchor.entity for anchor in anchors}
    for earlier, later in itertools.combinations(walked, 2):
        for one, other in itertools.product(earlier, later):
            out, back = around.neighbours(one.entity), around.neighbours(other.entity)
            shared = (out.keys() & back.keys()) - mentioned if one.entity != other.entity else ()
            if worths := {m: around.rarity(m) * out[m].worth * back[m].worth for m in shared}:
                middle = max(sorted(worths), key=worths.__getitem__)
                label = around.entity(middle).label
                subject, first = out[middle].clause(_name(around, one), label)
                second = " ".join(back[middle].clause(_name(around, other), label))
                yield one, other, subject, f"{first}, and {second}", _TWO_HOPS * worths[middle]


def _name(around: Neighbourhood, anchor: Anchor) -> str:
    return around.name(anchor.entity, anchor.words)


def _overlap(one: Anchor, other: Anchor) -> bool:
    return one.segment == other.segment and one.start < other.end and other.start < one.end
