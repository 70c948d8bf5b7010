"""Other ways to write the words of a graph's keys: in plain letters, or as their lemmas.

From a text alone, nobody can tell that "Tromso" has the key "tromsø", or that "abdominales" has the
key "abdominale". So a graph stores a table from such variants to the words of its keys, and the
keys themselves never change.
"""

from collections.abc import Iterable, Iterator, Sequence

import marisa_trie
import pyarrow as pa

from knowgraft._support.text_columns import strings
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.normalising import plain_letters, spell_out_greek

_AS_TWO_LETTERS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_LONGEST_WORD = 60


def transliterations(word: str, language: str) -> list[str]:
    """List the ways to write a word in plain letters: "tnfα" is "tnfalpha" or "tnf alpha"."""
    if word.isascii() or len(word) > _LONGEST_WORD:
        return []
    parts = spell_out_greek(word, language)
    found = [plain_letters(word), word.translate(_AS_TWO_LETTERS), "".join(parts), " ".join(parts)]
    return [variant for variant in dict.fromkeys(found) if variant != word]


def possible_lemmas(word: str, language: str) -> list[str]:
    """List the lemmas of a word whose case is unknown: "brücken" may be a noun or a verb."""
    if not (word.isalpha() and 2 < len(word) <= _LONGEST_WORD):
        return []
    found = lemmatized(word, language), lemmatized(word.capitalize(), language)
    return [lemma for lemma in dict.fromkeys(found) if lemma and lemma != word]


def index_spellings(keys: pa.Array, languages: Sequence[str]) -> marisa_trie.Trie:
    """Build a graph's table of variants. Each entry is a variant, a space and a word of a key."""
    import pyarrow.compute as pc  # slow to import, and linking only reads the table

    # English inflects only the last word of a name, and the text's lemma finds that word.
    inflected = [language for language in languages if language != "en"]
    wanted = keys if inflected else keys.filter(pc.invert(pc.string_is_ascii(keys)))
    words = {word for key in strings(wanted) for word in key.split(" ")}
    entries = _entries(words, languages[0], inflected)
    return marisa_trie.Trie(entries, order=marisa_trie.LABEL_ORDER)


def words_with_variant(table: marisa_trie.Trie, variant: str) -> list[str]:
    """List the words of a graph's keys that can be written as `variant`."""
    return [entry[len(variant) + 1 :] for entry in table.iterkeys(variant + " ")]


def _entries(words: Iterable[str], main: str, inflected: list[str]) -> Iterator[str]:
    for word in words:
        variants = transliterations(word, main)
        for language in inflected:
            variants += possible_lemmas(word, language)
        yield from (f"{variant} {word}" for variant in variants if " " not in variant)
