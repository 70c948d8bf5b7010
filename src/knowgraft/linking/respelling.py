"""Looser forms of a text's word: in other letters, in another inflection, or as a numeral."""

from collections.abc import Iterator

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.morphology import Form
from knowgraft.text import spelling_variants

_UNITS = ["", *"i ii iii iv v vi vii viii ix".split()]
_ROMAN = {str(number): "x" * (number // 10) + _UNITS[number % 10] for number in range(1, 40)}
_ARABIC = {roman: number for number, roman in _ROMAN.items()}
NUMERALS = {
    numeral: [Form(text, loose=True) for text in sorted({other, other.upper()})]
    for numeral, other in (_ROMAN | _ARABIC).items()
}
"""The same number in the other notation. An acronym's key has it in capitals."""
# I, V and X are letters or words as often as numbers, except after these.
_COUNTED = frozenset(
    """
    type types typ tipo class classe factor facteur faktor phase fase stage stade stadium grade
    grad level group complex part chapter volume book act war title schedule category tier mark
    """.split()
)
_LEMMA_WEIGHT = 0.3


def respelled(word: str, known: list[Form], graph: KnowledgeGraph) -> list[Form]:
    """The forms that a word has beside the `known` ones, of which its own is the first."""
    found = {form.text: form for form in known}
    for form in _own_respellings(word, known, graph.about.base_language):
        found.setdefault(form.text, form)
    for form in list(found.values()) if graph.spellings else ():
        for text in spelling_variants.spelled_as(graph.spellings, form.text):
            found.setdefault(text, form._replace(text=text, loose=True))
    return [form for form in found.values() if form not in known]


def is_numeral_after(before: str, folded: str) -> bool:
    return len(_ROMAN.get(folded, folded)) > 1 or before.rpartition(" ")[2] in _COUNTED


def _own_respellings(word: str, known: list[Form], language: str) -> Iterator[Form]:
    for form in known:
        for text in spelling_variants.in_plain_letters(form.text, language):
            yield form._replace(text=text, loose=True)
    if letter := spelling_variants.GREEK_LETTERS.get(known[0].text):
        yield Form(letter, loose=True)
    if language != "en" and (word.isupper() or language == "de"):
        for lemma in spelling_variants.lemmas(known[0].text, language):
            yield Form(lemma, _LEMMA_WEIGHT, loose=True)
