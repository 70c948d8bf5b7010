"""Finding the cues of a sentence, and the words that each of them governs: its scope.

A sentence is read as items that commas and conjunctions separate. A cue governs its own item, and
the next ones for as long as they read as a list and not as a new clause.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from knowgraft.text.assertions.cues import Lexicon, Node, word_key
from knowgraft.text.assertions.statuses import STATUSES
from knowgraft.text.tokens import tokenize

TextCue = tuple[int, int, str]
"""A cue's start and end in the text, and the status that it gives."""

YEAR = re.compile(r"(?:19|20)\d\d")
_MAX_SCOPE = 80
"""The most tokens in a scope. It keeps the time linear in a text that has no full stops."""
_SHORT_ITEM = 4
_ADJECTIVE_REACH = 3
_FORWARD = ("before", "just before", "prefix")
_OF_CLAUSE = ("negated", "uncertain")
"""The statuses that hold for one clause. The others may run through the sentence."""
_ENDS = {
    status: {"ends all", f"ends {status}", *["ends clause"] * (status in _OF_CLAUSE)}
    for status in STATUSES
}
_SIGNS = {
    sign: frozenset({role})
    for role, signs in [
        ("comma", ",，、"),
        ("ends all", ";|—"),
        ("colon", ":："),
        ("open", "(["),
        ("close", ")]"),
    ]
    for sign in signs
}
_SEPARATORS = {"comma", "and", "or"}
_BEFORE_ANSWER = re.compile(r"[:：=?|\t(—]|\s[-–]|[-–]\s")
_FIELD_ENDS = set(":：=?|(—")
_NO_ROLES: frozenset[str] = frozenset()


class _Match(NamedTuple):
    """A phrase of the lexicon in a sentence, from token `first` up to token `stop`."""

    first: int
    stop: int
    node: Node


class _Item(NamedTuple):
    """The tokens between two separators, and the separator that comes first in reading order."""

    separator: str
    tokens: list[int]


