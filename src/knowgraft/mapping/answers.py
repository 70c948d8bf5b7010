"""Look-up's answers, as programs read them."""

import re
from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

import numpy as np

from knowgraft.data.examples import Example
from knowgraft.graph import ids
from knowgraft.mapping.context import spelt_out, surroundings
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.ranking import REASONS, Matches
from knowgraft.text.tokens import Offsets

_LIKE_AN_ID = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{4,}")
_PLACEHOLDERS = frozenset(
    "n/a|na|n.a.|nan|none|null|nil|other|unknown|missing|unspecified|not applicable|tbd".split("|")
)
"""What people put in a cell that has no term. They fit only a node of that very name."""


class Suggestion(TypedDict):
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
    """The term is more specific than the answer."""
    expanded: str | None
    """What was looked up, if the term's text spells out an abbreviation in it."""
    candidates: list[Suggestion]
    start: NotRequired[int]
    end: NotRequired[int]


def answers(
    index: TermIndex, examples: Sequence[Example], k: int, least: float
) -> list[TermAnswer]:
    """Each example marks one term in its text. Below the `least` confidence there is no answer."""
    terms, contexts = _in_their_texts(examples)
    found = index.search(terms, k, contexts)
    listed = _suggestions(index, found)
    confidence = found.confidence.astype(float).round(4).tolist()
    records = []
    for row, (example, term, fits) in enumerate(
        zip(examples, terms, found.fits.tolist(), strict=True)
    ):
        candidates, certainty = listed[row], confidence[row]
        is_name = bool(candidates) and candidates[0]["reason"] == "exact"
        if not is_name and (named := _by_id(index, term)):
            candidates, certainty, fits = named[:k], 1 / len(named), True
        elif not is_name and term.strip().lower() in _PLACEHOLDERS:
            candidates, certainty, fits = [], 0.0, False
        whole, (start, end) = example.texts[0], example.marked[0]
        text, best = whole[start:end], candidates[0] if fits and certainty >= least else None
        record: TermAnswer = {
            "id": example.id,
            "text": text,
            "answer": best["id"] if best else None,
            "label": best["label"] if best else None,
            "confidence": certainty,
            "reason": best["reason"] if best else None,
            "broader": best["broader"] if best else False,
            "expanded": term if term != text else None,
            "candidates": candidates,
        }
        if len(text) < len(whole):
            record["start"], record["end"] = start, end
        records.append(record)
    return records


def _in_their_texts(examples: Sequence[Example]) -> tuple[list[str], list[str]]:
    """The terms spelt out, and their contexts. A text is read once for all of its terms."""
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


def _suggestions(index: TermIndex, found: Matches) -> list[list[Suggestion]]:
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
    listed: list[list[Suggestion]] = [[] for _ in range(len(found))]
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


def _by_id(index: TermIndex, term: str) -> list[Suggestion]:
    """A column of terms often has some ids in it already, old ones among them."""
    graph, term = index.graph, term.strip()
    if not _LIKE_AN_ID.fullmatch(term):
        return []
    return [
        Suggestion(
            id=node.id, label=node.label, score=1.0, name=term, reason="exact", broader=False
        )
        for node in map(graph.entity, ids.resolve(graph, term))
    ]
