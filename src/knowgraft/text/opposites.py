"""The words and signs that turn a name into its opposite, or into a rival of it."""

import re
from functools import cache
from typing import NamedTuple

from knowgraft.text.analyzer import Analyzer
from knowgraft.text.normalising import GREEK_LETTERS, fold

# A word's flags say what the phrase does to it.
NEGATED, MAYBE_NEGATED, FIRST, SECOND = 1, 2, 4, 8
"""FIRST and SECOND are the two ends of "A to B" and of a ratio, and "<" and ">" of a number."""

_NEGATORS = {
    "en": "no non not without",
    "de": "nicht ohne kein keine keiner keinen",
    "es": "no sin",
    "fr": "non sans pas",
    "it": "non senza",
    "nl": "niet zonder geen",
    "pt": "não sem",
}
_NEGATIVE = frozenset("negative negativ negatif négatif negativo negativa free".split())
"""These negate the word before them or the word after them."""
_DENIALS = {
    "en": "no|not|without|normal|negative for|denies|denied|-ve|free of"
    "|no (?:evidence|signs?|history) of",
    "de": "kein(?:e[nmrs]?)?|ohne|normale[nmrs]?|kein (?:Hinweis auf|Anhalt für)",
    "es": "no|sin|sin (?:signos|evidencia) de",
    "fr": "sans|aucune?|pas de",
    "it": "senza|nessuna?",
    "nl": "geen|zonder|normale",
    "pt": "sem|não",
}
_LATER_DENIALS = (
    r":?\s+(?:(?:is|are|was|were)\s+)?(?:normal|denied|ruled out|not present)"
    r"|(?::|\s(?:is|are|was|were))\s+negative|-free"
)
"""A bare "negative" is left out, as it is part of many names: "blood group A negative"."""

# Each line is a group of rivals. Words that are joined by a bar mean the same.
_RIVALS = {
    "en": """
        left right
        unilateral bilateral
        upper|superior lower|inferior
        anterior|front|ventral posterior|rear|dorsal
        proximal distal
        medial lateral
        inner|internal|interior|indoor outer|external|exterior|outdoor
        increased|elevated|high|raised|excess decreased|reduced|low|diminished|lowered
        positive|+ negative
        acute chronic
        benign malignant
        male female
        early late
        long short
        large|big small
        wide|broad narrow
        thick thin
        hot cold
        minimum maximum
        input output
        import export
        north south east west
        ascending descending
        dominant recessive
        primary|first secondary|second tertiary|third fourth fifth
        """,
    "de": """
        links|linke rechts|rechte
        obere untere
        innere äußere
        erhöht|hoch erniedrigt|vermindert|niedrig
        positiv negativ
        akut chronisch
        gutartig bösartig
        """,
    "es": """
        izquierdo|izquierda derecho|derecha
        superior inferior
        interno|interna externo|externa
        aumentado|elevado|alto disminuido|reducido|bajo
        positivo negativo
        agudo|aguda crónico|crónica
        benigno|benigna maligno|maligna
        """,
    "fr": """
        gauche droit|droite
        supérieur inférieur
        interne externe
        augmenté|élevé diminué|réduit|bas
        positif négatif
        aigu|aiguë chronique
        bénin|bénigne malin|maligne
        """,
}
_UNITS = "mcg|ug|μg mg g|gram kg ng\nml l|liter dl cl\nmm cm km nm\nmmol umol nmol mol"
_RIVAL_PREFIXES = """
    hyper hypo, micro macro, inter intra extra, endo ecto exo, ab ad, sub sup|supra|super, pre post,
    tachy brady, over under, homo hetero, mono poly, uni bi
""".split(",")
_SHORTEST_ROOT = 4
_NEGATING_PREFIX = re.compile(r"(?:non|nicht|un|in|im|ir|dis|an(?=[aeiou])|a)(.{5,})")

_TOKEN = r"([^\W\d_]+|\d+(?:[.,]\d+)*)"
_MAY_HAVE_FLAGS = re.compile(r"[-−<>≤≥/:]|\b(?:to|than|under|over|below|above)\b", re.I)
_CODE = r"(?:(?<![^\W\d_])([A-Z][a-zA-Z]?[A-Z]*)|(?<=[^\W\d_])(\d+))"
_MINUS = re.compile(rf"{_CODE}\(?[-−](?![\w-]|\s(?:and|or|und|oder|to)\b)|(?<!\S)[-−](\d[\d.,]*)")
_MINUS_OR_HYPHEN = re.compile(rf"{_CODE}[-−](?=[\w-])")
_LESS = re.compile(rf"(?:[<≤]=?|\b(?:less than|younger than|under|below))\s*{_TOKEN}", re.I)
_MORE = re.compile(rf"(?:[>≥]=?|\b(?:(?:more|greater|older) than|over|above))\s*{_TOKEN}", re.I)
_DIRECTION = re.compile(rf"(?<![^\W\d_]){_TOKEN}[ -]to[ -]{_TOKEN}", re.I)
_RATIO = re.compile(rf"(?<![^\W\d_]){_TOKEN}\s?[/:]\s?{_TOKEN}")
_NAMES_A_RATIO = re.compile(r"\b(?:ratio|rapport|cociente)|quotient|verhältnis", re.I)
_LONGEST_FLAGGED = 300


