"""Find decided phrases in a text, and let them overrule the mentions that were found without."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from knowgraft.graph.decisions import DECIDED, Decision, Decisions
from knowgraft.graph.near_decisions import NearDecisions
from knowgraft.linking.mentions import Mention
from knowgraft.linking.protocol import Linked
from knowgraft.linking.rules import clean_text, with_current_text_rules
from knowgraft.text.abbreviations import Abbreviations
from knowgraft.text.tokens import Offsets, inside_word, is_shouted, tokenize

NEAR_DECIDED = "near_decided"
"""The `match` of a mention that misspells, reorders, extends or abbreviates a decided phrase."""
_NEAR_CONFIDENCE, _ABBREVIATION_CONFIDENCE = 0.5, 0.9
_NEAR_REJECTED_PENALTY = 6.0
_MOST_FILLERS = 2
_AROUND_DECIDED = 0.5
"""From this confidence on, an inexact match may hold a decided phrase and remain the outer one."""
_WHOLE_NAMES = ("", "exact", "variant", "reordered", "spelling")
_WORD = itemgetter(1)

_Places = Iterator[tuple[Offsets, Decision]]


class ScoredMention(NamedTuple):
    mention: Mention
    confidence: float
    match: str = ""
    nested: bool = False


class _Tokens(NamedTuple):
    words: list[str]
    matches: list[re.Match[str]]

    def span(self, first: int, last: int) -> Offsets:
        return self.matches[first].start(1), self.matches[last].end(1)


class DecidedPhrases:
    """One graph's decisions, ready to be sought in texts."""

    def __init__(self, decisions: Decisions) -> None:
        self.decisions, self._graph = decisions, with_current_text_rules(decisions.graph)
        linked = [decisions.keys.stems(one.phrase) for one in decisions if one.id]
        self._phrases = frozenset(linked)
        self._first_stems = frozenset(stem for stems in linked for stem in stems[:1])
        self._prefixes = {stems[:end] for stems in linked for end in range(1, len(stems) + 1)}

    @cached_property
    def _near(self) -> NearDecisions:
        return NearDecisions(self.decisions)

    def is_rejected(self, phrase: str) -> bool:
        decision = self.decisions.find(phrase)
        return decision is not None and decision.id is None

    def penalty(self, phrase: str, is_exact: bool) -> float:
        """Return by how much a rejection lowers the log odds of a match with these words."""
        if decision := self.decisions.find(phrase):
            return 0 if decision.id else math.inf
        near = None if is_exact else self._near.find(phrase)
        return _NEAR_REJECTED_PENALTY if near and near.id is None else 0

    def overrule(
        self, text: str, found: Sequence[ScoredMention], near: bool = False
    ) -> list[ScoredMention]:
        """Return a text's mentions under the decisions, in order and with `nested` set anew.

        A decided phrase beats the mentions that it overlaps, but is nested in a longer name that
        holds it. A nested mention takes the place of an outer one that is rejected. With `near`,
        other wordings of decided phrases are found too.
        """
        if not self._phrases:  # nothing is to be sought, so the text need not be read
            kept = [one for one in found if not self.is_rejected(text[slice(*one.mention[:2])])]
            return kept if len(kept) == len(found) else _resolve_overlaps([], [], kept)
        clean = clean_text(text, self._graph)
        tokens = _tokens(clean.text)

        def scored(places: _Places, confidence: float, match: str) -> list[ScoredMention]:
            mentions = (self._mention(clean.original_span(*span), one) for span, one in places)
            return [ScoredMention(mention, confidence, match) for mention in mentions]

        decided = scored(self._occurrences(clean.text, tokens), 1.0, DECIDED)
        spans = {one.mention[:2] for one in found}
        decided = [_with_full_stop(one, text, spans) for one in decided]
        similar = list(self._abbreviations(text, decided))
        if near:
            similar += scored(self._rewordings(clean.text, tokens), _NEAR_CONFIDENCE, NEAR_DECIDED)
        similar, kept = (
            [one for one in some if text[slice(*one.mention[:2])] not in self.decisions]
            for some in (similar, found)
        )
        if not decided and not similar and len(kept) == len(found):
            return kept
        taken = {one.mention[:2] for one in decided}
        kept = [one for one in kept if one.mention[:2] not in taken]
        return _resolve_overlaps(decided, similar, kept)

    def _mention(self, span: Offsets, decision: Decision) -> Mention:
        node = self._graph.index(decision.id or "")
        assert node is not None
        return Mention(*span, (node,), (1.0,))

    def _occurrences(self, text: str, tokens: _Tokens) -> _Places:
        """Yield each place where a phrase stands that is decided as a node."""
        keys, shouts = self.decisions.keys, is_shouted(text)
        stems = tuple(map(keys.stem, tokens.words))
        may_begin = map(self._first_stems.__contains__, stems)
        for first in itertools.compress(itertools.count(), may_begin):
            for end in range(first + 1, len(stems) + 1):
                if stems[first:end] not in self._prefixes:
                    break
                if stems[first:end] not in self._phrases:
                    continue
                if _is_whole(text, span := tokens.span(first, end - 1)):
                    phrase = text[slice(*span)]
                    is_word = shouts and keys.analyzer.is_stop_word(phrase)
                    decision = self.decisions.find(phrase.lower() if is_word else phrase)
                    if decision and decision.id:
                        has_stop = decision.phrase.endswith(".") and text.startswith(".", span[1])
                        yield (span[0], span[1] + has_stop), decision

    def _rewordings(self, text: str, tokens: _Tokens) -> _Places:
        """Yield each place where such a phrase is misspelt, or has another order or fillers."""
        near, words = self._near, tokens.words
        stems = near.corrected_stems(words)
        for first in [at for at, word in enumerate(words) if stems[word] in near.stems]:
            bag: list[str] = []
            for last in range(first, min(len(words), first + near.longest + _MOST_FILLERS)):
                if last > first and near.is_filler(words[last]):
                    continue
                if stems[words[last]] not in near.stems:
                    break
                bag.append(stems[words[last]])
                span = tokens.span(first, last)
                decision = near.with_stems(bag, text[slice(*span)])
                if decision and decision.id and _is_whole(text, span):
                    yield span, decision

    def _abbreviations(self, text: str, decided: list[ScoredMention]) -> Iterator[ScoredMention]:
        """Yield the uses of the abbreviations whose long forms are decided."""
        if not decided or ("(" not in text and "[" not in text):
            return
        by_span = {one.mention[:2]: one.mention for one in decided}
        for definition, uses in Abbreviations(text).uses_by_definition.items():
            for start, end in uses if definition.long_form in by_span else ():
                mention = by_span[definition.long_form]._replace(start=start, end=end)
                yield ScoredMention(mention, _ABBREVIATION_CONFIDENCE, "abbreviation")


