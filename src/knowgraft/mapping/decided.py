"""Look up terms under decisions: a decided term has its answer, and similar terms gain from it."""

from collections.abc import Sequence
from functools import lru_cache

from knowgraft.data.examples import Example
from knowgraft.graph.decisions import DECIDED, Decision, Decisions
from knowgraft.graph.near_decisions import NearDecisions
from knowgraft.mapping.answers import Candidate, TermAnswer, answers
from knowgraft.mapping.index import TermIndex
from knowgraft.text.opposites import without_denial

_NEAR_REJECTED_SHARE = 0.1


def decided_answers(
    index: TermIndex,
    examples: Sequence[Example],
    k: int,
    min_confidence: float,
    decisions: Decisions,
) -> list[TermAnswer]:
    """Return `answers`, overruled by the decisions. Only the decided phrases are indexed anew."""
    if not decisions:
        return answers(index, examples, k, min_confidence)
    named, near, decided_stems = _prepare(index, decisions)
    found = answers(named, examples, k, min_confidence)
    namesakes, language = [], index.analyzer.language
    for row, answer in enumerate(found):
        term = answer["text"]
        denied = without_denial(term, language)
        readings = filter(None, [term, answer["expanded"], denied if answer["negated"] else None])
        if decision := next(filter(None, map(decisions.find, readings)), None):
            _overrule(answer, decision, index, k)
            # The node itself may be named with a denial, as "normal pressure hydrocephalus" is.
            label = answer["label"]
            answer["negated"] = bool(denied and label and not without_denial(label, language))
        elif decisions.keys.stems(term) in decided_stems:
            namesakes.append(row)  # "us" has nothing to gain from a decision on "US"
        elif (decision := near.find(term)) and not decision.id and answer["reason"] != "exact":
            _withdraw(answer, round(answer["confidence"] * _NEAR_REJECTED_SHARE, 4), None)
    if namesakes:
        plain = answers(index, [examples[row] for row in namesakes], k, min_confidence)
        for row, answer in zip(namesakes, plain, strict=True):
            found[row] = answer
    return found


@lru_cache(4)
def _prepare(
    index: TermIndex, decisions: Decisions
) -> tuple[TermIndex, NearDecisions, set[tuple[str, ...]]]:
    """Return the index with the decided phrases as names, their neighbours, and their stems."""
    nodes = index.graph.indices(one.id or "" for one in decisions).tolist()
    pairs = zip(decisions, nodes, strict=True)
    names = [(one.phrase, node) for one, node in pairs if one.id and index.may_answer(node)]
    stems = {decisions.keys.stems(one.phrase) for one in decisions}
    return index.with_names(names), NearDecisions(decisions), stems


def _overrule(answer: TermAnswer, decision: Decision, index: TermIndex, k: int) -> None:
    node = index.graph.index(decision.id) if decision.id else None
    if node is None or not index.may_answer(node):
        _withdraw(answer, 0.0, DECIDED)
        return
    entity = index.graph.entity(node)
    first = Candidate(
        id=entity.id,
        label=entity.label,
        score=1.0,
        name=decision.phrase,
        reason=DECIDED,
        broader=False,
    )
    others = [candidate for candidate in answer["candidates"] if candidate["id"] != entity.id]
    answer["candidates"] = [first, *others][:k]
    answer.update({"answer": entity.id, "label": entity.label, "confidence": 1.0})
    answer.update({"reason": DECIDED, "broader": False})


def _withdraw(answer: TermAnswer, confidence: float, reason: str | None) -> None:
    answer.update({"answer": None, "label": None, "confidence": confidence})
    answer.update({"reason": reason, "broader": False})
