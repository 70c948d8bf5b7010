"""From a text with many spans to one example for each span, or for each pair that stands near."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knowgraft._support.files import limits
from knowgraft.data.examples import Example, Span
from knowgraft.data.spans import trimmed
from knowgraft.data.target_spans import Extent

NO_RELATION = "no_relation"
_UNNAMED = "related"
_ABBREVIATIONS = "Dr Mr Mrs Ms Prof St Mt Fig No vs al e.g i.e".split()
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(word)})" for word in _ABBREVIATIONS)
# A line break before a small letter only wraps a line.
_SENTENCE_END = re.compile(
    rf"""(?:(?<!\b[A-Z]){_NOT_ABBREVIATED}\.|[!?])["'”’)\]]{{0,3}}(?=\s+[^\sa-z])"""
    r"|[。！？]|\n(?![ \t]*[a-z])"
)


class Excerpt(NamedTuple):
    """The sentences of a text that hold some of its spans."""

    start: int
    end: int
    members: tuple[int, ...]
    """Those spans, by their places in the list that was given."""

    def example(self, document: Example, text: str, spans: Sequence[Span]) -> Example:
        """Its id gives the spans' offsets in the whole text."""
        own = [spans[member] for member in self.members]
        return Example(
            ":".join([str(document.id), *(f"{span.start}-{span.end}" for span in own)]),
            (text[self.start : self.end],),
            marked=tuple((span.start - self.start, span.end - self.start) for span in own),
            marked_ids=tuple(span.ids for span in own) if any(span.ids for span in own) else (),
            group=document.group or document.where or str(document.id),
            where=document.where,
        )


class _Sentences:
    """No sentence ends inside a span."""

    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        ends = [match.end() for match in _SENTENCE_END.finditer(text)]
        inside = {
            end
            for span in spans
            for end in ends[bisect_right(ends, span.start) : bisect_left(ends, span.end)]
        }
        edges = [0, *(end for end in ends if end not in inside), len(text)]
        found = (trimmed(text, *pair) for pair in itertools.pairwise(edges))
        self.extents = [(start, end) for start, end in found if start < end]
        starts = [start for start, _ in self.extents]
        self.of_span = [max(bisect_right(starts, span.start) - 1, 0) for span in spans]

    def around(self, *members: int) -> Excerpt:
        numbers = [self.of_span[member] for member in members]
        return Excerpt(self.extents[min(numbers)][0], self.extents[max(numbers)][1], members)


def near_pairs(text: str, spans: Sequence[Span], reach: int, where: str) -> Iterator[Excerpt]:
    """The pairs within `reach` sentences, in both orders. Spans that overlap make no pair."""
    sentences = _Sentences(text, spans)
    order = sorted(range(len(spans)), key=lambda member: spans[member][:2])
    numbers = [sentences.of_span[member] for member in order]
    for place, one in enumerate(order):
        end = bisect_left(numbers, numbers[place] + reach)
        limits.PAIRED_MENTIONS.check(end - place, where)
        for other in order[place + 1 : end]:
            if spans[one].end <= spans[other].start:
                yield sentences.around(one, other)
                yield sentences.around(other, one)


def typed_spans(document: Example) -> Iterator[Example]:
    """A span that is annotated several times has all those types."""
    text, (spans, types) = document.texts[0], _distinct(document.label)
    sentences = _Sentences(text, spans)
    for member, own in enumerate(types):
        example = sentences.around(member).example(document, text, spans)
        example.label = own
        yield example


def related_pairs(document: Example, reach: int, notes: Counter[str]) -> Iterator[Example]:
    """A relation between two concepts holds for every pair of their mentions."""
    text, (spans, _) = document.texts[0], _distinct([*document.label, *_ends(document)])
    stated: dict[tuple[object, object], list[str]] = defaultdict(list)
    for label, head, tail in dict.fromkeys(document.relations):
        stated[_key(head), _key(tail)].append(label or _UNNAMED)
    missed = set(stated)
    for pair in near_pairs(text, spans, reach, document.where):
        heads, tails = ([_key(spans[member]), *spans[member].ids] for member in pair.members)
        keys = [key for key in itertools.product(heads, tails) if key in stated]
        labels = list(dict.fromkeys(label for key in keys for label in stated[key]))
        missed.difference_update(keys)
        notes["second relations of a pair left out (the first stands)"] += len(labels[1:])
        example = pair.example(document, text, spans)
        example.label = labels[0] if labels else NO_RELATION
        yield example
    what = "relations left out, whose ends overlap, are absent or lie beyond --pair-sentences"
    notes[what] += sum(len(stated[key]) for key in missed)


def _distinct(listed: Sequence[Span]) -> tuple[list[Span], list[tuple[str, ...]]]:
    """One span for each place, with all its ids, and the types that it has."""
    by_place: dict[Extent, list[Span]] = defaultdict(list)
    for span in listed:
        if span.start < span.end:
            by_place[span.start, span.end].append(span)
    spans = [
        Span(*place, ids=dict.fromkeys(id for span in own for id in span.ids))
        for place, own in by_place.items()
    ]
    return spans, [tuple(dict.fromkeys(span.label for span in own)) for own in by_place.values()]


def _ends(document: Example) -> list[Span]:
    """Prodigy relates words that are no annotated spans."""
    return [end for _, *ends in document.relations for end in ends if isinstance(end, Span)]


def _key(end: Span | str) -> object:
    return end if isinstance(end, str) else end[:2]
