"""Abbreviations that a text defines for itself, as in "Wilson disease (WD)"."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import Mention
from knowgraft.text.tokens import Offsets

_SHORT = r"[^\W_](?:[^\W_]| ?[-/] ?){1,9}"
_IN_BRACKETS = re.compile(rf"\(\s?({_SHORT})\s?[);,]")
_IN_ANY_BRACKETS = re.compile(rf"[(\[]\s?({_SHORT})\s?[)\];,]")
_REMARK = re.compile(r" \(([^()]{5,120})\)")
_LAST_WORD = re.compile(r"(?<![^\W_])[^\W_]{2,10}\Z")
_WORD = re.compile(r"[^\W_]+")
_WORD_BUT_NOT_SMALL = re.compile(r"[^\W_a-z](?<![^\W_].)")
"""The beginning of a word, unless it is a small letter."""
_CLAUSE_END = re.compile(r"[.!?;:]\s|\n\s*\n")
_MOST_REPEATS = 8
_LONGEST = 1000
"""How many characters before a bracket can belong to a long form."""


def definitions(text: str) -> dict[str, Offsets]:
    """Each short form that the text defines, with the offsets of its long form.

    Both "Wilson disease (WD)" and "WD (Wilson disease)" define one. The first definition stands.
    """
    found: dict[str, Offsets] = {}
    for short, bracket in bracketed(text):
        end = _end_before(text, bracket)
        if short not in found and (start := _best_start(short, text, end)) is not None:
            found[short] = start, end
    for short, _, long_form in _short_forms_first(text) if "(" in text else ():
        found.setdefault(short, long_form)
    return found


def bracketed(text: str) -> Iterator[tuple[str, int]]:
    """What looks like a short form in brackets, with the place of its opening bracket."""
    for match in _IN_ANY_BRACKETS.finditer(text):
        if _has_capitals(match[1]):
            yield match[1], match.start()


def uses(text: str, shorts: Collection[str]) -> dict[str, list[Offsets]]:
    """Where each short form stands as a word, with or without a plural s."""
    beginnings: dict[str, set[int]] = {}
    for short in shorts:
        beginnings.setdefault(short[:2], set()).add(len(short))
    found: dict[str, list[Offsets]] = {short: [] for short in shorts}
    words = _WORD if any(short[0].islower() for short in shorts) else _WORD_BUT_NOT_SMALL
    for word in words.finditer(text) if shorts else ():
        start = word.start()
        for length in beginnings.get(text[start : start + 2], ()):
            places, end = found.get(text[start : start + length]), start + length
            if places is None or end > len(text) or (places and places[-1][1] > start):
                continue
            end += text.startswith("s", end)
            if not _WORD.match(text, end, end + 1):
                places.append((start, end))
    return found


class Definition(NamedTuple):
    short: str
    place: Offsets
    long_form: Offsets


def resolve(
    text: str, mentions: list[Mention], graph: KnowledgeGraph | None = None
) -> list[Mention]:
    """Find a text's definitions, and `apply` them."""
    return apply(defined_in(text, graph), text, mentions, graph)


def defined_in(text: str, graph: KnowledgeGraph | None) -> list[Definition]:
    if "(" not in text:
        return []
    return [
        *(_short_forms_first(text) if _has_later_rules(graph) else ()),
        *_long_forms_first(text),
    ]


def apply(
    found: list[Definition], text: str, mentions: list[Mention], graph: KnowledgeGraph | None
) -> list[Mention]:
    """Give every use of a defined abbreviation the candidates of its long form.

    Where the long form links to nothing, the abbreviation keeps its own link, unless the graph
    spells it out in another way. Under a graph's first rules, it then never links.
    """
    if not found:
        return mentions
    graph = graph if _has_later_rules(graph) else None
    places, marks = uses(text, {one.short for one in found}), _Marks(len(text), mentions)
    as_found = {mention[:2]: mention for mention in mentions}
    for short, place, (start, end) in _without_most_repeats(found):
        inside = marks.overlapping(start, end)
        long_form = inside[-1] if inside and inside[-1].end == end else None
        own = next((m for m in marks.overlapping(*place) if m[:2] == place), None)
        is_whole = long_form is not None and long_form.start <= start
        if place[0] < start and not is_whole:
            continue  # brackets after an acronym often hold a mere remark
        if own and inside and not is_whole:
            long_form = own  # the graph knows the abbreviation, and the long form only in part
        elif graph and not long_form and (own := as_found.get(place)):
            entity = graph.entity(own.entities[0])
            differs = _is_spelled_otherwise(short, text[start:end], [entity.label, *entity.aliases])
            long_form = None if differs else own
        marks.define(short, places[short], long_form)
    return marks.in_order()


def _has_later_rules(graph: KnowledgeGraph | None) -> bool:
    return graph is not None and graph.about.link_rules >= 2


