"""The hierarchy that a classification's codes imply: 01.11 is below 01.1, which is below 01."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

_PADDED = re.compile(r"((?:\d\d){3,})(-\d)?")
"""A code that zeros fill to a fixed length, perhaps with a check digit, as in 03110000-5."""
_RANGE = re.compile(r"([A-Z]?\d+)[-–]([A-Z]?\d+)")
_MOST_CODES = 0.75
_DENSE, _DENSE_IF_MANY = 0.6, 0.15
"""Numbers are serial if they fill this share of their range: the second, for over 100 of them."""


def implied_parents(codes: Iterable[str]) -> dict[str, str]:
    """Map codes to their parents, or return nothing if they may be mere serial numbers.

    A parent's code begins its children's, and they follow it directly, as in a printed list. That
    must hold for most of the codes that are longer than the shortest.
    """
    listed = list(dict.fromkeys(codes))
    stems = dict(zip(listed, _stems(listed), strict=True))
    parents = {} if _count_past_nine(stems) else _by_order(stems)
    for code in listed:  # 2.10 is below 2 in any order
        if (above := code.rpartition(".")[0]) in stems:
            parents.setdefault(code, above)
    lengths = [len(stem) for stem in stems.values() if re.search(r"\d", stem)]
    shortest = min(lengths, default=0)
    longer = sum(length > shortest for length in lengths)
    # Any number may begin with a round one, so a parent that is levels away is no evidence.
    near = sum(
        stems[parent] == parent or len(stems[code]) - len(stems[parent]) <= 2
        for code, parent in parents.items()
    )
    if not longer or near < max(2, _MOST_CODES * longer) or _are_serial(listed, parents):
        return {}
    return _by_section(listed) | parents


def parents_by_depth(rows: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Map ids to their parents, if the rows' depths run as a printed outline's do.

    That is, they start at the top, go down one level at a time to a third, and come back up.
    """
    if not rows or not all(re.fullmatch(r"[0-9]{1,2}", depth) for _, depth in rows):
        return {}
    depths = [int(depth) - int(rows[0][1]) for _, depth in rows]
    steps = [after - before for before, after in pairwise(depths)]
    if min(depths) < 0 or max(depths) < 2 or max(steps) > 1 or min(steps) >= 0:
        return {}
    parents, above = {}, list[str]()
    for (id, _), depth in zip(rows, depths, strict=True):
        above = [*above[:depth], id]
        if depth and above[-2] != id:
            parents[id] = above[-2]
    return parents


def _stems(codes: Sequence[str]) -> list[str]:
    """Return the part of each code that its children share."""
    padded = [match for code in codes if (match := _PADDED.fullmatch(code))]
    if len(padded) < len(codes) or len(set(map(len, codes))) > 1:
        return [code.rstrip(".-") for code in codes]
    # Levels take two digits each, but only one in the procurement codes that have a check digit.
    return [m[1][:2] + re.sub("0+$" if m[2] else "(00)+$", "", m[1][2:]) for m in padded]


def _count_past_nine(codes: Collection[str]) -> bool:
    """Recognise the numbers of an outline, in which 2.10 follows 2.9 and is not below 2.1."""
    return any(
        all(f"{code}.{number}" in codes for number in range(1, 11))
        and (f"{code}.20" not in codes or f"{code}.19" in codes)
        for code in codes
        if code[:1].isdigit()
    )


def _by_order(stems: dict[str, str]) -> dict[str, str]:
    parents: dict[str, str] = {}
    above: list[str] = []
    for code, stem in stems.items():
        while above and not _contains(stems[above[-1]], stem):
            above.pop()
        if above:
            parents[code] = above[-1]
        above.append(code)
    return parents


def _contains(parent: str, child: str) -> bool:
    if (span := _RANGE.fullmatch(parent)) and len(span[1]) == len(span[2]) and span[1] < span[2]:
        return all(span[1] <= end[: len(span[1])] <= span[2] for end in child.split("-") if end)
    return child != parent and child.startswith(parent)


def _by_section(codes: Sequence[str]) -> dict[str, str]:
    """Put numeric codes below the section, such as A, that they follow."""
    parents, section = {}, None
    for code, following in zip(codes, [*codes[1:], ""], strict=True):
        if re.fullmatch("[A-Z]|[IVX]+", code):
            section = code if following[:1].isdigit() else None
        elif section and code[:1].isdigit():
            parents[code] = section
    return parents if codes[0] in parents.values() else {}


def _are_serial(codes: Sequence[str], parents: dict[str, str]) -> bool:
    """Recognise numbers such as P1, P10, P11, P2, which only look nested when sorted as text."""
    digits = r"\d{1,18}" if len(set(map(len, codes))) == 1 else r"0|[1-9]\d{0,17}"
    parts = [match for code in codes if (match := re.fullmatch(rf"(\D*)({digits})", code))]
    if len(parts) < len(codes) or len({part[1] for part in parts}) > 1:
        return False
    numbers = [int(part[2]) for part in parts]
    is_shallow = parents.keys().isdisjoint(parents.values())
    share = _DENSE_IF_MANY if len(numbers) > 100 else _DENSE
    is_dense = len(numbers) > share * (max(numbers) - min(numbers))
    return is_dense or (is_shallow and numbers == sorted(numbers))
