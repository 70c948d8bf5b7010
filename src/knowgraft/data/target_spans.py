"""Locate the spans that a typing or relation example is about, by tags, offsets or words."""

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
"""The names of an example's spans, for each task that has any."""
_TAG = re.compile(r"(?i)<(/?)e([12]?)>|\[(/?)e([12])\]")
_END_MEANINGS = {True: "the span's last", False: "the one after the span's last"}
_DIRECTION = re.compile(r"(?i)\s*\(\s*e([12])\s*,\s*e[12]\s*\)$")


def undirected(label: str) -> str:
    """Return a SemEval label without its direction: Cause-Effect for Cause-Effect(e2,e1)."""
    return _DIRECTION.sub("", label)


def is_backwards(label: str) -> bool:
    return (direction := _DIRECTION.search(label)) is not None and direction[1] == "2"


def has_tags(text: str) -> bool:
    return _TAG.search(text) is not None


def has_closing_tag(text: str) -> bool:
    return bool(_closed_brackets(text))


def without_tags(text: str) -> str:
    """Return the text without its tags.

    A kind of bracket that closes no span, as in "estradiol [E2]", is part of the text.
    """
    return _remove_tags(text, _closed_brackets(text))


def _closed_brackets(text: str) -> set[str]:
    return {tag[0][0] for tag in _TAG.finditer(text) if tag[1] or tag[3]}


def _remove_tags(text: str, brackets: set[str]) -> str:
    return _TAG.sub(lambda tag: "" if tag[0][0] in brackets else tag[0], text)


def require_tags(text: str, roles: Sequence[str], where: str) -> tuple[str, tuple[Extent, ...]]:
    """Parse the tags of a text whose spans are given in no other way, or say how to give them."""
    if has_tags(text):
        return parse_tags(text, len(roles), where)
    tags = " and ".join(f"<e{n}>...</e{n}>" for n in range(1, len(roles) + 1))
    raise KnowgraftError(
        f"{where}: nothing says which words the {' and the '.join(roles)} "
        f"{'are' if roles[1:] else 'is'}. Put {tags} in the text, or give "
        f"{' and '.join(roles)} as columns (see --span-column)."
    )


def parse_tags(text: str, count: int, where: str) -> tuple[str, tuple[Extent, ...]]:
    """Return the text without its tags, and the spans that <e1> and <e2> enclosed."""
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
    bare, places = _remove_tags(text, brackets), []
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
    """Return the example's text with its spans in tags."""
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
    """Find the one occurrence of a mention. Whole words are preferred, and then the same case."""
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
    """Check a span that is given by character offsets, and repair it if possible."""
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
    """Return the character offsets of a span of tokens, which are joined by spaces.

    If the quote shows that the end was counted the other way, the end is repaired.
    """
    text, place = " ".join(words), _token_extent(words, start, end, inclusive)
    if place and (not quote or _comparable(text[slice(*place)]) == _comparable(quote)):
        return place
    other = _token_extent(words, start, end, not inclusive)
    if quote and other and _comparable(text[slice(*other)]) == _comparable(quote):
        notes[f"spans repaired (the end was {_END_MEANINGS[not inclusive]} token)"] += 1
        return other
    found = "is empty or outside the text"
    if place:
        found = f"holds {text[slice(*place)]!r}, not {quote!r}"
    raise KnowgraftError(
        f"{where}: the span from token {start} to {end} {found}. Count the text's "
        f"{len(words):,} tokens from 0, and give as the end {_END_MEANINGS[inclusive]}."
    )


def _token_extent(words: Sequence[str], start: Any, end: Any, inclusive: bool) -> Extent | None:
    first, last = as_number(start), as_number(end)
    if first is None or last is None or not 0 <= first < last + inclusive <= len(words):
        return None
    starts = spans.token_starts(words)
    place = spans.trimmed(" ".join(words), starts[int(first)], starts[int(last) + inclusive] - 1)
    return place if place[0] < place[1] else None


def _comparable(text: str) -> str:
    return "".join(normalized("NFKC", text).casefold().split())


def ensure_marked(example: Example, count: int) -> Example:
    """Return the example with `marked` set, from the tags in its text if need be."""
    if not example.marked and len(example.texts) == 1:
        text, marked = parse_tags(example.texts[0], count, _where(example))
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
