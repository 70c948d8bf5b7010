"""The forms in which a word of the text may stand in a graph's keys."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from knowgraft.graph.store import GraphMetadata, KnowledgeGraph
from knowgraft.text import english, names, numerals, spelling_variants
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.normalising import GREEK_LETTERS, fold, normal, unaccented

# WordNet's detachment rules: for each part of speech, an ending and what replaces it.
_RULES = {
    "n": "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y",
    "v": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "a": "er> est> er>e est>e",
}
_ENDINGS = [(pos, *rule.split(">")) for pos, rules in _RULES.items() for rule in rules.split()]
_BY_ENDING = {
    last: [rule for rule in _ENDINGS if last.endswith(rule[1][-2:])]
    for last in {ending[-2:] for _, ending, _ in _ENDINGS}
}
"""The rules that may apply to a word, by its last two letters or else its last one."""
_LEMMA_WEIGHT = 0.3


class Form(NamedTuple):
    text: str
    weight: float = 1.0
    part_of_speech: str | None = None
    """Set where only a synset of this part of speech inflects that way."""
    loose: bool = False
    """Whether it is a guess, which counts only where nothing else matches."""


NUMERAL_FORMS = {
    numeral: [Form(text, loose=True) for text in sorted({other, other.upper()})]
    for numeral, other in (numerals.TO_ROMAN | numerals.TO_ARABIC).items()
}
"""The same number in the other notation. An acronym's key has it in capitals."""


def forms(word: str, about: GraphMetadata, language: str, is_stop_word: bool) -> list[Form]:
    """List a word's forms: first the word without case, and then its lemmas and likely variants."""
    folded, cased = fold(word), normal(word)
    found = [Form(folded)]
    if cased != folded:  # the key of an acronym keeps its case
        found.append(Form(cased))
        if len(cased) > 2 and cased.endswith("s") and cased[:-1].isupper():
            found.append(Form(cased[:-1], loose=True))
    if about.kind == "words" and re.search(r"\d\d", folded):
        found.append(Form(names.masked_key(folded), loose=True))
    if not folded.isalpha() or is_stop_word:
        return found
    if not folded.isascii():
        found.append(Form(unaccented(folded), loose=True))
    if about.exceptions:
        found += _wordnet_lemmas(folded, about)
    elif len(folded) > 2 and (lemma := lemmatized(cased, language)) is not None:
        if lemma != folded:
            found.append(Form(lemma, _LEMMA_WEIGHT, loose=about.kind == "words"))
        if language == "en":
            guesses = english.likely_variants(folded, lemma)
            found += [Form(guess, 1.0, None, True) for guess in guesses]
    return list(dict.fromkeys(found)) if len(found) > 2 else found


def respellings(word: str, known: list[Form], graph: KnowledgeGraph, language: str) -> list[Form]:
    """List further guesses at a word, in other letters or another inflection.

    `known` is what `forms` gives for the word.
    """
    found = {form.text: form for form in known}
    for form in _respellings_by_rule(word, known, language):
        found.setdefault(form.text, form)
    if graph.spellings:
        for form in list(found.values()):
            for text in spelling_variants.words_with_variant(graph.spellings, form.text):
                found.setdefault(text, form._replace(text=text, loose=True))
    return [form for form in found.values() if form not in known]


def _respellings_by_rule(word: str, known: list[Form], language: str) -> Iterator[Form]:
    for form in known:
        for text in spelling_variants.transliterations(form.text, language):
            yield form._replace(text=text, loose=True)
    if letter := GREEK_LETTERS.get(known[0].text):
        yield Form(letter, loose=True)
    if language != "en" and (word.isupper() or language == "de"):
        for lemma in spelling_variants.possible_lemmas(known[0].text, language):
            yield Form(lemma, _LEMMA_WEIGHT, loose=True)


def _wordnet_lemmas(word: str, about: GraphMetadata) -> list[Form]:
    found = []
    for pos, irregular in about.exceptions.items():
        if word in irregular:
            found += [Form(names.key(lemma), 1.0, pos) for lemma in irregular[word]]
    rules = _BY_ENDING.get(word[-2:], _BY_ENDING.get(word[-1], []))
    for pos, ending, replacement in rules:
        if word.endswith(ending) and word != ending and word not in about.exceptions.get(pos, ()):
            found.append(Form(word.removesuffix(ending) + replacement, 1.0, pos))
    return found