class Rival(NamedTuple):
    """Two words are rivals if they have the same group and different sides."""

    group: str
    side: int


def word_flags(text: str, words: list[str], language: str) -> list[int] | None:
    """Return the flags of a phrase's words, as `Analyzer.words` gave them, or None if all are 0."""
    negators = negating_words(language)
    is_plain = negators.isdisjoint(words) and _NEGATIVE.isdisjoint(words)
    by_word = _flags_from_signs(text) if _MAY_HAVE_FLAGS.search(text) else {}
    if is_plain and not by_word:
        return None
    flags = [by_word.get(word, 0) for word in words]
    for position, word in enumerate(words):
        if word in negators and position + 1 < len(words):
            is_either = "or" in words[max(position - 1, 0) : position]  # "with or without"
            flags[position + 1] |= MAYBE_NEGATED if is_either else NEGATED
        elif word in _NEGATIVE:
            for neighbour in range(max(position - 1, 0), min(position + 2, len(words))):
                flags[neighbour] |= MAYBE_NEGATED
    return flags


def _flags_from_signs(text: str) -> dict[str, int]:
    text, flags = text[:_LONGEST_FLAGGED], dict[str, int]()
    signs = (_MINUS_OR_HYPHEN, MAYBE_NEGATED), (_MINUS, NEGATED), (_LESS, FIRST), (_MORE, SECOND)
    for pattern, flag in signs:
        flags |= {fold(found[found.lastindex or 0]): flag for found in pattern.finditer(text)}
    for pattern in [_DIRECTION, _RATIO] if _NAMES_A_RATIO.search(text) else [_DIRECTION]:
        for first, second in pattern.findall(text):
            flags |= {fold(first): FIRST, fold(second): SECOND}
    return flags


@cache
def negating_words(language: str) -> frozenset[str]:
    """Return the words that negate the word after them."""
    return frozenset(["non", *_NEGATORS.get(language, "").split()])


def without_denial(term: str, language: str) -> str | None:
    """Return what a term denies or calls normal, such as "gait" for "normal gait", or None."""
    found = _denial(language).fullmatch(term.strip()) if len(term) < _LONGEST_FLAGGED else None
    return found[found.lastindex or 0] if found else None


@cache
def _denial(language: str) -> re.Pattern[str]:
    cues = "|".join(_DENIALS[one] for one in sorted({"en", language} & set(_DENIALS)))
    # The look-ahead makes "no evidence of" win over "no". "No 5" is a number, and "NO" a gas.
    before = rf"(?!(?-i:NO [a-z]))(?:{cues})\s+(?!\d|(?:evidence|signs?|history) of|Hinweis)(.+)"
    return re.compile(rf"{before}|(.+?)(?:{_LATER_DENIALS})", re.I)


def rival_of(stem: str, analyzer: Analyzer) -> Rival | None:
    """Return a stem's group of rivals, if it has one, as "left" and "hypo-" have."""
    if listed := _listed_rivals(analyzer.language, analyzer.stemmer).get(stem):
        return listed
    if found := _PREFIXED.fullmatch(stem):
        group, side = _PREFIX_SIDES[found[1]]
        return Rival(f"{group} {found[2]}", side)
    return None


def without_negating_prefix(stem: str) -> str:
    """Return "typical" for "atypical", and an empty string for a stem with no such prefix."""
    found = _NEGATING_PREFIX.fullmatch(stem)
    return found[1] if found else ""


def _sides(groups: list[str]) -> dict[str, Rival]:
    """Number the words of some groups. A word that is in two groups counts for the first."""
    sides: dict[str, Rival] = {}
    for group in groups:
        for side, synonyms in enumerate(group.split()):
            for word in synonyms.split("|"):
                sides.setdefault(word, Rival(group.split()[0], side))
    return sides


@cache
def _listed_rivals(language: str, stemmer: str) -> dict[str, Rival]:
    groups = [*_RIVALS.get(language, "").splitlines(), *_UNITS.splitlines()]
    analyzer = Analyzer(language, stemmer)
    sides = _sides([*groups, " ".join(GREEK_LETTERS)])
    return {analyzer.stem(word): rival for word, rival in sides.items()}


_PREFIX_SIDES = _sides(_RIVAL_PREFIXES)
_PREFIXES = "|".join(sorted(_PREFIX_SIDES, key=len, reverse=True))
_PREFIXED = re.compile(rf"({_PREFIXES})(.{{{_SHORTEST_ROOT},}})")
