"""Splitting closed compounds, with a vocabulary's own words as the dictionary."""

import re
from collections.abc import Callable, Collection, Sequence

LINKING_LETTERS = {
    "de": ("s", "n", "en", "es", "e"),
    "nl": ("s", "en", "e"),
    **dict.fromkeys(["da", "no", "nb", "nn", "sv"], ("s", "e")),
    **dict.fromkeys(["fi", "et", "hu"], ()),
}
"""The languages that write compounds as one word, and what each may put between the parts."""
_SHORTEST_PART, _LONGEST_WORD = 4, 60
_SHORTEST_ALONE = 6
"""A known part must be this long if the other is unknown, as short ones occur by chance."""
_WITHOUT = re.compile(r"(?:frei|vrij|fri|l(?:oo?|ö|ø)[sz])(?:[aet]|e[mnrs])?$")


def denies_first_part(word: str, language: str) -> bool:
    """Recognise words such as "painless" and "schmerzfrei", which name no kind of pain."""
    if language == "en":
        return word.endswith(("less", "free"))
    return language in LINKING_LETTERS and _WITHOUT.search(word) is not None


def split_compounds(
    words: Sequence[str], language: str, known_among: Callable[[list[str]], Collection[str]]
) -> dict[int, tuple[str, str]]:
    """Return the two parts of each compound, by its position in `words`.

    `known_among` returns those of some words that the vocabulary has. The cut that leaves the most
    letters in known words wins: "linienbusfahrer" gives "linien" and "busfahrer".
    """
    if language not in LINKING_LETTERS:
        return {}
    cuts = [_cuts(word, LINKING_LETTERS[language]) for word in words]
    known = known_among(sorted({part for some in cuts for parts in some for part in parts}))

    def merit(parts: tuple[str, str]) -> tuple[int, int]:
        return sum(len(part) for part in parts if part in known), len(parts[1])

    best = {position: max(some, key=merit) for position, some in enumerate(cuts) if some}
    return {at: parts for at, parts in best.items() if merit(parts)[0] >= _SHORTEST_ALONE}


def _cuts(word: str, links: Sequence[str]) -> list[tuple[str, str]]:
    if len(word) > _LONGEST_WORD or not word.isalpha() or _WITHOUT.search(word):
        return []
    return [
        (word[: cut - len(link)], word[cut:])
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
        for link in ("", *links)
        if word.endswith(link, _SHORTEST_PART, cut)
    ]
