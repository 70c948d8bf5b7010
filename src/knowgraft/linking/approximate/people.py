"""Telling a person from the concept of the same name, as in "Amelia is a happy girl"."""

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


def mark(document: MatchedDocument, meanings: "Meanings") -> None:
    """Mark the matches that are a person's name. A name has one meaning throughout a text."""
    by_word: dict[str, list[Match]] = defaultdict(list)
    for match in document.matches():
        word = document.text[match.start : match.end]
        if word.istitle() and word.isalpha():
            by_word[word].append(match)
    for word, matches in by_word.items():
        if word.lower() in document.written or not meanings.is_given_name(word):
            continue
        around = dict.fromkeys(_rest_of_sentence(document.text, match) for match in matches)
        sentences = [rest for rest in around if len(rest.split()) >= _MIN_WORDS][:_MAX_SENTENCES]
        if sentences and meanings.is_about_a_person(sentences, matches[0].entities):
            for match in matches:
                match.is_person = True


def _rest_of_sentence(text: str, match: Match) -> str:
    before = _SENTENCE_BREAK.split(text[max(0, match.start - _REACH) : match.start])[-1]
    after = _SENTENCE_BREAK.split(text[match.end : match.end + _REACH])[0]
    return before + after
