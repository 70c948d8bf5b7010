"""Telling a person from the concept of the same name, as in "Amelia is a happy girl".

The encoder reads the sentences of a capitalised word that resembles a given name. If they fit a
person and are unrelated to the entity's definition, the match needs the full confidence to be kept.
In English that also holds where the name takes an age or "who", or has another concept.
"""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from knowgraft.linking.approximate.document import MatchedDocument
from knowgraft.linking.approximate.proposals import Match

if TYPE_CHECKING:
    from knowgraft.linking.approximate.meaning import Meanings

_SENTENCE_BREAK = re.compile(r"[.!?]\s|[\n\t]")
_REACH = 80
_MIN_WORDS = 3
"""Fewer words around a name say nothing of it."""
_MAX_SENTENCES = 8
_AGE_OR_WHO = re.compile(
    r",? (?:who\b|aged? \d)|, \d{1,3},|(?:,| is) \d{1,3}[ -](?:year|month|week)"
)
_HAS = re.compile(r" (?:also |now |still )?ha[sd] (?!been )(\w+ )?")


def mark(document: MatchedDocument, meanings: "Meanings") -> None:
    """Mark the matches that are a person's name. A name has one meaning throughout a text."""
    by_word: dict[str, list[Match]] = defaultdict(list)
    starts = {match.start for match in document.matches()}
    for match in document.matches():
        word = document.text[match.start : match.end]
        if word.istitle() and word.isalpha():
            by_word[word].append(match)
    for word, matches in by_word.items():
        if word.lower() in document.written or not meanings.is_given_name(word):
            continue
        around = dict.fromkeys(_rest_of_sentence(document.text, match) for match in matches)
        sentences = [rest for rest in around if len(rest.split()) >= _MIN_WORDS][:_MAX_SENTENCES]
        is_person = any(_is_described(document.text, match, starts) for match in matches)
        if is_person or (sentences and meanings.is_about_a_person(sentences, matches[0].entities)):
            for match in matches:
                match.is_person = True


def _is_described(text: str, match: Match, starts: set[int]) -> bool:
    """Tell whether a name takes an age or "who", or has something that the graph names.

    The encoder cannot tell these, as a patient's findings resemble the definition of any finding.
    """
    if has := _HAS.match(text, match.end):
        return has.end() in starts or has.start(1) in starts
    return _AGE_OR_WHO.match(text, match.end) is not None


def _rest_of_sentence(text: str, match: Match) -> str:
    before = _SENTENCE_BREAK.split(text[max(0, match.start - _REACH) : match.start])[-1]
    after = _SENTENCE_BREAK.split(text[match.end : match.end + _REACH])[0]
    return before + after
