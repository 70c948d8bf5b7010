"""The answers of look-up, as dicts."""

import re
from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.graph import ids
from knowgraft.mapping.context import spelt_out, surroundings
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.ranking import REASONS, Matches
from knowgraft.text import names
from knowgraft.text.opposites import without_denial
from knowgraft.text.tokens import Offsets

_LIKE_A_CODE = re.compile(r"(?=.*\d)\S{3,}")
_PLACEHOLDERS = frozenset(
    "n/a|na|n.a.|nan|none|null|nil|other|unknown|missing|unspecified|not applicable|tbd".split("|")
)
"""What people put in a cell that has no term. These fit only a node that has that name."""


class Candidate(TypedDict):
    id: str
    label: str
    score: float
    name: str
    """The node's name that fits the term best."""
    reason: str
    broader: bool


class TermAnswer(TypedDict):
    id: str | int
    text: str
    answer: str | None
    label: str | None
    confidence: float
    """The probability that the first candidate is right, whether or not it is the answer."""
    reason: str | None
    broader: bool
    """Whether the term is more specific than the answer."""
    negated: bool
    """Whether the term denies the answer, or calls it normal."""
    expanded: str | None
    """What was looked up, if the term's text spells out an abbreviation in it."""
    candidates: list[Candidate]
    start: NotRequired[int]
    end: NotRequired[int]


def answers(
    index: TermIndex, examples: Sequence[Example], k: int, min_confidence: float
) -> list[TermAnswer]:
    """Answer the term that each example marks in its text, with up to `k` candidates."""
    terms, contexts = _terms_and_contexts(examples)
    found = index.search(terms, k, contexts)
    negated = _search_denied(index, terms, contexts, found)
    listed = _candidates(index, found)
    confidences = found.confidence.astype(float).round(4).tolist()
    records = []
    for row, (example, term) in enumerate(zip(examples, terms, strict=True)):
        candidates, confidence, fits = listed[row], confidences[row], found.fits[row]
        is_name = bool(candidates) and candidates[0]["reason"] == "exact" and row not in negated
        if not is_name and (by_id := _candidates_by_id(index, term)):
            candidates, confidence, fits = by_id[:k], 1 / len(by_id), True
        elif not is_name and term.strip().lower() in _PLACEHOLDERS:
            candidates, confidence, fits = [], 0.0, False
        whole, (start, end) = example.texts[0], example.marked[0]
        text = whole[start:end]
        best = candidates[0] if fits and confidence >= min_confidence else None
        record: TermAnswer = {
            "id": example.id,
            "text": text,
            "answer": best["id"] if best else None,
            "label": best["label"] if best else None,
            "confidence": confidence,
            "reason": best["reason"] if best else None,
            "broader": best["broader"] if best else False,
            "negated": row in negated,
            "expanded": term if term != text else None,
            "candidates": candidates,
        }
        if len(text) < len(whole):
            record["start"], record["end"] = start, end
        records.append(record)
    return records


def _search_denied(
    index: TermIndex, terms: list[str], contexts: list[str], found: Matches
) -> set[int]:
    """Replace the matches of terms such as "no seizures" by those of what they deny.

    Return their rows. A term stays as it is where its best name has the same denial, as in
    "normal pressure hydrocephalus".
    """
    language, denied = index.analyzer.language, {}
    for row in np.flatnonzero(~found.is_sure & (found.nodes[:, 0] >= 0)).tolist():
        if rest := without_denial(terms[row], language):
            (name,) = index.names(found.names[row, :1])
            cue = set(terms[row].lower().split()) - set(rest.lower().split())
            if not (found.confidence[row] > 0.5 and cue & set(names.key(name).split())):
                denied[row] = rest
    if denied:
        around, k = [contexts[row] for row in denied], found.nodes.shape[1]
        found[np.array(list(denied))] = index.search(list(denied.values()), k, around)
    return set(denied)


def _terms_and_contexts(examples: Sequence[Example]) -> tuple[list[str], list[str]]:
    """Return the terms with abbreviations spelt out, and their contexts. Each text is read once."""
    terms, contexts = [example.texts[0] for example in examples], [""] * len(examples)
    inside: dict[str, dict[int, Offsets]] = {}
    for row, example in enumerate(examples):
        if example.marked[0] != (0, len(terms[row])):
            inside.setdefault(terms[row], {})[row] = example.marked[0]
    for text, rows in inside.items():
        spans = list(rows.values())
        read = zip(rows, spelt_out(text, spans), surroundings(text, spans), strict=True)
        for row, term, context in read:
            terms[row], contexts[row] = term, context
    return terms, contexts


def _candidates(index: TermIndex, found: Matches) -> list[list[Candidate]]:
    is_there = found.nodes >= 0
    nodes = found.nodes[is_there]
    columns: Iterable[tuple] = zip(
        np.nonzero(is_there)[0].tolist(),
        index.graph.column("id", nodes),
        index.graph.column("label", nodes),
        found.scores[is_there].astype(float).round(4).tolist(),
        index.names(found.names[is_there]),
        found.reasons[is_there].tolist(),
        found.broader[is_there].tolist(),
        strict=True,
    )
    listed: list[list[Candidate]] = [[] for _ in range(len(found))]
    for row, id, label, score, name, reason, broader in columns:
        listed[row].append(
            {
                "id": id,
                "label": label,
                "score": score,
                "name": name,
                "reason": REASONS[reason],
                "broader": broader,
            }
        )
    return listed


def _candidates_by_id(index: TermIndex, term: str) -> list[Candidate]:
    """Return the nodes that have the term as an id. Columns of terms often hold some ids."""
    graph, term = index.graph, term.strip().encode(errors="replace").decode()
    if _LIKE_A_CODE.fullmatch(term):
        nodes = ids.resolve_code(graph, term)
    else:
        nodes = () if (node := graph.index(term)) is None else (node,)
    return [
        Candidate(id=node.id, label=node.label, score=1.0, name=term, reason="exact", broader=False)
        for node in map(graph.entity, filter(index.may_answer, nodes))
    ]
