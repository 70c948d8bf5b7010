"""From walks to matches: which entities a walk names, and how far it is from their names."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knowgraft.linking.approximate.bags import GLUED, INVERTED
from knowgraft.linking.approximate.index import Name
from knowgraft.linking.approximate.proposals import Kind, Match
from knowgraft.linking.approximate.steps import Skip
from knowgraft.linking.approximate.tokens import Lexeme, Reading, Vocabulary, WordToken
from knowgraft.linking.approximate.walks import Walk, walks
from knowgraft.linking.confidence import Features
from knowgraft.linking.mentions import ranked
from knowgraft.text.analyzer import Role
from knowgraft.text.tokens import inside_word

_CONTEXT = 3
"""How many tokens on each side of a rewritten word are searched with it."""
_COST_OF_A_CHANGE = 0.2
"""Each difference from a name multiplies its entity's weight by this."""


class Meaning(NamedTuple):
    entities: tuple[int, ...]
    priors: tuple[float, ...]
    kind: Kind
    clues: Features


class Rewriting(NamedTuple):
    """A stretch of a text's tokens, in which some have been replaced."""

    text: str
    tokens: list[WordToken]
    new: range
    """The places of those that were put in."""

    @classmethod
    def of(
        cls, text: str, tokens: Sequence[WordToken], places: range, new: list[WordToken]
    ) -> "Rewriting":
        before = tokens[max(0, places.start - _CONTEXT) : places.start]
        window = [*before, *new, *tokens[places.stop : places.stop + _CONTEXT]]
        return cls(text, window, range(len(before), len(before) + len(new)))


class Search:
    def __init__(self, vocabulary: Vocabulary, most_candidates: int | None) -> None:
        self.vocabulary, self._index = vocabulary, vocabulary.index
        self._most_candidates = most_candidates
        self._meanings: dict[tuple[tuple[int, ...], bool], Meaning | None] = {}

    @property
    def size(self) -> int:
        return self.vocabulary.size + 8 * len(self._meanings)

    def matches(self, texts: Sequence[str], tokens: Sequence[list[WordToken]]) -> list[list[Match]]:
        """For each text, in its words as they stand, and then with two of them joined."""
        found = [
            [match for walk in own if (match := self._match(text, words, walk))]
            for text, words, own in zip(texts, tokens, walks(tokens, self.vocabulary), strict=True)
        ]
        joined = [
            (number, rewriting)
            for number, (text, own) in enumerate(zip(texts, tokens, strict=True))
            for rewriting in self._joined_words(text, own)
        ]
        in_joined = self.rewritten([rewriting for _, rewriting in joined])
        for (number, _), matches in zip(joined, in_joined, strict=True):
            for match in matches:
                match.clues["joined"] = 1
            found[number] += matches
        return found

    def rewritten(self, rewritings: Sequence[Rewriting]) -> list[list[Match]]:
        """For each, the matches that take in all of its new tokens."""
        if not rewritings:
            return []
        found = walks([rewriting.tokens for rewriting in rewritings], self.vocabulary)
        return [
            [
                match
                for walk in own
                if set(new).issubset(walk.places) and (match := self._match(text, tokens, walk))
            ]
            for (text, tokens, new), own in zip(rewritings, found, strict=True)
        ]

    def _joined_words(self, text: str, tokens: list[WordToken]) -> Iterator[Rewriting]:
        """Where two words of the text are one word of the graph: "club foot", "pre-auricular"."""
        spellings, content = self._index.spellings, Role.CONTENT
        for place, (one, other) in enumerate(itertools.pairwise(tokens)):
            if not other.glue and one.word.role is other.word.role is content:
                written = one.word.folded + other.word.folded
                if written in spellings:
                    joined = WordToken(
                        one.start, other.end, self.vocabulary.word(written), one.glue
                    )
                    yield Rewriting.of(text, tokens, range(place, place + 2), [joined])

    def _match(self, text: str, tokens: Sequence[WordToken], walk: Walk) -> Match | None:
        taken = [tokens[place] for place in walk.places]
        if not _is_a_phrase(text, taken):
            return None
        stretch = range(walk.places[0] + 1, walk.places[-1] + 1)
        key = walk.readings, any(tokens[at].glue for at in stretch)
        if key not in self._meanings:
            self._meanings[key] = self._meaning(*key)
        meaning = self._meanings[key]
        if meaning is None or (meaning.clues and _dangles(taken[0].word)):
            return None
        start, end = taken[0].start, taken[-1].end
        clues = dict(meaning.clues)
        match = Match(start, end, meaning.entities, meaning.priors, meaning.kind, clues)
        if "slips" in clues:
            slips = (self.vocabulary.readings[row].slips for row in walk.readings)
            if any(token.word.is_common for token in itertools.compress(taken, slips)):
                clues["slip_is_a_word"] = 1
        if walk.skip:
            _account_for(match, walk.skip, [tokens[at] for at in stretch if at not in walk.places])
        elif not clues:
            clues["same_words"] = 1
        return match

    def _meaning(self, rows: tuple[int, ...], has_glue: bool) -> Meaning | None:
        readings = tuple(self.vocabulary.readings[row] for row in rows)
        best: dict[int, tuple[float, Features]] = {}
        for name in self._index.names(sum(self._index.codes[own.stem] for own in readings)):
            if (changes := self._changes(name, readings, has_glue)) is not None:
                weight = name.weight * _COST_OF_A_CHANGE ** len(changes)
                if weight > best.get(name.entity, (-1,))[0]:
                    best[name.entity] = weight, changes
        if not best:
            return None
        weights = {entity: max(weight, 1e-9) for entity, (weight, _) in best.items()}
        entities, priors = ranked(weights, self._most_candidates)
        clues = best[entities[0]][1] | _liberties(readings)
        return Meaning(entities, priors, _kind(clues), clues)

    def _changes(
        self, name: Name, readings: tuple[Reading, ...], has_glue: bool
    ) -> Features | None:
        """How the words differ from a name with the same stems. None if they cannot mean it."""
        changes: Features = {}
        stems, own = [reading.stem for reading in readings], list(name.stems)
        if name.dropped >= 0:
            own.remove(name.dropped)
            changes["drop"] = self._index.usage(name.dropped).drop
        if stems != own:
            if self._numbered(stems) != self._numbered(own):
                return None
            is_natural = has_glue or name.flags & (GLUED | INVERTED)
            changes["turned" if is_natural else "shuffled"] = 1
        elif has_glue and not name.flags & GLUED:
            changes["glue_added"] = 1
        if any(r.swap == 1 and r.lemma not in name.lemmas for r in readings):
            changes["derived" if len(readings) > 1 else "derived_word"] = 1
        return changes

    def _numbered(self, stems: list[int]) -> set[tuple[int, int]]:
        """Each number, with the word before it: "type 2" is not "2 types"."""
        return {pair for pair in itertools.pairwise([-1, *stems]) if self._index.is_number[pair[1]]}


