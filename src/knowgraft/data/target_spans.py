"""Finding the spans that an example is about: by tags, by offsets, or by their words."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_number
from knowgraft._support.unicode import normalized
from knowgraft.data import spans
from knowgraft.data.examples import Example
from knowgraft.text.tokens import inside_word

Extent = tuple[int, int]
ROLES = {"typing": ("mention",), "relation": ("head", "tail")}
"""The spans of each task that has any."""
_TAG = re.compile(r"(?i)<(/?)e([12]?)>|\[(/?)e([12])\]")
_ENDINGS = {True: "the span's last", False: "the one after the span's last"}
_DIRECTION = re.compile(r"(?i)\s*\(\s*e([12])\s*,\s*e[12]\s*\)$")


def undirected(label: str) -> str:
    """Cause-Effect, of SemEval's Cause-Effect(e2,e1)."""
    return _DIRECTION.sub("", label)


def is_backwards(label: str) -> bool:
    return (direction := _DIRECTION.search(label)) is not None and direction[1] == "2"


def has_tags(text: str) -> bool:
    return _TAG.search(text) is not None


def has_closing_tag(text: str) -> bool:
    return bool(_closed_brackets(text))


def without_tags(text: str) -> str:
    """A bracket of a kind that closes no span, as in "estradiol [E2]", is part of the text."""
    return _without(text, _closed_brackets(text))


def _closed_brackets(text: str) -> set[str]:
    return {tag[0][0] for tag in _TAG.finditer(text) if tag[1] or tag[3]}


def _without(text: str, brackets: set[str]) -> str:
    return _TAG.sub(lambda tag: "" if tag[0][0] in brackets else tag[0], text)


def untagged(text: str, count: int, where: str) -> tuple[str, tuple[Extent, ...]]:
    """The text without its tags, and the spans that <e1> and <e2> enclosed."""
    edges: dict[tuple[int, bool], int] = {}
    removed = 0
    usual = _example_of_tags(count)
    brackets = _closed_brackets(text) or {"<", "["}
    for tag in (tag for tag in _TAG.finditer(text) if tag[0][0] in brackets):
        number, closes = int(tag[2] or tag[4] or 1), bool(tag[1] or tag[3])
        if number > count:
            raise KnowgraftError(
                f"{where}: {tag[0]} marks a second span, but typing takes one. Remove it, or pass "
                "--task relation."
            )
        if (number, closes) in edges:
            raise KnowgraftError(f"{where}: {tag[0]} occurs twice. Mark each span once: {usual}.")
        if closes and (number, False) not in edges:
            raise KnowgraftError(f"{where}: {tag[0]} closes nothing. Put <e{number}> before it.")
        edges[number, closes] = tag.start() - removed
        removed += len(tag[0])
    bare, places = _without(text, brackets), []
    for number in range(1, count + 1):
        if (number, False) not in edges:
            raise KnowgraftError(f"{where}: the text has no <e{number}>. Write {usual}.")
        if (number, True) not in edges:
            raise KnowgraftError(
                f"{where}: <e{number}> is never closed. Put </e{number}> after its words."
            )
        start, end = spans.trimmed(bare, edges[number, False], edges[number, True])
        if start == end:
            raise KnowgraftError(f"{where}: <e{number}> encloses nothing. Write {usual}.")
        places.append((start, end))
    return bare, tuple(places)


def tagged(example: Example) -> str:
    """The example's text, with its spans in tags."""
    text = example.texts[0]
    tags = [
        (at, not slash, f"<{slash}e{number}>")
        for number, span in enumerate(example.marked, 1)
        for at, slash in zip(span, ("", "/"), strict=True)
    ]
    for at, _, tag in sorted(tags, reverse=True):
        text = text[:at] + tag + text[at:]
    return text


