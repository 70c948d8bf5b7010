"""Giving each span of a text its statuses."""

import re
from collections.abc import Iterable
from configparser import ConfigParser, Error
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import cast

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import single
from knowgraft._support.report import log
from knowgraft.text.assertions.cues import CueFiles
from knowgraft.text.assertions.statuses import STATUSES, Assertion, Cue
from knowgraft.text.language import Languages, base_languages, standard_tags
from knowgraft.text.tokens import Offsets


class Detector:
    """The rules of some languages, ready for many texts."""

    def __init__(self, phrases: dict[str, str]) -> None:
        self._phrases = phrases
        words = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
        self._pattern = re.compile(rf"\b({words})\b(?=[^.;]*$)", re.IGNORECASE)

    def __call__(self, text: str, spans: Iterable[Offsets]) -> list[Assertion]:
        """Return what the text asserts of each span."""
        return [self._assertion(text, start, end) for start, end in spans]

    def _assertion(self, text: str, start: int, end: int) -> Assertion:
        if not 0 <= start < end <= len(text):
            problem = f"The span ({start}, {end}) is not inside its text of {len(text)} characters."
            raise KnowgraftError(problem)
        if not self._phrases:
            return cast(Assertion, dict.fromkeys(STATUSES) | {"cues": []})
        cues = [
            Cue(text=cue[0], start=cue.start(), end=cue.end(), status=self._phrases[cue[0].lower()])
            for cue in self._pattern.finditer(text, max(0, start - 200), start)
        ]
        given = {cue["status"] for cue in cues}
        return cast(Assertion, {status: status in given for status in STATUSES} | {"cues": cues})


def open_detector(language: Languages = "en", cues: CueFiles = None) -> Detector:
    """Return the detector of one or several languages, with the cues of the user's files added."""
    paths = [cues] if isinstance(cues, str | Path) else cues or ()
    contents = tuple((str(path), single(path).text()) for path in paths)
    return _detector(standard_tags(language) or "en", contents)


@lru_cache(32)
def _detector(tags: str, contents: tuple[tuple[str, str], ...]) -> Detector:
    parser, phrases = ConfigParser(), {}
    english = ("en.ini", files(__package__).joinpath("languages/en.ini").read_text("utf-8"))
    for name, content in (english, *contents):
        try:
            parser.read_string(content, name)
        except Error as error:
            raise KnowgraftError(str(error)) from None
        for base in set(base_languages(tags)) & set(parser):
            for key, listed in parser[base].items():
                phrases |= {phrase.strip(): key.split()[0] for phrase in listed.split(",")}
    if not phrases:
        log.info(f"There are no cues for the language {tags}, so statuses are null.")
    return Detector(phrases)


def assertions(
    text: str, spans: Iterable[Offsets], language: Languages = "en", cues: CueFiles = None
) -> list[Assertion]:
    """Return what a text asserts of each (start, end) span."""
    return open_detector(language, cues)(text, spans)
