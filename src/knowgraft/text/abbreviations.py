"""Abbreviations that a text defines for itself, as in "Wilson disease (WD)"."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from knowgraft.text.tokens import ALPHANUMERIC, Offsets

_SHORT_FORM = r"[^\W_](?:[^\W_]| ?[-/] ?){1,9}"
_IN_ROUND_BRACKETS = re.compile(rf"\(\s?({_SHORT_FORM})\s?[);,]")
_IN_BRACKETS = re.compile(rf"[(\[]\s?({_SHORT_FORM})\s?[)\];,]")
_REMARK = re.compile(r" \(([^()]{5,120})\)")
_LAST_WORD = re.compile(r"(?<![^\W_])[^\W_]{2,10}\Z")
_START_BUT_NOT_LOWER = re.compile(r"[^\W_a-z](?<![^\W_].)")
"""The first character of a word, unless it is a lower-case letter."""
_CLAUSE_END = re.compile(r"[.!?;:]\s|\n\s*\n")
_LONGEST_LONG_FORM = 1000
_CHARACTERS_PER_LETTER = 25
"""How far back a long form is sought, for each letter of the short form."""


class Definition(NamedTuple):
    short_form: str
    span: Offsets
    """Where the short form stands in its definition."""
    long_form: Offsets


class Abbreviations:
    """The abbreviations of one text. Each use follows the nearest definition before it.

    Short forms are kept in the singular: "red cells (RCs)" defines "RC", and "RCs" is a use of it.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._by_short_form: dict[str, list[Definition]] = {}
        if "(" in text or "[" in text:
            for found in sorted([*long_form_first(text), *short_form_first(text)], key=_position):
                short_form = _singular(found.short_form)
                definition = Definition(short_form, found.span, found.long_form)
                self._by_short_form.setdefault(short_form, []).append(definition)
        self.definitions = {short: found[0] for short, found in self._by_short_form.items()}
        """The first definition of each short form."""

    def definition_at(self, short_form: str, position: int) -> Definition:
        """Return the definition that holds at an offset. The first also holds before itself."""
        found = self._by_short_form[short_form]
        return found[max(0, bisect_right(found, position, key=_position) - 1)]

    @cached_property
    def uses(self) -> dict[str, list[Offsets]]:
        """Where each defined short form stands, before its definition or after it."""
        return find_uses(self.text, self.definitions)

    @cached_property
    def uses_by_definition(self) -> dict[Definition, list[Offsets]]:
        """The uses that follow each definition, which include the one inside it."""
        found: dict[Definition, list[Offsets]] = {}
        for short_form, uses in self.uses.items():
            if len(self._by_short_form[short_form]) == 1:
                found[self.definitions[short_form]] = uses
                continue
            for use in uses:
                found.setdefault(self.definition_at(short_form, use[0]), []).append(use)
        return found

    @cached_property
    def long_forms(self) -> dict[Offsets, Offsets]:
        """For each use of a short form, where its long form stands."""
        pairs = self.uses_by_definition.items()
        return {use: definition.long_form for definition, uses in pairs for use in uses}

    def expand(self, term: str, position: int = 0) -> str:
        """Replace each abbreviation by its long form, in a term that starts at this offset."""
        last = position + len(term) - 1
        # Twice, as a long form may hold another abbreviation: "attenuated FAP (AFAP)".
        return self._expand_once(self._expand_once(term, last), last)

    def _expand_once(self, term: str, offset: int) -> str:
        uses = find_uses(
            term, [short_form for short_form in self.definitions if short_form in term]
        )
        short_form_at = {span: short_form for short_form in uses for span in uses[short_form]}
        if not short_form_at:
            return term
        parts, position = [], 0
        for start, end in sorted(short_form_at, key=lambda span: (span[0], -span[1])):
            if start < position:
                continue
            definition = self.definition_at(short_form_at[start, end], offset)
            long_form = self.text[slice(*definition.long_form)]
            is_repeated = long_form.casefold() in term.casefold()  # "Wilson disease (WD)"
            parts += [term[position:start], "" if is_repeated else long_form]
            position = end
        return "".join([*parts, term[position:]]).replace("()", "").strip() or term


def long_form_first(text: str, *, strict: bool = False) -> Iterator[Definition]:
    """Find definitions such as "Wilson disease (WD)".

    `strict` keeps to Schwartz and Hearst's algorithm: round brackets, and letters in order.
    """
    find_start = _start_by_letters if strict else _start_of_long_form
    for bracket in (_IN_ROUND_BRACKETS if strict else _IN_BRACKETS).finditer(text):
        short_form, end = bracket[1], _end_of_word_before(text, bracket.start())
        if _has_capitals(short_form) and (start := find_start(short_form, text, end)) is not None:
            yield Definition(short_form, bracket.span(1), (start, end))


