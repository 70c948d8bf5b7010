"""From paths to matches: which entities a path names, and how it differs from their names."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knowgraft.linking.approximate.index import Name
from knowgraft.linking.approximate.paths import TokenPath, find_paths
from knowgraft.linking.approximate.proposals import Kind, Match
from knowgraft.linking.approximate.stem_bags import HAS_FILLER, INVERTED
from knowgraft.linking.approximate.transitions import Skip
from knowgraft.linking.approximate.vocabulary import StemOption, Vocabulary, WordToken, WordType
from knowgraft.linking.mentions import ranked
from knowgraft.scoring.linear import Features
from knowgraft.text.analyzer import Role
from knowgraft.text.tokens import inside_word

_CONTEXT = 3
"""How many tokens on each side of a rewritten word are searched with it."""
_COST_OF_A_CHANGE = 0.2
"""Each difference from a name multiplies its entity's weight by this."""


class NameMatch(NamedTuple):
    entities: tuple[int, ...]
    priors: tuple[float, ...]
    kind: Kind
    features: Features


class Rewrite(NamedTuple):
    """A stretch of a text's tokens, in which some have been replaced."""

    text: str
    tokens: list[WordToken]
    new: range
    """The places of those that were put in."""

    @classmethod
    def of(
        cls, text: str, tokens: Sequence[WordToken], places: range, new: list[WordToken]
    ) -> "Rewrite":
        before = tokens[max(0, places.start - _CONTEXT) : places.start]
        window = [*before, *new, *tokens[places.stop : places.stop + _CONTEXT]]
        return cls(text, window, range(len(before), len(before) + len(new)))


class Search:
    def __init__(self, vocabulary: Vocabulary, most_candidates: int | None) -> None:
        self.vocabulary, self._index = vocabulary, vocabulary.index
        self._most_candidates = most_candidates
        self._name_matches: dict[tuple[tuple[int, ...], bool], NameMatch | None] = {}

    @property
    def size(self) -> int:
        return self.vocabulary.size + 8 * len(self._name_matches)

    def matches(self, texts: Sequence[str], tokens: Sequence[list[WordToken]]) -> list[list[Match]]:
        """Return each text's matches, in its words as they stand and with two of them joined."""
        found = [
            [match for path in paths if (match := self._match(text, words, path))]
            for text, words, paths in zip(
                texts, tokens, find_paths(tokens, self.vocabulary), strict=True
            )
        ]
        joined = [
            (number, rewrite)
            for number, (text, words) in enumerate(zip(texts, tokens, strict=True))
            for rewrite in self._joined_words(text, words)
        ]
        in_joined = self.rewritten([rewrite for _, rewrite in joined])
        for (number, _), matches in zip(joined, in_joined, strict=True):
            for match in matches:
                match.features["joined"] = 1
            found[number] += matches
        return found

    def rewritten(self, rewrites: Sequence[Rewrite]) -> list[list[Match]]:
        """Return, for each rewrite, the matches that include all of its new tokens."""
        if not rewrites:
            return []
        found = find_paths([rewrite.tokens for rewrite in rewrites], self.vocabulary)
        return [
            [
                match
                for path in paths
                if set(new).issubset(path.places) and (match := self._match(text, tokens, path))
            ]
            for (text, tokens, new), paths in zip(rewrites, found, strict=True)
        ]

    def _joined_words(self, text: str, tokens: list[WordToken]) -> Iterator[Rewrite]:
        """Join two words of the text that are one word of the graph, such as "club foot"."""
        spellings, content = self._index.spellings, Role.CONTENT
        for place, (one, other) in enumerate(itertools.pairwise(tokens)):
            if not other.fillers and one.word.role is other.word.role is content:
                written = one.word.folded + other.word.folded
                if written in spellings:
                    joined = WordToken(
                        one.start, other.end, self.vocabulary.word(written), one.fillers
                    )
                    yield Rewrite.of(text, tokens, range(place, place + 2), [joined])

    def _match(self, text: str, tokens: Sequence[WordToken], path: TokenPath) -> Match | None:
        taken = [tokens[place] for place in path.places]
        if not _is_a_phrase(text, taken):
            return None
        stretch = range(path.places[0] + 1, path.places[-1] + 1)
        key = path.options, any(tokens[at].fillers for at in stretch)
        if key not in self._name_matches:
            options = tuple(self.vocabulary.options[row] for row in path.options)
            self._name_matches[key] = self.name_match(options, has_fillers=key[1])
        meaning = self._name_matches[key]
        if meaning is None or (meaning.features and _is_loose_end(taken[0].word)):
            return None
        start, end = taken[0].start, taken[-1].end
        features = dict(meaning.features)
        match = Match(start, end, meaning.entities, meaning.priors, meaning.kind, features)
        if "slips" in features:
            edits = (self.vocabulary.options[row].edits for row in path.options)
            if any(token.word.is_common for token in itertools.compress(taken, edits)):
                features["slip_is_a_word"] = 1
        if path.skip:
            _note_skip(match, path.skip, [tokens[at] for at in stretch if at not in path.places])
        elif not features:
            features["same_words"] = 1
        return match

    def name_match(self, options: tuple[StemOption, ...], has_fillers: bool) -> NameMatch | None:
        """Return the entities that have a name with these stems, if any has."""
        best: dict[int, tuple[float, Features]] = {}
        for name in self._index.names(sum(self._index.codes[option.stem] for option in options)):
            if (changes := self._changes(name, options, has_fillers)) is not None:
                weight = name.weight * _COST_OF_A_CHANGE ** len(changes)
                if weight > best.get(name.entity, (-1,))[0]:
                    best[name.entity] = weight, changes
        if not best:
            return None
        weights = {entity: max(weight, 1e-9) for entity, (weight, _) in best.items()}
        entities, priors = ranked(weights, self._most_candidates)
        features = best[entities[0]][1] | _word_changes(options)
        return NameMatch(entities, priors, _kind(features), features)

    def _changes(
        self, name: Name, options: tuple[StemOption, ...], has_fillers: bool
    ) -> Features | None:
        """Say how the words differ from a name with the same stems, or None if they are not it."""
        changes: Features = {}
        stems, name_stems = [option.stem for option in options], list(name.stems)
        if name.dropped >= 0:
            name_stems.remove(name.dropped)
            changes["drop"] = self._index.usage(name.dropped).drop
        if stems != name_stems:
            if self._numbered(stems) != self._numbered(name_stems):
                return None
            is_natural = has_fillers or name.flags & (HAS_FILLER | INVERTED)
            changes["turned" if is_natural else "shuffled"] = 1
        elif has_fillers and not name.flags & HAS_FILLER:
            changes["glue_added"] = 1
        if any(r.swap == 1 and r.lemma not in name.lemmas for r in options):
            changes["derived" if len(options) > 1 else "derived_word"] = 1
        return changes

    def _numbered(self, stems: list[int]) -> set[tuple[int, int]]:
        """Pair each number with the word before it, as "type 2" is not "2 types"."""
        return {pair for pair in itertools.pairwise([-1, *stems]) if self._index.is_number[pair[1]]}


