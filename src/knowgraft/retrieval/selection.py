"""Selecting the few facts that are most relevant to an input's mentions."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.retrieval.background import background_facts
from knowgraft.retrieval.connections import ties
from knowgraft.retrieval.neighbourhood import Neighbourhood
from knowgraft.retrieval.records import Candidate, Fact, FactOptions, FactRecord, LinkedText

_SHARED_MENTION_WEIGHT = 0.25
"""The weight of a mention that all the texts have, since it does not show how they differ."""
_MAX_CANDIDATES, _BACKGROUND_CANDIDATES_PER_FACT = 512, 4
_REPEAT_DECAY = 0.6
"""The factor on a fact's score for each fact that is already selected about its mentions."""
_MIN_SCORE_RATIO = 0.6
"""A fact must score this share of the best score, divided by the number of facts wanted."""


def retrieve(
    graphs: Sequence[Neighbourhood], inputs: Sequence[Sequence[LinkedText]], options: FactOptions
) -> list[Fact]:
    """Return the facts, best first. `inputs` has the texts once per graph, with its mentions."""
    found = [
        fact._replace(graph=number)
        for number, (neighbourhood, texts) in enumerate(zip(graphs, inputs, strict=True))
        for fact in _scored_facts(neighbourhood, texts, options)
    ]
    return _select([fact for fact in found if fact.score >= options.min_score], options.count)


def _scored_facts(
    neighbourhood: Neighbourhood, texts: Sequence[LinkedText], options: FactOptions
) -> Iterator[Fact]:
    candidates = _candidates(neighbourhood, texts, max(_MAX_CANDIDATES, options.count))
    yield from ties(neighbourhood, candidates, len(texts))
    if options.background and candidates:
        context = neighbourhood.stems(" ".join(text.text for text in texts))
        # A text that is longer than the question or the choices is context, so it weighs less.
        shortest = min(len(text.text) for text in texts if text.mentions)
        shares = [(shortest / max(len(text.text), 1)) ** 0.5 for text in texts]
        subjects = [c._replace(weight=c.weight * shares[c.segment]) for c in candidates]
        for candidate in _top_by_weight(subjects, _BACKGROUND_CANDIDATES_PER_FACT * options.count):
            yield from background_facts(neighbourhood, candidate, context, options)


def _candidates(
    neighbourhood: Neighbourhood, texts: Sequence[LinkedText], count: int
) -> list[Candidate]:
    """Return the `count` candidates of highest weight, in falling order.

    A candidate weighs more if it is likely, has few edges, and its mention is much of its text.
    """
    mentioned = [{text.words(mention).casefold() for mention in text.mentions} for text in texts]
    in_all_texts = set.intersection(*mentioned) if len(texts) > 1 else set()
    only_names = neighbourhood.graph.about.kind == "nell"  # NELL has half of all common words too
    found: dict[tuple[int, str, int], Candidate] = {}
    for segment, text in enumerate(texts):
        marked_first = sorted(text.mentions, key=lambda m: (m[:2] not in text.marked, m.start))
        for mention in marked_first:
            if only_names and text.words(mention).islower():
                continue
            start, end, entities, priors = mention
            words = text.words(mention).casefold()
            focus = 1.0 if (start, end) in text.marked else ((end - start) / len(text.text)) ** 0.5
            if words in in_all_texts:
                focus *= _SHARED_MENTION_WEIGHT
            for entity, prior in zip(entities, priors, strict=True):
                weight = focus * prior**0.5 * neighbourhood.rarity(entity)
                candidate = Candidate(segment, start, end, words, entity, weight)
                found.setdefault((segment, words, entity), candidate)
    return _top_by_weight(found.values(), count)


def _top_by_weight(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    return heapq.nlargest(count, candidates, key=lambda candidate: candidate.weight)


def _select(facts: list[Fact], count: int) -> list[Fact]:
    """Select facts greedily, spread over the mentions, with one sense of a word in each graph."""
    chosen: list[Fact] = []
    fact_counts: Counter[str] = Counter()
    senses: dict[tuple[int, str], int] = {}
    seen: set[object] = set()
    min_score = _MIN_SCORE_RATIO / count * max((fact.score for fact in facts), default=0)

    def discounted_score(fact: Fact) -> float:
        repeats = min(fact_counts[candidate.words] for candidate in fact.candidates)
        return fact.score * _REPEAT_DECAY**repeats

    def is_eligible(fact: Fact) -> bool:
        if any(senses.get((fact.graph, c.words), c.entity) != c.entity for c in fact.candidates):
            return False
        return fact.score >= min_score and seen.isdisjoint(_duplicate_keys(fact))

    while len(chosen) < count and (facts := list(filter(is_eligible, facts))):
        best = max(facts, key=discounted_score)
        chosen.append(best)
        fact_counts.update(candidate.words for candidate in best.candidates)
        senses |= {(best.graph, candidate.words): candidate.entity for candidate in best.candidates}
        seen.update(_duplicate_keys(best))
    return chosen


def _duplicate_keys(fact: Fact) -> list[object]:
    """Return keys that no two selected facts may share: the sentence, the nodes, a tie's words."""
    keys: list[object] = [fact.sentence.casefold(), (fact.graph, fact.ends)]
    if fact.kind == "tie":
        keys.append(frozenset(candidate.words for candidate in fact.candidates))
    return keys


def fact_record(fact: Fact, texts: Sequence[str], graph: KnowledgeGraph) -> FactRecord:
    """Convert a fact to the record that `knowgraft facts --json` prints."""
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
            for segment, start, end, _, entity, _ in sorted(fact.candidates)
        ],
    }
