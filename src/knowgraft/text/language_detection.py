"""Detect the language of a graph's names and definitions, where it is clearly not English.

A dictionary takes seconds to load, so letters and function words first propose a few languages, and
simplemma's dictionaries then choose among them. English texts propose none, and load no dictionary.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from knowgraft.text.lemmas import dictionary_share, is_proper_noun
from knowgraft.text.stop_words import stop_words

_CYRILLIC = "абвгдежзийклмнопрстуфхцчшщьюя"
_BALKAN_CYRILLIC = "абвгдежзијклљмнњопрстуфхцчџш"
# For each language, its letters beyond ASCII, and function words beyond its list of stop words.
# Ties go by this order, so Slovene stands before the languages that have all its letters.
_CLUES = {
    "de": ("äöüß", ""),
    "es": ("áéíóúñ", ""),
    "fr": ("àâçèéêëîïôùûœ", ""),
    "it": ("àèéìòù", ""),
    "nl": ("ëï", ""),
    "pt": ("áâãàçéêíóôõú", ""),
    "ca": ("àçèéíïòóú", "de del dels les per amb en la el"),
    "sl": ("čšž", "za na od ali"),
    "cs": ("áčďéěíňóřšťúůýž", "pro na se ve"),
    "da": ("æøå", "og af til med"),
    "et": ("äõöüšž", "ja või ning"),
    "fi": ("äö", "ja tai sekä"),
    "hr": ("čćđšž", "za na od ili"),
    "hu": ("áéíóöőúüű", "és az vagy"),
    "is": ("áðéíóúýþæö", "og til með"),
    "lt": ("ąčęėįšųūž", "ir arba su"),
    "lv": ("āčēģīķļņšūž", "un vai ar"),
    "nb": ("æøå", "og av til med"),
    "pl": ("ąćęłńóśźż", "dla na oraz"),
    "ro": ("ăâîșțşţ", "de și în pentru la"),
    "sk": ("áäčďéíĺľňóôŕšťúýž", "pre na sa vo"),
    "sv": ("åäö", "och av för med"),
    "tr": ("çğıöşü", "ve ile için"),
    "ru": (_CYRILLIC + "ёъыэ", ""),
    "uk": (_CYRILLIC + "ґєії", ""),
    "bg": (_CYRILLIC + "ъ", "за"),
    "mk": (_BALKAN_CYRILLIC + "ѓѕќ", "за"),
    "sr": (_BALKAN_CYRILLIC + "ђћ", "за"),
    "el": ("αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊϋΐΰ", ""),
}
# Scripts that show the language by themselves, by the first word of their letters' Unicode names.
_SCRIPTS = {
    "ARABIC": "ar",
    "ARMENIAN": "hy",
    "BENGALI": "bn",
    "DEVANAGARI": "hi",
    "ETHIOPIC": "am",
    "GEORGIAN": "ka",
    "GUJARATI": "gu",
    "GURMUKHI": "pa",
    "HANGUL": "ko",
    "HEBREW": "he",
    "KANNADA": "kn",
    "KHMER": "km",
    "LAO": "lo",
    "MALAYALAM": "ml",
    "MYANMAR": "my",
    "SINHALA": "si",
    "TAMIL": "ta",
    "TELUGU": "te",
    "THAI": "th",
}
_PERSIAN_LETTER = re.compile("[پچژگکی]")
_VIETNAMESE_LETTER = re.compile("[ơư\u1ea1-\u1ef9]")
_MIN_VIETNAMESE_SHARE = 0.15
_WORD = re.compile(r"[^\W\d_]+")
_MIN_ORDINARY_WORDS, _MIN_FOREIGN_WORDS = 7, 3
"""How many words must be judged. Fewer will do if no word is spelt as an English one can be."""
_MIN_ORDINARY_SHARE = 0.1
_MIN_CLUES = 0.05
"""The share of the words that must point to a language before its dictionary is loaded."""
_MAX_DICTIONARIES = 3
_CLOSE = 0.8
"""Once a language is confirmed, another is tried only if it has nearly as many clues."""
_CERTAIN = 0.8
"""If a dictionary knows this share of the words, no other is loaded."""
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
    # Neighbours such as Danish and Norwegian confirm each other, so the best dictionary wins.
    clues = _proposals(words)
    confirmed: dict[str, float] = {}
    for language in list(clues)[:_MAX_DICTIONARIES]:
        if any(clues[language] < _CLOSE * clues[other] for other in confirmed):
            break
        if share := _confirmed_share(list(_without_opening_capitals(by_text, language)), language):
            if share >= _CERTAIN:
                return language
            confirmed[language] = share
    return max(confirmed, key=confirmed.__getitem__, default=None)


def _language_of_script(words: list[str]) -> str | None:
    scripts = Counter(unicodedata.name(word[-1], "").partition(" ")[0] for word in words)
    kana = scripts["HIRAGANA"] + scripts["KATAKANA"] + scripts["KATAKANA-HIRAGANA"]
    if scripts["CJK"] + kana > len(words) / 2:
        return "ja" if kana > _MIN_CLUES * len(words) else "zh"
    script, count = scripts.most_common(1)[0]
    if count <= len(words) / 2:
        return None
    if script == "ARABIC" and _share_with(_PERSIAN_LETTER, words) > _MIN_CLUES:
        return "fa"
    if script == "LATIN" and _share_with(_VIETNAMESE_LETTER, words) > _MIN_VIETNAMESE_SHARE:
        return "vi"
    return _SCRIPTS.get(script)


def _share_with(letter: re.Pattern[str], words: list[str]) -> float:
    """Return the share of the words that have the letter and no capital. Places do not count."""
    return sum(word == word.lower() and bool(letter.search(word)) for word in words) / len(words)


def _proposals(words: list[str]) -> dict[str, int]:
    """Count the clues to each language that has more of them than English, the likeliest first."""
    counts, english = Counter(word for word in words if not word.isupper()), stop_words("en")
    scores: Counter[str] = Counter()
    for language, (letters, more_words) in _CLUES.items():
        function_words = stop_words(language).union(more_words.split()) - english
        for word, count in counts.items():
            if len(word) > 1 and (word in function_words or _is_spelt_with(word, letters)):
                scores[language] += count
    in_english = sum(counts[word] for word in english if len(word) > 1)
    least = max(_MIN_CLUES * len(words), in_english)
    return {language: score for language, score in scores.most_common() if score > least}


def _is_spelt_with(word: str, letters: str) -> bool:
    return not word.isascii() and all(c.isascii() or c in letters for c in word.lower())


def _without_opening_capitals(by_text: list[list[str]], language: str) -> Iterator[str]:
    """Yield the words, with "Brake disc" as "brake disc". "Paris" and "New York" keep theirs."""
    for first, *others in filter(None, by_text):
        is_only_capital = first.istitle() and not any(map(str.istitle, others))
        is_ordinary = is_only_capital and not is_proper_noun(first.lower(), language)
        yield first.lower() if is_ordinary else first
        yield from others


def _confirmed_share(words: list[str], language: str) -> float | None:
    """Return the share of the ordinary words that a dictionary knows, or None if it is too low.

    Words with a capital are left out, because they may name places or products. In German they
    count, because every noun has a capital.
    """
    ordinary = [word for word in words if word.islower() or (language == "de" and word.istitle())]
    distinct = [word for word in dict.fromkeys(ordinary) if len(word) > 3]
    may_be_english = any(map(str.isascii, words))
    least = _MIN_ORDINARY_WORDS if may_be_english else _MIN_FOREIGN_WORDS
    if len(distinct) < least or len(ordinary) < _MIN_ORDINARY_SHARE * len(words):
        return None
    needed = max(_MIN_KNOWN, dictionary_share(distinct, "en") + _MIN_LEAD)
    if needed > 1:  # no dictionary could know enough, so none is loaded
        return None
    share = dictionary_share(distinct, language)
    return share if share >= needed else None
