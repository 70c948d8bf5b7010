"""Normalising a word: its Unicode form, its case, its accents and its Greek letters."""

import re

from knowgraft._support.unicode import normalized

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\ufe0f"))
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ŧ": "t", "ı": "i"}
_PLAIN_LETTERS = str.maketrans(_STROKED | {"æ": "ae", "œ": "oe", "þ": "th"})
_ARABIC_MARKS = "".join(map(chr, [0x0640, *range(0x064B, 0x0660), 0x0670]))  # tatweel and vowels
# Russian ё, the letters that carry a hamza, and ta marbuta.
_PLAIN_SCRIPT = str.maketrans("ёأإآٱؤئة", "еااااويه", _ARABIC_MARKS)
_FINAL_ALEF_MAKSURA = re.compile("(?<=...)\u0649$")  # in a short word, it tells words apart
_GREEK_NAMES = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma
    tau upsilon phi chi psi omega
""".split()
_NAME_OF_LETTER = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _GREEK_NAMES, strict=True))
_LONE_GREEK_LETTER = re.compile("(?<![\u0370-\u03ff])[α-ρσ-ω](?![\u0370-\u03ff])")
GREEK_LETTERS = {name: letter for letter, name in _NAME_OF_LETTER.items()}


def normal(word: str) -> str:
    """Return a word in Unicode's NFKC form, without invisible characters. Case is kept."""
    if word.isascii():
        return word
    word = word.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
    return normalized("NFKC", word).translate(_INVISIBLE) or word


def fold(word: str) -> str:
    """Return a word in normal form and without case."""
    if word.isascii():
        return word.lower()
    # Case folding leaves a combining dot behind on the Turkish capital İ.
    return normal(word).casefold().replace("i\u0307", "i").replace("’", "'")


def unaccented(text: str) -> str:
    """Remove the accents from lower-case Latin letters. Other scripts keep their marks."""
    bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", normalized("NFD", text))
    return normalized("NFC", bare)


def plain_letters(word: str) -> str:
    """Remove accents, strokes and ligatures from a lower-case word: "łódź" becomes "lodz"."""
    return word if word.isascii() else unaccented(plain_script(word).translate(_PLAIN_LETTERS))


def plain_script(word: str) -> str:
    """Remove what writers of Arabic and Russian often leave out: "свёкла" becomes "свекла"."""
    return _FINAL_ALEF_MAKSURA.sub("\u064a", word.translate(_PLAIN_SCRIPT)) or word


def spell_out_greek(word: str, language: str) -> list[str]:
    """Split a word at each Greek letter that is a symbol: "tnfα" gives ["tnf", "alpha"]."""
    if word.isascii() or language == "el":
        return [word]
    return _LONE_GREEK_LETTER.sub(lambda letter: f" {_NAME_OF_LETTER[letter[0]]} ", word).split()
