"""The forms under which a word of the text may stand in a graph's names."""

import re
from typing import NamedTuple

from knowgraft.graph.store import GraphMetadata
from knowgraft.text import names
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.normalising import fold, normal, unaccented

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
"""By a word's last two letters, or else its last one, the rules that may apply."""
_INFLECTED_WEIGHT = 0.3
_AMERICAN = {"our": "or", "ae": "e", "oe": "e", "isation": "ization", "tre": "ter"}
_BRITISH = re.compile(r"(?<=..)our|[ao]e(?=..)|isation|tre(?=s?$)")


class Form(NamedTuple):
    text: str
    weight: float = 1.0
    part_of_speech: str | None = None
    """Set where only a synset of this part of speech inflects that way."""
    loose: bool = False
    """A guess that counts only where nothing else matches."""


def forms(word: str, about: GraphMetadata, is_stop_word: bool) -> list[Form]:
    """The word's own form, without case, comes first."""
    folded, cased = fold(word), normal(word)
    found = [Form(folded)]
    if cased != folded:  # acronyms are keyed in their own case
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
    elif len(folded) > 2:
        found += _lemmas(cased, folded, about)
    return list(dict.fromkeys(found)) if len(found) > 2 else found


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


def american(word: str) -> str:
    return _BRITISH.sub(lambda found: _AMERICAN[found[0]], word)


def _lemmas(cased: str, folded: str, about: GraphMetadata) -> list[Form]:
    language = about.language.partition("-")[0].lower()
    if (lemma := lemmatized(cased, language)) is None:
        return []
    found = [] if lemma == folded else [Form(lemma, _INFLECTED_WEIGHT, None, about.kind == "words")]
    if language == "en":
        found += [Form(guess, 1.0, None, True) for guess in _english_guesses(folded, lemma)]
    return found


def _english_guesses(word: str, lemma: str) -> list[str]:
    guesses = []
    if len(word) > 5:
        guesses = [american(own) for own in dict.fromkeys([word, lemma]) if _BRITISH.search(own)]
    # Vocabularies name things in the plural, and their words are often in no dictionary.
    if word.endswith("s") and not word.endswith(("ss", "us", "is")) and len(word) > 4:
        guesses.append(word[:-1])
    if word[-1] == "y" and word[-2] not in "aeiou":
        guesses.append(word[:-1] + "ies")
    elif len(word) > 3:
        guesses.append(word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s"))
    return guesses
