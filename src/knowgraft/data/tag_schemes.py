"""Recognise the spellings of BIO tags, such as B-PER, PER-B and b_per, and normalise them."""

import re
from collections.abc import Callable, Collection

_USUAL = re.compile(r"(?P<place>[BIESLUM])-(?P<label>\S+)")
_OTHERS = [
    re.compile(r"(?P<place>[BIESLUM])_(?P<label>\S+)"),
    re.compile(r"(?P<label>\S+)[-_](?P<place>[BIESLUM])"),
    re.compile(r"(?P<place>[bieslum])[-_](?P<label>\S+)"),
    re.compile(r"(?P<label>\S+)[-_](?P<place>[bieslum])"),
]
OUTSIDE = ("O", "o")


def has_position(tag: str) -> bool:
    """Return whether a tag gives the token's position in its span, as B-PER and PER-B do."""
    return tag in ("B", "I") or any(form.fullmatch(tag) for form in (_USUAL, *_OTHERS))


def normalizer(sample: Collection[str]) -> Callable[[str], str]:
    """Return a function that rewrites a file's tags in the form B-PER and O.

    The whole sample must share one spelling, because a tag such as "e-mail" may be a bare label.
    """
    inside = {tag for tag in sample if tag not in (*OUTSIDE, "0")}
    form = next((form for form in (_USUAL, *_OTHERS) if all(map(form.fullmatch, inside))), None)
    outside: tuple[str, ...] = ()
    if "O" not in sample:
        outside = ("o", "0") if form and inside else ("o",)

    def normalize(tag: str) -> str:
        parts = form.fullmatch(tag) if form else None
        if parts is None:
            return "O" if tag in outside else tag
        usual = f"{parts['place']}-{parts['label']}"
        return usual.upper() if usual.islower() else usual[0].upper() + usual[1:]

    return normalize


def share_of_tags(cells: list[str]) -> float:
    """Return the share of a column's cells that are tags.

    Bare labels count as tags if the column has many O's and few distinct values.
    """
    outside = sum(cell in OUTSIDE for cell in cells)
    positioned = sum(map(has_position, cells))
    is_bare = outside >= 0.3 * len(cells) and len(set(cells)) <= max(5, len(cells) / 5)
    return 1.0 if is_bare and outside else (outside + positioned) / max(len(cells), 1)