def _is_a_phrase(text: str, taken: Sequence[WordToken]) -> bool:
    first, last = taken[0], taken[-1]
    if inside_word(text, first.start) or inside_word(text, last.end):
        return False
    if last.word.role is Role.CONTENT:
        return True
    return not _dangles(last.word) and any(token.word.role is Role.CONTENT for token in taken)


def _account_for(match: Match, skip: int, skipped: Sequence[WordToken]) -> None:
    """Note in a match what its walk stepped over."""
    items = [token for token in skipped if token.word.role is Role.CONTENT]
    if skip == Skip.ASIDE:
        match.clues["aside"] = 1
    elif skip == Skip.WORD:
        match.kind = "interrupted"
        match.clues["skipped_word_narrows"] = math.log1p(items[0].word.usage.narrowings)
    elif skip == Skip.LATER_CONJUNCTS:
        match.kind, match.others = "coordinated", [(item.start, match.end) for item in items]
        match.clues["shared_ending"] = 1
    else:
        match.kind, match.others = "coordinated", [(match.start, item.end) for item in items]


def _dangles(word: Lexeme) -> bool:
    """Whether a match that has this word at its edge looks unfinished."""
    return word.role is not Role.CONTENT and len(word.text) > 1


def _liberties(readings: tuple[Reading, ...]) -> Features:
    clues: Features = {}
    if slips := sum(reading.slips for reading in readings):
        clues["slips"] = slips
    if swaps := [reading.swap for reading in readings if reading.swap < 1]:
        clues["swaps"] = len(swaps)
        clues["log_swap"] = math.log(math.prod(swaps))
    return clues


def _kind(clues: Features) -> Kind:
    """Named after the boldest change."""
    if "drop" in clues:
        return "partial"
    if "swaps" in clues:
        return "synonym"
    if "slips" in clues:
        return "spelling"
    return "reordered" if "turned" in clues or "shuffled" in clues else "variant"
