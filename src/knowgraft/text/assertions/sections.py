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
    r"|(?:(?<=\S\t)|(?<=\S\?)(?=\s))(?!\s{0,9}+\w{1,12}+(?: \w{1,12}+)?(?:[.,\t\r\n]|$)))\s*+"
)
_LINE_BREAK = re.compile(r"\n\s*+")
_LONGEST_WORD, _LONGEST_ACRONYM = 12, 5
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


class _Section(NamedTuple):
    """The part of a text that a heading governs."""

    cues: list[TextCue]
    layout: str
    """A heading on its own line opens a "block", one before text a "line", and a cue a "list"."""
    body: int
    """The offset at which the heading ends."""


_NO_SECTION = _Section([], "block", 0)


def readable(text: str) -> CleanText:
    """Remove a text's HTML, but keep its headings, list items and cells apart as Markdown does."""
    if "<" not in text:
        return without_markup(text)
    tags = _STRUCTURE_TAG.finditer(text)
    marked = CleanText(text).edited(
        (*tag.span(), "\n- " if tag[1] else "\n\n# " if tag[2] else "\t") for tag in tags
    )
    cleaned = without_markup(marked.text)
    return CleanText(cleaned.text, cleaned.maps + marked.maps)


def passages(text: str, lexicon: Lexicon) -> Iterator[Passage]:
    """Split a text into passages, which cover all of it."""
    section = _NO_SECTION
    for start, end in pairwise(sorted({0, len(text), *_borders(text, lexicon)})):
        if section.cues and _ends_section(section, text, start, end):
            section = _NO_SECTION
        if title := _TITLE.match(text, start, end):
            section = _section_under(title, lexicon) or section
        yield Passage(start, end, section.cues)
        is_free = section.layout == "list" or not section.cues
        if is_free and text[start:end].rstrip().endswith(":"):
            section = _Section(Sentence(text, start, end, lexicon).open_cues(), "list", end)


def _section_under(title: re.Match[str], lexicon: Lexicon) -> _Section | None:
    """Return the section that a passage's first words open, or None if they are no heading."""
    is_alone = title.end() == title.endpos
    if is_alone and title.end() == len(title.string):
        return None
    name = _DASH.split(title["title"])[0].rstrip(" \t\r*_=#")
    words, start = phrase_key(name), title.start("title")
    if words in lexicon.headings:
        cues = [(start, start + len(name), status) for status in lexicon.headings[words]]
        return _Section(cues, "block" if is_alone else "line", title.end())
    is_heading = _is_set_as_heading(title, is_alone) and lexicon.triggers.isdisjoint(words)
    return _NO_SECTION if is_heading else None


def _is_set_as_heading(title: re.Match[str], is_alone: bool) -> bool:
    """Tell whether words that no file lists look like a heading. "COPD" alone does not."""
    is_capitals = title["title"].isupper() and len(title["title"].strip()) > _LONGEST_ACRONYM
    if title["colon"]:
        return is_alone or is_capitals
    is_marked = title[0].lstrip().startswith(("#", "**"))
    return is_marked or (is_capitals and title[0][0].isalpha() and "." not in title[0])


def _ends_section(section: _Section, text: str, start: int, end: int) -> bool:
    """Tell whether the layout alone ends a section before a passage."""
    item = LINE_ITEM.match("\n" + text[start:end])
    kind = item.lastgroup if item else None
    if start == section.body or kind in ("bullet", "number"):
        return False
    before = text[max(0, start - SHORT_LINE) : start]
    line_breaks = before.count("\n", len(before.rstrip()))
    if section.layout == "line":
        return line_breaks > 0 or kind == "key"
    if section.layout == "list":  # Items need no bullets if they are short and are no sentences.
        line = text[start:end].rstrip()
        return line_breaks != 1 or len(line) > SHORT_LINE or line.endswith(".") or kind == "key"
    return line_breaks > 1


def _borders(text: str, lexicon: Lexicon) -> Iterator[int]:
    """Yield where passages begin. White space belongs to the passage before it."""
    for stop in _SENTENCE_END.finditer(text):
        if stop[0][0] != "." or not _is_abbreviation(text, *stop.span(), lexicon):
            yield stop.end()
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
