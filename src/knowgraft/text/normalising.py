"""Normalising a word: its Unicode form, its case and its accents."""

import re

from knowgraft._support.unicode import normalized

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\ufe0f"))


def normal(word: str) -> str:
    if word.isascii():
        return word
    word = word.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
    return normalized("NFKC", word).translate(_INVISIBLE) or word


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    # Case folding leaves a combining dot behind on the Turkish capital İ.
    return normal(word).casefold().replace("i\u0307", "i").replace("’", "'")


def unaccented(text: str) -> str:
    bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", normalized("NFD", text))
    return normalized("NFC", bare)
