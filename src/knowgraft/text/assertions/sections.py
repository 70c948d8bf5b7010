"""Splitting a text into sentences, and finding the heading that each stands under."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from knowgraft.text.assertions.cues import Lexicon, phrase_key, word_key
from knowgraft.text.assertions.scopes import Sentence, TextCue
from knowgraft.text.cleaning import (
    GAP_BEFORE_KEY,
    LINE_ITEM,
    SHORT_LINE,
    CleanText,
    line_borders,
    without_markup,
)

_STRUCTURE_TAG = re.compile(r"(?i)<(?:(li)|(h)[1-6]|/t[dh]>\s*+<t[dh])(?:\s[^<>]*+)?>")
# The field before a question mark or a tab stays with a short answer: "Fever? No."
_SENTENCE_END = re.compile(
    r"[.!?\t。！？](?:(?<=[.!])[\"'”’)]?(?=\s|[A-Z][a-z])|(?<=[。！？])"
    r"|(?:(?<=\S\t)|(?<=\S\?)(?=\s))(?!\s{0,9}+\w{1,12}+(?: \w{1,12}+)?(?:[.,\t\r\n]|$)))"
)
_LINE_BREAK = re.compile(r"\n\s*+")
_SPACE = re.compile(r"\s*+")
_LONGEST_WORD = 12
_WRAPPED_LINE = range(60, 101)
"""The lengths at which a line is taken to be wrapped, even if a capital begins the next one."""
_TITLE = re.compile(
    r"[\s#*_=\d.)]{0,20}+(?P<title>[^\W\d_][^:：\n.]{1,60}+)(?:(?P<colon>[:：])|\.?\s*+$)[\s*_]*+"
)
_DASH = re.compile(" [-–—] ")


class Passage(NamedTuple):
    """A sentence, a list item or a form's field, with the cues of the heading above it."""

    start: int
    end: int
    heading: list[TextCue]


def readable(text: str) -> CleanText:
    """Remove a text's HTML, but keep its headings, list items and cells apart as Markdown does."""
    tags = _STRUCTURE_TAG.finditer(text) if "<" in text else ()
    marked = CleanText(text).edited(
        (*tag.span(), "\n- " if tag[1] else "\n\n# " if tag[2] else "\t") for tag in tags
    )
    cleaned = without_markup(marked.text)
    return CleanText(cleaned.text, cleaned.maps + marked.maps)


def passages(text: str, lexicon: Lexicon) -> Iterator[Passage]:
    """Split a text into passages, which cover all of it."""
    heading: list[TextCue] = []
    is_inline = is_list = is_new = False
    for start, end in pairwise(sorted({0, len(text), *_borders(text, lexicon)})):
        item = LINE_ITEM.match("\n" + text[start:end]) if heading else None
        kind = item and item.lastgroup
        is_item = kind in ("bullet", "number")
        if heading and not (is_item or is_new):
            is_field = kind == "key" and is_inline and text[start - 1].isspace()
            if is_list or is_field or _follows_blank_line(text, start):
                heading = []
        is_new = False
        title = _TITLE.match(text, start, end)
        if title and (cues := _heading_cues(text, title, lexicon)) is not None:
            is_new = title.end() == end
            heading, is_inline, is_list = cues, not is_new, False
        yield Passage(start, end, heading)
        if (is_list or not heading) and text[start:end].rstrip().endswith(":"):
            heading = Sentence(text, start, end, lexicon).open_cues()
            is_list = is_new = True


def _heading_cues(text: str, title: re.Match[str], lexicon: Lexicon) -> list[TextCue] | None:
    """Return the cues of a heading, which may be none, or None if this is no heading."""
    name = _DASH.split(title["title"])[0].rstrip(" \t\r*_=#")
    start = title.start("title")
    statuses = lexicon.headings.get(phrase_key(name))
    if statuses is not None:
        return [(start, start + len(name), status) for status in statuses]
    if lexicon.triggers.isdisjoint(phrase_key(name)) and _is_title(text, title):
        return []
    return None


def _is_title(text: str, title: re.Match[str] | None) -> bool:
    """Tell whether words that no file lists are set as a heading. "COPD" alone is not one."""
    if title is None:
        return False
    is_alone = title.end() == title.endpos
    is_capitals = title["title"].isupper() and len(title["title"].strip()) > 5
    if title["colon"]:
        return is_alone or is_capitals
    is_marked = title[0].lstrip().startswith(("#", "**"))
    return is_marked or (is_capitals and title[0][0].isalpha() and "." not in title[0])


def _follows_blank_line(text: str, start: int) -> bool:
    before = text[max(0, start - SHORT_LINE) : start]
    return before.count("\n", len(before.rstrip())) > 1


def _borders(text: str, lexicon: Lexicon) -> Iterator[int]:
    """Yield where passages begin. White space belongs to the passage before it."""
    for stop in _SENTENCE_END.finditer(text):
        after = _SPACE.match(text, stop.end()).end()  # type: ignore[union-attr]
        if stop[0] != "." or not _is_abbreviation(text, stop.start(), after, lexicon):
            yield after
    if "\n" in text:
        items, line_start = line_borders(text), 0
        for gap in _LINE_BREAK.finditer(text):
            line = text[line_start : gap.start()].rstrip()
            line_start = gap.end()
            is_item = gap.start() + 1 in items or gap[0].count("\n") > 1
            if is_item or not _is_wrapped(line, text[gap.end() : gap.end() + 1], lexicon):
                yield gap.end()
    if ":" in text and "  " in text:
        yield from (gap.end() for gap in GAP_BEFORE_KEY.finditer(text) if gap[1][0].isupper())


def _is_abbreviation(text: str, stop: int, after: int, lexicon: Lexicon) -> bool:
    """Tell whether a full stop ends an abbreviation, or the number of a list item."""
    word = text[max(0, stop - _LONGEST_WORD) : stop].rpartition(" ")[2].rpartition(".")[2]
    if word.rpartition("\n")[2].isdigit():
        before = text[max(0, stop - _LONGEST_WORD) : stop].rstrip("0123456789").rstrip(" ")
        return not before or before[-1] in "\n:."
    word = word.lstrip("(").lower()
    is_initial = len(word) == 1 and not text[after : after + 1].isupper()
    return is_initial or word in lexicon.words["abbreviations"]


def _is_wrapped(line: str, following: str, lexicon: Lexicon) -> bool:
    """Tell whether a line's sentence goes on in the next line, which begins with `following`."""
    last = line.rpartition(" ")[2]
    if not last or last.endswith(":") or line.endswith(f": {last}"):
        return False
    if last.endswith((",", "-")) or (last.islower() and word_key(last) in lexicon.stop_words):
        return True
    return len(line) in _WRAPPED_LINE if following.isupper() else len(line) > SHORT_LINE
