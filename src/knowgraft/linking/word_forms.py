"""The forms in which a word of the text may stand in a graph's keys."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knowgraft.graph.store import GraphMetadata, KnowledgeGraph
from knowgraft.text import english, names, numerals, spelling_variants
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.normalising import GREEK_LETTERS, fold, normal, plain_script, unaccented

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

_ARABIC_OR_CYRILLIC = re.compile("[\u0400-\u04ff\u0600-\u06ff]")
# What `plain_script` may have removed: ё anywhere, an initial hamza, and a final letter's dots.
_RESTORED = [("е", "ё"), ("^ا", "أإآ"), ("(?<=^ال)ا", "أإآ"), ("ه$", "ة"), ("(?<=...)ي$", "ى")]
_LONGEST_RESTORED = 40
_CLITICS = re.compile("[وف]?(?:[بك]?ال|لل)(?=..)")
"""The Arabic article, after "and" or a preposition. After the preposition li it loses its alef."""
_ARTICLE = "ال"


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


def forms(
    word: str, about: GraphMetadata, languages: Sequence[str], is_stop_word: bool
) -> list[Form]:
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
    if not folded.isascii() and (bare := unaccented(folded)) != folded:
        found.append(Form(bare, loose=True))
    if about.exceptions:
        found += _wordnet_lemmas(folded, about)
    elif len(folded) > 2:
        for language in languages:
            lemma = lemmatized(cased, language)
            if lemma is not None and lemma != folded:
                found.append(Form(lemma, _LEMMA_WEIGHT, loose=about.kind == "words"))
            if lemma is not None and language == "en":
                guesses = english.likely_variants(folded, lemma)
                found += [Form(guess, loose=True) for guess in guesses]
    return list(dict.fromkeys(found)) if len(found) > 2 else found


def respellings(
    word: str, known: list[Form], graph: KnowledgeGraph, languages: Sequence[str]
) -> list[Form]:
    """List further guesses at a word, in other letters or another inflection.

    `known` is what `forms` gives for the word.
    """
    guesses = list(_respellings_by_rule(word, known, languages))
    if _ARABIC_OR_CYRILLIC.match(word):
        if graph.about.link_rules.script_variants:
            guesses += [variant for form in known for variant in _script_variants(form)]
        else:
            plain = {plain_script(form.text) for form in known}
            guesses = [form for form in guesses if form.text not in plain]
    found = {form.text: form for form in known}
    for form in guesses:
        found.setdefault(form.text, form)
    return [form for form in _with_stored_variants(found, graph) if form not in known]


def without_clitics(word: str, graph: KnowledgeGraph) -> list[Form]:
    """List the forms of an Arabic word without the clitics before its article."""
    if word.isascii() or not graph.about.link_rules.script_variants:
        return []
    plain = plain_script(word)
    if not (clitics := _CLITICS.match(plain)):
        return []
    stem = plain[clitics.end() :]
    bare = Form(_ARTICLE + stem), Form(stem, _LEMMA_WEIGHT)
    found = {variant.text: variant for form in bare for variant in _script_variants(form)}
    return _with_stored_variants(found, graph)


def _with_stored_variants(found: dict[str, Form], graph: KnowledgeGraph) -> list[Form]:
    if graph.spellings:
        for form in list(found.values()):
            for text in spelling_variants.words_with_variant(graph.spellings, form.text):
                found.setdefault(text, form._replace(text=text, loose=True))
    return list(found.values())


def _respellings_by_rule(word: str, known: list[Form], languages: Sequence[str]) -> Iterator[Form]:
    for form in known:
        for text in spelling_variants.transliterations(form.text, languages[0]):
            yield form._replace(text=text, loose=True)
    if letter := GREEK_LETTERS.get(known[0].text):
        yield Form(letter, loose=True)
    for language in languages:
        if language != "en" and (word.isupper() or language == "de"):
            for lemma in spelling_variants.possible_lemmas(known[0].text, language):
                yield Form(lemma, _LEMMA_WEIGHT, loose=True)


def _script_variants(form: Form) -> Iterator[Form]:
    """Yield a form in plain script, and with each letter restored that a writer may leave out.

    An older graph's table of variants lacks these spellings.
    """
    plain = plain_script(form.text)
    yield form._replace(text=plain, loose=True)
    for pattern, letters in _RESTORED if len(plain) <= _LONGEST_RESTORED else ():
        for match in re.finditer(pattern, plain):
            for letter in letters:
                text = plain[: match.start()] + letter + plain[match.end() :]
                yield form._replace(text=text, loose=True)


def _wordnet_lemmas(word: str, about: GraphMetadata) -> list[Form]:
    found = []
    for pos, irregular in about.exceptions.items():
        if word in irregular:
            found += [Form(names.key(lemma), 1.0, pos) for lemma in irregular[word]]
    for pos, ending, replacement in _BY_ENDING.get(word[-2:]) or _BY_ENDING.get(word[-1], []):
        if word.endswith(ending) and word != ending and word not in about.exceptions.get(pos, ()):
            found.append(Form(word.removesuffix(ending) + replacement, 1.0, pos))
    return found