@lru_cache(8)
def decided_phrases(decisions: Decisions) -> DecidedPhrases:
    return DecidedPhrases(decisions)


def overruled(
    linked: Linked,
    texts: Sequence[str],
    decisions: Decisions,
    names_inside: Callable[[str, list[Mention]], list[Mention]],
) -> Linked:
    """Apply decisions to mentions that never overlap. `names_inside` replace a rejected one."""
    decided, confidence, by_text = decided_phrases(decisions), iter(linked.confidence.tolist()), []
    for text, mentions in zip(texts, linked.by_text(), strict=True):
        found = [ScoredMention(mention, next(confidence)) for mention in mentions]
        rejected = [m for m in mentions if decided.is_rejected(text[m.start : m.end])]
        found += [ScoredMention(m, m.priors[0], nested=True) for m in names_inside(text, rejected)]
        by_text.append([one for one in decided.overrule(text, found) if not one.nested])
    confidences = [one.confidence for found in by_text for one in found]
    return Linked.of([[one.mention for one in found] for found in by_text], confidences)


def without_rejected(linked: Linked, texts: Sequence[str], decisions: Decisions) -> Linked:
    decided, joined = decided_phrases(decisions), "".join(texts)
    is_rejected = [decided.is_rejected(joined[start:end]) for start, end in linked.places(texts)]
    return linked.where(~np.array(is_rejected, bool))


