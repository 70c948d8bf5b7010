"""The words of a graph that a misspelt word may stand for."""

import itertools
from collections.abc import Iterable

import marisa_trie

_SHORTEST = 5
_LONGEST = 40
_TWO_SLIPS_FROM = 10
_MOST_COMPARED = 2000
_MOST_CORRECTIONS = 3
# A slip's worth of letters that turns a word into its opposite.
_OPPOSITES = [
    "hyper hypo",
    "micro macro",
    "inter intra",
    "endo ecto exo",
    "ab ad",
    "in ex",
    "sub sup",
]
_NEGATIONS = ("a", "an", "un", "in", "im", "ir", "de")


def index(words: Iterable[str]) -> marisa_trie.Trie:
    """Each word by its length and its beginning, and by its length and its end."""
    usable = (w for w in words if _SHORTEST - 1 <= len(w) <= _LONGEST and w.isalpha())
    return marisa_trie.Trie(
        key for word in usable for key in (f"{len(word)}>{word}", f"{len(word)}<{word[::-1]}")
    )


def has(word: str, spellings: marisa_trie.Trie) -> bool:
    return f"{len(word)}>{word}" in spellings


def corrections(word: str, spellings: marisa_trie.Trie, most: int) -> list[tuple[str, int]]:
    """The nearest words, with how many letters are wrong, missing, extra or transposed."""
    if not (_SHORTEST <= len(word) <= _LONGEST and word.isalpha()):
        return []
    import rapidfuzz  # slow to import

    slips = most if len(word) >= _TWO_SLIPS_FROM else 1
    alike = _alike(word, slips, spellings)
    distance = rapidfuzz.distance.OSA.distance
    close = rapidfuzz.process.extract(word, alike, scorer=distance, score_cutoff=slips, limit=None)
    near = sorted({(count, other) for other, count, _ in close if not are_opposites(word, other)})
    return [(other, count) for count, other in near[:_MOST_CORRECTIONS] if count == near[0][0]]


def _alike(word: str, slips: int, spellings: marisa_trie.Trie) -> list[str]:
    """One slip leaves a word's beginning or its end whole, and two nearly always do."""
    kept, found = min((len(word) - 1) // 2, 4), []
    for length in range(len(word) - slips, len(word) + slips + 1):
        beginning = spellings.iterkeys(f"{length}>{word[:kept]}")
        found += [key[-length:] for key in itertools.islice(beginning, _MOST_COMPARED)]
        ending = spellings.iterkeys(f"{length}<{word[::-1][:kept]}")
        found += [key[:~length:-1] for key in itertools.islice(ending, _MOST_COMPARED)]
    return found


def are_opposites(word: str, other: str) -> bool:
    shorter, longer = sorted([word, other], key=len)
    if longer.endswith(shorter) and longer.removesuffix(shorter) in _NEGATIONS:
        return True
    return any(
        word.startswith(one) and other.startswith(another)
        for group in _OPPOSITES
        for one, another in itertools.permutations(group.split(), 2)
    )