def _long_forms_first(text: str) -> Iterator[Definition]:
    for bracket in _IN_BRACKETS.finditer(text):
        short, end = bracket[1], _end_before(text, bracket.start())
        if _has_capitals(short) and (start := _long_form_start(short, text, end)) is not None:
            yield Definition(short, bracket.span(1), (start, end))


def _short_forms_first(text: str) -> Iterator[Definition]:
    for remark in _REMARK.finditer(text):
        short = _LAST_WORD.search(text, max(0, remark.start() - 10), remark.start())
        start, end = remark.span(1)
        if short and _has_capitals(short[0]) and _best_start(short[0], text, end) == start:
            yield Definition(short[0], short.span(), (start, end))


def _without_most_repeats(found: list[Definition]) -> Iterator[Definition]:
    """The last definition stands, and each costs a pass over all the uses."""
    last, seen = {one.short: one for one in found}, Counter[str]()
    for one in found:
        seen[one.short] += 1
        if seen[one.short] <= _MOST_REPEATS or one is last[one.short]:
            yield one


def _is_spelled_otherwise(short: str, long_form: str, names: list[str]) -> bool:
    """Whether some names spell the short form out, and none as the text does, endings aside."""

    def stems(name: str) -> set[str]:
        return {word[:5] for word in _WORD.findall(name.lower())}

    def spells_it(name: str) -> bool:
        initials = Counter(word[0] for word in _WORD.findall(name.lower()))
        if short in _WORD.findall(name) or len(name) <= len(short) + 2:
            return False
        return letters <= initials or _long_form_start(short, name, len(name)) is not None

    letters, written = Counter(filter(str.isalpha, short.lower())), stems(long_form)
    known = [stems(name) for name in names if spells_it(name)]
    return bool(known) and not any(own <= written or written <= own for own in known)


class _Marks:
    """A text's mentions, which never overlap, found by the characters that they cover."""

    def __init__(self, length: int, mentions: list[Mention]) -> None:
        self._covering = [-1] * length
        """For each character, the start of its mention."""
        self._by_start: dict[int, Mention] = {}
        self._in_force: dict[str, object] = {}
        """The meanings given since the last change. A long text may repeat one on every page."""
        self._replace([], mentions)

    def overlapping(self, start: int, end: int) -> list[Mention]:
        return [self._by_start[at] for at in dict.fromkeys(self._covering[start:end]) if at >= 0]

    def define(self, short: str, places: list[Offsets], long_form: Mention | None) -> None:
        meaning = long_form[2:] if long_form else ()
        if self._in_force.get(short) == meaning:
            return
        for start, end in places:
            others = self.overlapping(start, end)
            old = [other for other in others if start <= other.start and other.end <= end]
            is_free = len(old) == len(others)
            new = [long_form._replace(start=start, end=end)] if long_form and is_free else []
            if new != old:
                self._replace(old, new)
        self._in_force[short] = meaning

    def _replace(self, old: list[Mention], new: list[Mention]) -> None:
        self._in_force.clear()
        for start, end, _, _ in old:
            self._covering[start:end] = [-1] * (end - start)
            del self._by_start[start]
        for mention in new:
            start, end = mention.start, mention.end
            self._by_start[start] = mention
            self._covering[start:end] = [start] * (end - start)

    def in_order(self) -> list[Mention]:
        return [self._by_start[start] for start in sorted(self._by_start)]


def _has_capitals(short: str) -> bool:
    return sum(map(str.isupper, short)) >= 2


def _end_before(text: str, bracket: int) -> int:
    while bracket and text[bracket - 1].isspace():
        bracket -= 1
    return bracket


def _best_start(short: str, text: str, end: int) -> int | None:
    """Initials in order are surest; then letters in order; then initials in any order."""
    letters = [character.lower() for character in short if character.isalnum()]
    clause = max(0, end - 25 * len(letters))
    for stop in _CLAUSE_END.finditer(text, clause, end):
        clause = stop.end()
    last_words = list(_WORD.finditer(text, clause, end))[-len(letters) :]
    initials = [word[0][0].lower() for word in last_words]
    if initials == letters:
        return last_words[0].start()
    start = _long_form_start(short, text, end)
    if start is not None and start >= clause and short not in _WORD.findall(text, start, end):
        return start
    return last_words[0].start() if sorted(initials) == sorted(letters) else None


def _long_form_start(short: str, text: str, end: int) -> int | None:
    """Schwartz and Hearst's rule: the letters occur in order, the first at a word's start."""
    letters = [character.lower() for character in short if character.isalnum()]
    position, earliest = end, max(0, end - _LONGEST)
    for index, letter in reversed(list(enumerate(letters))):
        position -= 1
        while position >= earliest and not (
            text[position].lower() == letter
            and (index or not position or not text[position - 1].isalnum())
        ):
            position -= 1
        if position < earliest:
            return None
    words = _WORD.findall(text, position, end)
    return position if len(words) <= min(len(letters) + 5, 2 * len(letters)) else None