class Sentence:
    """The tokens of `text[start:end]`, each with the roles of the phrase that begins at it."""

    def __init__(self, text: str, start: int, end: int, lexicon: Lexicon) -> None:
        self._start, self._lexicon = start, lexicon
        # A hyphen is no token, and a dash is.
        self._text = text[start:end].replace(" - ", " — ").replace(" – ", " — ")
        self._tokens = [token for token in tokenize(self._text) if token[1]]
        self._words = [word_key(token[1]) for token in self._tokens]
        self._roles = [_SIGNS.get(word, _NO_ROLES) for word in self._words]
        self._verbs = lexicon.words["verbs"]
        self._cues: list[_Match] = []
        self._inner_negations: list[tuple[_Match, int]] = []
        self._match_phrases()

    def governed(self, heading: list[TextCue]) -> list[tuple[int, int, TextCue]]:
        """Return the offsets of each token that a cue governs, with that cue, in order."""
        scopes = [*self._scopes(), *((cue, self._under_heading(cue[2])) for cue in heading)]
        start, tokens = self._start, self._tokens
        return sorted(
            (start + tokens[at].start(), start + tokens[at].end(1), cue)
            for cue, scope in scopes
            for at in scope
        )

    def open_cues(self) -> list[TextCue]:
        """Return the cues that reach the closing colon, as in "She denies the following:"."""
        colon = len(self._words) - 1
        return [
            self._text_cue(match, status)
            for match in self._cues
            for status, position in match.node.cues
            if position.endswith("before")
            and (match.stop >= colon or colon - 1 in self._forward(match, status, position))
        ]

    def _match_phrases(self) -> None:
        """Find the longest phrases, from the left."""
        words, trie, covered = self._words, self._lexicon.trie, 0
        for first, word in enumerate(words):
            if word not in trie:
                continue
            node: Node | None = trie[word]
            stop, longest = first + 1, None
            while node:
                if node.roles:
                    longest = stop, node
                node = node.children.get(words[stop]) if stop < len(words) else None
                stop += 1
            if longest and first >= covered:
                covered, node = longest
                self._roles[first] = node.roles
                if node.cues:
                    self._cues.append(_Match(first, covered, node))
            if first + 1 < covered and word in self._lexicon.negations:
                self._inner_negations.append((_Match(first, first + 1, trie[word]), covered))

    def _scopes(self) -> Iterator[tuple[TextCue, Iterable[int]]]:
        # "No change in" denies nothing that follows it, but it does deny the change.
        for match, stop in self._inner_negations:
            yield self._text_cue(match, "negated"), range(match.stop, stop)
        denied: set[int] = set()
        for match in self._cues:
            for status, position in match.node.cues:
                if status == "uncertain" and match.first in denied:
                    continue  # "No signs suggestive of a leak" leaves no doubt.
                scope = self._scope(match, status, position)
                if "results" in match.node.roles:  # A scan that was normal did take place.
                    scope = [
                        at for at in scope if self._words[at] not in self._lexicon.words["tests"]
                    ]
                if status == "negated":
                    denied.update(scope)
                if scope:
                    yield self._text_cue(match, status), scope
        if "historical" in self._lexicon.statuses:
            for date in self._dates():
                yield self._text_cue(date, "historical"), self._dated(date)

    def _dates(self) -> Iterator[_Match]:
        """Yield the dates that name a year: "in 2019", but not "in 2000 patients"."""
        words, listed = self._words, self._lexicon.words
        for at in range(1, len(words)):
            if words[at - 1] in listed["before a year"] and YEAR.fullmatch(self._tokens[at][1]):
                opens_clause = self._ends_phrase(at + 1) or words[at + 1] in listed["subjects"]
                if opens_clause or words[at + 1] in self._verbs:
                    yield _Match(at - 1, at + 1, Node())

    def _dated(self, date: _Match) -> list[int]:
        """Return the tokens of a date's clause, unless that is in the present or the future."""
        words, not_past = self._words, self._lexicon.words["not past"]
        earlier = range(date.first - 1, max(-1, date.first - _MAX_SCOPE), -1)
        own, *before = self._items(earlier, "historical", set())
        later = range(date.stop, min(len(words), date.stop + _MAX_SCOPE))
        rest, *after = self._items(later, "historical", set())
        scope = own.tokens + rest.tokens
        if after and all("prepositions" in self._roles[at] for at in scope):  # "In 2019, she had"
            scope = after[0].tokens
        if any(words[at] in not_past for at in scope):
            return []
        for item in before:  # "She had asthma and eczema in 2019."
            is_whole = any(words[at] in self._verbs for at in scope)
            if (
                is_whole
                or item.separator != "and"
                or any(words[at] in not_past for at in item.tokens)
            ):
                break
            scope = scope + item.tokens
        return scope

    def _text_cue(self, match: _Match, status: str) -> TextCue:
        start, end = self._tokens[match.first].start(), self._tokens[match.stop - 1].end(1)
        return self._start + start, self._start + end, status

    def _scope(self, match: _Match, status: str, position: str) -> Sequence[int]:
        """Return the tokens that a cue governs in one of its roles."""
        first, stop, node = match
        is_last = self._ends_phrase(stop)
        is_answer = (is_last or self._begins_field(stop)) and self._follows_field(first)
        is_suffix = first > 0 and self._tokens[first - 1][2] is not None  # "pain-free"
        positions = {where for other, where in node.cues if other == status}
        # A phrase that is listed on both sides looks back only if no noun phrase follows it.
        looks_back = (
            (is_last and not positions.isdisjoint(("after", "just after")))
            or (is_answer and "answer" in positions)
            or (is_suffix and "just after" in positions)
            or (positions.isdisjoint(_FORWARD) and position == "after")
        )
        if looks_back == (position in _FORWARD) or (position == "answer" and not is_answer):
            return ()
        if not looks_back:
            if position == "prefix" or self._tokens[stop - 1][2]:
                return self._next_word(stop)
            return self._forward(match, status, position)
        if is_suffix and position == "just after":
            return [first - 1]
        if self._words[first] == "?" and not self._verbs.isdisjoint(self._words[-_MAX_SCOPE:]):
            return ()  # "Can you mend the leak?" does not doubt the leak.
        return self._backward(match, status, position)

    def _next_word(self, at: int) -> range:
        """Return the word at a token, and the one after it if this is a verb: "n'a montré"."""
        stop = at + 1 + (not self._verbs.isdisjoint(self._words[at : at + 1]))
        return range(at, min(stop, len(self._words)))

    def _ends_phrase(self, at: int) -> bool:
        """Tell whether no noun phrase begins at a token."""
        if at == len(self._words) or not self._words[at][0].isalnum():
            return at == len(self._words) or self._words[at] not in ':"“«'
        roles = self._roles[at]
        return not roles.isdisjoint(("and", "or", "prepositions", "ends all", "ends clause"))

    def _begins_field(self, at: int) -> bool:
        """Tell whether a token begins the name of a field, as in "Fever: no Cough: yes"."""
        return self._tokens[at][1].istitle() and ":" in self._words[at + 1 : at + _SHORT_ITEM]

    def _follows_field(self, at: int) -> bool:
        if at == 0:
            return False
        gap = self._text[self._tokens[at - 1].start() : self._tokens[at].start()]
        return _BEFORE_ANSWER.search(gap) is not None

    def _forward(self, match: _Match, status: str, position: str) -> list[int]:
        """Return the tokens that a cue governs to its right."""
        start = match.stop + (self._words[match.stop : match.stop + 1] in ([":"], ["—"]))
        tokens = range(start, min(len(self._words), start + _MAX_SCOPE))
        rivals = {f"{status} before", f"{status} {position}"}
        first, *others = self._items(tokens, status, rivals)
        items = [first, *takewhile(lambda item: not self._is_clause(item, match, status), others)]
        if position != "just before" and status not in _OF_CLAUSE:
            return [at for item in items for at in item.tokens]
        opens_clause = match.first == 0 or not self._roles[match.first - 1].isdisjoint(_SEPARATORS)
        if status in _OF_CLAUSE and not opens_clause:
            items = list(self._up_to_verb(items))
        # Commas alone make no list of "no rash, red patch", nor of "no rash on arms, red patch,
        # long toes". After a verb such as "denies", they do.
        is_loose = len(items) == 2 or self._head(first.tokens) != first.tokens
        is_bare = all(item.separator == "comma" for item in items[1:])
        is_doubtful = is_loose and is_bare and self._words[match.first] not in self._verbs
        items = self._listed(items, is_strict=position == "just before" or is_doubtful)
        is_adjective = position == "just before" and "results" in match.node.roles
        reach = _ADJECTIVE_REACH if is_adjective else None
        return [at for item in items for at in self._head(item.tokens[:reach], status)]

    def _backward(self, match: _Match, status: str, position: str) -> list[int]:
        """Return the tokens that a cue governs to its left."""
        words, first = self._words, match.first
        last = first - 1
        if last > 0 and (words[last] in _FIELD_ENDS or (words[last], position) == (",", "after")):
            last -= 1
        # The cue's own verbs are no border: "has also been excluded".
        while last > max(0, first - _SHORT_ITEM - 1) and (
            words[last] in self._verbs
            or (words[last] in self._lexicon.stop_words and words[last - 1] in self._verbs)
        ):
            last -= 1
        tokens = range(last, max(-1, last - _MAX_SCOPE), -1)
        scope: list[int] = []
        is_list, has_verb = False, not self._verbs.isdisjoint(words[last + 1 : first])
        is_cut = status == "negated" and not (position == "after" and "results" in match.node.roles)
        for item in self._items(tokens, status, {f"{status} after", f"{status} just after"}):
            is_joined = is_list or item.separator in ("and", "or")
            is_list = is_joined and (position == "after" or (has_verb and len(item.tokens) == 1))
            verbs = [at for at in item.tokens if words[at] in self._verbs]
            if item.separator and (verbs or not is_list or self._is_affirmed(item)):
                break
            subject = [at for at in reversed(item.tokens) if not verbs or at > verbs[0]]
            subject = self._head(subject) if is_cut else subject
            scope += subject[-_ADJECTIVE_REACH:] if position == "just after" else subject
            if verbs:
                break
        return scope

    def _items(self, tokens: range, status: str, rivals: set[str]) -> list[_Item]:
        """Split tokens into items, up to a word that ends the scope or the cue's own bracket.

        The next cue that has one of the `rivals` roles takes over, unless it is also an "or".
        """
        items, depth = [_Item("", [])], 0
        for at in tokens:
            roles = self._roles[at]
            if not roles:
                items[-1].tokens.append(at)
                continue
            depth += tokens.step * (("open" in roles) - ("close" in roles))
            is_rival = "or" not in roles and not roles.isdisjoint(rivals)
            if is_rival or not roles.isdisjoint(_ENDS[status]) or depth < 0 or "colon" in roles:
                if items[-1].separator and "colon" in roles:
                    items.pop()  # It belongs to another field: "No rash, fever: 39".
                break
            if "ends clause" in roles and items[-1].tokens:  # The status may outlast its clause.
                items.append(_Item("comma", []))
            if depth or roles.isdisjoint(_SEPARATORS):
                items[-1].tokens.append(at)
                continue
            separator = "or" if "or" in roles else "and" if "and" in roles else "comma"
            if not items[-1].tokens and items[-1].separator:  # ", and"
                earlier = items.pop().separator
                separator = earlier if separator == "comma" else separator
            items.append(_Item(separator, []))
        return items

    def _is_clause(self, item: _Item, match: _Match, status: str) -> bool:
        """Tell whether an item begins a new clause, which the cue does not reach."""
        words = [self._words[at] for at in item.tokens]
        if not words:
            return False
        if words[0] in self._lexicon.words["subjects"]:
            return True
        is_guess = status == "negated" and "uncertain before" in self._roles[item.tokens[0]]
        if is_guess and item.separator != "or":  # "No fever, probably a cold"
            return True
        if item.separator == "or" or self._verbs.isdisjoint(words):
            return False
        if status != "other_person":
            return True
        # "Her mother smokes and has asthma" is about the mother, as is "a son, who has asthma".
        if "ends clause" in self._roles[item.tokens[0]]:
            return words[:2][-1] not in self._verbs
        earlier = range(max(0, match.first - 2 * _SHORT_ITEM), match.first)
        is_object = any(
            self._words[at] in self._verbs or "prepositions" in self._roles[at] for at in earlier
        )
        return is_object or words[0] not in self._verbs

    def _up_to_verb(self, items: list[_Item]) -> Iterator[_Item]:
        """Stop at the verb that follows what is governed: "a man with no history came in"."""
        words, subjects = self._words, self._lexicon.words["subjects"]
        for item in items:
            for count, (before, at) in enumerate(pairwise(item.tokens), 1):
                if words[before] in subjects:  # "no sign that she has it"
                    break
                if words[at] in self._verbs and words[before] not in self._verbs:
                    yield _Item(item.separator, item.tokens[:count])
                    return
            yield item

    def _listed(self, items: list[_Item], is_strict: bool) -> list[_Item]:
        """Keep the items that read as one list. "No rash, mild fever" is none."""
        closed = max((n for n, item in enumerate(items) if item.separator == "or"), default=0)
        kept = items[: closed + 1]
        for item in items[closed + 1 :]:
            if is_strict:
                fits = item.separator == "and" and len(item.tokens) == 1
            else:
                fits = not closed and 0 < len(self._head(item.tokens)) <= _SHORT_ITEM
            if not fits or self._is_affirmed(item):
                break
            kept.append(item)
            if item.separator == "and":
                break
        return kept

    def _is_affirmed(self, item: _Item) -> bool:
        return any(self._words[at] in self._lexicon.words["affirming"] for at in item.tokens)

    def _head(self, tokens: list[int], status: str = "") -> list[int]:
        """Cut an item at its first preposition: "no leak in the pump" does not deny the pump.

        For a negation, cut it also at a possessive: "cannot find my card" does not deny the card.
        """
        possessives = self._lexicon.words["possessives"] if status == "negated" else ()
        for count, at in enumerate(tokens):
            if count and ("prepositions" in self._roles[at] or self._words[at] in possessives):
                return tokens[:count]
        return tokens

    def _under_heading(self, status: str) -> range:
        """Return the tokens that take a heading's status: all, up to a word such as "today"."""
        ends = (at for at, roles in enumerate(self._roles) if f"ends {status}" in roles)
        return range(next(ends, len(self._words)))
