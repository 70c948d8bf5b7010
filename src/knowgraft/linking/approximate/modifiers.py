"""Matches that take in the words beside a name: "sporadic breast cancer"."""

import math
from collections.abc import Iterator

from knowgraft.linking.approximate.document import MatchedDocument
from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.approximate.vocabulary import WordToken
from knowgraft.scoring.linear import Features
from knowgraft.text.analyzer import Role
from knowgraft.text.tokens import inside_word

_MOST_ADDED = 4
_WEAKEST_CORE = -1.5
_WEAKEST_DROP = 0.3


def narrower(document: MatchedDocument) -> Iterator[Match]:
    """Yield longer phrases around each likely match. They keep the entity of the name inside."""
    for core in document.best():
        places = document.places(core.start, core.end)
        if places and core.strength > _WEAKEST_CORE:
            yield from _with_modifiers(document, core, places)
            yield from _with_ending(document, core, places)


def _with_modifiers(document: MatchedDocument, core: Match, places: range) -> Iterator[Match]:
    tokens, added = document.tokens, []
    for place in range(places.start - 1, max(-1, places.start - 1 - _MOST_ADDED), -1):
        if tokens[place + 1].fillers or not _can_modify(tokens[place]):
            return
        added.append(tokens[place].word)
        if _is_tied_to_last(document, place):
            continue
        features: Features = {
            "words_added": len(added),
            "added_narrows": math.log1p(min(word.usage.narrowings for word in added)),
            "added_is_inflected": any(document.is_inflected(word) for word in added),
            "added_as_ending": max(w.usage.endings / (w.usage.entities + 1) for w in added),
        }
        yield around(core, tokens[place].start, core.end, features)


def _with_ending(document: MatchedDocument, core: Match, places: range) -> Iterator[Match]:
    """Add a word such as "syndrome", which is optional in the graph's names."""
    for token in document.tokens[places.stop : places.stop + 1]:
        usage = token.word.usage
        is_a_noun = usage.endings * 3 >= usage.entities
        if usage.drop >= _WEAKEST_DROP and is_a_noun and not token.fillers and _can_modify(token):
            yield around(core, core.start, token.end, {"ending_added": 1})


def around(core: Match, start: int, end: int, features: Features) -> Match:
    features = features | {"core_is_one_word": core.features.get("one_word", 0)}
    features["core_log_odds"] = core.log_odds
    return Match(start, end, core.entities, core.priors, "narrower", features)


def _can_modify(token: WordToken) -> bool:
    word = token.word
    if word.role is Role.CONTENT:
        return bool(word.options) or not word.is_common
    return word.role is Role.PARTICLE and len(word.text) == 1


def _is_tied_to_last(document: MatchedDocument, place: int) -> bool:
    start = document.tokens[place].start
    is_hyphenated = document.text.endswith("-", 0, start)
    return is_hyphenated or inside_word(document.text, start)
