"""The plain forms of a name that catalogues and job adverts write with extra marks."""

import re

from knowgraft.text.normalising import fold, plain_letters

_GENDER_TAG = re.compile(r"\s*[(\[]?\b[mwfhdx](?:\s?[/|]\s?[mwfhdxi]){1,3}\b[)\]]?", re.I)
_GENDER_LETTERS = ({"m", "w"}, {"m", "f"}, {"h", "f"})
_GENDER_ENDING = re.compile(
    r"(?<=[^\W\d_]{4})(?:(?:[*:_·]|/-?)(?:in|innen|r|e|a|as)\b(?!-)|\((?:in|innen|e|ne|se|a)\))"
)
_UNSPECIFIED = re.compile(
    r"[\s,]+\(?(?:NOS|SAI|SOE|NAS|[oO]\.\s?n\.\s?A\.|(?i:not otherwise specified|unspecified"
    r"|en general|sin especificar|sans précision|nicht näher bezeichnet))\)?"
    r"(?=$|\s*,|\s+[-–(])"
)
_FEMININE_ENDINGS = ("in", "innen", "frau", "e", "es", "a", "as", "ess", "woman")
_LONGEST_PAIRED = 300


def plain_forms(name: str) -> list[str]:
    """Return a name without "(m/w/d)", "*in" or ", NOS", in each gender that it spells out.

    "Bäcker/Bäckerin für Brot" gives "Bäcker für Brot" and "Bäckerin für Brot".
    """
    plain = _UNSPECIFIED.sub("", name) if " " in name and len(name) < _LONGEST_PAIRED else name
    if not any(sign in plain for sign in "/|*:_·("):
        return [plain or name]
    plain = _GENDER_ENDING.sub("", _GENDER_TAG.sub(_without_tag, plain)).strip() or name
    return _genders(plain) if len(plain) < _LONGEST_PAIRED else [plain]


def _without_tag(tag: re.Match[str]) -> str:
    """Drop "m/w/d", but keep "m/h" and "w/w"."""
    letters = set(tag[0].lower())
    return "" if any(pair <= letters for pair in _GENDER_LETTERS) else tag[0]


def _genders(name: str) -> list[str]:
    """Split a name at a slash that has the same words on both sides, in two genders."""
    for slash in re.finditer("/", name):
        before, after = name[: slash.start()].split(), name[slash.end() :].split()
        for size in range(min(len(before), len(after)), 0, -1):
            masculine, feminine = before[-size:], after[:size]
            pairs = [(a, b) for a, b in zip(masculine, feminine, strict=True) if a != b]
            if pairs and all(_is_feminine_of(*pair) for pair in pairs):
                forms = masculine, feminine
                return [" ".join([*before[:-size], *form, *after[size:]]) for form in forms]
    return [name]


def _is_feminine_of(masculine: str, feminine: str) -> bool:
    masculine, feminine = (plain_letters(fold(word)).strip(",") for word in (masculine, feminine))
    if masculine == feminine:
        return True
    shared = max(n for n in range(len(masculine) + 1) if feminine.startswith(masculine[:n]))
    is_alike = shared >= max(3, len(masculine) - 4) and -1 <= len(feminine) - len(masculine) <= 5
    # "Aphasia/aphagia" and "tubule/tubulin" are two things.
    can_be_masculine = not masculine.endswith(("a", "in", "le"))
    return is_alike and can_be_masculine and feminine.endswith(_FEMININE_ENDINGS)
