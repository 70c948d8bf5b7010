"""Turn a document with many spans into an example for each span, or for each nearby pair."""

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
# A line break before a lower-case letter only wraps the line, and ends no sentence.
_SENTENCE_END = re.compile(
    rf"""(?:(?<!\b[A-Z]){_NOT_ABBREVIATED}\.|[!?])["'”’)\]]{{0,3}}(?=\s+[^\sa-z])"""
    r"|[。！？]|\n(?![ \t]*[a-z])"
)


class Excerpt(NamedTuple):
    """The sentences of a text that hold some of its spans."""

    start: int
    end: int
    members: tuple[int, ...]
    """The indices of those spans in the document's list of spans."""

    def example(self, document: Example, text: str, spans: Sequence[Span]) -> Example:
        """Return the excerpt as an example, whose id has the spans' offsets in the document."""
        marked = [spans[member] for member in self.members]
        return Example(
            ":".join([str(document.id), *(f"{span.start}-{span.end}" for span in marked)]),
            (text[self.start : self.end],),
            marked=tuple((span.start - self.start, span.end - self.start) for span in marked),
            marked_ids=tuple(span.ids for span in marked)
            if any(span.ids for span in marked)
            else (),
            group=document.group or document.where or str(document.id),
            where=document.where,
        )


class _Sentences:
    """The sentences of a text, split so that no sentence ends inside a span."""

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
        self.sentence_of_span = [max(bisect_right(starts, span.start) - 1, 0) for span in spans]

    def around(self, *members: int) -> Excerpt:
        numbers = [self.sentence_of_span[member] for member in members]
        return Excerpt(self.extents[min(numbers)][0], self.extents[max(numbers)][1], members)


def nearby_pairs(
    text: str, spans: Sequence[Span], max_sentences: int, where: str
) -> Iterator[Excerpt]:
    """Yield the pairs of spans within `max_sentences`, in both orders, unless they overlap."""
    sentences = _Sentences(text, spans)
    order = sorted(range(len(spans)), key=lambda member: spans[member][:2])
    numbers = [sentences.sentence_of_span[member] for member in order]
    for place, one in enumerate(order):
        end = bisect_left(numbers, numbers[place] + max_sentences)
        limits.PAIRED_MENTIONS.check(end - place, where)
        for other in order[place + 1 : end]:
            if spans[one].end <= spans[other].start:
                yield sentences.around(one, other)
                yield sentences.around(other, one)


def typing_examples(document: Example) -> Iterator[Example]:
    """Yield an example for each span, labelled with all the types that the span was given."""
    text = document.texts[0]
    spans, types = _merge_by_extent(document.label)
    sentences = _Sentences(text, spans)
    for member, labels in enumerate(types):
        example = sentences.around(member).example(document, text, spans)
        example.label = labels
        yield example


def relation_examples(
    document: Example, max_sentences: int, notes: Counter[str]
) -> Iterator[Example]:
    """Yield an example for each nearby pair of spans, labelled with its relation.

    A relation between two concepts holds for every pair of their mentions.
    """
    text = document.texts[0]
    spans, _ = _merge_by_extent([*document.label, *_relation_spans(document)])
    stated: dict[tuple[object, object], list[str]] = defaultdict(list)
    for label, head, tail in dict.fromkeys(document.relations):
        stated[_end_key(head), _end_key(tail)].append(label or _UNNAMED)
    missed = set(stated)
    for pair in nearby_pairs(text, spans, max_sentences, document.where):
        heads, tails = ([_end_key(spans[member]), *spans[member].ids] for member in pair.members)
        keys = [key for key in itertools.product(heads, tails) if key in stated]
        labels = list(dict.fromkeys(label for key in keys for label in stated[key]))
        missed.difference_update(keys)
        notes["second relations of a pair left out (the first stands)"] += len(labels[1:])
        example = pair.example(document, text, spans)
        example.label = labels[0] if labels else NO_RELATION
        yield example
    what = "relations left out, whose ends overlap, are absent or lie beyond --pair-sentences"
    notes[what] += sum(len(stated[key]) for key in missed)


def _merge_by_extent(listed: Sequence[Span]) -> tuple[list[Span], list[tuple[str, ...]]]:
    """Return one span for each extent, with all its ids, and the types of each."""
    by_extent: dict[Extent, list[Span]] = defaultdict(list)
    for span in listed:
        if span.start < span.end:
            by_extent[span.start, span.end].append(span)
    spans = [
        Span(*extent, ids=dict.fromkeys(id for span in same for id in span.ids))
        for extent, same in by_extent.items()
    ]
    return spans, [tuple(dict.fromkeys(span.label for span in same)) for same in by_extent.values()]


def _relation_spans(document: Example) -> list[Span]:
    """Return the spans that relations join. Prodigy also relates words that are not annotated."""
    return [end for _, *ends in document.relations for end in ends if isinstance(end, Span)]


def _end_key(end: Span | str) -> object:
    return end if isinstance(end, str) else end[:2]
