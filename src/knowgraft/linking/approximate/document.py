"""One text, and the matches found in it so far."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.approximate.tokens import Lexeme, WordToken
from knowgraft.linking.confidence import FeatureExtractor, Features, Logistic
from knowgraft.text import names
from knowgraft.text.abbreviations import Abbreviations
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.tokens import Offsets

_HOPELESS = -5
"""Below these log odds, a match that is not exact is not even proposed."""


def strongest(matches: Iterable[Match]) -> Match | None:
    return max(matches, key=attrgetter("strength"), default=None)


class MatchedDocument:
    def __init__(
        self, text: str, tokens: list[WordToken], examiner: FeatureExtractor, judge: Logistic
    ) -> None:
        self.text, self.tokens, self._examiner, self._judge = text, tokens, examiner, judge
        self.abbreviations = Abbreviations(text)
        self._long_forms = {found.long_form for found in self.abbreviations.definitions.values()}
        self._starts = list(map(attrgetter("start"), tokens))
        self._never_link = frozenset(examiner.graph.about.never_link)
        self._matches: dict[Offsets, dict[int, Match]] = {}

    @cached_property
    def written(self) -> set[str]:
        """Its words, in their own case."""
        return set(map(attrgetter("word.text"), self.tokens))

    def matches(self) -> list[Match]:
        return [match for rivals in self._matches.values() for match in rivals.values()]

    def at(self, span: Offsets) -> list[Match]:
        return list(self._matches.get(span, {}).values())

    def best(self) -> list[Match]:
        """The likeliest match of each span."""
        strength = attrgetter("strength")
        return [max(rivals.values(), key=strength) for rivals in self._matches.values()]

    def places(self, start: int, end: int) -> range:
        """The tokens that begin between two offsets."""
        return range(bisect_left(self._starts, start), bisect_left(self._starts, end))

    def words(self, start: int, end: int) -> list[Lexeme]:
        return [self.tokens[place].word for place in self.places(start, end)]

    def is_inflected(self, word: Lexeme) -> bool:
        return lemmatized(word.folded, self._examiner.analyzer.language) not in (None, word.folded)

    def add(self, matches: Iterable[Match]) -> None:
        """Weigh these matches. Of those with one span and first entity, the likeliest stays."""
        for match in matches:
            span, entity = (match.start, match.end), match.entities[0]
            if self._never_link and names.key(self.text[slice(*span)]) in self._never_link:
                continue
            rivals = self._matches.get(span) or {}
            if rivals and any(_leaves_no_room(known, match) for known in rivals.values()):
                continue
            self.weigh(match)
            if match.log_odds < _HOPELESS and match.kind != "exact":
                continue
            if entity not in rivals or match.log_odds > rivals[entity].strength:
                self._matches[span] = rivals | {entity: match}

    def weigh(self, match: Match) -> None:
        clues = match.clues
        if match.kind != "exact":
            clues[match.kind] = 1
        if "both_named" not in clues:  # in a list, the candidates are not rivals
            clues["log_prior"] = math.log(match.priors[0])
        clues |= self._examiner.of_name(self.text[match.start : match.end], match.entities[0])
        if "code" not in clues and (places := self.places(match.start, match.end)):
            clues |= self._of_words(self.tokens[places.start : places.stop])
        if match.span in self._long_forms:
            clues["long_form"] = 1
        match.log_odds = self._judge.log_odds(clues)

    def surroundings(self, match: Match) -> Features:
        """Signs that the match is only a part of the phrase that it stands in."""
        clues = self._examiner.of_context(self.text, match.start, match.end)
        if "word_before" in clues and (place := bisect_left(self._starts, match.start)):
            clues["before_uses"] = math.log1p(self.tokens[place - 1].word.usage.entities)
        return clues

    def _of_words(self, tokens: list[WordToken]) -> Features:
        """How the graph's names use the match's words."""
        last = tokens[-1].word.usage
        # Names end with nouns, so a word that many use but few end with is only a modifier.
        as_ending = math.log((last.endings + 1) / (last.entities + 1))
        if len(tokens) > 1:
            return {
                "last_as_ending": as_ending,
                "all_in_dictionary": all(token.word.is_common for token in tokens),
                "has_glue": any(token.glue for token in tokens[1:]),
            }
        crowding = self._examiner.crowding
        return {
            "word_as_ending": crowding * as_ending,
            "word_drop": crowding * last.drop,
            "word_narrows": crowding * math.log1p(last.narrowings),
        }


def _leaves_no_room(known: Match, new: Match) -> bool:
    """An exact name has no rival on its span but another entity's label, or a definition."""
    if known.kind != "exact" or known.is_overruled:
        return False
    is_sure = known.clues["label"] or "one_word" in known.clues or "code" in known.clues
    return bool(is_sure) or new.entities[0] in known.entities or new.kind in ("partial", "narrower")