def _tokens(text: str) -> _Tokens:
    matches = list(filter(_WORD, tokenize(text)))
    return _Tokens(list(map(_WORD, matches)), matches)


def _with_full_stop(one: ScoredMention, text: str, found: set[Offsets]) -> ScoredMention:
    """Extend a decided "Calif" to "Calif." where that was found as a name."""
    start, end = one.mention[:2]
    if (start, end + 1) in found and text[end] == ".":
        return one._replace(mention=one.mention._replace(end=end + 1))
    return one


def _is_whole(text: str, span: Offsets) -> bool:
    return not (inside_word(text, span[0]) or inside_word(text, span[1]))


def _resolve_overlaps(
    decided: list[ScoredMention], similar: list[ScoredMention], others: list[ScoredMention]
) -> list[ScoredMention]:
    """Choose the outer mentions in order of precedence, and nest the rest where they fit."""
    decided_at = _by_character(decided)

    def precedence(one: ScoredMention) -> tuple[int, int]:
        start, end = one.mention[:2]
        touched = {span for at in range(start, end) for span in decided_at.get(at, ())}
        if one.match != DECIDED and not all(start <= a and b <= end for a, b in touched):
            rank = 3  # it cuts across a decided phrase, or lies inside one
        elif one.match == DECIDED or (touched and _may_hold_decided(one)):
            rank = 0
        else:
            rank = 1 if one in is_similar else 2
        return rank, start - end

    exact = {one.mention[:2] for one in others if one.match in ("", "exact")}
    covered = _by_character([one for one in others if one.match in _WHOLE_NAMES])
    similar = [one for one in similar if _adds_to(one, exact, covered)]
    is_similar = frozenset(similar)
    chosen: dict[Offsets, ScoredMention] = {}
    outer_at: dict[int, Mention] = {}
    for one in sorted([*decided, *similar, *others], key=precedence):
        start, end, entities, _ = one.mention
        outer = outer_at.get(start)
        if outer_at.keys().isdisjoint(range(start, end)):
            outer_at |= dict.fromkeys(range(start, end), one.mention)
            chosen[start, end] = one._replace(nested=False)
        elif outer and end <= outer.end and (one.match == DECIDED or entities[0] != outer[2][0]):
            chosen.setdefault((start, end), one._replace(nested=True))
    return sorted(chosen.values(), key=lambda one: (one.mention.start, -one.mention.end))


def _by_character(mentions: list[ScoredMention]) -> dict[int, list[Offsets]]:
    spans: dict[int, list[Offsets]] = {}
    for (start, end, _, _), *_ in mentions:
        for at in range(start, end):
            spans.setdefault(at, []).append((start, end))
    return spans


def _may_hold_decided(one: ScoredMention) -> bool:
    """Tell whether a match is a longer name. A "narrower" one is the phrase with modifiers."""
    is_likely = one.confidence >= _AROUND_DECIDED and one.match != "narrower"
    return is_likely or one.match in _WHOLE_NAMES


def _adds_to(one: ScoredMention, exact: set[Offsets], covered: dict[int, list[Offsets]]) -> bool:
    """Tell whether a rewording is neither a name of the graph nor a part of a longer one."""
    start, end = one.mention[:2]
    if one.match == NEAR_DECIDED and (start, end) in exact:
        return False
    return not any(end <= b and b - a > end - start for a, b in covered.get(start, ()))
