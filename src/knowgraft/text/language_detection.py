"""Detect the language of a graph's names and definitions, where it is clearly not English.

A dictionary takes seconds to load, so letters and function words first propose a language, and
simplemma's detector then confirms it. English texts propose none, and load no dictionary.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from knowgraft.text.lemmas import dictionary_shares, is_proper_noun
from knowgraft.text.stop_words import stop_words

_CYRILLIC = "абвгдежзийклмнопрстуфхцчшщьюя"
# For each language, its letters beyond ASCII, and function words beyond its list of stop words.
_CLUES = {
    "de": ("äöüß", ""),
    "es": ("áéíóúñ", ""),
    "fr": ("àâçèéêëîïôùûœ", ""),
    "it": ("àèéìòù", ""),
    "nl": ("ëï", ""),
    "pt": ("áâãàçéêíóôõú", ""),
    "ca": ("àçèéíïòóú", "de del dels les per amb en la el"),
    "cs": ("áčďéěíňóřšťúůýž", "pro na se ve"),
    "da": ("æøå", "og af til med"),
    "fi": ("äö", "ja tai sekä"),
    "hu": ("áéíóöőúüű", "és az vagy"),
    "nb": ("æøå", "og av til med"),
    "pl": ("ąćęłńóśźż", "dla na oraz"),
    "ro": ("ăâîșțşţ", "de și în pentru la"),
    "sv": ("åäö", "och av för med"),
    "tr": ("çğıöşü", "ve ile için"),
    "ru": (_CYRILLIC + "ёъыэ", ""),
    "uk": (_CYRILLIC + "ґєії", ""),
    "bg": (_CYRILLIC + "ъ", "за"),
    "el": ("αβγδεζηθικλμνξοπρστυφχψω", ""),
}
# Scripts that show the language by themselves, by the first word of their letters' Unicode names.
_SCRIPTS = {"HANGUL": "ko", "THAI": "th", "HEBREW": "he", "GEORGIAN": "ka", "ARMENIAN": "hy"}
_WORD = re.compile(r"[^\W\d_]+")
_MIN_ORDINARY_WORDS, _MIN_FOREIGN_WORDS = 7, 3
"""How many words must be judged. Fewer will do if no word is spelt as an English one can be."""
_MIN_ORDINARY_SHARE = 0.1
_MIN_CLUES = 0.05
"""The share of the words that must point to a language before its dictionary is loaded."""
_MAX_DICTIONARIES = 2
_MIN_KNOWN, _MIN_LEAD = 0.45, 0.3
"""The share of the words that a language's dictionary must know, and its lead over English."""


def detect_language(texts: Sequence[str]) -> str | None:
    """Return the language of the texts, or None if they are English or the evidence is weak."""
    by_text = [_WORD.findall(unicodedata.normalize("NFC", text)) for text in texts]
    words = [word for own in by_text for word in own]
    if not words:
        return None
    if language := _language_of_script(words):
        return language
    for language in _proposals(words)[:_MAX_DICTIONARIES]:
        if _is_confirmed(list(_without_opening_capitals(by_text, language)), language):
            return language
    return None


def _language_of_script(words: list[str]) -> str | None:
    scripts = Counter(unicodedata.name(word[-1], "").partition(" ")[0] for word in words)
    kana = scripts["HIRAGANA"] + scripts["KATAKANA"] + scripts["KATAKANA-HIRAGANA"]
    if scripts["CJK"] + kana > len(words) / 2:
        return "ja" if kana > _MIN_CLUES * len(words) else "zh"
    script, count = scripts.most_common(1)[0]
    return _SCRIPTS.get(script) if count > len(words) / 2 else None


def _proposals(words: list[str]) -> list[str]:
    """List the languages with more evidence than English has, the likeliest first."""
    counts, english = Counter(word for word in words if not word.isupper()), stop_words("en")
    scores: Counter[str] = Counter()
    for language, (letters, more_words) in _CLUES.items():
        function_words = stop_words(language).union(more_words.split()) - english
        for word, count in counts.items():
            if len(word) > 1 and (word in function_words or _is_spelt_with(word, letters)):
                scores[language] += count
    in_english = sum(counts[word] for word in english if len(word) > 1)
    least = max(_MIN_CLUES * len(words), in_english)
    return [language for language, score in scores.most_common() if score > least]


def _is_spelt_with(word: str, letters: str) -> bool:
    return not word.isascii() and all(c.isascii() or c in letters for c in word.lower())


def _without_opening_capitals(by_text: list[list[str]], language: str) -> Iterator[str]:
    """Yield the words, with "Brake disc" as "brake disc". "Paris" and "New York" keep theirs."""
    for first, *others in filter(None, by_text):
        is_only_capital = first.istitle() and not any(map(str.istitle, others))
        is_ordinary = is_only_capital and not is_proper_noun(first.lower(), language)
        yield first.lower() if is_ordinary else first
        yield from others


def _is_confirmed(words: list[str], language: str) -> bool:
    """Ask the dictionaries about the ordinary words, leaving out names of places and products.

    Those begin with a capital. So does every German noun, and there all words have to count.
    """
    ordinary = [word for word in words if word.islower() or (language == "de" and word.istitle())]
    distinct = [word for word in dict.fromkeys(ordinary) if len(word) > 3]
    may_be_english = any(map(str.isascii, words))
    least = _MIN_ORDINARY_WORDS if may_be_english else _MIN_FOREIGN_WORDS
    if len(distinct) < least or len(ordinary) < _MIN_ORDINARY_SHARE * len(words):
        return False
    shares = dictionary_shares(distinct, (language, "en"))
    return shares[language] >= max(_MIN_KNOWN, shares["en"] + _MIN_LEAD)
