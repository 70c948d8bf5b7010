"""A random part of a corpus, as one text, so that memory does not grow with the corpus."""

import bisect
import heapq
import itertools
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from knowgraft.data.examples import Example
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate.linker import split_passages
from knowgraft.linking.rules import clean_text, with_current_text_rules
from knowgraft.text.cleaning import CleanText

MAX_CHARACTERS = 6_000_000
"""About a million words. A phrase that is too rare to recur in these is seldom worth deciding."""
_LEAST_CHARACTERS = 30
"""What a shorter passage counts for, as each takes some memory of its own."""
_BREAK = "\n\n"
_CONTEXT_CHARACTERS = 50


class Passage(NamedTuple):
    """An example's text, or a part of a very long one."""

    id: str | int
    segment: int
    origin: int
    """Where it starts in the example's text."""
    cleaned: CleanText

    @property
    def text(self) -> str:
        """The text without its markup."""
        return self.cleaned.text


class Occurrence(TypedDict):
    """A phrase in one of the input's texts, with the words around it."""

    id: str | int
    segment: int
    start: int
    end: int
    left: str
    text: str
    right: str


def passages_of(examples: Iterable[Example], graph: KnowledgeGraph) -> Iterator[Passage]:
    graph = with_current_text_rules(graph)
    for example in examples:
        for segment, text in enumerate(example.segments):
            for origin, part in split_passages(text):
                yield Passage(example.id, segment, origin, clean_text(part, graph))


class Sample:
    """Passages in the corpus's order. `text` joins them, and they begin at `starts`."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        chance, size = random.Random(0), 0
        kept: list[tuple[float, int, Passage]] = []
        self.is_whole = True
        least = 0.0  # a passage that draws less would already have been dropped
        for number, passage in enumerate(passages):
            if (draw := chance.random()) >= least and passage.text.strip():
                heapq.heappush(kept, (draw, number, passage))
                size += max(len(passage.text), _LEAST_CHARACTERS)
            while size > MAX_CHARACTERS:
                least, _, dropped = heapq.heappop(kept)
                size -= max(len(dropped.text), _LEAST_CHARACTERS)
                self.is_whole = False
        self.passages = [passage for _, _, passage in sorted(kept, key=lambda item: item[1])]
        self.text = _BREAK.join(passage.text for passage in self.passages)
        sizes = (len(passage.text) + len(_BREAK) for passage in self.passages)
        self.starts = [*itertools.accumulate(sizes, initial=0)][:-1]

    def occurrence(self, start: int, end: int) -> Occurrence:
        """Describe a span of `text` by the input's own id and offsets."""
        number = bisect.bisect_right(self.starts, start) - 1
        id, segment, origin, cleaned = self.passages[number]
        text = cleaned.text
        start, end = start - self.starts[number], end - self.starts[number]
        left = text[max(0, start - _CONTEXT_CHARACTERS) : start]
        right = text[end : end + _CONTEXT_CHARACTERS]
        if start > len(left):
            left = "…" + left[left.find(" ") + 1 :]
        if end + len(right) < len(text):
            right = (right.rpartition(" ")[0] or right) + "…"
        first, last = cleaned.original_span(start, end)
        return {
            "id": id,
            "segment": segment,
            "start": origin + first,
            "end": origin + last,
            "left": left,
            "text": text[start:end],
            "right": right,
        }