def _is_a_phrase(text: str, taken: Sequence[WordToken]) -> bool:
    first, last = taken[0], taken[-1]
    if inside_word(text, first.start) or inside_word(text, last.end):
        return False
    if last.word.role is Role.CONTENT:
        return True
    return not _is_loose_end(last.word) and any(token.word.role is Role.CONTENT for token in taken)


def _note_skip(match: Match, skip: int, skipped: Sequence[WordToken]) -> None:
    """Note in a match what its path skipped."""
    items = [token for token in skipped if token.word.role is Role.CONTENT]
    if skip == Skip.ASIDE:
        match.features["aside"] = 1
    elif skip == Skip.WORD:
        match.kind = "interrupted"
        match.features["skipped_word_narrows"] = math.log1p(items[0].word.usage.narrowings)
    elif skip == Skip.LATER_CONJUNCTS:
        match.kind, match.others = "coordinated", [(item.start, match.end) for item in items]
        match.features["shared_ending"] = 1
    else:
        match.kind, match.others = "coordinated", [(match.start, item.end) for item in items]


def _is_loose_end(word: WordType) -> bool:
    """Tell whether a match that has this word at its edge looks unfinished."""
    return word.role is not Role.CONTENT and len(word.text) > 1


def _word_changes(options: tuple[StemOption, ...]) -> Features:
    features: Features = {}
    if edits := sum(option.edits for option in options):
        features["slips"] = edits
    if swaps := [option.swap for option in options if option.swap < 1]:
        features["swaps"] = len(swaps)
        features["log_swap"] = math.log(math.prod(swaps))
    return features


def _kind(features: Features) -> Kind:
    """Name a match after its largest change."""
    if "drop" in features:
        return "partial"
    if "swaps" in features:
        return "synonym"
    if "slips" in features:
        return "spelling"
    return "reordered" if "turned" in features or "shuffled" in features else "variant"
