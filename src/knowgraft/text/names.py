"""How names are cut into words and turned into look-up keys. Text is cut by the same rules."""

import re
from collections.abc import Iterator

import regex

from knowgraft._support.unicode import normalized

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
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_LONG_WORD = re.compile("[A-Za-z]{6}")
_QUALIFIER = re.compile(r"(?<!\s)\s+\([^()]*\)$")
SIMPLE = re.compile(r"[A-Za-z][a-z]*(?: [A-Za-z][a-z]*| [0-9]+)*")
"""Most names. The key of such a name is its lower case."""
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\ufe0f"))
_SKIPPED_SIGNS = frozenset(',.:;()[]"!?&®™')


def words(text: str) -> Iterator[re.Match[str]]:
    """The words, numbers and signs of a text. Skip matches whose group 1 is None."""
    return (_ASCII_WORD if text.isascii() else _WORD).finditer(text)


def inside_word(text: str, position: int) -> bool:
    """Whether a cut here would split a run of letters and digits, as in "40|x"."""
    return _INSIDE_WORD.match(text, position) is not None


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


def key(name: str) -> str:
    """The case-blind key of a name: "Halden-40's" gives "halden 40"."""
    return " ".join(map(fold, _parts(name)))


def masked_key(name: str) -> str:
    """The key of a name as vector files write it: 1040 is ####."""
    return key(re.sub(r"\d\d+", lambda digits: "#" * len(digits[0]), name))


def is_acronym(name: str) -> bool:
    """Whether a name is short and in capitals, and so could be mistaken for an ordinary word."""
    if _LONG_WORD.search(name):
        return False
    capitals, small = sum(map(str.isupper, name)), sum(map(str.islower, name))
    return capitals >= 2 and small < capitals and capitals + small <= 5 and not _has_digit(name)


def name_keys(name: str, *, acronyms: bool = True) -> list[str]:
    """The keys under which a name is found: its own, then those of looser spellings."""
    if SIMPLE.fullmatch(name):
        own = name.lower()
        return [own, own.replace(" ", "")] if _is_compound(own.split()) else [own]
    if acronyms and is_acronym(name):
        parts = _parts(name)
        letters = "".join(filter(str.isalpha, map(normal, parts)))
        return list(dict.fromkeys([" ".join(map(normal, parts)), letters]))
    spellings = [name, _CAMEL.sub(" ", name), _QUALIFIER.sub("", name)]
    if ", " in name:  # catalogue order: "Neoplasms, Breast"
        first, *rest = name.split(", ")
        spellings += [" ".join([*rest[::-1], first]), " ".join([*rest, first])]
    keys = []
    for spelling in dict.fromkeys(spellings):
        if acronyms and is_acronym(spelling):
            keys += name_keys(spelling)
            continue
        parts = _parts(spelling)
        folded = [*map(str.lower if spelling.isascii() else fold, parts)]
        bare = [own for part, own in zip(parts, folded, strict=True) if part not in _SKIPPED_SIGNS]
        keys += [" ".join(folded), " ".join(bare)]
        if _is_compound(bare):
            keys.append("".join(bare))
    if not name.isascii():
        keys += [unaccented(found) for found in keys]
    return [found for found in dict.fromkeys(keys) if found]


def _parts(name: str) -> list[str]:
    """As `words`, without their places."""
    return [word for word, _ in (_ASCII_WORD if name.isascii() else _WORD).findall(name) if word]


def _is_compound(parts: list[str]) -> bool:
    """Two words that people also write as one: "ice cream", but not "a part" or "so on"."""
    return len(parts) == 2 and all(map(str.isalpha, parts)) and len(parts[0] + parts[1]) > 5


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def readable(identifier: str) -> str:
    """A label for an entity that has only an identifier."""
    if "/" in identifier and re.match(r"<?\w+://|/", identifier):
        identifier = re.split(r"[/#]", identifier.strip("<>").rstrip("/#"))[-1]
    if "." in identifier:
        identifier = re.sub(r"\.[nvasr]\.\d\d$", "", identifier)
    return identifier.replace("_", " ").strip()
