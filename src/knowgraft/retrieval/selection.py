"""From an input's mentions to the few facts that bear on it most."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.retrieval.background import background
from knowgraft.retrieval.connections import ties
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import Anchor, Fact, FactOptions, MentionedNode, StatedFact

_IN_EVERY_TEXT = 0.25
"""What a word counts for that all the texts have, and that so tells nothing of how they differ."""
_MOST_ANCHORS, _DESCRIBED_PER_FACT = 512, 4
_REPEAT = 0.6
"""What a fact counts for, for each that is already told about its mentions."""
_FAINTEST = 0.6
"""Of the best fact's score, divided by the number of facts that are wanted."""


def retrieve(
    graphs: Sequence[Neighbourhood], inputs: Sequence[Sequence[MentionedNode]], options: FactOptions
) -> list[Fact]:
    """The best facts first. `inputs` has the same texts for each graph, with its mentions."""
    found = [
        fact._replace(graph=number)
        for number, (around, texts) in enumerate(zip(graphs, inputs, strict=True))
        for fact in _candidates(around, texts, options)
    ]
    return _choose([fact for fact in found if fact.score >= options.min_score], options.count)


def _candidates(
    around: Neighbourhood, texts: Sequence[MentionedNode], options: FactOptions
) -> Iterator[Fact]:
    anchors = _anchors(around, texts, max(_MOST_ANCHORS, options.count))
    yield from ties(around, anchors, len(texts))
    if options.background and anchors:
        context = around.stems(" ".join(one.text for one in texts))
        # Beside a choice or a question, the longer text is rather the context than the subject.
        shortest = min(len(one.text) for one in texts if one.mentions)
        shares = [(shortest / max(len(one.text), 1)) ** 0.5 for one in texts]
        subjects = [one._replace(weight=one.weight * shares[one.segment]) for one in anchors]
        for anchor in _heaviest(subjects, _DESCRIBED_PER_FACT * options.count):
            yield from background(around, anchor, context, options)


def _anchors(around: Neighbourhood, texts: Sequence[MentionedNode], most: int) -> list[Anchor]:
    """Heaviest first: a likely candidate with few edges, whose mention is much of its text."""
    said = [{one.words(mention).casefold() for mention in one.mentions} for one in texts]
    everywhere = set.intersection(*said) if len(texts) > 1 else set()
    only_names = around.graph.about.kind == "nell"  # which has half of all ordinary words too
    found: dict[tuple[int, str, int], Anchor] = {}
    for segment, one in enumerate(texts):
        for mention in sorted(one.mentions, key=lambda m: (m[:2] not in one.marked, m.start)):
            if only_names and one.words(mention).islower():
                continue
            (start, end, entities, priors), words = mention, one.words(mention).casefold()
            focus = 1.0 if (start, end) in one.marked else ((end - start) / len(one.text)) ** 0.5
            focus *= _IN_EVERY_TEXT if words in everywhere else 1
            for entity, prior in zip(entities, priors, strict=True):
                weight = focus * prior**0.5 * around.rarity(entity)
                anchor = Anchor(segment, start, end, words, entity, weight)
                found.setdefault((segment, words, entity), anchor)
    return _heaviest(found.values(), most)


def _heaviest(anchors: Iterable[Anchor], most: int) -> list[Anchor]:
    return heapq.nlargest(most, anchors, key=lambda anchor: anchor.weight)


def _choose(facts: list[Fact], count: int) -> list[Fact]:
    """Spread the facts over the mentions, and hold to one sense of a word in each graph."""
    chosen: list[Fact] = []
    told: Counter[str] = Counter()
    senses: dict[tuple[int, str], int] = {}
    seen: set[object] = set()
    least = _FAINTEST / count * max((fact.score for fact in facts), default=0)

    def worth(fact: Fact) -> float:
        return fact.score * _REPEAT ** min(told[anchor.words] for anchor in fact.anchors)

    def is_open(fact: Fact) -> bool:
        agrees = all(senses.get((fact.graph, a.words), a.entity) == a.entity for a in fact.anchors)
        return agrees and fact.score >= least and seen.isdisjoint(_marks(fact))

    while len(chosen) < count and (facts := list(filter(is_open, facts))):
        chosen.append(best := max(facts, key=worth))
        told.update(anchor.words for anchor in best.anchors)
        senses |= {(best.graph, anchor.words): anchor.entity for anchor in best.anchors}
        seen.update(_marks(best))
    return chosen


def _marks(fact: Fact) -> list[object]:
    """No sentence is told twice, and two words or two entities are joined once."""
    words = [frozenset(anchor.words for anchor in fact.anchors)] if fact.kind == "tie" else []
    return [fact.sentence.casefold(), (fact.graph, fact.ends), *words]


def stated(fact: Fact, texts: Sequence[str], graph: KnowledgeGraph) -> StatedFact:
    return {
        "text": fact.sentence,
        "kind": fact.kind,
        "score": round(fact.score, 4),
        "graph": graph.name,
        "mentions": [
            {
                "segment": segment,
                "start": start,
                "end": end,
                "text": texts[segment][start:end],
                "id": graph.entity(entity).id,
            }
            for segment, start, end, _, entity, _ in sorted(fact.anchors)
        ],
    }
