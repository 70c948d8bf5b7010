"""Read the examples of a page of the manual, and compare what they print with what it shows."""

import math
import re
import shlex
from dataclasses import dataclass, field

_FENCE_OR_HEADING = re.compile(r"(?ms)^```(\w*)([^\n]*)\n(.*?)^```|^#+ ")
_FIGURE = r"(?<![\w.:])[-+]?(?:\d+\.\d+(?!\w|\.\d)|\d+(?=%))"
FRACTION_TOLERANCE = 0.03
SCORE_TOLERANCE = 2


@dataclass
class Example:
    language: str
    code: str
    file: str | None  # where the reader saves it
    shown: list[str] = field(default_factory=list)

    @property
    def commands(self):
        """Each use of knowgraft or curl, as words. Launchers have tests of their own."""
        code = self.code.replace("\\\n", " ") if self.language == "sh" else ""
        found = re.findall(r"(?m)(?:^|-m )((?:knowgraft|curl) .*)", code)
        return [shlex.split(line, comments=True) for line in found]


def examples(page):
    """A `text` block is the output of the code before it, if that is under the same heading."""
    found, last = [], None
    for language, attributes, code in _FENCE_OR_HEADING.findall(page):
        named = re.search(r'title="(.+)"', attributes) or re.match(r"# (\S+\.\w+)\n", code)
        if named and language not in ("sh", "python"):
            found.append(Example(language, code, named[1]))
        elif language in ("sh", "python"):
            last = Example(language, code, None, re.findall(r"print\(.*\)  # (.*)", code))
            found.append(last)
        elif language == "text" and last:
            last.shown += code.splitlines()
        elif not code:
            last = None
    return found


def first_missing(shown, printed):
    """The first of the lines `shown` that is not printed, after those before it."""
    lines = iter(printed.splitlines())
    for wanted in shown:
        if wanted.strip() not in ("", "...") and not any(_agree(wanted, line) for line in lines):
            return wanted
    return None


def _agree(shown, printed):
    shown, printed = " ".join(shown.split()), " ".join(printed.split())
    pieces = [
        f"({_FIGURE})".join(map(re.escape, re.split(_FIGURE, piece)))
        for piece in re.split(r" ?\.\.\. ?", shown)
    ]
    match = re.fullmatch(".*".join(pieces), printed)
    figures = re.findall(_FIGURE, shown.replace("...", " "))
    return match and all(map(_close, map(float, figures), map(float, match.groups())))


def _close(shown, printed):
    tolerance = FRACTION_TOLERANCE if abs(shown) <= 1 else SCORE_TOLERANCE
    return math.isclose(shown, printed, abs_tol=tolerance)
