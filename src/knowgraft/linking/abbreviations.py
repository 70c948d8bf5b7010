"""Giving the exact linker's mentions the meanings that a text's abbreviations define."""

from collections import Counter
from collections.abc import Iterator

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import Mention
from knowgraft.text.abbreviations import (
    Abbreviations,
    Definition,
    abbreviates,
    find_uses,
    long_form_first,
    short_form_first,
)
from knowgraft.text.tokens import ALPHANUMERIC, Offsets

_MAX_REPEATS = 8

Uses = dict[Definition, list[Offsets]]


def defined_in(text: str, graph: KnowledgeGraph) -> Uses:
    """Return the definitions that the graph's rules recognise in a text, each with its uses."""
    if "(" not in text and "[" not in text:
        return {}
    rules = graph.about.link_rules
    if not rules.strict_definitions:
        return Abbreviations(text).uses_by_definition
    short_first = short_form_first(text) if rules.short_form_first else ()
    found = [*short_first, *long_form_first(text, strict=True)]
    uses = find_uses(text, {one.short_form for one in found})
    return {one: uses[one.short_form] for one in _limit_repeats(found)}


def apply(found: Uses, text: str, mentions: list[Mention], graph: KnowledgeGraph) -> list[Mention]:
    """Give every use of a defined abbreviation the candidates of its long form.

    Where the long form links to nothing, the abbreviation keeps its link, unless the graph
    spells it out in another way.
    """
    if not found:
        return mentions
    index = _MentionIndex(len(text), mentions)
    keeps_links = graph.about.link_rules.unknown_long_forms
    as_found = {mention[:2]: mention for mention in mentions}
    for (short, place, (start, end)), uses in found.items():
        inside = index.overlapping(start, end)
        long_form = inside[-1] if inside and inside[-1].end == end else None
        direct = next((m for m in index.overlapping(*place) if m[:2] == place), None)
        is_whole = long_form is not None and long_form.start <= start
        if place[0] < start and not is_whole:
            continue  # brackets after an acronym often hold a mere remark
        if direct and inside and not is_whole:
            long_form = direct  # the graph knows the abbreviation, and the long form only in part
        elif keeps_links and not long_form and (direct := as_found.get(place)):
            entity = graph.entity(direct.entities[0])
            differs = _is_spelled_otherwise(short, text[start:end], [entity.label, *entity.aliases])
            long_form = None if differs else direct
        index.define(short, uses, long_form)
    return index.in_order()


def _limit_repeats(found: list[Definition]) -> Iterator[Definition]:
    """Keep a short form's first few definitions and its last. Each costs a pass over its uses."""
    last, seen = {one.short_form: one for one in found}, Counter[str]()
    for one in found:
        seen[one.short_form] += 1
        if seen[one.short_form] <= _MAX_REPEATS or one is last[one.short_form]:
            yield one


def _is_spelled_otherwise(short: str, long_form: str, names: list[str]) -> bool:
    """Tell whether some names spell the short form out, and none as the text does."""

    def stems(name: str) -> set[str]:
        return {word[:5] for word in ALPHANUMERIC.findall(name.lower())}

    def spells_it(name: str) -> bool:
        initials = Counter(word[0] for word in ALPHANUMERIC.findall(name.lower()))
        if short in ALPHANUMERIC.findall(name) or len(name) <= len(short) + 2:
            return False
        return letters <= initials or abbreviates(short, name)

    letters, written = Counter(filter(str.isalpha, short.lower())), stems(long_form)
    known = [stems(name) for name in names if spells_it(name)]
    return bool(known) and not any(other <= written or written <= other for other in known)


class _MentionIndex:
    """A text's mentions, which never overlap, found by the characters that they cover."""

    def __init__(self, length: int, mentions: list[Mention]) -> None:
        self._covering = [-1] * length
        """For each character, the start of its mention."""
        self._by_start: dict[int, Mention] = {}
        self._in_force: dict[object, object] = {}
        """The meanings given since the last change. A long text may repeat one on every page."""
        self._replace([], mentions)

    def overlapping(self, start: int, end: int) -> list[Mention]:
        return [self._by_start[at] for at in dict.fromkeys(self._covering[start:end]) if at >= 0]

    def define(self, short: str, places: list[Offsets], long_form: Mention | None) -> None:
        scope, meaning = (short, *places[:1]), long_form[2:] if long_form else ()
        if self._in_force.get(scope) == meaning:
            return
        for start, end in places:
            others = self.overlapping(start, end)
            old = [other for other in others if start <= other.start and other.end <= end]
            is_free = len(old) == len(others)
            new = [long_form._replace(start=start, end=end)] if long_form and is_free else []
            if new != old:
                self._replace(old, new)
        self._in_force[scope] = meaning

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
