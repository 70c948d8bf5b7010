"""Other ways to write the words of a graph's keys: in plain letters, or as their lemmas.

A text cannot tell that "Tromso" is keyed as "tromsø", or "abdominales" as "abdominale". So a graph
keeps a table from such spellings to its own words, and the keys themselves never change.
"""

import re
from collections.abc import Iterable, Iterator

import marisa_trie
import pyarrow as pa

from knowgraft._support.text_columns import strings
from knowgraft.text.normalising import fold, unaccented

_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ŧ": "t", "ı": "i"}
_WITHOUT_STROKES = str.maketrans(_STROKED | {"æ": "ae", "œ": "oe", "þ": "th"})
_AS_TWO_LETTERS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_GREEK_NAMES = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma
    tau upsilon phi chi psi omega
""".split()
_GREEK = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _GREEK_NAMES, strict=True))
GREEK_LETTERS = {name: letter for letter, name in _GREEK.items()}
_SYMBOL = re.compile("(?<![\u0370-\u03ff])[α-ρσ-ω](?![\u0370-\u03ff])")
_LONGEST_WORD = 60


def in_plain_letters(word: str, language: str) -> list[str]:
    """ "łódź" is "lodz", and "tnfα" is "tnfalpha" or "tnf alpha"."""
    if word.isascii() or len(word) > _LONGEST_WORD:
        return []
    found = [unaccented(word.translate(_WITHOUT_STROKES)), word.translate(_AS_TWO_LETTERS)]
    if language != "el":
        spaced = _SYMBOL.sub(lambda letter: f" {_GREEK[letter[0]]} ", word).split()
        found += ["".join(spaced), " ".join(spaced)]
    return [spelling for spelling in dict.fromkeys(found) if spelling != word]


def lemmas(word: str, language: str) -> list[str]:
    """Of a word whose case says nothing: "brücken" may be a noun as well as a verb."""
    import simplemma

    if not (word.isalpha() and 2 < len(word) <= _LONGEST_WORD):
        return []
    try:
        found = [simplemma.lemmatize(own, lang=language) for own in (word, word.capitalize())]
    except ValueError:  # a language that simplemma does not know
        return []
    return [lemma for lemma in dict.fromkeys(map(fold, found)) if lemma != word]


def index_spellings(keys: pa.Array, language: str) -> marisa_trie.Trie:
    """Entries of the form "spelling word"."""
    import pyarrow.compute as pc  # which linking, that only reads the table, does without

    # English inflects only a name's last word, which the text's own lemma finds.
    inflects = language != "en"
    wanted = keys if inflects else keys.filter(pc.invert(pc.string_is_ascii(keys)))
    words = {word for key in strings(wanted) for word in key.split(" ")}
    return marisa_trie.Trie(_entries(words, language, inflects), order=marisa_trie.LABEL_ORDER)


def spelled_as(table: marisa_trie.Trie, spelling: str) -> list[str]:
    """The words of keys that can be written in this way."""
    return [entry[len(spelling) + 1 :] for entry in table.iterkeys(spelling + " ")]


def _entries(words: Iterable[str], language: str, inflects: bool) -> Iterator[str]:
    for word in words:
        found = in_plain_letters(word, language) + (lemmas(word, language) if inflects else [])
        yield from (f"{spelling} {word}" for spelling in found if " " not in spelling)
