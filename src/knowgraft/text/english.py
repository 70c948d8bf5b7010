"""English spelling and word endings. Every function takes a word in lower case."""

import re

from knowgraft.text.lemmas import listed_lemma

_AMERICAN = {"our": "or", "ae": "e", "oe": "e", "isation": "ization", "tre": "ter"}
_BRITISH = re.compile(r"(?<=..)our|[ao]e(?=..)|isation|tre(?=s?$)")
_BRITISH_ISE = re.compile(r"(?<=..[^cv])is(?=e$|ed$|ing$)")
_PLURAL_ENDINGS = tuple("s a i ae men ice eet eeth eese children".split())
_INFLECTION = re.compile(
    r"(?<=..[oy])s(?:is|e|ed|ing)$|(?<=..s)is$"  # stenosis, stenosed; metastasis
    r"|(?<=....)(?:ed|ing)$|(?<=...)e$"  # bridged, bridging, bridge; vertebrae
)
_LATIN_ENDINGS = {"um": "a", "i": "us"}  # septum, septa; nevi, nevus

# English makes nouns and adjectives from one root, often with Greek and Latin endings.
_DERIVED_ENDING = re.compile(
    r"(?:ically|ality|ility|ation|ative|atous|ency|ence|ancy|ance|ness|ment|ical|eous|ious|ity"
    r"|ies|ism|ion|ive|ing|ous|ial|eal|ary|ate|ated|ent|ant|ium|al|ar|ic|ia|ed|us|um|is|ae|es|ly"
    r"|a|e|i|y|s)$"
)
_ALTERNATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=..)(?:(?<=pla)stic|(?<=[oy])tic)$", "sis"),  # dysplastic, stenotic
        (r"(?<=..)itic$", "itis"),
        (r"(?<=..)omat(?:a|ous)$", "oma"),
        (r"(?<=..)([bcg])ular$", r"\1le"),  # mandibular, clavicular
        (r"(?<=..)([bcg])ul(?:e|es|a|um|us)$", r"\1le"),
        (r"(?<=..)(?:enc[ey]|encies|ences)$", "ent"),
        (r"(?<=..)(?:anc[ey]|ancies|ances)$", "ant"),
    ]
]
_ALTERNATING = tuple("tic omata omatous ular ule ules ula ulum ulus nce ncy ncies nces".split())
"""Only a word with one of these endings can match one of the patterns above."""
_SHORTEST_ROOT, _LONGEST_ENDING = 4, 6


def american(word: str) -> str:
    """Return the American spelling of a word: "tumor" for "tumour"."""
    return _BRITISH.sub(lambda found: _AMERICAN[found[0]], word)


def standard_spelling(lemma: str) -> str:
    """Return one spelling for British and American, which need not be a real word."""
    if len(lemma) < 5 or lemma in ("flour", "scour"):  # not "flora" or "score"
        return lemma
    return _BRITISH_ISE.sub("iz", american(lemma))


def singular(word: str) -> str:
    """Return the singular of a plural, by the dictionary or else by rule."""
    if word.endswith(_PLURAL_ENDINGS):
        word = listed_lemma(word, "en") or word
    if len(word) < 4 or not _looks_plural(word):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word[:-1]


def without_inflection(lemma: str) -> str:
    """Remove the endings of participles, and of the Latin plurals that the dictionary lacks."""
    stem = _INFLECTION.sub("", lemma)
    for ending, replacement in _LATIN_ENDINGS.items():
        if stem.endswith(ending) and len(stem) >= len(ending) + 3:
            return stem.removesuffix(ending) + replacement
    return stem


def _looks_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is"))


def likely_variants(word: str, lemma: str) -> list[str]:
    """Guess a word's American spelling, its singular and its plural.

    Vocabularies often name things in the plural, with words that no dictionary lists.
    """
    guesses: list[str] = []
    if len(word) > 5:
        british = filter(_BRITISH.search, dict.fromkeys([word, lemma]))
        guesses += map(american, british)
    if _looks_plural(word) and len(word) > 4:
        guesses.append(word[:-1])
    if word[-1] == "y" and word[-2] not in "aeiou":
        guesses.append(word[:-1] + "ies")
    elif len(word) > 3:
        guesses.append(word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s"))
    return guesses


def root(lemma: str) -> str:
    """Return what a lemma shares with the words derived from it, as "patella" and "patellar" do."""
    if lemma.endswith(_ALTERNATING):
        for pattern, replacement in _ALTERNATIONS:
            lemma = pattern.sub(replacement, lemma)
    for _ in range(2):  # abnormality, abnormal, abnorm
        earliest = max(_SHORTEST_ROOT, len(lemma) - _LONGEST_ENDING)
        if ending := _DERIVED_ENDING.search(lemma, earliest):
            lemma = lemma[: ending.start()]
    return lemma
