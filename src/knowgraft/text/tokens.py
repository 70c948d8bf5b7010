"""Splitting text into words, numbers and signs. Names and texts are split by the same rules."""

import re
from collections.abc import Iterator

import regex

Offsets = tuple[int, int]
"""The start and the exclusive end of a span, in code points."""

ALPHANUMERIC = re.compile(r"[^\W_]+")
"""A run of letters and digits, for code that needs no full tokenizer."""

# Scripts that put no space between words, or (Hangul) none before particles.
_SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[[\p{{L}}\p{{M}}\u00ad\u200c]--[{_SPACELESS}\ufe0f\u20e3]]"
_DASHES = r"\-\u2010-\u2013\u2212"
_SOFT = rf"\s_/'’ʼ\u200b{_DASHES}"

# Group 1 is a word, a number, a paragraph break or a sign. Group 2 is a hyphen that ties it to
# the next word. A possessive matches with both empty, and soft separators do not match at all.
_WORD = regex.compile(
    rf"(?V1)(?<=\w ?)['’] ?[sS]\b|({_LETTER}+(?:['’]t\b)?|\d+(?:[.,]\d+)*|\n\s*\n|(?![{_SOFT}])\X)"
    rf"([{_DASHES}](?={_LETTER}))?"
)
_ASCII_WORD = re.compile(
    r"(?a)(?:(?<=\w)|(?<=\w ))' ?[sS]\b"
    r"|([A-Za-z]+(?:'t\b)?|\d+(?:[.,]\d+)*|\n\s*\n|[^\s\x1c-\x1f_/'-])(-(?=[A-Za-z]))?"
)
_INSIDE_WORD = regex.compile(rf"(?V1)(?<={_LETTER}|\d)(?:{_LETTER}|\d)")


def tokenize(text: str) -> Iterator[re.Match[str]]:
    """Find the words, numbers and signs of a text. Skip the matches whose group 1 is None."""
    return (_ASCII_WORD if text.isascii() else _WORD).finditer(text)


def inside_word(text: str, position: int) -> bool:
    """Tell whether a cut here would split a run of letters and digits, as in "40|x"."""
    if not 0 < position < len(text):
        return False
    around = text[position - 1 : position + 1]
    if around.isascii():
        return around.isalnum()
    return _INSIDE_WORD.match(text, position) is not None


def is_shouted(text: str) -> bool:
    """Tell whether a text is several words all in capitals, so that "AS" in it is "as"."""
    return text.isupper() and len(text.split(maxsplit=2)) > 2


def split_words(name: str) -> list[str]:
    """Return the same tokens as `tokenize`, as strings."""
    return [word for word, _ in (_ASCII_WORD if name.isascii() else _WORD).findall(name) if word]
