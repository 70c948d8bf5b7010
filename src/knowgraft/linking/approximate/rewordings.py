"""Phrases that look-up's ranker takes for a name, such as "long lashes" for `Long eyelashes`."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.approximate.vocabulary import WordToken
from knowgraft.text.analyzer import Role
from knowgraft.text.tokens import Offsets, inside_word

if TYPE_CHECKING:
    from knowgraft.mapping.index import TermIndex
    from knowgraft.mapping.ranking import BestMatch

Answer = tuple[int, float] | None
"""The ranker's entity for a phrase and its log odds. None if it is unsure, or only broader."""

_MAX_WORDS = 5
_MIN_CONFIDENCE = 0.5
_MAX_CONFIDENCE = float(np.float32(0.97))
"""In the precision of the ranker's confidences."""


def add(
    index: "TermIndex",
    texts: list[str],
    tokens: Sequence[list[WordToken]],
    found: list[list[Match]],
) -> None:
    """Add the ranker's answers to each text's matches."""
    phrases = [
        {span: text[slice(*span)] for span in _spans_to_rank(text, words, matches)}
        for text, words, matches in zip(texts, tokens, found, strict=True)
    ]
    best = index.best_matches(phrase for in_text in phrases for phrase in in_text.values())
    known = {phrase: _as_answer(match) for phrase, match in best.items()}
    for text, matches, in_text in zip(texts, found, phrases, strict=True):
        _add_answers(text, matches, {span: known[phrase] for span, phrase in in_text.items()})


def _spans_to_rank(text: str, tokens: Sequence[WordToken], matches: list[Match]) -> set[Offsets]:
    """Return the spans of the inexact matches, and of the whole phrases that have no match."""
    spans = {match.span for match in matches if match.kind != "coordinated"}
    for run in _runs(tokens):
        start, end = run[0].start, run[-1].end
        unknown = sum(not token.word.options for token in run)
        if unknown <= 1 and not (inside_word(text, start) or inside_word(text, end)):
            spans.add((start, end))
    return spans - {match.span for match in matches if match.kind == "exact"}


def _as_answer(best: "BestMatch") -> Answer:
    if best.node < 0 or best.confidence < _MIN_CONFIDENCE or best.is_broader:
        return None
    chance = min(best.confidence, _MAX_CONFIDENCE)
    return best.node, math.log(chance / (1 - chance))


def _add_answers(text: str, matches: list[Match], answers: dict[Offsets, Answer]) -> None:
    """Note which matches the ranker agrees with, and add its other answers for several words."""
    new = {span: answer for span, answer in answers.items() if answer and " " in text[slice(*span)]}
    for match in matches:
        if (answer := answers.get(match.span)) and answer[0] == match.entities[0]:
            match.features |= {"ranker_agrees": 1, "ranker_log_odds": answer[1]}
            new.pop(match.span, None)
    for span, (entity, log_odds) in sorted(new.items()):
        matches.append(Match(*span, (entity,), (1.0,), "reworded", {"reworded_log_odds": log_odds}))


def _runs(tokens: Sequence[WordToken]) -> Iterator[Sequence[WordToken]]:
    """Yield each run of a few content words that has no such word on either side."""
    first, content = 0, Role.CONTENT
    for place, token in enumerate([*tokens, None]):
        if token is None or token.word.role is not content or token.fillers:
            if 1 < place - first <= _MAX_WORDS:
                yield tokens[first:place]
            first = place if token and token.word.role is content else place + 1
