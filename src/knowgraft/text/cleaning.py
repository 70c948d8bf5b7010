"""Cleaning a text's markup and layout for linking, with a map back to the text as it was given."""

import html.entities
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from knowgraft.text.tokens import ALPHANUMERIC, Offsets

_BORDER = "\n\n"
"""A blank line is a token, so no name crosses it."""

_INLINE_TAGS = "a abbr b big bold code em font i italic mark s sc small span strong sub u wbr"
_BLOCK_TAGS = """
    article blockquote body caption dd div dl dt h1 h2 h3 h4 h5 h6 head hr html img li ol p pre
    section table tbody td th thead title tr ul
"""
_TAG_TEXTS = (
    dict.fromkeys(_INLINE_TAGS.split(), "")
    | dict.fromkeys(_BLOCK_TAGS.split(), _BORDER)
    | {"br": "\n", "sup": " ", "/sup": ""}  # a superscript is often a footnote's number
)
# An attribute needs a value, so that "a<b and c>d" holds no tag.
_ATTRIBUTE = r"""\s++[\w:-]++=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++)"""
_MARKUP = re.compile(
    rf"<(/?[A-Za-z]++[1-6]?)(?:{_ATTRIBUTE})*+\s*+/?>"
    r"|&(?:amp;)?(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
)

_KEY = r"[^\W\d_][^\s:：,.;]{0,24}+(?: [^\s:：,.;]{1,24}+){0,3} ?[:：](?!//)"
LINE_ITEM = re.compile(
    r"\n[^\S\n]*+(?:(?P<bullet>[-–—*+]\s|[•◦▪‣·●■□☐☑☒])|(?P<heading>#{1,6} )"
    rf"|(?P<number>\(?(?:\d{{1,3}}|[a-z])[.)] )|(?=[^\n:：]{{1,100}}+[:：])(?P<key>{_KEY})).*"
)
SHORT_LINE = 40
"""A line of fewer characters was not wrapped."""
_TAB = re.compile(r"\t(?<=\S\t)")
GAP_BEFORE_KEY = re.compile(rf"  (?=({_KEY}))")

_LINE_END_HYPHEN = r"(?<=[^\W_].)[^\S\n]*+\n[^\S\n]*+(?=([^\W_]++))"
_ASCII_HYPHEN = re.compile(f"-{_LINE_END_HYPHEN}")  # several times faster
_ANY_HYPHEN = re.compile(f"[-\u2010\u00ad]{_LINE_END_HYPHEN}")
_CONTEXT_CHARACTERS = 80
_CONTEXT_WORDS = 4

Test = Callable[[str], bool]
Edit = tuple[int, int, str]
"""The start and end of a span, and the text that replaces it."""


class _OffsetMap(NamedTuple):
    """The spans of some edits, in the edited text and in the original."""

    starts: list[int]
    ends: list[int]
    originals: list[Offsets]

    def original_span(self, start: int, end: int) -> Offsets:
        """Map a span back. One that begins or ends inside a replacement takes in all of it."""
        before = bisect_right(self.ends, start)
        if before:
            start += self.originals[before - 1][1] - self.ends[before - 1]
        if before < len(self.originals):
            start = min(start, self.originals[before][0])
        if begun := bisect_left(self.starts, end):
            end = self.originals[begun - 1][1] + max(0, end - self.ends[begun - 1])
        return start, end


class CleanText(NamedTuple):
    """An edited text. `maps` lead back to the original, and are empty if nothing was changed."""

    text: str
    maps: tuple[_OffsetMap, ...] = ()

    def original_span(self, start: int, end: int) -> Offsets:
        """Return where a span of this text stands in the text as it was given."""
        for offsets in self.maps:
            start, end = offsets.original_span(start, end)
        return start, end

    @property
    def edited_spans(self) -> list[Offsets]:
        """The spans of this text that the last call of `edited` wrote."""
        return [*zip(self.maps[0].starts, self.maps[0].ends, strict=True)] if self.maps else []

    def edited(self, edits: Iterable[Edit]) -> "CleanText":
        """Apply edits that are in order and do not overlap."""
        offsets = _OffsetMap([], [], [])
        pieces: list[str] = []
        done = length = 0
        for start, end, new in edits:
            pieces += self.text[done:start], new
            length += start - done + len(new)
            offsets.starts.append(length - len(new))
            offsets.ends.append(length)
            offsets.originals.append((start, end))
            done = end
        if not pieces:
            return self
        return CleanText("".join([*pieces, self.text[done:]]), (offsets, *self.maps))


