"""The keys under which a graph stores its names. Stored graphs depend on these rules."""

import re

from knowgraft.text.cleaning import without_markup
from knowgraft.text.normalising import fold, normal, unaccented
from knowgraft.text.tokens import split_words

_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_LONG_WORD = re.compile("[A-Za-z]{6}")
_QUALIFIER = re.compile(r"(?<!\s)\s+\([^()]*\)$")
SIMPLE = re.compile(r"[A-Za-z][a-z]*(?: [A-Za-z][a-z]*| [0-9]+)*")
"""Most names match this pattern. The key of such a name is its lower case."""
_SKIPPED_SIGNS = frozenset(',.:;()[]"!?&®™')
_KEPT_SIGNS = frozenset("+#")  # C++ and C# are not C
_ASCII_WORD = re.compile(r"[a-z]+|\d+(?:[.,]\d+)*|[+#]")
_LONGEST_CODE = 6


def key(name: str) -> str:
    """Return the key of a name, which has no case: "Halden-40's" gives "halden 40"."""
    return " ".join(map(fold, split_words(name)))


def key_words(name: str) -> list[str]:
    """Return the words and numbers of a name's key. The only signs that are kept are + and #."""
    if name.isascii() and "'" not in name:  # most names, at a fraction of the cost
        return _ASCII_WORD.findall(name.lower())
    return [word for word in key(name).split() if word[0].isalnum() or word in _KEPT_SIGNS]


def masked_key(name: str) -> str:
    """Return the key of a name as vector files write it: 1040 is ####."""
    return key(re.sub(r"\d\d+", lambda digits: "#" * len(digits[0]), name))


def is_acronym(name: str) -> bool:
    """Tell whether a name is short and in capitals, so that its case tells it from a word."""
    if name.islower() or _LONG_WORD.search(name):
        return False
    capitals, small = sum(map(str.isupper, name)), sum(map(str.islower, name))
    return capitals >= 2 and small < capitals and capitals + small <= 5 and not _has_digit(name)


def looks_like_code(text: str) -> bool:
    """Tell whether a text is one short word such as "WD", "vWD" or "Rb1"."""
    if len(text) > _LONGEST_CODE or " " in text:
        return False
    return any(character.isupper() or character.isdigit() for character in text[1:])


def name_keys(name: str, *, acronyms: bool = True) -> list[str]:
    """List the keys under which a name is found: its main key, and then looser spellings."""
    if SIMPLE.fullmatch(name):
        lower = name.lower()
        return [lower, lower.replace(" ", "")] if _is_compound(lower.split()) else [lower]
    if acronyms and is_acronym(name):
        parts = split_words(name)
        letters = "".join(filter(str.isalpha, map(normal, parts)))
        return list(dict.fromkeys([" ".join(map(normal, parts)), letters]))
    spellings = [name, _CAMEL.sub(" ", name), _QUALIFIER.sub("", name), without_markup(name).text]
    if ", " in name:  # catalogue order: "Neoplasms, Breast"
        first, *rest = name.split(", ")
        spellings += [" ".join([*rest[::-1], first]), " ".join([*rest, first])]
    keys = []
    for spelling in dict.fromkeys(spellings):
        if acronyms and is_acronym(spelling):
            keys += name_keys(spelling)
            continue
        parts = split_words(spelling)
        folded = [*map(str.lower if spelling.isascii() else fold, parts)]
        bare = [
            word for part, word in zip(parts, folded, strict=True) if part not in _SKIPPED_SIGNS
        ]
        keys += [" ".join(folded), " ".join(bare)]
        if _is_compound(bare):
            keys.append("".join(bare))
    if not name.isascii():
        keys += [unaccented(found) for found in keys]
    return [found for found in dict.fromkeys(keys) if found]


def _is_compound(parts: list[str]) -> bool:
    """Tell whether two words may be written as one: "ice cream", but not "a part" or "so on"."""
    return len(parts) == 2 and all(map(str.isalpha, parts)) and len(parts[0] + parts[1]) > 5


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def readable(identifier: str) -> str:
    """Make a label for an entity that has only an identifier."""
    if "/" in identifier and re.match(r"<?\w+://|/", identifier):
        identifier = re.split(r"[/#]", identifier.strip("<>").rstrip("/#"))[-1]
    if "." in identifier:
        identifier = re.sub(r"\.[nvasr]\.\d\d$", "", identifier)
    return identifier.replace("_", " ").strip()
