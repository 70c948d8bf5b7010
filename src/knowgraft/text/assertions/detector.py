"""Giving each span of a text its statuses."""

import operator
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, cast

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import single
from knowgraft._support.report import log, shorten
from knowgraft.text.assertions.cues import (
    CueFiles,
    Lexicon,
    NamedText,
    phrase_key,
    read_lexicon,
)
from knowgraft.text.assertions.scopes import YEAR, Sentence, TextCue
from knowgraft.text.assertions.sections import passages, readable
from knowgraft.text.assertions.statuses import STATUSES, Assertion, Cue
from knowgraft.text.language import Languages, base_languages, standard_tags
from knowgraft.text.tokens import Offsets

_SAMPLE = 2000
"""The characters at the start of a text that decide its language."""
_MIN_KNOWN = 0.1
"""The share of a text's distinct words that a language must know to beat one without cues."""


class Detector:
    """The rules of one or several languages, ready for many texts. See `open_detector`."""

    def __init__(self, languages: tuple[str, ...], user_files: tuple[NamedText, ...] = ()) -> None:
        self._arguments = languages, user_files
        self._lexicons = [read_lexicon(language, user_files) for language in languages]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the arguments alone, since each process caches its lexicons."""
        return Detector, self._arguments

    def __call__(self, text: str, spans: Iterable[Offsets]) -> list[Assertion]:
        """Return what the text asserts of each span."""
        if not isinstance(text, str):
            raise KnowgraftError(f"Expected one text as a string, but got {type(text).__name__}.")
        checked = [_checked(span, text) for span in spans]
        if not checked:
            return []
        lexicon = self._lexicon_of(text)
        governed = _governed(text, checked, lexicon) if lexicon.statuses else []
        ends = [end for _, end, _ in governed]
        unmarked = {status: False if status in lexicon.statuses else None for status in STATUSES}
        results = []
        for start, end in checked:
            result: dict[str, Any] = {**unmarked, "cues": []}
            at, cues = bisect_right(ends, start), set()
            while at < len(governed) and governed[at][0] < end:
                cues.add(governed[at][2])
                at += 1
            for first, last, status in sorted(cues):
                if last <= start or first >= end:  # A cue inside the span is part of its name.
                    result[status] = True
                    result["cues"].append(
                        Cue(text=text[first:last], start=first, end=last, status=status)
                    )
            results.append(cast(Assertion, result))
        return results

    def _lexicon_of(self, text: str) -> Lexicon:
        """Choose the language that knows the most words of the text, and the first in a tie."""
        if len(self._lexicons) == 1:
            return self._lexicons[0]
        words = {word for word in phrase_key(text[:_SAMPLE]) if word.isalpha()}

        def known(lexicon: Lexicon) -> float:
            count = len(words & lexicon.stop_words | words & lexicon.triggers)
            return count if lexicon.statuses else max(count, 1, _MIN_KNOWN * len(words))

        return max(self._lexicons, key=known)


def _checked(span: Offsets, text: str) -> Offsets:
    try:
        start, end = map(operator.index, span)
    except (TypeError, ValueError):
        problem = (
            f"Expected each span as two whole numbers, (start, end), but got {shorten(repr(span))}."
        )
        raise KnowgraftError(problem) from None
    if not 0 <= start < end <= len(text):
        raise KnowgraftError(
            f"The span ({start}, {end}) is not inside its text, {shorten(text, 40)!r}. Expected "
            f"0 <= start < end <= {len(text)}, counted in characters."
        )
    return start, end


def _governed(text: str, spans: list[Offsets], lexicon: Lexicon) -> list[tuple[int, int, TextCue]]:
    """Return the words that cues govern, in order, in those sentences that a span touches."""
    cleaned = readable(text)
    pending = sorted(spans, reverse=True)
    governed = []
    for start, end, heading in passages(cleaned.text, lexicon):
        given_start, given_end = cleaned.original_span(start, end)
        while pending and pending[-1][1] <= given_start:
            pending.pop()
        if not pending:
            break
        if pending[-1][0] >= given_end:
            continue
        passage = cleaned.text[start:end]
        if heading or YEAR.search(passage) or not lexicon.triggers.isdisjoint(phrase_key(passage)):
            governed += Sentence(cleaned.text, start, end, lexicon).governed(heading)
    if not cleaned.maps:
        return governed
    original = cleaned.original_span
    return [(*original(start, end), (*original(*cue[:2]), cue[2])) for start, end, cue in governed]


def open_detector(language: Languages = "en", cues: CueFiles = None) -> Detector:
    """Return the detector of one or several languages, with the cues of the user's files added."""
    return make_detector(language, read_cue_files(cues))


def read_cue_files(cues: CueFiles) -> list[NamedText]:
    """Return the name and the content of each file, which a model can store."""
    paths = [cues] if isinstance(cues, str | Path) else cues or ()
    return [(Path(path).name, single(path).text()) for path in paths]


def make_detector(language: Languages, cue_files: Iterable[Sequence[str]]) -> Detector:
    """Return a detector, from cue files as `read_cue_files` gives them."""
    languages = base_languages(standard_tags(language) or "en")
    user_files = tuple((name, content) for name, content in cue_files)
    for each in languages:
        if not read_lexicon(each, user_files).statuses:
            _note_no_cues(each)
    return Detector(languages, user_files)


@cache
def _note_no_cues(language: str) -> None:
    log.info(
        f"There are no cues for the language {language}, so `negated` and the other statuses are "
        "null in its texts. To get them, give a cue file with --cues."
    )


def assertions(
    text: str, spans: Iterable[Offsets], language: Languages = "en", cues: CueFiles = None
) -> list[Assertion]:
    """Say what a text asserts of each of its spans.

    Args:
        text: The whole text, with its headings and line breaks.
        spans: Pairs of a start and an exclusive end, in characters.
        language: The text's language, such as "en" or "pt-BR". Of several, the likeliest is used.
        cues: One or more cue files, which add to a language or bring a new one.

    Returns:
        A dict for each span. It has the booleans "negated", "uncertain", "hypothetical",
        "historical" and "other_person", which are None where the language has no cues, and "cues",
        the words that say so, each with its "text", "start", "end" and "status".
    """
    return open_detector(language, cues)(text, spans)