def by_words(text: str, words: str, role: str, where: str) -> Extent:
    """Where a mention stands. Whole words come first, and then the same letter case."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    found = [match.span(1) for match in re.finditer(f"(?i)(?=({pattern}))", text)]
    found = [span for span in found if not any(inside_word(text, at) for at in span)] or found
    found = [span for span in found if text[slice(*span)].split() == words.split()] or found
    if not found:
        raise KnowgraftError(
            f"{where}: the {role} {words!r} is not in the text. Spell it as the text does, or "
            f"give {role}_start and {role}_end."
        )
    if len(found) > 1:
        tag = "e2" if role == "tail" else "e1"
        raise KnowgraftError(
            f"{where}: the {role} {words!r} occurs {len(found)} times in the text. Say which with "
            f"{role}_start and {role}_end ({found[0][0]} and {found[0][1]} for the first), or "
            f"tag the spans in the text, as in <{tag}>{words}</{tag}>."
        )
    return found[0]


def by_characters(
    text: str, start: Any, end: Any, quote: str | None, where: str, notes: Counter[str]
) -> Extent:
    indent, first = len(text) - len(text.lstrip()), as_number(start)
    if quote and indent and first is not None and as_number(end) == first + len(quote):
        shifted = int(first) + indent  # the cell gained its space after the offsets were counted
        if text.startswith(quote, shifted) and not text.startswith(quote, int(first)):
            return shifted, shifted + len(quote)
    try:
        if quote:
            place = spans.locate(text, start, end, quote, where, notes)
        else:
            place = spans.locate_words(text, start, end, where, notes)
        if place[0] == place[1]:
            raise KnowgraftError(f"{where}: the span from {start} to {end} holds only spaces.")
    except KnowgraftError as error:
        raise KnowgraftError(
            f"{error} Count the text's {len(text):,} characters from 0, and give as the end the "
            "one after the span's last."
        ) from None
    return place


def by_tokens(
    words: Sequence[str],
    start: Any,
    end: Any,
    inclusive: bool,
    quote: str | None,
    where: str,
    notes: Counter[str],
) -> Extent:
    """The characters of some tokens, in the text that joins all of them with spaces.

    An end that is counted the other way is repaired, as the quote shows.
    """
    text, place = " ".join(words), _of_tokens(words, start, end, inclusive)
    if place and (not quote or _squeezed(text[slice(*place)]) == _squeezed(quote)):
        return place
    other = _of_tokens(words, start, end, not inclusive)
    if quote and other and _squeezed(text[slice(*other)]) == _squeezed(quote):
        notes[f"spans repaired (the end was {_ENDINGS[not inclusive]} token)"] += 1
        return other
    found = "is empty or outside the text"
    if place:
        found = f"holds {text[slice(*place)]!r}, not {quote!r}"
    raise KnowgraftError(
        f"{where}: the span from token {start} to {end} {found}. Count the text's "
        f"{len(words):,} tokens from 0, and give as the end {_ENDINGS[inclusive]}."
    )


def _of_tokens(words: Sequence[str], start: Any, end: Any, inclusive: bool) -> Extent | None:
    first, last = as_number(start), as_number(end)
    if first is None or last is None or not 0 <= first < last + inclusive <= len(words):
        return None
    starts = [0, *itertools.accumulate(len(word) + 1 for word in words)]
    place = spans.trimmed(" ".join(words), starts[int(first)], starts[int(last) + inclusive] - 1)
    return place if place[0] < place[1] else None


def _squeezed(text: str) -> str:
    return "".join(normalized("NFKC", text).casefold().split())


def with_marks(example: Example, count: int) -> Example:
    """An example that has its spans, or whose text has them as tags."""
    if not example.marked and len(example.texts) == 1:
        text, marked = untagged(example.texts[0], count, _where(example))
        example = replace(example, texts=(text,), marked=marked)
    check(example, count)
    return example


def check(example: Example, count: int) -> None:
    size = len(example.texts[0])
    fits = all(len(span) == 2 and 0 <= span[0] < span[1] <= size for span in example.marked)
    if len(example.marked) != count or not fits:
        raise KnowgraftError(
            f"{_where(example)}: expected `marked` to hold {count} (start, end) within the "
            f"text's {size:,} characters, not {example.marked!r}."
        )


def _where(example: Example) -> str:
    return example.where or f"example {example.id}"


def _example_of_tags(count: int) -> str:
    return "<e1>Ada</e1> was born in <e2>London</e2>" if count == 2 else "<e1>Ada</e1> wrote it"