def short_form_first(text: str) -> Iterator[Definition]:
    """Find definitions such as "WD (Wilson disease)"."""
    for remark in _REMARK.finditer(text):
        if text[max(0, remark.start() - 10) : remark.start()].islower():
            continue  # most remarks, at a fraction of the cost
        word = _LAST_WORD.search(text, max(0, remark.start() - 10), remark.start())
        start, end = remark.span(1)
        if word and _has_capitals(word[0]) and _start_of_long_form(word[0], text, end) == start:
            yield Definition(word[0], word.span(), (start, end))


def bracketed(text: str) -> Iterator[tuple[str, int]]:
    """Yield whatever looks like a short form in brackets, with the opening bracket's offset."""
    for match in _IN_BRACKETS.finditer(text):
        if _has_capitals(match[1]):
            yield _singular(match[1]), match.start()


def find_uses(text: str, short_forms: Collection[str]) -> dict[str, list[Offsets]]:
    """Find where each short form stands as a word, with or without a plural s.

    The time does not grow with the number of short forms, as it would with one pattern for all.
    """
    if not short_forms:
        return {}
    lengths: dict[str, set[int]] = {}
    for short_form in short_forms:
        lengths.setdefault(short_form[:2], set()).add(len(short_form))
    any_lower = any(short_form[0].islower() for short_form in short_forms)
    found: dict[str, list[Offsets]] = {short_form: [] for short_form in short_forms}
    for word in (ALPHANUMERIC if any_lower else _START_BUT_NOT_LOWER).finditer(text):
        start = word.start()
        for length in lengths.get(text[start : start + 2], ()):
            end = start + length
            uses = found.get(text[start:end])
            if uses is None or end > len(text) or (uses and uses[-1][1] > start):
                continue
            if text.startswith("s", end):
                end += 1
            if not ALPHANUMERIC.match(text, end, end + 1):
                uses.append((start, end))
    return found


def abbreviates(short_form: str, name: str) -> bool:
    """Tell whether a short form's letters occur in order in the last words of a name."""
    return _start_by_letters(short_form, name, len(name)) is not None


def _position(definition: Definition) -> int:
    return definition.span[0]


def _has_capitals(short_form: str) -> bool:
    return sum(map(str.isupper, short_form)) >= 2


def _singular(short_form: str) -> str:
    return short_form[:-1] if short_form.endswith("s") and short_form[-2].isupper() else short_form


def _letters(short_form: str) -> list[str]:
    return [character.lower() for character in short_form if character.isalnum()]


def _end_of_word_before(text: str, position: int) -> int:
    while position and text[position - 1].isspace():
        position -= 1
    return position


def _start_of_long_form(short_form: str, text: str, end: int) -> int | None:
    """Find the start of the long form that ends at `end`, within its clause.

    Initials in order are the surest sign, then letters in order, and then initials in any order.
    """
    letters = _letters(short_form)
    clause = max(0, end - _CHARACTERS_PER_LETTER * len(letters))
    for stop in _CLAUSE_END.finditer(text, clause, end):
        clause = stop.end()
    last_words = list(ALPHANUMERIC.finditer(text, clause, end))[-len(letters) :]
    initials = [word[0][0].lower() for word in last_words]
    if initials == letters:
        return last_words[0].start()
    start = _start_by_letters(short_form, text, end)
    is_in_clause = start is not None and start >= clause
    if is_in_clause and short_form not in ALPHANUMERIC.findall(text[start:end]):
        return start
    return last_words[0].start() if sorted(initials) == sorted(letters) else None


def _start_by_letters(short_form: str, text: str, end: int) -> int | None:
    """Apply Schwartz and Hearst's rule: the letters occur in order, and the first begins a word."""
    letters = list(filter(str.isalnum, short_form))
    position, earliest = end, max(0, end - _LONGEST_LONG_FORM)
    for index, letter in reversed(list(enumerate(letters))):
        position = _rfind_letter(text, letter, earliest, position)
        while index == 0 and position > 0 and text[position - 1].isalnum():
            position = _rfind_letter(text, letter, earliest, position)
        if position < 0:
            return None
    words = ALPHANUMERIC.findall(text, position, end)
    return position if len(words) <= min(len(letters) + 5, 2 * len(letters)) else None


def _rfind_letter(text: str, letter: str, start: int, end: int) -> int:
    """Return the last offset of a letter in either case, or -1."""
    found, other = text.rfind(letter, start, end), letter.swapcase()
    if len(other) > 1:  # as for ß
        return found
    return max(found, text.rfind(other, max(start, found), end))