def is_plain(text: str) -> bool:
    """Tell quickly that `clean` has nothing to do."""
    has_markup = (">" in text and "<" in text) or "&" in text
    return not (has_markup or "\n" in text or "\t" in text or (":" in text and "  " in text))


def clean(text: str, begins_name: Test, is_word: Test) -> CleanText:
    """Remove HTML, end each list item, form field and table cell, and join broken words.

    `begins_name` and `is_word` tell what the graph and the dictionary know, which decides
    whether a hyphen at the end of a line belongs to the word.
    """
    cleaned = without_markup(text)
    if "\n" in cleaned.text:
        cleaned = cleaned.edited((at, at, "\n") for at in sorted(line_borders(cleaned.text)))
        cleaned = cleaned.edited(_hyphen_edits(cleaned.text, begins_name, is_word))
    if "\t" in cleaned.text:
        cleaned = cleaned.edited((*tab.span(), _BORDER) for tab in _TAB.finditer(cleaned.text))
    if ":" in cleaned.text and "  " in cleaned.text:
        gaps = GAP_BEFORE_KEY.finditer(cleaned.text)
        cleaned = cleaned.edited((*gap.span(), _BORDER) for gap in gaps if gap[1][0].isupper())
    return cleaned


def without_markup(text: str) -> CleanText:
    """Decode a text's HTML entities, and remove its HTML tags."""
    if ">" not in text and "&" not in text:
        return CleanText(text)
    return CleanText(text).edited(_markup_edits(text))


def _markup_edits(text: str) -> Iterator[Edit]:
    for match in _MARKUP.finditer(text):
        if tag := match[1]:
            new = _TAG_TEXTS.get(tag.lower(), _TAG_TEXTS.get(tag.lower().lstrip("/")))
        elif match[2].startswith("#"):
            new = html.unescape(f"&{match[2]};")
        else:
            new = html.entities.html5.get(f"{match[2]};")
        if new is not None:
            yield *match.span(), new


def line_borders(text: str) -> set[int]:
    """Return the starts of the lines that do not continue the line before them."""
    # The pattern is fast as it begins with a line break. Its start is then the line's in `text`.
    lines = list(LINE_ITEM.finditer("\n" + text))
    # One number alone may end a wrapped sentence: "diabetes type\n2. She ..."
    is_numbered = sum(line.lastgroup == "number" for line in lines) > 1
    borders, after_item = set(), -1
    for line in lines:
        start, kind = line.start(), line.lastgroup
        if kind == "number" and not is_numbered:
            continue
        # Wrapped prose has colons too, so a key in lower case counts only among other fields.
        is_doubtful = kind == "key" and not line["key"][0].isupper() and 0 < start != after_item
        after_item = line.end()
        if is_doubtful:
            continue
        if not _is_broken_word(text, start):
            borders.add(start)
        is_complete = len(line[0]) <= SHORT_LINE and text[after_item : after_item + 1].isupper()
        if kind == "heading" or is_complete:
            borders.add(after_item)
    return {at for at in borders if 1 < at < len(text) and text[at - 2] != "\n"}


def _is_broken_word(text: str, start: int) -> bool:
    return text[start].islower() and text.endswith(("-\n", "-\r\n"), 0, start)


def _hyphen_edits(text: str, begins_name: Test, is_word: Test) -> Iterator[Edit]:
    for match in (_ASCII_HYPHEN if text.isascii() else _ANY_HYPHEN).finditer(text):
        hyphen = match.start()
        words = ALPHANUMERIC.findall(text, max(0, hyphen - _CONTEXT_CHARACTERS), hyphen)
        is_split = text[hyphen] == "\u00ad" or _is_one_word(words, match[1], begins_name, is_word)
        yield hyphen if is_split else hyphen + 1, match.end(), ""


def _is_one_word(before: list[str], right: str, begins_name: Test, is_word: Test) -> bool:
    """Tell "hyper-tension", whose hyphen only breaks the line, from "beta-blocker"."""
    left = before[-1]
    if not (left + right).isalpha() or left[-1].isupper() != right[0].isupper():
        return False
    for count in range(_CONTEXT_WORDS, 0, -1):
        phrase = " ".join(before[-count:])
        if begins_name(phrase + right):
            return True
        if begins_name(f"{phrase} {right}"):
            return False
    return is_word(left + right) or not (is_word(left) and is_word(right))
