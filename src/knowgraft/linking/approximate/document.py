"""One text, and the matches found in it so far."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter

from knowgraft.linking.approximate import frozen_features
from knowgraft.linking.approximate.features import of_case, of_clause
from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.approximate.vocabulary import WordToken, WordType
from knowgraft.linking.confidence import ConfidenceModels, FeatureExtractor
from knowgraft.scoring.linear import Features
from knowgraft.text import names
from knowgraft.text.abbreviations import Abbreviations, Definition
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.tokens import Offsets

_REJECTED = -1e9
_MIN_LOG_ODDS = -5
"""Below these log odds, a match that is not exact is not even proposed."""

Penalty = Callable[[str, bool], float]
"""Gives what decisions take from a match's log odds, from its words and whether it is exact."""


def strongest(matches: Iterable[Match]) -> Match | None:
    return max(matches, key=attrgetter("strength"), default=None)


class MatchedDocument:
    def __init__(
        self,
        text: str,
        tokens: list[WordToken],
        extractor: FeatureExtractor,
        models: ConfidenceModels,
        penalty: Penalty | None = None,
    ) -> None:
        self._penalty = penalty
        self.text, self.tokens, self._extractor, self._models = text, tokens, extractor, models
        self.abbreviations = Abbreviations(text)
        self._long_forms = {definition.long_form for definition in self.definitions}
        self._starts = list(map(attrgetter("start"), tokens))
        self._never_link = frozenset(extractor.graph.about.never_link)
        self._matches: dict[Offsets, dict[int, Match]] = {}

    @cached_property
    def written(self) -> set[str]:
        """The text's words, in the case in which they are written."""
        return set(map(attrgetter("word.text"), self.tokens))

    @cached_property
    def definitions(self) -> dict[Definition, list[Offsets]]:
        """The uses of each abbreviation that the text defines."""
        found = self.abbreviations
        if self._extractor.graph.about.link_rules.strict_definitions:  # only the first one counts
            return {first: found.uses[short] for short, first in found.definitions.items()}
        return found.uses_by_definition

    def matches(self) -> list[Match]:
        return [match for rivals in self._matches.values() for match in rivals.values()]

    def at(self, span: Offsets) -> list[Match]:
        return list(self._matches.get(span, {}).values())

    def best(self) -> list[Match]:
        """Return the likeliest match of each span."""
        strength = attrgetter("strength")
        return [max(rivals.values(), key=strength) for rivals in self._matches.values()]

    def places(self, start: int, end: int) -> range:
        """Return the positions of the tokens that begin between two offsets."""
        return range(bisect_left(self._starts, start), bisect_left(self._starts, end))

    def words(self, start: int, end: int) -> list[WordType]:
        return [self.tokens[place].word for place in self.places(start, end)]

    def is_inflected(self, word: WordType) -> bool:
        return lemmatized(word.folded, self._extractor.analyzer.language) not in (None, word.folded)

    def add(self, matches: Iterable[Match]) -> None:
        """Score and add matches. Only the likeliest is kept for each span and first entity."""
        for match in matches:
            span, entity = (match.start, match.end), match.entities[0]
            if self._never_link and names.key(self.text[slice(*span)]) in self._never_link:
                continue
            rivals = self._matches.get(span) or {}
            if rivals and any(_excludes(known, match) for known in rivals.values()):
                continue
            self.score(match)
            if match.log_odds < (_MIN_LOG_ODDS if match.kind != "exact" else _REJECTED):
                continue
            if entity not in rivals or match.log_odds > rivals[entity].strength:
                self._matches[span] = rivals | {entity: match}

    def score(self, match: Match) -> None:
        features = match.features
        if match.kind != "exact":
            features[match.kind] = 1
        words, extractor = self.text[match.start : match.end], self._extractor
        features |= extractor.of_name(words, match.entities[0])
        if match.span in self._long_forms:
            features["long_form"] = 1
        if not self._models.candidate:
            self._add_frozen_features(match)
        elif words.startswith("the "):  # a synonym such as "the brain"
            features["has_article"] = extractor.chance_scale
        match.log_odds = self._models.alone.logit(features)
        if self._penalty:
            match.log_odds -= self._penalty(words, match.kind == "exact")

    def context_features(self, match: Match) -> Features:
        """Return the features which suggest that a match is only a part of a phrase."""
        features = self._extractor.of_context(self.text, match.start, match.end)
        if not self._models.candidate:
            if "word_before" in features and (place := bisect_left(self._starts, match.start)):
                features |= frozen_features.of_word_before(self.tokens[place - 1])
            return features
        if match.kind not in ("exact", "narrower", "abbreviation"):
            features |= of_clause(self.text, match)
        scale = self._extractor.proper_scale
        if scale and not self._extractor.is_in_lower_case(match.entities[0]):
            features |= of_case(self.text, match, self.written, scale)
        return features

    def _add_frozen_features(self, match: Match) -> None:
        if "both_named" not in match.features:  # in a list, the candidates are not rivals
            match.features["log_prior"] = math.log(match.priors[0])
        if "code" not in match.features and (places := self.places(*match.span)):
            tokens = self.tokens[places.start : places.stop]
            match.features |= frozen_features.of_words(tokens, self._extractor.chance_scale)


def _excludes(known: Match, new: Match) -> bool:
    """Tell whether an exact name rules out a new match of the same span.

    It does, unless it is a synonym of several words or the text defines it as something else.
    """
    if known.kind != "exact" or known.is_overruled:
        return False
    is_sure = known.features["label"] or "one_word" in known.features or "code" in known.features
    return bool(is_sure) or new.entities[0] in known.entities or new.kind in ("partial", "narrower")
